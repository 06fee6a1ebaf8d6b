/* Loops over spans, runs and vectors, each left out where the sizes prove it needless. */
#include "backend/generators/cpu/walk.h"

#include <llvm-c/Target.h>

#include "backend/codegen/internal.h"

enum { GROUPS, SINGLES, MASKED, FINISHED };

LLVMValueRef ek_stack_array(ek_emitter *e, LLVMTypeRef type, int count)
{
    LLVMBasicBlockRef here = LLVMGetInsertBlock(e->builder);
    LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(e->function);

    LLVMPositionBuilder(e->builder, entry, LLVMGetFirstInstruction(entry));

    LLVMValueRef array = LLVMBuildAlloca(e->builder, LLVMArrayType2(type, (uint64_t)count), "");

    LLVMSetAlignment(array, (unsigned)e->target->cpu->line_bytes);
    LLVMPositionBuilderAtEnd(e->builder, here);
    return array;
}

LLVMValueRef ek_stack_filled(ek_emitter *e, LLVMValueRef value, int count)
{
    LLVMValueRef array = ek_stack_array(e, LLVMTypeOf(value), count);
    ek_loop loop = ek_loop_begin(e, ek_int(e, 0), ek_int(e, count), ek_int(e, 1));

    ek_write(e, ek_element(e, LLVMTypeOf(value), array, loop.counter), value);
    ek_loop_end(e, &loop);
    return array;
}

LLVMValueRef ek_element(ek_emitter *e, LLVMTypeRef type, LLVMValueRef array, LLVMValueRef position)
{
    return LLVMBuildGEP2(e->builder, type, array, &position, 1, "");
}

static unsigned element_alignment(ek_emitter *e, LLVMTypeRef type)
{
    if (LLVMGetTypeKind(type) == LLVMVectorTypeKind)
        type = LLVMGetElementType(type);
    return LLVMABIAlignmentOfType(LLVMGetModuleDataLayout(e->module), type);
}

LLVMValueRef ek_read(ek_emitter *e, LLVMTypeRef type, LLVMValueRef address)
{
    LLVMValueRef load = LLVMBuildLoad2(e->builder, type, address, "");

    LLVMSetAlignment(load, element_alignment(e, type));
    return load;
}

void ek_write(ek_emitter *e, LLVMValueRef address, LLVMValueRef value)
{
    LLVMSetAlignment(LLVMBuildStore(e->builder, value, address),
                     element_alignment(e, LLVMTypeOf(value)));
}

void ek_write_lanes(ek_emitter *e, LLVMValueRef address, LLVMValueRef value, LLVMValueRef active)
{
    LLVMTypeRef overloads[] = {LLVMTypeOf(value), LLVMTypeOf(address)};
    LLVMValueRef args[] = {value, address, active};
    LLVMValueRef store = ek_emit_intrinsic(e, "llvm.masked.store", overloads, 2, args, 3);

    LLVMSetInstrParamAlignment(store, 2, element_alignment(e, overloads[0]));
}

LLVMValueRef ek_scale(ek_emitter *e, LLVMValueRef a, int64_t factor)
{
    return ek_mul(e, a, ek_int(e, factor));
}

LLVMValueRef ek_ceil_div(ek_emitter *e, LLVMValueRef a, LLVMValueRef b)
{
    return ek_div(e, ek_add(e, a, ek_sub(e, b, ek_int(e, 1))), b);
}

static void weigh(ek_emitter *e, LLVMValueRef branch, unsigned taken, unsigned not_taken)
{
    static const char kind[] = "prof", name[] = "branch_weights";
    LLVMTypeRef i32 = LLVMInt32TypeInContext(e->llvm);
    LLVMMetadataRef fields[] = {LLVMMDStringInContext2(e->llvm, name, sizeof name - 1),
                                LLVMValueAsMetadata(LLVMConstInt(i32, taken, false)),
                                LLVMValueAsMetadata(LLVMConstInt(i32, not_taken, false))};

    LLVMSetMetadata(
        branch, LLVMGetMDKindIDInContext(e->llvm, kind, sizeof kind - 1),
        LLVMMetadataAsValue(e->llvm, LLVMMDNodeInContext2(e->llvm, fields, EK_COUNT(fields))));
}

void ek_mark_hottest(ek_emitter *e, const ek_loop *loop)
{
    weigh(e, LLVMGetBasicBlockTerminator(loop->head), 1 << 20, 1);
}

ek_branch ek_if_ever(ek_emitter *e, LLVMValueRef condition)
{
    LLVMBasicBlockRef before = LLVMGetInsertBlock(e->builder);
    ek_branch branch = ek_if(e, condition);

    weigh(e, LLVMGetBasicBlockTerminator(before), 1, 1 << 30);
    return branch;
}

