/* The softmax step of cpu-attention, a vector of queries at a time. */
#include "backend/codegen/math/reals.h"
#include "backend/generators/cpu/attender.h"
#include "backend/generators/cpu/products.h"

static void find_biases(ek_attender *t, const ek_expr *part)
{
    bool is_held = part->dtype == EK_BOOL || ek_dtype_computed(part->dtype) == EK_F32;

    if (!ek_expr_has(part, EK_EXPR_LOAD) || !(part->indices & t->a->query.indices))
        return;
    for (int n = 0; n < t->bias_count; n++)
        if (t->biases[n] == part)
            return;
    if (is_held && !ek_expr_has(part, EK_EXPR_REDUCED) && t->bias_count < EK_MOST_BIASES)
        t->biases[t->bias_count++] = part;
    else
        for (int n = 0; n < part->count; n++)
            find_biases(t, part->args[n]);
}

static const ek_expr *replace_bias(const ek_expr *part, const ek_expr *const *args, void *user)
{
    const ek_attender *t = user;
    ek_module *m = t->m;

    (void)args;
    for (int n = 0; n < t->bias_count; n++)
        if (t->biases[n] == part)
            return ek_expr_convert(m, part->dtype,
                                   ek_expr_reduced(m, EK_F32, EK_ATTENTION_ROLES + n));
    return NULL;
}

void ek_attender_find_biases(ek_emitter *e, ek_attender *t)
{
    find_biases(t, t->a->score);
    t->score = ek_expr_rewrite(e->m, t->a->score, replace_bias, t);
}

static LLVMValueRef narrow(ek_emitter *e, LLVMValueRef count)
{
    return LLVMBuildTrunc(e->builder, count, ek_bits_type(e, 32, ek_lanes_of(count)), "");
}

/* Turns one vector of queries' dots into scores, and gives their peak. */
static real score_keys(ek_emitter *e, const ek_attender *t, LLVMValueRef query, real earlier)
{
    ek_point point =
        ek_point_across(e, &t->item, &t->a->query, ek_add(e, t->own.queries.span.start, query),
                        ek_sub(e, t->own.queries.span.stop, ek_int(e, 1)), t->lanes);
    LLVMValueRef peak = ek_variable(e, earlier), start = t->keys.span.start;
    LLVMValueRef seen = NULL;
    const reals r = reals_like(e, earlier);

    if (t->a->visible->indices & t->a->query.indices) {
        LLVMValueRef last = ek_min(e, ek_attend_visible(e, &point), t->keys.span.stop);

        seen = narrow(e, ek_sub(e, last, ek_min(e, last, start)));
    }

    ek_loop key = ek_loop_begin(e, ek_int(e, 0), ek_side_length(e, &t->keys), ek_int(e, 1));

    ek_point_place(e, &point, &t->a->key, ek_add(e, start, key.counter));
    point.reduced[EK_ATTENTION_DOT] = ek_sheet_read(e, &t->scores, key.counter, query, t->lanes);
    for (int n = 0; n < t->bias_count; n++)
        point.reduced[EK_ATTENTION_ROLES + n] =
            ek_sheet_read(e, &t->bias_sheets[n], key.counter, query, t->lanes);

    real score = ek_emit_expr(e, &point, t->score);

    if (seen)
        score = choose(&r, ek_less(e, narrow(e, key.counter), seen), score, number(&r, -INFINITY));
    ek_write(e, ek_sheet_at(e, &t->scores, key.counter, query), score);
    ek_set(e, peak, ek_attend_higher(e, ek_get(e, peak), score));
    ek_loop_end(e, &key);
    return ek_get(e, peak);
}

void ek_attender_weigh(ek_emitter *e, const ek_attender *t)
{
    const reals vector = reals_like(e, LLVMConstNull(ek_held_type(e, EK_F32, t->lanes))),
                *r = &vector;
    ek_loop query =
        ek_loop_begin(e, ek_int(e, 0), ek_side_length(e, &t->own.queries), ek_int(e, t->lanes));
    LLVMValueRef running[EK_RUNNING_ROWS];

    for (int row = 0; row < EK_RUNNING_ROWS; row++)
        running[row] = ek_sheet_at(e, &t->running, ek_int(e, row), query.counter);

    real earlier = ek_read(e, r->type, running[EK_RUNNING_PEAK]);
    real peak = score_keys(e, t, query.counter, earlier);
    real fading = ek_attend_power(e, earlier, peak);
    LLVMValueRef total = ek_variable(e, number(r, 0));
    ek_loop key = ek_loop_begin(e, ek_int(e, 0), ek_side_length(e, &t->keys), ek_int(e, 1));
    LLVMValueRef address = ek_sheet_at(e, &t->scores, key.counter, query.counter);
    real power = ek_attend_power(e, ek_read(e, r->type, address), peak);

    ek_write(e, address, power);
    ek_set(e, total, add(r, ek_get(e, total), power));
    ek_loop_end(e, &key);

    ek_write(e, running[EK_RUNNING_PEAK], peak);
    ek_write(e, running[EK_RUNNING_FADING], fading);
    ek_write(e, running[EK_RUNNING_TOTAL],
             fused(r, ek_read(e, r->type, running[EK_RUNNING_TOTAL]), fading, ek_get(e, total)));
    ek_loop_end(e, &query);
}
