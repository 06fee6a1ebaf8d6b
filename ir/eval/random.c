/* Finds what each input and weight is used for, and draws values that suit it. */
#include "ir/eval/random.h"

#include <math.h>

#include "ir/eval/elements.h"
#include "ir/ops/ranks.h"

/* What the users of a value want of it. This flows from the results back to the leaves. */
typedef struct use {
    double fan_in;       /* it is a factor in sums of this many products; 0 if in none */
    bool partial;        /* it is one rank's share of a sum */
    const ek_size *axis; /* it indexes an axis this long */
    bool positive;       /* it is divided by, or under a root or a logarithm */
    bool gain;           /* it scales an activation */
    bool bits;           /* it is shifted or masked */
} use;

/* What a value is computed from, in order of how much it looks like a layer's parameter. */
typedef enum origin { FROM_ACTIVATION, FROM_INPUT, FROM_WEIGHTS } origin;

typedef struct study {
    ek_arena *arena;
    use *uses;       /* by node id */
    origin *origins; /* likewise */
    double ranks;
    const ek_node *node;
    ek_table seen; /* the uses of the node's expressions so far */
} study;

/* Returns whether that told `into` anything new. */
static bool merge(use *into, use more)
{
    use old = *into;

    into->fan_in = fmax(old.fan_in, more.fan_in);
    into->axis = old.axis ? old.axis : more.axis;
    into->positive |= more.positive;
    into->gain |= more.gain;
    into->bits |= more.bits;
    into->partial |= more.partial;
    return into->fan_in != old.fan_in || into->axis != old.axis || into->positive != old.positive ||
           into->gain != old.gain || into->bits != old.bits || into->partial != old.partial;
}

static origin node_origin(const study *s, const ek_node *n)
{
    origin least = FROM_WEIGHTS;

    if (n->op->kind == EK_OP_INPUT)
        return FROM_INPUT;
    for (int slot = 0; slot < n->in_count; slot++)
        least = EK_MIN(least, s->origins[n->in[slot]->id]);
    if (least == FROM_INPUT && (!n->body || ek_expr_has(n->body, EK_EXPR_REDUCE)))
        return FROM_ACTIVATION;
    return least;
}

static origin expr_origin(const study *s, const ek_expr *e)
{
    origin least = FROM_WEIGHTS;
    ek_exprs reads = {0};

    ek_expr_collect(s->arena, e, EK_EXPR_READ, &reads);
    EK_EACH (read, &reads)
        least = EK_MIN(least, s->origins[s->node->in[(*read)->slot]->id]);
    return least;
}

static void visit(study *s, const ek_expr *e, use wanted, double terms);

/* Of two factors in a sum, the one that is more like a parameter is made small. */
static void visit_product(study *s, const ek_expr *e, use wanted, double terms)
{
    if (e->args[0] == e->args[1]) {
        visit(s, e->args[0], (use){0}, 0);
        return;
    }
    for (int n = 0; n < 2; n++) {
        origin own = expr_origin(s, e->args[n]), other = expr_origin(s, e->args[1 - n]);
        use factor = wanted;

        if (own > other && terms > 1)
            factor.fan_in = terms;
        factor.gain |= own > other;
        visit(s, e->args[n], factor, own > other ? 0 : terms);
    }
}

/* What a prim's operand `n` must be like, for the prim to be like `wanted`. */
static use operand_use(ek_prim prim, int n, use wanted)
{
    switch (prim) {
    case EK_PRIM_ADD:
    case EK_PRIM_SELECT:
        return wanted;
    case EK_PRIM_SUB:
    case EK_PRIM_MINIMUM:
    case EK_PRIM_MAXIMUM:
    case EK_PRIM_CLIP:
        return (use){.fan_in = wanted.fan_in, .axis = wanted.axis};
    case EK_PRIM_DIV:
    case EK_PRIM_FLOOR_DIV:
    case EK_PRIM_MOD:
        return n == 0 ? wanted : (use){.positive = true};
    case EK_PRIM_SQRT:
    case EK_PRIM_RSQRT:
    case EK_PRIM_LOG:
    case EK_PRIM_POW:
        return (use){.positive = n == 0};
    case EK_PRIM_SHR:
    case EK_PRIM_BIT_AND:
        return (use){.bits = n == 0};
    default:
        return (use){0};
    }
}

