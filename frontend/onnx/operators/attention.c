/* Attention, and rotary embeddings. */
#include "frontend/onnx/operator.h"
#include "frontend/onnx/operators/shared.h"

void ek_onnx_split_heads(ek_onnx_call *c, const char *name, const char *heads)
{
    const ek_type *type = ek_onnx_type(c, name);

    if (type->rank != 3)
        return;
    if (!ek_onnx_has(c, heads) || ek_onnx_int(c, heads) < 1)
        ek_onnx_fail(c, "with inputs of rank 3, '%s' must be positive", heads);
    ek_onnx_let_list(c, "packed", type->extents, 3);
    ek_onnx_say(c,
                "%s = transpose(reshape(%s, [packed[0], packed[1], %s, packed[2] // %s]),"
                "               perm=[0, 2, 1, 3]);",
                name, name, heads, heads);
}

void ek_onnx_keep(ek_onnx_call *c, const char *condition)
{
    ek_onnx_say(c, "kept[b < %s, h < 1, s < S, t < L] = %s;",
                ek_onnx_has(c, "per_batch") ? "B" : "1", condition);
    ek_onnx_run(c, ek_onnx_has(c, "keep") ? "keep = keep and kept;" : "keep = kept;");
}

/* The library's op has no cap, and keeps its scores to itself. */
static void attend_in_steps(ek_onnx_call *c)
{
    if (ek_onnx_int(c, "causal"))
        ek_onnx_keep(c, "t <= s + L - S");
    ek_onnx_run(c,
                "products[b, h, s, t] = sum[e](F(q[b, h, s, e]) * F(k[b, h // (H // G), t, e]));"
                "if has_scale { raw = products * scale; } else { raw = products * rsqrt(F(E)); }"
                "if softcap > 0 { capped = tanh(raw / softcap) * softcap; } else { capped = raw; }"
                "masked = capped;");
    if (ek_onnx_has(c, "bias"))
        ek_onnx_run(c, "masked = masked + F(bias);");
    if (ek_onnx_has(c, "keep"))
        ek_onnx_run(c, "masked = select(keep, masked, -inf);");
    ek_onnx_run(c, "shares = select(reduce_max(masked, axes=[3], keep=true) == -inf, 0,"
                   "                softmax(masked, axis=3));"
                   "y[b, h, s, e] = sum[t](shares[b, h, s, t] * F(v[b, h // (H // G), t, e]));"
                   "y = T(y);");
}

void ek_onnx_attend(ek_onnx_call *c, bool shows_scores)
{
    bool has_bias = ek_onnx_has(c, "bias"), has_keep = ek_onnx_has(c, "keep");

    ek_onnx_need(c, "G > 0 and H % G == 0", "the key heads do not divide the query heads");
    if (!ek_onnx_has(c, "softcap"))
        ek_onnx_let_real(c, "softcap", 0);
    if (shows_scores || ek_onnx_real(c, "softcap") > 0) {
        attend_in_steps(c);
        return;
    }
    ek_onnx_say(c, "y = attention(q, k, T(v), %s causal=causal%s);",
                has_bias && has_keep ? "select(keep, T(bias), -inf),"
                : has_bias           ? "T(bias),"
                : has_keep           ? "keep,"
                                     : "",
                ek_onnx_int(c, "has_scale") ? ", scale=scale" : "");
}

/* A mask may stop short of the last keys, which it then hides. */
static void read_mask(ek_onnx_call *c)
{
    bool is_bool = ek_onnx_type(c, "mask")->dtype == EK_BOOL;

    ek_onnx_match(c, "mask[M..,covered]");
    ek_onnx_need(c, "covered <= L", "the mask is longer than the keys");
    if (ek_onnx_size(c, "covered") != ek_onnx_size(c, "L"))
        ek_onnx_say(c, "mask[$(M: m#,) t < L] = mask[$(M: m#,) t] else %s;",
                    is_bool ? "false" : "-inf");
    ek_onnx_run(c, is_bool ? "keep = mask;" : "bias = mask;");
}

/* Query `s` stands at position `s + offset` among the keys. */
static void limit_reach(ek_onnx_call *c)
{
    bool has_lengths = ek_onnx_has(c, "lengths");
    const char *offset = has_lengths ? "(lengths[b] - S)" : "(L - fresh)";
    bool ends_align = !has_lengths && ek_onnx_size(c, "fresh") == ek_onnx_size(c, "S");
    ek_arena *arena = c->r->arena;

    if (has_lengths) {
        ek_onnx_let_bool(c, "per_batch", true);
        ek_onnx_keep(c, "t < lengths[b]");
    }
    ek_onnx_let_bool(c, "causal", ends_align && ek_onnx_int(c, "is_causal"));
    if (!ends_align && ek_onnx_int(c, "is_causal"))
        ek_onnx_keep(c, ek_arena_format(arena, "t <= s + %s", offset));
    if (ek_onnx_int(c, "left_window_size") >= 0)
        ek_onnx_keep(c, ek_arena_format(arena, "s + %s - t <= left_window_size", offset));
    if (ek_onnx_int(c, "right_window_size") >= 0)
        ek_onnx_keep(c, ek_arena_format(arena, "t - s - %s <= right_window_size", offset));
}

