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

bool ek_solution_fits_packing(const ek_solution *solution, const ek_kernel *k)
{
    static const ek_contraction plain;
    const ek_contraction *c = k->contraction ? k->contraction : &plain;

    return ek_packing_equal(&solution->lhs, &c->lhs.packing) &&
           ek_packing_equal(&solution->rhs, &c->rhs.packing);
}

/* A plan that would pack the kernel's weights in another way reads them as they lie. */
static ek_status read_plan(const ek_kernel *k, const ek_target *t, const ek_annotation *note,
                           ek_variant *variant)
{
    variant->kernel = k;
    EK_TRY(ek_solution_of_note(k, t, note, NULL, &variant->solution));
    if (ek_solution_fits_packing(&variant->solution, k))
        return EK_OK;
    variant->kernel = ek_kernel_as_it_lies(k);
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
    return read_plan(k, t, &note, added);
}

ek_status ek_variants_read(const ek_kernel *k, const ek_target *t, ek_variants *variants)
{
    ek_variant *first = variants->items;

    *variants = (ek_variants){{{k, .when = ek_expr_bool(k->m, true)}}, .count = 1};
    EK_TRY(ek_choice_read(k, t, &first->solution, &variants->source));
    if (!ek_solution_fits_packing(&first->solution, k))
        EK_TRY(read_plan(k, t, ek_notes_find(k->anchor->notes, "plan"), first));
    for (int above = 0; above < 2; above++) {
        const ek_annotation *note = ek_notes_find(k->anchor->notes, ek_variant_note_name(above));
        if (note)
            EK_TRY(add_variant(k, t, *note, above, variants));
    }
    return EK_OK;
}