static void visit_read(study *s, const ek_expr *e, use wanted)
{
    const ek_node *from = s->node->in[e->slot];

    merge(&s->uses[from->id], wanted);
    for (int axis = 0; axis < ek_read_rank(e); axis++)
        visit(s, e->args[axis], (use){.axis = from->type->extents[axis]}, 0);
    if (e->guarded)
        visit(s, ek_read_fallback(e), wanted, 0);
}

/* `terms` counts the sum that `e` is a term of, if any. */
static void visit(study *s, const ek_expr *e, use wanted, double terms)
{
    use *known = ek_pointers_find(&s->seen, e);

    if (!ek_expr_has(e, EK_EXPR_READ) || (known && !merge(known, wanted)))
        return;
    if (!known)
        ek_pointers_put(s->arena, &s->seen, e, EK_COPY(s->arena, &wanted, 1));

    if (e->kind == EK_EXPR_READ) {
        visit_read(s, e, wanted);
    } else if (e->kind == EK_EXPR_CAST) {
        visit(s, e->args[0], wanted, terms);
    } else if (e->kind == EK_EXPR_REDUCE) {
        terms = e->prim == EK_PRIM_ADD ? fmax(terms, wanted.partial ? s->ranks : 1) : 0;
        EK_EACH_INDEX (number, e->over)
            terms *= ek_size_typical(s->node->indices[number].extent);
        visit(s, e->args[0], (use){.positive = wanted.positive}, terms);
    } else if (e->prim == EK_PRIM_MUL) {
        visit_product(s, e, wanted, terms);
    } else {
        for (int n = 0; n < e->count; n++)
            visit(s, e->args[n], operand_use(e->prim, n, wanted),
                  e->prim == EK_PRIM_SELECT ? terms : 0);
    }
}

static const char *leaf_name(const ek_node *leaf)
{
    if (leaf->op->kind == EK_OP_WEIGHT)
        return ek_attr_as_string(ek_node_attr(leaf, "key"));
    return leaf->name;
}

static void record(ek_random *random, const ek_node *leaf, use found)
{
    ek_table *table = leaf->op->kind == EK_OP_WEIGHT ? &random->weights : &random->inputs;
    const char *name = leaf_name(leaf);
    use *known = ek_names_find(table, name);

    if (known)
        merge(known, found);
    else
        ek_names_put(random->arena, table, ek_arena_format(random->arena, "%s", name),
                     EK_COPY(random->arena, &found, 1));
}

/* So a weight is seeded alike, however many ranks share it. */
static void pass_across_ranks(study *s, const ek_node *n)
{
    use wanted = s->uses[n->id];

    wanted.partial = ek_collective_sums(n->op->collective);
    merge(&s->uses[n->in[0]->id], wanted);
}

void ek_random_study(ek_random *random, ek_graph *g)
{
    study s = {.arena = ek_arena_child(random->arena), .ranks = (double)g->m->ranks};
    size_t count;

    g = ek_graph_clone(g);
    ek_graph_expand(g);
    count = ek_graph_number(g);
    s.uses = EK_NEW(s.arena, use, count);
    s.origins = EK_NEW(s.arena, origin, count);
    EK_EACH_NODE (n, g)
        s.origins[n->id] = node_origin(&s, n);

    for (const ek_node *n = g->last; n; n = n->prev) {
        s.node = n;
        s.seen = (ek_table){0};
        if (n->op->kind == EK_OP_INPUT || n->op->kind == EK_OP_WEIGHT)
            record(random, n, s.uses[n->id]);
        else if (n->op->kind == EK_OP_INDEX)
            visit(&s, n->body, s.uses[n->id], 0);
        else if (ek_is_collective(n))
            pass_across_ranks(&s, n);
        else if (n->op->kind == EK_OP_SCATTER)
            merge(&s.uses[n->in[1]->id], (use){.axis = n->type->extents[ek_node_int(n, "axis")]});
    }
    ek_arena_release(s.arena);
}