LLVMValueRef ek_first_lanes(ek_emitter *e, LLVMValueRef count, int lanes)
{
    LLVMTypeRef narrow = LLVMInt32TypeInContext(e->llvm);
    LLVMValueRef *numbers = EK_NEW(e->arena, LLVMValueRef, (size_t)lanes);

    for (int lane = 0; lane < lanes; lane++)
        numbers[lane] = LLVMConstInt(narrow, (unsigned)lane, false);
    count = ek_emit_splat(e, LLVMBuildTrunc(e->builder, count, narrow, ""), lanes);
    return LLVMBuildICmp(e->builder, LLVMIntSLT, LLVMConstVector(numbers, (unsigned)lanes), count,
                         "");
}

ek_span ek_span_all(ek_emitter *e, LLVMValueRef count)
{
    return (ek_span){.start = ek_int(e, 0), .stop = count, .whole = true};
}

ek_span ek_span_part(ek_emitter *e, LLVMValueRef count, LLVMValueRef part, LLVMValueRef parts)
{
    LLVMValueRef start = ek_emit_part_start(e, count, part, parts);

    return (ek_span){.start = start,
                     .stop = ek_emit_part_start(e, count, ek_add(e, part, ek_int(e, 1)), parts)};
}

int64_t ek_span_multiple(const ek_span *span, const ek_size *count)
{
    return ek_gcd(ek_size_divisor(count), span->whole ? 0 : EK_MAX(span->multiple, 1));
}

ek_blocks ek_blocks_begin(ek_emitter *e, const ek_span *span, int64_t longest, int size)
{
    ek_blocks blocks = {.span = *span, .looped = longest > size};

    if (blocks.looped) {
        blocks.loop = ek_loop_begin(e, span->start, span->stop, ek_int(e, size));
        blocks.span = (ek_span){
            .start = blocks.loop.counter,
            .stop = ek_min(e, ek_add(e, blocks.loop.counter, ek_int(e, size)), span->stop),
            .multiple = span->whole ? size : (int)ek_gcd(EK_MAX(span->multiple, 1), size),
        };
    }
    return blocks;
}

void ek_blocks_end(ek_emitter *e, ek_blocks *blocks)
{
    if (blocks->looped)
        ek_loop_end(e, &blocks->loop);
}

ek_lines ek_lines_along(ek_emitter *e, const ek_axes *axes, size_t axis, int grain)
{
    const ek_size **outer = EK_NEW(e->arena, const ek_size *, axes->count);
    const ek_size *one = ek_size_constant(e->cx, 1);
    ek_lines lines = {
        .outer = {.items = outer, .points = one}, .along = -1, .extent = one, .grain = grain};

    for (size_t i = 0; i < axes->count; i++) {
        const ek_size *index = axes->items[i];

        if (i == axis) {
            lines.along = (int)index->value;
            lines.extent = index->extent;
        } else {
            outer[lines.outer.count++] = index;
            lines.outer.indices |= EK_INDEX_BIT(index->value);
            lines.outer.points = ek_size_mul(e->cx, lines.outer.points, index->extent);
        }
    }
    return lines;
}

ek_lines ek_lines_of(ek_emitter *e, const ek_axes *axes, int grain)
{
    return ek_lines_along(e, axes, axes->count - 1, grain);
}

const ek_size *ek_lines_positions(ek_emitter *e, const ek_lines *lines)
{
    return ek_size_mul(e->cx, lines->outer.points,
                       ek_size_ceil_div(e->cx, lines->extent, lines->grain));
}

/* Every line in full, by a nest of loops. */
static void begin_whole(ek_emitter *e, ek_runs *runs, ek_point *point, const ek_lines *lines)
{
    EK_EACH (axis, &lines->outer) {
        LLVMValueRef extent = ek_emit_size(e, NULL, (*axis)->extent);
        ek_loop loop = ek_loop_begin(e, ek_int(e, 0), extent, ek_int(e, 1));

        point->indices[(*axis)->value] = loop.counter;
        runs->run.line = ek_add(e, ek_mul(e, runs->run.line, extent), loop.counter);
        runs->loops[runs->loop_count++] = loop;
    }
}

/* One loop, that steps to the end of each line or of the span. */
static void begin_part(ek_emitter *e, ek_runs *runs, ek_point *point, const ek_lines *lines,
                       const ek_span *span)
{
    ek_line_run *run = &runs->run;
    LLVMValueRef extent = run->length, first = span->start, count = ek_span_length(e, span);

    run->alignment = (int64_t)lines->grain * EK_MAX(span->multiple, 1);
    run->multiple = ek_gcd(run->alignment, run->multiple);
    if (lines->outer.count) {
        ek_loop *loop = &runs->loops[runs->loop_count++];
        LLVMValueRef per_line = ek_ceil_div(e, extent, ek_int(e, lines->grain));

        *loop = ek_loop_begin(e, span->start, span->stop, ek_int(e, 1));
        run->line = ek_div(e, loop->counter, per_line);
        first = ek_sub(e, loop->counter, ek_mul(e, run->line, per_line));
        count = ek_min(e, ek_sub(e, per_line, first), ek_sub(e, span->stop, loop->counter));
        loop->step = count;
        ek_point_place(e, point, &lines->outer, run->line);
        run->alignment = lines->grain > 1 ? lines->grain : run->multiple;
        run->multiple = ek_gcd(run->alignment, run->multiple);
    }
    run->first = first;
    run->length = count;
    if (lines->grain > 1) {
        LLVMValueRef stop = ek_min(e, ek_scale(e, ek_add(e, first, count), lines->grain), extent);

        run->first = ek_scale(e, first, lines->grain);
        run->length = ek_sub(e, stop, ek_min(e, run->first, stop));
    }
}

