/* ONNX Runtime's attentions. */
#include "frontend/onnx/operator.h"
#include "frontend/onnx/operators/shared.h"

/* For these operators, a scale of 0 asks for the usual one. */
static void attend(ek_onnx_call *c)
{
    ek_onnx_let_bool(c, "has_scale", ek_onnx_real(c, "scale") != 0);
    ek_onnx_attend(c, false);
    ek_onnx_run(c, EK_ONNX_MERGE_HEADS);
}

/* A mask holds each sequence's length, or says which keys count. It lowers the others' scores. */
static void add_padding(ek_onnx_call *c)
{
    if (!ek_onnx_has(c, "mask"))
        return;

    const ek_type *mask = ek_onnx_type(c, "mask");
    if (mask->rank == 1 && mask->extents[0] == ek_onnx_size(c, "B"))
        ek_onnx_run(c, "counts[b, h < 1, s < 1, t < L] = t < i64(mask[b]);");
    else if (mask->rank == 2)
        ek_onnx_run(c, "counts = unsqueeze(unsqueeze(mask > 0, axis=1), axis=1);");
    else if (mask->rank == 3)
        ek_onnx_run(c, "counts = unsqueeze(mask > 0, axis=1);");
    else
        ek_onnx_refuse(c, "with a mask of this shape");
    ek_onnx_run(c, "lowered = select(counts, T(0), T(mask_filter_value));");
    ek_onnx_run(c, ek_onnx_has(c, "bias") ? "bias = bias + lowered;" : "bias = lowered;");
}

static void attend_with_past(ek_onnx_call *c)
{
    ek_onnx_split_heads(c, "q", "num_heads");
    ek_onnx_split_heads(c, "k", "num_heads");
    ek_onnx_split_heads(c, "v", "num_heads");
    ek_onnx_match(c, "q[B,H,S,E] k[B,G,fresh,E]");
    if (ek_onnx_has(c, "past_k"))
        ek_onnx_run(c, "k = concat(past_k, k, axis=2); v = concat(past_v, v, axis=2);");
    ek_onnx_match(c, "k[B,G,L,E] v[B,G,L,V]");
    ek_onnx_run(c, "present_k = k; present_v = v; const causal = unidirectional;");
    if (ek_onnx_int(c, "causal") && ek_onnx_size(c, "fresh") != ek_onnx_size(c, "S"))
        ek_onnx_refuse(c, "that is unidirectional across two sequences");
    add_padding(c);
    attend(c);
}

static void projecting(ek_onnx_call *c)
{
    if (ek_onnx_int(c, "do_rotary") || ek_onnx_int(c, "past_present_share_buffer"))
        ek_onnx_refuse(c, "with do_rotary or past_present_share_buffer");
    ek_onnx_run(c, "if has_qkv_hidden_sizes { const q_end = qkv_hidden_sizes[0]; }"
                   "else { const q_end = all // 3; }"
                   "x = matmul(x, w);"
                   "if has_b { x = x + b; }"
                   "q = slice(x, axis=2, start=0, stop=q_end);"
                   "k = slice(x, axis=2, start=q_end, stop=2 * q_end);"
                   "v = slice(x, axis=2, start=2 * q_end, stop=all);"
                   "if has_past {"
                   "  past_k[b, h, t, e] = past[0, b, h, t, e];"
                   "  past_v[b, h, t, e] = past[1, b, h, t, e];"
                   "}");
    attend_with_past(c);
}

/* Keys and values that come in heads have had their bias. */
static void multi_head(ek_onnx_call *c)
{
    if (!ek_onnx_has(c, "v") || ek_onnx_type(c, "q")->rank != 3)
        ek_onnx_refuse(c, "with packed inputs");
    if (ek_onnx_has(c, "b")) {
        ek_onnx_match(c, "q[B,S,q_end] b[all]");
        ek_onnx_run(c, "q = q + slice(b, axis=0, start=0, stop=q_end);");
    }
    if (ek_onnx_has(c, "b") && ek_onnx_type(c, "k")->rank == 3)
        ek_onnx_run(c, "k = k + slice(b, axis=0, start=q_end, stop=2 * q_end);"
                       "v = v + slice(b, axis=0, start=2 * q_end, stop=all);");
    attend_with_past(c);
}

static void look_up_angles(ek_onnx_call *c)
{
    ek_onnx_run(c,
                "positions = broadcast(positions, [B, S]);"
                "cosines = gather(slice(cosines, axis=1, start=0, stop=half), positions, axis=0);"
                "sines = gather(slice(sines, axis=1, start=0, stop=half), positions, axis=0);");
}