/* Values are uniform from `low` to just below `high`, and integers are then rounded down. */
typedef struct interval {
    double low, high;
} interval;

static interval float_interval(use u, const ek_node *leaf)
{
    bool is_weight = leaf->op->kind == EK_OP_WEIGHT;
    double limit = is_weight && leaf->type->rank <= 1 ? 0.25 : 1;

    if (u.positive || (u.gain && is_weight && u.fan_in == 0))
        return (interval){0.5 / fmax(u.fan_in, 1), 1.5 / fmax(u.fan_in, 1)};
    if (u.fan_in > 0)
        limit = sqrt(3 / u.fan_in); /* so that the sum keeps the other factor's variance */
    return (interval){-limit, limit};
}

typedef struct known_dims {
    ek_context *cx;
    const ek_binding *binding; /* or NULL */
} known_dims;

static const ek_size *value_or_dim(const ek_size *dim, void *user)
{
    const known_dims *known = user;

    for (size_t n = 0; known->binding && n < known->binding->dim_count; n++)
        if (known->binding->dims[n] == dim)
            return ek_size_constant(known->cx, known->binding->dim_values[n]);
    return dim;
}

static interval integer_interval(use u, ek_dtype dtype, known_dims known)
{
    bool is_signed = ek_dtype_is(dtype, EK_CLASS_SIGNED);
    double end = ldexp(1, EK_MIN(8 * ek_dtype_bytes(dtype), 53) - is_signed);

    if (dtype == EK_BOOL)
        return (interval){0, 2};
    if (u.axis) {
        const ek_size *extent = ek_size_map(known.cx, u.axis, value_or_dim, &known);

        return (interval){0, fmin(floor(ek_size_typical(extent)), end)};
    }
    if (u.bits)
        return (interval){is_signed ? -end : 0, end};
    if (u.positive)
        return (interval){1, 9};
    return is_signed ? (interval){-8, 9} : (interval){0, 17};
}

/* SplitMix64, scaled to [0, 1). */
static inline double draw(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);

    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return (double)(int64_t)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

ek_tensor *ek_random_tensor(const ek_random *random, const ek_node *leaf, const ek_binding *binding,
                            ek_arena *arena)
{
    bool is_weight = leaf->op->kind == EK_OP_WEIGHT;
    const char *name = leaf_name(leaf);
    const use *known = ek_names_find(is_weight ? &random->weights : &random->inputs, name);
    use u = known ? *known : (use){0};
    uint64_t state = ek_hash_mix(ek_hash_mix(ek_hash_string(name), is_weight), random->seed);
    ek_tensor *tensor = ek_tensor_new(arena, ek_node_whole_type(arena->cx, leaf), binding);
    int64_t elements = ek_tensor_elements(tensor);
    bool floats = ek_dtype_is(tensor->dtype, EK_CLASS_FLOAT);
    known_dims dims = {arena->cx, is_weight ? NULL : binding}; /* a weight serves every size */
    interval range = floats ? float_interval(u, leaf) : integer_interval(u, tensor->dtype, dims);
    ek_scalar values[EK_RUN];

    for (int64_t done = 0; done < elements; done += EK_RUN) {
        int run = (int)EK_MIN(elements - done, EK_RUN);

        for (int i = 0; i < run; i++) {
            double above = draw(&state) * (range.high - range.low);

            if (floats)
                values[i].f = range.low + above;
            else
                values[i].i = (int64_t)range.low + (int64_t)above;
        }
        ek_elements_store(tensor, done, values, run);
    }
    return tensor;
}
