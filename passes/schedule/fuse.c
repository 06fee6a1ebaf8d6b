/*
 * The `fuse` pass groups statements into kernels, in two walks.
 *
 * Forwards, each reduction starts a group, and what follows from it joins while it stays on the
 * same rows: an epilogue, or the later sweeps of a softmax. A statement may join only the latest
 * group that it depends on, and only directly, so the groups cannot form a cycle.
 *
 * The four reductions of an attention start one group together, at the last of them.
 *
 * Backwards, each map that is left is computed inside its readers' kernel, if they share one and
 * that costs less than storing it. Otherwise it is a kernel itself.
 */
#include "passes/analysis/attention.h"
#include "passes/kernel/rows.h"
#include "passes/manager/pass.h"

enum {
    MOST_STATEMENTS = 48,
    HEAVIEST_KERNEL = 1024, /* in parts of expressions */
    HEAVIEST_SIZE = 512,
    MOST_INPUTS = 64,
    ROUND_TRIP_COST =
        16,          /* of storing an element and loading it again, in ek_expr_cost()'s units */
    LOADER_COST = 6, /* the most that a contraction's loader takes on */
    /* Few, long rows are better off in separate kernels, each of which can split them. */
    PLENTY_OF_ROWS = 256,
    LONG_ROW = 1 << 15
};

typedef struct group {
    ek_node *anchor;
    size_t level; /* from 1, in order of creation; 0 for a map */
    int statements, reductions;
    int64_t weight, inputs;
    int64_t number;
} group;

typedef struct member {
    group *group;
    group *latest;      /* the latest reduction's or update's group that it depends on */
    double evaluations; /* of its body, in its kernel */
    int64_t copies;     /* of its body, in its kernel's code */
    int64_t swelling; /* the most that its sizes' weights grow by, as subscripts replace indices */
    bool at_root;     /* it is computed at the very point that a map kernel stores */
    bool in_loader;   /* it is part of a contraction's operand */
    const ek_attention_match *attention; /* that it is a part of; or NULL */
} member;

typedef struct fuser {
    ek_context *cx;
    const ek_usage *usage;
    member *members;
    ek_alignment *alignments;
    size_t levels;
    bool separate;
} fuser;

static double typical_points(const ek_node *n, uint64_t indices)
{
    double points = 1;

    EK_EACH_INDEX (index, indices)
        points *= ek_size_typical(n->indices[index].extent);
    return points;
}

static bool has_room(const group *g, const ek_node *n, int64_t copies)
{
    return g->statements < MOST_STATEMENTS && g->inputs + n->in_count <= MOST_INPUTS &&
           g->weight + copies * n->body->weight <= HEAVIEST_KERNEL;
}

static void join(fuser *f, ek_node *n, group *g, int64_t copies)
{
    member *self = &f->members[n->id];

    self->group = g;
    self->copies = copies;
    self->swelling = EK_MAX(self->swelling, 1);
    g->statements++;
    g->reductions += ek_is_reduction(n);
    g->inputs += n->in_count;
    g->weight += n->body ? copies * n->body->weight : 1;
}

static group *start_group(fuser *f, ek_node *n)
{
    group *g = EK_NEW(&f->cx->scratch, group, 1);

    *g = (group){.anchor = n, .number = -1};
    join(f, n, g, 1);
    f->members[n->id].evaluations =
        n->body ? typical_points(n, ek_indices_below(n->index_count))
                : ek_size_typical(ek_type_elements(f->cx, n->in[n->in_count - 1]->type));
    f->members[n->id].at_root = ek_is_map(n);
    return g;
}

/* Finds the latest group that `n` depends on, and says whether every path from it is direct. */
static bool find_latest(const fuser *f, const ek_node *n, group **latest)
{
    size_t count = (size_t)n->in_count + n->after.count;
    bool direct = false;

    *latest = NULL;
    for (size_t i = 0; i < count; i++) {
        const ek_node *source =
            i < (size_t)n->in_count ? n->in[i] : n->after.items[i - (size_t)n->in_count];
        const member *from = &f->members[source->id];
        if (from->latest && (!*latest || from->latest->level > (*latest)->level)) {
            *latest = from->latest;
            direct = true;
        }
        direct &= from->latest != *latest || from->group == *latest;
    }
    return direct;
}

