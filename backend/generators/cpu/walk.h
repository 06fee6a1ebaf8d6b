/* The loops that the CPU generators are made of: runs along an axis, and vectors along a run. */
#ifndef EK_BACKEND_CPU_WALK_H
#define EK_BACKEND_CPU_WALK_H

#include "backend/codegen/emitter.h"
#include "passes/solvers/cpu/cost.h"

/* An array in the function's frame, on a cache line. */
LLVMValueRef ek_stack_array(ek_emitter *e, LLVMTypeRef type, int count);
LLVMValueRef ek_stack_filled(ek_emitter *e, LLVMValueRef value, int count);
LLVMValueRef ek_element(ek_emitter *e, LLVMTypeRef type, LLVMValueRef array, LLVMValueRef position);

/* A scalar or a vector, at an address that is aligned for one element. */
LLVMValueRef ek_read(ek_emitter *e, LLVMTypeRef type, LLVMValueRef address);
void ek_write(ek_emitter *e, LLVMValueRef address, LLVMValueRef value);
/* Touches no memory for the other lanes. */
void ek_write_lanes(ek_emitter *e, LLVMValueRef address, LLVMValueRef value, LLVMValueRef active);

LLVMValueRef ek_scale(ek_emitter *e, LLVMValueRef a, int64_t factor);
LLVMValueRef ek_ceil_div(ek_emitter *e, LLVMValueRef a, LLVMValueRef b);

/*
 * LLVM takes the most deeply nested loop for the hottest, which may be a copy's. It would then keep
 * that loop's constants in registers, and spill the tile.
 */
void ek_mark_hottest(ek_emitter *e, const ek_loop *loop);

/* An ek_if() whose condition hardly ever holds. */
ek_branch ek_if_ever(ek_emitter *e, LLVMValueRef condition);

/* True in the first `count` lanes; `count` is below 2^31. */
LLVMValueRef ek_first_lanes(ek_emitter *e, LLVMValueRef count, int lanes);

/* Positions from `start` up to `stop`. */
typedef struct ek_span {
    LLVMValueRef start, stop;
    bool whole;   /* there are no others */
    int multiple; /* divides `start`, and `stop` unless that is the end; 0 if nothing does */
} ek_span;

static inline LLVMValueRef ek_span_length(ek_emitter *e, const ek_span *span)
{
    return ek_sub(e, span->stop, span->start);
}

ek_span ek_span_all(ek_emitter *e, LLVMValueRef count);

/* A number that divides the length of a span of `count` positions. */
int64_t ek_span_multiple(const ek_span *span, const ek_size *count);

/* Part number `part` of `count` positions, where parts differ in length by one at most. */
ek_span ek_span_part(ek_emitter *e, LLVMValueRef count, LLVMValueRef part, LLVMValueRef parts);

/* A loop over blocks of a span. It is no loop if the span, of `longest` at most, fits in one. */
typedef struct ek_blocks {
    ek_span span;
    ek_loop loop;
    bool looped;
} ek_blocks;

ek_blocks ek_blocks_begin(ek_emitter *e, const ek_span *span, int64_t longest, int size);
void ek_blocks_end(ek_emitter *e, ek_blocks *blocks);

/*
 * Axes seen as lines along one of them. Their positions are row-major, with that axis last and
 * counted in grains: so a line has ceil(extent / grain) positions.
 */
typedef struct ek_lines {
    ek_axes outer;
    int along; /* the index's number, or -1 if there are no axes */
    const ek_size *extent;
    int grain;
} ek_lines;

ek_lines ek_lines_along(ek_emitter *e, const ek_axes *axes, size_t axis, int grain);
ek_lines ek_lines_of(ek_emitter *e, const ek_axes *axes, int grain); /* along the last */
const ek_size *ek_lines_positions(ek_emitter *e, const ek_lines *lines);

/* Neighbours on one line. */
typedef struct ek_line_run {
    int along;
    LLVMValueRef first, length; /* `first` is the value of the index */
    LLVMValueRef line;          /* the row-major position in the outer axes */
    LLVMValueRef position;      /* line * extent + first */
    int64_t longest, multiple;  /* a bound on `length`, and a number that divides it */
    int64_t alignment;          /* divides `first`, which is 0 if this is */
} ek_line_run;

/* A loop over the runs in a span, which sets the outer indices of `point`. Only it divides. */
typedef struct ek_runs {
    ek_line_run run;
    ek_loop *loops;
    size_t loop_count;
} ek_runs;

ek_runs ek_runs_begin(ek_emitter *e, ek_point *point, const ek_lines *lines, const ek_span *span);
void ek_runs_end(ek_emitter *e, ek_runs *runs);

/* A loop over each point in a span of `axes`. `position` is its row-major position. */
typedef struct ek_points {
    LLVMValueRef position;
    ek_runs runs;
    ek_loop loop;
} ek_points;

ek_points ek_points_begin(ek_emitter *e, ek_point *point, const ek_axes *axes, const ek_span *span);
void ek_points_end(ek_emitter *e, ek_points *points);

/*
 * Covers a run by groups of vectors, then by single ones, then by one with a mask. The body of
 *
 *     for (ek_vectors v = ek_vectors_of(...); ek_vectors_next(e, &v);)
 *
 * runs once for each of the three that the run can need, and what it emits is that loop's body.
 */
typedef struct ek_vectors {
    int count;           /* vectors in this step */
    LLVMValueRef offset; /* of the first, from the start of the run */
    LLVMValueRef active; /* NULL but in the last */

    ek_line_run run;
    int lanes, group, phase;
    LLVMValueRef covered;
    ek_loop loop;
    ek_branch branch;
} ek_vectors;

ek_vectors ek_vectors_of(ek_emitter *e, const ek_line_run *run, int lanes, int group);
bool ek_vectors_next(ek_emitter *e, ek_vectors *vectors);

/* `base`, moved to vector number `which` of this step. */
ek_point ek_vectors_point(ek_emitter *e, const ek_vectors *vectors, const ek_point *base,
                          int which);

#endif
