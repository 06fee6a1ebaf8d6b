/* Turns a statement's body into cells and loop nests. */
#include "ir/eval/formula.h"

#include <assert.h>

#include "ir/eval/elements.h"

/* A result with fewer points than this leaves the lanes to its reducers. */
enum { FEW_POINTS = 16 };

/* Where some indices are bound. An inner scope may bind an outer one's index again. */
typedef struct scope {
    const ek_task *task;
    struct scope *outer;
    uint64_t bound;
    ek_counter *counters[EK_MAX_INDICES];
    ek_table cells; /* of the expressions and sizes that use its indices and no inner scope's */
} scope;

static ek_cell *cell_new(scope *s, ek_cell shape)
{
    ek_arena *arena = s->task->arena;
    ek_cell *cell = EK_COPY(arena, &shape, 1);

    cell->stale = cell->kind != EK_CELL_GIVEN;
    cell->values = EK_NEW(arena, ek_scalar, cell->varies ? cell->varies->most_lanes : 1);
    cell->args = EK_COPY(arena, shape.args, shape.count);
    EK_EACH_INDEX (number, cell->indices)
        EK_PUSH(arena, &s->counters[number]->users, cell);
    return cell;
}

static ek_cell *constant(scope *s, ek_scalar value)
{
    ek_cell *cell = cell_new(s, (ek_cell){.kind = EK_CELL_GIVEN});

    cell->values[0] = value;
    return cell;
}

static ek_cell *integer(scope *s, int64_t value)
{
    return constant(s, (ek_scalar){.i = value});
}

static ek_cell *spread(scope *s, ek_cell *cell, const ek_nest *lanes)
{
    if (cell->varies == lanes)
        return cell;
    assert(!cell->varies);
    return cell_new(s, (ek_cell){.kind = EK_CELL_SPREAD,
                                 .varies = lanes,
                                 .indices = cell->indices,
                                 .args = &cell,
                                 .count = 1});
}

/* A cell that has lanes if any argument has. Arguments from `first_spread` on are given them too.
 */
static ek_cell *combine(scope *s, ek_cell shape, int first_spread)
{
    for (int n = 0; n < shape.count; n++) {
        shape.indices |= shape.args[n]->indices;
        if (shape.args[n]->varies)
            shape.varies = shape.args[n]->varies;
    }
    for (int n = first_spread; n < shape.count; n++)
        shape.args[n] = spread(s, shape.args[n], shape.varies);
    return cell_new(s, shape);
}

static ek_cell *arithmetic(scope *s, ek_prim prim, ek_cell *a, ek_cell *b)
{
    ek_cell *args[] = {a, b};
    ek_cell shape = {.kind = EK_CELL_PRIM, .prim = prim, .dtype = EK_I64, .args = args, .count = 2};

    return combine(s, shape, 0);
}

static ek_table *memory_for(scope *s, uint64_t indices)
{
    while (s->outer && !(s->bound & indices))
        s = s->outer;
    return &s->cells;
}

static ek_cell *size_cell(scope *s, const ek_size *size)
{
    static const ek_prim joins[] = {
        [EK_SIZE_DIV] = EK_PRIM_FLOOR_DIV, [EK_SIZE_MOD] = EK_PRIM_MOD,
        [EK_SIZE_MIN] = EK_PRIM_MINIMUM,   [EK_SIZE_MAX] = EK_PRIM_MAXIMUM,
        [EK_SIZE_PRODUCT] = EK_PRIM_MUL,   [EK_SIZE_SUM] = EK_PRIM_ADD};
    ek_table *memory = memory_for(s, size->indices);
    ek_cell *cell = ek_pointers_find(memory, size);

    if (cell)
        return cell;
    if (!size->indices)
        return integer(s, ek_size_evaluate(size, s->task->binding));
    if (size->kind == EK_SIZE_INDEX)
        return s->counters[size->value]->cell;

    if (size->kind == EK_SIZE_SUM && size->value)
        cell = integer(s, size->value);
    for (size_t n = 0; n < size->count; n++) {
        ek_cell *part = size_cell(s, size->parts[n].size);

        if (size->parts[n].factor != 1)
            part = arithmetic(s, EK_PRIM_MUL, part, integer(s, size->parts[n].factor));
        cell = cell ? arithmetic(s, joins[size->kind], cell, part) : part;
    }
    ek_pointers_put(s->task->arena, memory, size, cell);
    return cell;
}

