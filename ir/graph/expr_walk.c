/* Walks over expressions. Parts are shared, so a walk remembers where it has been. */
#include <assert.h>

#include "ir/graph/graph.h"

/* Below this weight, visiting a part again costs less than remembering it. */
enum { LIGHT = 32 };

typedef struct rewriter {
    ek_module *m;
    ek_expr_rule *rule;
    void *user;
    bool remembers;
    ek_table done;
} rewriter;

static const ek_expr *rewrite(rewriter *r, const ek_expr *e)
{
    const ek_expr *args[EK_MAX_RANK + 1], *result = ek_pointers_find(&r->done, e);
    bool changed = false;

    if (result)
        return result;
    for (int i = 0; i < e->count; i++) {
        args[i] = rewrite(r, e->args[i]);
        changed |= args[i] != e->args[i];
    }
    result = r->rule(e, args, r->user);
    if (!result)
        result = changed ? ek_expr_rebuild(r->m, e, args) : e;
    if (r->remembers)
        ek_pointers_put(&r->m->cx->scratch, &r->done, e, result);
    return result;
}

const ek_expr *ek_expr_rewrite(ek_module *m, const ek_expr *e, ek_expr_rule *rule, void *user)
{
    return rewrite(&(rewriter){m, rule, user, .remembers = e->weight > LIGHT}, e);
}

typedef struct substitution {
    ek_module *m;
    const ek_size *const *by;
} substitution;

static const ek_expr *substitute_part(const ek_expr *e, const ek_expr *const *args, void *user)
{
    const substitution *s = user;
    uint64_t over = 0;

    if (e->kind == EK_EXPR_SIZE)
        return ek_expr_size(s->m, ek_size_substitute(s->m->cx, e->size, s->by));
    if (e->kind != EK_EXPR_REDUCE)
        return NULL;
    EK_EACH_INDEX (index, e->over) {
        assert(!s->by[index] || s->by[index]->kind == EK_SIZE_INDEX);
        over |= s->by[index] ? s->by[index]->indices : EK_INDEX_BIT(index);
    }
    return ek_expr_reduce(s->m, e->prim, over, args[0]);
}

const ek_expr *ek_expr_substitute(ek_module *m, const ek_expr *e, const ek_size *const *by)
{
    return ek_expr_rewrite(m, e, substitute_part, &(substitution){m, by});
}

static void collect(ek_arena *arena, const ek_expr *e, ek_expr_kind kind, ek_table *seen,
                    ek_exprs *found)
{
    if (!ek_expr_has(e, kind) || ek_pointers_find(seen, e))
        return;
    for (int i = 0; i < e->count; i++)
        collect(arena, e->args[i], kind, seen, found);
    if (e->kind == kind || e->weight > LIGHT)
        ek_pointers_put(arena, seen, e, e);
    if (e->kind == kind)
        EK_PUSH(arena, found, e);
}

void ek_expr_collect(ek_arena *arena, const ek_expr *e, ek_expr_kind kind, ek_exprs *found)
{
    ek_table seen = {0};

    EK_EACH (earlier, found)
        ek_pointers_put(arena, &seen, *earlier, *earlier);
    collect(arena, e, kind, &seen, found);
}

static int64_t cost(ek_arena *arena, const ek_expr *e, ek_table *seen)
{
    bool is_access = e->kind == EK_EXPR_READ || e->kind == EK_EXPR_LOAD || e->kind == EK_EXPR_WHOLE;
    int64_t total = is_access || e->kind == EK_EXPR_CAST;

    if (e->count == 0 || is_access)
        return total;
    if (ek_pointers_find(seen, e))
        return 0;
    ek_pointers_put(arena, seen, e, e);
    if (e->kind != EK_EXPR_CAST)
        total = ek_prim_get(e->prim)->cost;
    for (int i = 0; i < e->count; i++)
        total += cost(arena, e->args[i], seen);
    return total;
}

int64_t ek_expr_cost(ek_context *cx, const ek_expr *e)
{
    return cost(&cx->scratch, e, &(ek_table){0});
}

ek_scalar ek_expr_evaluate(const ek_expr *e, const ek_binding *binding)
{
    ek_scalar args[EK_MAX_ARITY] = {0};

    if (e->kind == EK_EXPR_CONSTANT)
        return e->value;
    if (e->kind == EK_EXPR_SIZE)
        return (ek_scalar){.i = ek_size_evaluate(e->size, binding)};
    assert(e->kind == EK_EXPR_PRIM || e->kind == EK_EXPR_CAST);
    for (int i = 0; i < e->count; i++)
        args[i] = ek_expr_evaluate(e->args[i], binding);

    ek_dtype operands = e->args[e->count - 1]->dtype;
    return e->kind == EK_EXPR_CAST ? ek_scalar_cast(args[0], operands, e->dtype)
                                   : ek_prim_apply(e->prim, operands, args);
}