static void attention(ek_onnx_call *c)
{
    static const char *const stages[] = {"raw", "capped", "masked", "shares"};
    int64_t stage = ek_onnx_int(c, "qk_matmul_output_mode");
    bool shows_scores = ek_onnx_int(c, "has_scores");

    if (stage < 0 || stage >= (int64_t)EK_COUNT(stages))
        ek_onnx_refuse(c, "with this qk_matmul_output_mode");
    if (ek_onnx_has(c, "past_k") != ek_onnx_has(c, "past_v") ||
        (ek_onnx_has(c, "past_k") && ek_onnx_has(c, "lengths")))
        ek_onnx_fail(c, "it takes past keys and values together, and then no lengths");
    if (ek_onnx_has(c, "softmax_precision") && ek_onnx_dtype(c, "softmax_precision") == EK_F64) {
        ek_onnx_let_dtype(c, "F", EK_F64);
        shows_scores = true;
    }
    ek_onnx_split_heads(c, "q", "q_num_heads");
    ek_onnx_split_heads(c, "k", "kv_num_heads");
    ek_onnx_split_heads(c, "v", "kv_num_heads");
    ek_onnx_match(c, "q[B,q_num_heads,S,E] k[B,kv_num_heads,fresh,E] lengths[B]");
    ek_onnx_run(c, "if has_past_k { k = concat(past_k, k, axis=2); v = concat(past_v, v, axis=2); }"
                   "present_k = k;"
                   "present_v = v;");
    ek_onnx_match(c, "q[B,H,S,E] k[B,G,L,E] v[B,G,L,V]");
    if (ek_onnx_has(c, "mask"))
        read_mask(c);
    limit_reach(c);
    ek_onnx_attend(c, shows_scores);
    if (shows_scores)
        ek_onnx_say(c, "scores = T(%s);", stages[stage]);
}

void ek_onnx_rotate(ek_onnx_call *c, const char *name)
{
    ek_onnx_say(c, "plain = %s;", name);
    ek_onnx_need(c, "half > 0 and 2 * half <= E", "the angles do not fit the heads");
    ek_onnx_run(c,
                "if interleaved {"
                "  turned[b, h, s, e < 2 * half] ="
                "      W(plain[b, h, s, e]) * W(cosines[b, s, e // 2]) + W(e % 2 * 2 - 1) *"
                "      W(plain[b, h, s, e + 1 - e % 2 * 2]) * W(sines[b, s, e // 2]);"
                "} else {"
                "  turned[b, h, s, e < 2 * half] ="
                "      W(plain[b, h, s, e]) * W(cosines[b, s, e % half]) + W(e // half * 2 - 1) *"
                "      W(plain[b, h, s, (e + half) % (2 * half)]) * W(sines[b, s, e % half]);"
                "}");
    if (ek_onnx_size(c, "E") == ek_size_affine(c->r->cx, ek_onnx_size(c, "half"), 2, 0))
        ek_onnx_say(c, "%s = T(turned);", name);
    else
        ek_onnx_say(c,
                    "%s = concat(T(turned), slice(plain, axis=3, start=2 * half, stop=E), axis=3);",
                    name);
}

static void rotary(ek_onnx_call *c)
{
    ek_onnx_split_heads(c, "x", "num_heads");
    ek_onnx_match(c, "x[B,H,S,E]");
    ek_onnx_run(c, "if has_positions {"
                   "  cosines = gather(cosines, positions, axis=0);"
                   "  sines = gather(sines, positions, axis=0);"
                   "}");
    ek_onnx_run(c, ek_onnx_int(c, "rotary_embedding_dim")
                       ? "const half = rotary_embedding_dim // 2;"
                       : "const half = E // 2;");
    ek_onnx_run(
        c, "cosines = broadcast(cosines, [B, S, half]); sines = broadcast(sines, [B, S, half]);");
    ek_onnx_rotate(c, "x");
}

/* clang-format off */
static const ek_onnx_operator rows[] = {
    {"Attention",
     "q k v mask? past_k? past_v? lengths?; is_causal=false q_num_heads:int kv_num_heads:int "
     "scale:float softcap=0.0 softmax_precision:int qk_matmul_output_mode=0 left_window_size=-1 "
     "right_window_size=-1 -> y present_k present_v scores",
     attention, "if rank == 3 { " EK_ONNX_MERGE_HEADS " }"},
    {"RotaryEmbedding",
     "x cosines sines positions?; interleaved=false num_heads:int rotary_embedding_dim=0", rotary,
     EK_ONNX_ROTATED},
    {0},
};
/* clang-format on */

const ek_onnx_family ek_onnx_attention = {"Attention", "", rows};