/* Of those subscripts that differ between lanes, or else of those that do not. */
static ek_cell *address_cell(scope *s, const ek_tensor *tensor, ek_cell **subscripts, bool varying)
{
    ek_tensor_axis *axes = EK_NEW(s->task->arena, ek_tensor_axis, tensor->rank);
    ek_cell *args[EK_MAX_RANK];
    ek_cell shape = {.kind = EK_CELL_ADDRESS, .axes = axes, .args = args};
    uint64_t stride = 1;

    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        uint64_t extent = (uint64_t)tensor->extents[axis];

        if ((subscripts[axis]->varies != NULL) == varying) {
            axes[shape.count] = (ek_tensor_axis){extent, stride};
            args[shape.count++] = subscripts[axis];
        }
        stride *= extent;
    }
    return combine(s, shape, 0);
}

static ek_cell *expr_cell(scope *s, const ek_expr *e);

/* Unguarded reads are proved to be inside. They are checked like the rest, and fall back on 0. */
static ek_cell *read_cell(scope *s, const ek_expr *e)
{
    const ek_tensor *tensor = s->task->in[e->slot];
    ek_cell *subscripts[EK_MAX_RANK], *args[3];

    assert(tensor->rank >= 0 && tensor->rank <= EK_MAX_RANK);
    for (int axis = 0; axis < tensor->rank; axis++)
        subscripts[axis] = expr_cell(s, e->args[axis]);
    args[0] = address_cell(s, tensor, subscripts, false);
    args[1] = address_cell(s, tensor, subscripts, true);
    args[2] = e->guarded ? expr_cell(s, ek_read_fallback(e)) : integer(s, 0);
    return combine(s, (ek_cell){.kind = EK_CELL_READ, .tensor = tensor, .args = args, .count = 3},
                   1);
}

static int64_t index_extent(const ek_task *task, int number)
{
    return ek_size_evaluate(task->node->indices[number].extent, task->binding);
}

/* Binds `count` indices in `s`, outermost first. With `lanes`, the last few fill a run. */
static ek_nest *nest_new(scope *s, const int *numbers, int count, bool lanes)
{
    ek_nest *nest = EK_NEW(s->task->arena, ek_nest, 1);

    *nest = (ek_nest){.axis_count = count, .serial_count = count, .points = 1, .start = -1};
    nest->axes = EK_NEW(s->task->arena, ek_counter, count);
    for (int n = count - 1; n >= 0; n--) {
        int64_t extent = index_extent(s->task, numbers[n]);

        nest->axes[n].extent = extent;
        nest->empty |= extent <= 0;
        if (lanes && !nest->empty && nest->points < EK_RUN) {
            nest->points *= extent;
            nest->serial_count = n;
        }
    }
    nest->most_lanes = (int)EK_MIN(nest->points, EK_RUN);
    for (int n = 0; n < count; n++) {
        s->bound |= EK_INDEX_BIT(numbers[n]);
        s->counters[numbers[n]] = &nest->axes[n];
        nest->axes[n].cell = cell_new(
            s, (ek_cell){.kind = EK_CELL_GIVEN, .varies = n < nest->serial_count ? NULL : nest});
        nest->axes[n].cell->indices = EK_INDEX_BIT(numbers[n]);
    }
    return nest;
}

/*
 * A reducer inside another nest's lanes steps through its indices one by one. The longest goes
 * innermost, so that the rest, such as a convolution's window and its guards, seldom move.
 */