static void split_groups(ek_onnx_call *c)
{
    ek_onnx_need(c, "num_heads > 0 and kv_num_heads > 0", "the numbers of heads must be positive");
    if (!ek_onnx_has(c, "k") || !ek_onnx_has(c, "v"))
        ek_onnx_run(c, "const each = width // (num_heads + 2 * kv_num_heads);"
                       "const q_end = num_heads * each, k_end = q_end + kv_num_heads * each;"
                       "k = slice(q, axis=2, start=q_end, stop=k_end);"
                       "v = slice(q, axis=2, start=k_end, stop=width);"
                       "q = slice(q, axis=2, start=0, stop=q_end);");
    ek_onnx_split_heads(c, "q", "num_heads");
    ek_onnx_split_heads(c, "k", "kv_num_heads");
    ek_onnx_split_heads(c, "v", "kv_num_heads");
    ek_onnx_match(c, "q[B,H,S,E] k[B,G,S,E] v[B,G,S,V] past_k[B,G,P,E] past_v[B,G,P,V]");
}

/*
 * Each sequence has `last + 1` keys with the new ones, which follow its own `held` ones. The cache
 * may have room for them already.
 */
static void grouped(ek_onnx_call *c)
{
    if (ek_onnx_int(c, "smooth_softmax") > 0 || ek_onnx_int(c, "qk_output") ||
        !ek_onnx_int(c, "causal"))
        ek_onnx_refuse(c, "with smooth_softmax, qk_output or causal=0");
    split_groups(c);
    ek_onnx_let(c, "total", ek_onnx_size(c, "total"));
    ek_onnx_run(c, "if has_past_k { const L = maximum(total, P); } else { const L = total; }"
                   "held = select(total == S, 0, i64(reshape(last, [B])) + 1 - S);");
    if (ek_onnx_int(c, "do_rotary")) {
        ek_onnx_match(c, "cosines[places,half] sines[places,half]");
        ek_onnx_run(c, "const interleaved = rotary_interleaved;"
                       "if not has_positions { positions[b, s < S] = held[b] + s; }");
        look_up_angles(c);
        ek_onnx_rotate(c, "q");
        ek_onnx_rotate(c, "k");
    }
    for (const char *name = "kv"; *name; name++)
        ek_onnx_say(c,
                    "new = %c;"
                    "now[b, g, t < L, e] = new[b, g, t - held[b], e] else 0;"
                    "if has_past_k {"
                    "  old = past_%c;"
                    "  now[b, g, t < L, e] ="
                    "      select(t < held[b], (old[b, g, t, e] else 0), now[b, g, t, e]);"
                    "}"
                    "%c = now; present_%c = now;",
                    *name, *name, *name, *name);
    ek_onnx_let_bool(c, "per_batch", true);
    ek_onnx_let_bool(c, "causal", false);
    ek_onnx_keep(
        c, "t <= held[b] + s and (local_window_size < 0 or t > held[b] + s - local_window_size)");
    attend(c);
}

/* One position stands for a run that starts there. */
static void rotary(ek_onnx_call *c)
{
    const ek_type *positions = ek_onnx_type(c, "positions");

    if (ek_onnx_int(c, "is_packed_batching") || ek_onnx_real(c, "scale") != 1)
        ek_onnx_refuse(c, "with is_packed_batching or a scale");
    ek_onnx_run(c,
                "if rotary_embedding_dim > 0 { const half = rotary_embedding_dim // 2; }"
                "else { const half = angles; }"
                "if rank == 3 and num_heads == 0 { const num_heads = extents[2] // (2 * half); }");
    ek_onnx_split_heads(c, "x", "num_heads");
    ek_onnx_match(c, "x[B,H,S,E]");
    if (positions->rank < 2)
        ek_onnx_run(c, "first = reshape(positions, []); positions[s < S] = i64(first[]) + s;");
    look_up_angles(c);
    ek_onnx_rotate(c, "x");
}

#define MASKING "num_heads:int! scale=0.0 mask_filter_value=-10000.0 unidirectional=false"

/* clang-format off */
static const ek_onnx_operator rows[] = {
    {"Attention",
     "x[B,S,I] w[I,all] b[all]? mask? past? bias?; qkv_hidden_sizes:ints do_rotary=0 "
     "past_present_share_buffer=0 " MASKING " -> y present", projecting,
     "if has_present { present = concat(unsqueeze(k, axis=0), unsqueeze(v, axis=0), axis=0); }"},
    {"MultiHeadAttention", "q k? v? b? mask? bias? past_k? past_v?; " MASKING " -> y present_k present_v",
     multi_head, NULL},
    {"GroupQueryAttention",
     "q[B,S,width] k? v? past_k? past_v? last total cosines? sines? positions? bias?; num_heads:int! "
     "kv_num_heads:int! scale=0.0 softcap=0.0 local_window_size=-1 do_rotary=false "
     "rotary_interleaved=false smooth_softmax=0 qk_output=0 causal=1 -> y present_k present_v",
     grouped, NULL},
    {"RotaryEmbedding",
     "x positions cosines[places,angles] sines[places,angles]; interleaved=false num_heads=0 "
     "rotary_embedding_dim=0 scale=1.0 is_packed_batching=0", rotary, EK_ONNX_ROTATED},
    {0},
};
/* clang-format on */

const ek_onnx_family ek_onnx_fused_attention = {"ONNX Runtime's attentions", "com.microsoft", rows};