static bool same_pin(const ek_node *a, const ek_node *b)
{
    return ek_pin_of(a) && ek_pin_of(b) ? ek_attr_equal(ek_pin_of(a), ek_pin_of(b))
                                        : ek_pin_of(a) == ek_pin_of(b);
}

/* Whether a statement that sweeps `points` of each row belongs with the group's reduction. */
static bool is_worth_a_sweep(const group *g, double points)
{
    const ek_node *anchor = g->anchor;
    double first = typical_points(anchor, anchor->body->over);

    return !ek_contracted_product(anchor) && points <= 4 * first &&
           (first <= LONG_ROW ||
            typical_points(anchor, ek_indices_below(anchor->rank)) >= PLENTY_OF_ROWS);
}

/* Such as the square in an RMS norm: as an epilogue, it would be stored beside what it squares. */
static bool is_better_as_a_prologue(const fuser *f, const ek_node *n, const group *g)
{
    const ek_usage *use = &f->usage[n->id];

    if (!ek_contracted_product(g->anchor) || !ek_is_map(n) || n->in_count != 1 ||
        f->usage[n->in[0]->id].readers.count == 1 || use->readers.count != 1 || use->is_result)
        return false;

    const ek_node *sum = use->readers.items[0];
    return ek_is_reduction(sum) && !ek_contracted_product(sum) &&
           ek_points_of(f->cx, sum, ek_indices_below(sum->index_count)) ==
               ek_type_elements(f->cx, n->type) &&
           ek_expr_cost(f->cx, n->body) <= LOADER_COST;
}

static bool try_to_follow(fuser *f, ek_node *n, group *g)
{
    ek_alignment alignment;

    if (f->separate || n->op->kind != EK_OP_INDEX || !ek_is_reduction(g->anchor) ||
        ek_notes_find(n->notes, "stored") || !has_room(g, n, 1) ||
        !ek_align(f->cx, n, g->anchor, f->alignments, &alignment))
        return false;
    if (ek_is_reduction(n) ? g->reductions == EK_MAX_REDUCTIONS || ek_contracted_product(n) ||
                                 !same_pin(n, g->anchor)
                           : ek_pin_of(n) != NULL)
        return false;

    uint64_t swept = alignment.inner | n->body->over;
    if (swept ? !is_worth_a_sweep(g, typical_points(n, swept)) : is_better_as_a_prologue(f, n, g))
        return false;
    f->alignments[n->id] = alignment;
    f->members[n->id].evaluations = typical_points(n, ek_indices_below(n->index_count));
    join(f, n, g, 1);
    return true;
}

/* Whether `n` may be computed as late as `mix`, and by the solver of that. */
static bool can_wait(const fuser *f, const ek_node *n, const ek_node *mix)
{
    for (int i = 0; i < n->in_count; i++) {
        const ek_node *update = f->usage[n->in[i]->id].update;
        if (update && update->id < mix->id)
            return false;
    }
    EK_EACH (earlier, &n->after)
        if ((*earlier)->id > mix->id)
            return false;
    return !f->members[n->id].attention && (!ek_pin_of(n) || same_pin(n, mix));
}

/* A pin of any other solver asks for the plain statements. */
static bool is_pinned_elsewhere(const ek_context *cx, const ek_node *n)
{
    const ek_attr *pin = ek_pin_of(n);
    const char *id = pin && pin->count ? ek_attr_as_string(pin->items) : NULL;
    const ek_solver *solver = id ? ek_solver_find(cx, id) : NULL;

    return id && !(solver && solver->streams_attention);
}

