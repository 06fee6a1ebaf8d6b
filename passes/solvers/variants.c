/* Reads a kernel's plans from its notes. */
#include "passes/solvers/variants.h"

#include "passes/kernel/resize.h"

const char *ek_variant_note_name(bool above)
{
    return above ? "above" : "below";
}

const ek_size *ek_kernel_work(const ek_kernel *k)
{
    ek_context *cx = k->m->cx;
    const ek_size *points = ek_size_mul(cx, k->rows.points, k->sweeps.items[0].axes.points);

    if (k->sweeps.items[0].order == EK_ORDER_NESTED)
        points = ek_size_mul(cx, points, k->sweeps.items[1].axes.points);
    return ek_size_div(cx, points, ek_size_constant(cx, ek_size_divisor(points)));
}

const ek_kernel *ek_kernel_for_solution(const ek_kernel *k, const ek_solution *solution)
{
    static const ek_contraction plain;
    const ek_contraction *c = k->contraction ? k->contraction : &plain;
    bool fits = ek_packing_equal(&solution->lhs, &c->lhs.packing) &&
                ek_packing_equal(&solution->rhs, &c->rhs.packing);

    return fits ? k : ek_kernel_as_it_lies(k);
}

/* Gives a variant that has its solution the kernel that it runs. Another kernel is planned anew. */
static ek_status settle_kernel(const ek_kernel *k, const ek_target *t, const ek_annotation *note,
                               ek_variant *variant)
{
    variant->kernel = ek_kernel_for_solution(k, &variant->solution);
    if (variant->kernel == k)
        return EK_OK;
    return ek_solution_of_note(variant->kernel, t, note, NULL, &variant->solution);
}

/* Gives the sizes on one side of the note's limit to its plan, and takes them from the first. */
static ek_status add_variant(const ek_kernel *k, const ek_target *t, ek_annotation note, bool above,
                             ek_variants *variants)
{
    ek_module *m = k->m;
    const ek_size *limit = note.values.count ? ek_attr_as_size(m->cx, note.values.items) : NULL;
    const ek_size *work = ek_kernel_work(k);
    ek_variant *first = variants->items, *added = &variants->items[variants->count++];

    if (!limit)
        return ek_error(m->cx, note.loc, "'@%s' needs a limit first", note.name);
    added->when = ek_expr_compare(m, above ? EK_PRIM_GE : EK_PRIM_LE, work, limit);
    first->when = ek_expr_binary(m, EK_PRIM_AND, first->when,
                                 ek_expr_compare(m, above ? EK_PRIM_LT : EK_PRIM_GT, work, limit));
    note.values.items++;
    note.values.count--;
    EK_TRY(ek_solution_of_note(k, t, &note, NULL, &added->solution));
    return settle_kernel(k, t, &note, added);
}

ek_status ek_variants_read(const ek_kernel *k, const ek_target *t, ek_variants *variants)
{
    ek_variant *first = variants->items;

    *variants = (ek_variants){{{.when = ek_expr_bool(k->m, true)}}, .count = 1};
    EK_TRY(ek_choice_read(k, t, &first->solution, &variants->source));
    EK_TRY(settle_kernel(k, t, ek_notes_find(k->anchor->notes, "plan"), first));
    for (int above = 0; above < 2; above++) {
        const ek_annotation *note = ek_notes_find(k->anchor->notes, ek_variant_note_name(above));
        if (note)
            EK_TRY(add_variant(k, t, *note, above, variants));
    }
    return EK_OK;
}