static ek_cell *reduce_cell(scope *s, const ek_expr *e)
{
    ek_cell shape = {.kind = EK_CELL_REDUCE, .prim = e->prim, .dtype = e->dtype, .count = 1};
    scope *inner = EK_COPY(s->task->arena, s, 1);
    int numbers[EK_MAX_INDICES] = {0}, count = 0;

    shape.indices = e->indices;
    EK_EACH_INDEX (number, e->indices)
        if (s->counters[number]->cell->varies)
            shape.varies = s->counters[number]->cell->varies;
    EK_EACH_INDEX (number, e->over) {
        int at = count++;

        for (; at && index_extent(s->task, numbers[at - 1]) > index_extent(s->task, number); at--)
            numbers[at] = numbers[at - 1];
        numbers[at] = number;
    }

    inner->outer = s;
    inner->bound = 0;
    inner->cells = (ek_table){0};
    shape.nest = nest_new(inner, numbers, count, !shape.varies);

    ek_cell *body = expr_cell(inner, e->args[0]);

    body = spread(inner, body, shape.varies ? shape.varies : shape.nest);
    shape.args = &body;
    return cell_new(s, shape);
}

/* Targets round an f32 to a whole number as an f32, so the digits past those must not decide. */
static ek_cell *as_targets_hold(scope *s, const ek_expr *e, ek_cell *operand)
{
    bool rounds = e->kind == EK_EXPR_PRIM &&
                  (e->prim == EK_PRIM_ROUND || e->prim == EK_PRIM_FLOOR || e->prim == EK_PRIM_CEIL);
    ek_cell narrowed = {
        .kind = EK_CELL_CAST, .dtype = EK_F64, .to = EK_F32, .args = &operand, .count = 1};

    return rounds && e->dtype == EK_F32 ? combine(s, narrowed, 0) : operand;
}

static ek_cell *operation_cell(scope *s, const ek_expr *e)
{
    ek_cell *args[EK_MAX_ARITY];
    ek_cell shape = {.kind = e->kind == EK_EXPR_CAST ? EK_CELL_CAST : EK_CELL_PRIM,
                     .prim = e->prim,
                     .dtype = e->args[e->count - 1]->dtype,
                     .to = e->dtype,
                     .args = args,
                     .count = e->count};

    assert(e->kind == EK_EXPR_CAST || e->kind == EK_EXPR_PRIM);
    for (int n = 0; n < e->count; n++)
        args[n] = as_targets_hold(s, e, expr_cell(s, e->args[n]));
    return combine(s, shape, 0);
}

static ek_cell *expr_cell(scope *s, const ek_expr *e)
{
    ek_table *memory = memory_for(s, e->indices);
    ek_cell *cell = ek_pointers_find(memory, e);

    if (cell)
        return cell;
    cell = e->kind == EK_EXPR_CONSTANT ? constant(s, e->value)
           : e->kind == EK_EXPR_SIZE   ? size_cell(s, e->size)
           : e->kind == EK_EXPR_READ   ? read_cell(s, e)
           : e->kind == EK_EXPR_REDUCE ? reduce_cell(s, e)
                                       : operation_cell(s, e);
    ek_pointers_put(s->task->arena, memory, e, cell);
    return cell;
}

ek_cell *ek_formula_build(const ek_task *task, ek_nest **result)
{
    const ek_node *n = task->node;
    bool lanes =
        ek_tensor_elements(task->out) >= FEW_POINTS || !ek_expr_has(n->body, EK_EXPR_REDUCE);
    scope s = {.task = task};
    int numbers[EK_MAX_RANK] = {0};

    assert(n->rank >= 0 && n->rank <= EK_MAX_RANK);
    for (int axis = 0; axis < n->rank; axis++)
        numbers[axis] = axis;
    *result = nest_new(&s, numbers, n->rank, lanes);
    return spread(&s, expr_cell(&s, n->body), *result);
}