static void claim_attention(fuser *f, ek_module *m, ek_node *dot)
{
    ek_attention_match found;

    if (!ek_attention_find(m, f->usage, dot, &found))
        return;

    const ek_node *mix = found.reductions[EK_ATTENTION_MIX];
    bool free = !is_pinned_elsewhere(f->cx, mix) && can_wait(f, mix, mix) &&
                (!found.divider || can_wait(f, found.divider, mix));
    EK_EACH (n, &found.inner)
        free &= can_wait(f, *n, mix);
    if (!free)
        return;

    const ek_attention_match *match = EK_COPY(&f->cx->scratch, &found, 1);
    f->members[mix->id].attention = match;
    if (match->divider)
        f->members[match->divider->id].attention = match;
    EK_EACH (n, &match->inner)
        f->members[(*n)->id].attention = match;
}

static void join_attention(fuser *f, ek_node *n, group *g)
{
    f->members[n->id].evaluations = typical_points(n, ek_indices_below(n->index_count));
    f->members[n->id].in_loader = ek_summed_product(n);
    f->members[n->id].latest = g;
    join(f, n, g, 1);
}

/* All of an attention joins when the walk comes to its mix. */
static void group_attention(fuser *f, ek_node *mix, const ek_attention_match *match)
{
    member *self = &f->members[mix->id];
    group *g = self->latest = start_group(f, mix);

    g->level = ++f->levels;
    self->in_loader = true;
    f->alignments[mix->id] = ek_alignment_of_anchor(mix);
    EK_EACH (n, &match->inner)
        join_attention(f, *n, g);
    if (match->divider) {
        join_attention(f, match->divider, g);
        f->alignments[match->divider->id] = f->alignments[mix->id];
    }
}

static void group_forwards(fuser *f, ek_module *m, ek_node *n)
{
    member *self = &f->members[n->id];

    if (!f->separate && !self->attention)
        claim_attention(f, m, n);
    if (self->attention) {
        if (n == self->attention->reductions[EK_ATTENTION_MIX])
            group_attention(f, n, self->attention);
        return;
    }
    if (!ek_is_joined(n) &&
        ((find_latest(f, n, &self->latest) && try_to_follow(f, n, self->latest)) || ek_is_map(n)))
        return;
    self->latest = start_group(f, n);
    self->latest->level = ++f->levels;
    self->in_loader = ek_contracted_product(n);
    if (ek_is_reduction(n))
        f->alignments[n->id] = ek_alignment_of_anchor(n);
}

/* Adds what `reader` would ask of `n` if it computed it. False if it cannot. */
static bool add_demand(const fuser *f, const ek_node *n, const ek_node *reader, member *demand)
{
    const member *by = &f->members[reader->id];
    ek_exprs reads = ek_reads_of(f->cx, reader);

    if (!reader->body) {
        demand->evaluations += by->evaluations;
        demand->copies++;
        demand->at_root = false;
        return reader->op->kind == EK_OP_STORE || reader->op->kind == EK_OP_SCAN;
    }
    EK_EACH (read, &reads) {
        if (reader->in[(*read)->slot] != n)
            continue;
        for (int axis = 0; axis < n->rank; axis++) {
            const ek_size *subscript = ek_expr_as_size(f->cx, (*read)->args[axis]);
            if (!subscript)
                return false;
            demand->swelling = EK_MAX(demand->swelling, by->swelling * subscript->weight);
        }
        /* A contraction stages each operand once, however often it multiplies by it. */
        demand->evaluations += ek_contracted_product(reader)
                                   ? typical_points(reader, (*read)->indices)
                                   : by->evaluations;
        demand->copies += by->copies;
        demand->at_root &= by->at_root && ek_read_is_elementwise(f->cx, reader, *read);
        demand->in_loader |= by->in_loader;
    }
    return true;
}

/* `c = c + x` written back: each element is read just before it is overwritten. */
static bool updates_itself(ek_context *cx, const ek_node *n, const ek_node *store)
{
    ek_exprs reads = ek_reads_of(cx, n);

    if (store->op->kind != EK_OP_STORE || store->in[1] != n || store->type != n->type)
        return false;
    EK_EACH (read, &reads)
        if (n->in[(*read)->slot] == store->in[0] && !ek_read_is_elementwise(cx, n, *read))
            return false;
    return true;
}