ek_runs ek_runs_begin(ek_emitter *e, ek_point *point, const ek_lines *lines, const ek_span *span)
{
    LLVMValueRef extent = ek_emit_size(e, NULL, lines->extent);
    ek_runs runs = {
        .run = {.along = lines->along,
                .first = ek_int(e, 0),
                .length = extent,
                .line = ek_int(e, 0),
                .longest = lines->extent->range.high,
                .multiple = ek_size_divisor(lines->extent)},
        .loops = EK_NEW(e->arena, ek_loop, lines->outer.count),
    };

    if (span->whole)
        begin_whole(e, &runs, point, lines);
    else
        begin_part(e, &runs, point, lines, span);
    runs.run.position = ek_add(e, ek_mul(e, runs.run.line, extent), runs.run.first);
    return runs;
}

void ek_runs_end(ek_emitter *e, ek_runs *runs)
{
    while (runs->loop_count)
        ek_loop_end(e, &runs->loops[--runs->loop_count]);
}

ek_points ek_points_begin(ek_emitter *e, ek_point *point, const ek_axes *axes, const ek_span *span)
{
    ek_lines lines = ek_lines_of(e, axes, 1);
    ek_points points = {.runs = ek_runs_begin(e, point, &lines, span)};
    const ek_line_run *run = &points.runs.run;

    points.loop = ek_loop_begin(e, ek_int(e, 0), run->length, ek_int(e, 1));
    points.position = ek_add(e, run->position, points.loop.counter);
    if (run->along >= 0)
        point->indices[run->along] = ek_add(e, run->first, points.loop.counter);
    return points;
}

void ek_points_end(ek_emitter *e, ek_points *points)
{
    ek_loop_end(e, &points->loop);
    ek_runs_end(e, &points->runs);
}

ek_vectors ek_vectors_of(ek_emitter *e, const ek_line_run *run, int lanes, int group)
{
    return (ek_vectors){.run = *run,
                        .lanes = run->along < 0 ? 1 : lanes,
                        .group = group,
                        .phase = group > 1 ? GROUPS : SINGLES,
                        .covered = ek_int(e, 0)};
}

/* Opens the loop of the current phase, unless it could never run. */
static bool begin_phase(ek_emitter *e, ek_vectors *v)
{
    const ek_line_run *run = &v->run;
    LLVMValueRef start = v->covered, stop = run->length;

    v->count = v->phase == GROUPS ? v->group : 1;
    if (start == stop || run->longest == 0)
        return false;
    if (v->phase == MASKED) {
        v->branch = ek_if(e, ek_less(e, start, stop));
        v->offset = start;
        v->active = ek_first_lanes(e, ek_sub(e, stop, start), v->lanes);
        return true;
    }

    int width = v->count * v->lanes;

    if (run->multiple % width != 0)
        stop = ek_sub(e, stop, ek_rem(e, stop, ek_int(e, width)));
    if (run->longest < width || start == stop)
        return false;
    v->loop = ek_loop_begin(e, start, stop, ek_int(e, width));
    v->offset = v->loop.counter;
    v->covered = stop;
    return true;
}

bool ek_vectors_next(ek_emitter *e, ek_vectors *vectors)
{
    if (vectors->count && vectors->phase++ == MASKED)
        ek_end_if(e, &vectors->branch);
    else if (vectors->count)
        ek_loop_end(e, &vectors->loop);
    for (; vectors->phase < FINISHED; vectors->phase++)
        if (begin_phase(e, vectors))
            return true;
    return false;
}

ek_point ek_vectors_point(ek_emitter *e, const ek_vectors *vectors, const ek_point *base, int which)
{
    const ek_line_run *run = &vectors->run;
    ek_point point = *base;

    point.lanes = vectors->lanes;
    point.along = vectors->lanes > 1 ? run->along : -1;
    point.aligned = run->alignment % vectors->lanes == 0;
    point.active = vectors->active;
    if (run->along >= 0)
        point.indices[run->along] = ek_add(e, ek_add(e, run->first, vectors->offset),
                                           ek_int(e, (int64_t)which * vectors->lanes));
    return point;
}