static bool reads_in_time(const fuser *f, const ek_node *n, const group *g)
{
    for (int i = 0; i < n->in_count; i++) {
        const ek_node *update = f->usage[n->in[i]->id].update;
        if (update && update->id <= g->anchor->id &&
            !(update == g->anchor && f->usage[n->id].readers.count == 1 &&
              updates_itself(f->cx, n, update)))
            return false;
    }
    return true;
}

static bool keeps_sizes_light(ek_context *cx, const ek_node *n, const member *demand)
{
    ek_exprs sizes = {0};

    ek_expr_collect(&cx->scratch, n->body, EK_EXPR_SIZE, &sizes);
    EK_EACH (e, &sizes)
        if ((*e)->size->weight * demand->swelling > HEAVIEST_SIZE)
            return false;
    return demand->swelling <= HEAVIEST_SIZE;
}

static bool is_worth_recomputing(const fuser *f, const ek_node *n, const member *demand)
{
    double elements = typical_points(n, ek_indices_below(n->rank));
    double cost = (double)ek_expr_cost(f->cx, n->body);

    if (demand->in_loader && f->usage[n->id].is_decoded)
        return true; /* dequantising: the wide weights would be the larger cost */
    if (demand->in_loader && cost > LOADER_COST)
        return false;
    return cost <= 1 || cost * (demand->evaluations - elements) <= ROUND_TRIP_COST * elements;
}

static bool try_to_inline(fuser *f, ek_node *n)
{
    const ek_usage *use = &f->usage[n->id];
    member demand = {.at_root = true};

    if (f->separate || use->is_result || use->update || use->is_awaited || use->whole ||
        !use->readers.count || ek_pin_of(n) || ek_notes_find(n->notes, "stored"))
        return false;

    group *g = f->members[use->readers.items[0]->id].group;
    EK_EACH (reader, &use->readers) {
        if (reader > use->readers.items && reader[-1] == *reader)
            continue;
        if (f->members[(*reader)->id].group != g || !add_demand(f, n, *reader, &demand))
            return false;
    }
    if (demand.at_root)
        demand = (member){
            .evaluations = f->members[g->anchor->id].evaluations, .copies = 1, .at_root = true};
    if (!has_room(g, n, demand.copies) || !keeps_sizes_light(f->cx, n, &demand) ||
        !reads_in_time(f, n, g) || !is_worth_recomputing(f, n, &demand))
        return false;
    f->members[n->id] = demand;
    join(f, n, g, demand.copies);
    return true;
}

static ek_status run(ek_graph *g, const ek_pass_options *options)
{
    ek_module *m = g->m;
    size_t count = ek_graph_number(g);
    fuser f = {.cx = m->cx,
               .usage = ek_usage_find(g),
               .members = EK_NEW(&m->cx->scratch, member, count),
               .alignments = EK_NEW(&m->cx->scratch, ek_alignment, count),
               .separate = options->separate_kernels};
    int64_t kernels = 0;

    EK_EACH_NODE (n, g) {
        if (ek_is_leaf(n) || f.usage[n->id].is_constant)
            n->after.count = 0; /* there before any launch */
        else
            group_forwards(&f, m, n);
    }
    for (ek_node *n = g->last; n; n = n->prev)
        if (ek_is_map(n) && !f.usage[n->id].is_constant && !f.members[n->id].group &&
            !try_to_inline(&f, n))
            start_group(&f, n);

    EK_EACH_NODE (n, g) {
        group *own = f.members[n->id].group;
        if (own && own->anchor == n)
            own->number = kernels++;
    }
    EK_EACH_NODE (n, g) {
        const group *own = f.members[n->id].group;
        ek_attr number = ek_attr_of_int(m, own ? own->number : 0);
        if (!ek_is_leaf(n))
            ek_notes_set(m, &n->notes, own ? "kernel" : "constant", &number, own != NULL);
    }
    return EK_OK;
}

const ek_pass ek_pass_fuse = {
    .name = "fuse",
    .summary = "group statements into kernels, with prologues and epilogues",
    .needs = EK_UP_TO(EK_HAS_STORAGE),
    .makes = EK_HAS_KERNELS,
    .run = run,
};
