/*
 * A statement's body, ready to be computed for a run of points at a time.
 *
 * It works like a spreadsheet. Each part of the body has a cell, which keeps its value until an
 * index that it uses moves. The result and each reducer have a loop nest. A nest may lay its last
 * axes side by side in *lanes*; a cell that uses one of those holds a value for each lane.
 */
#ifndef EK_IR_FORMULA_H
#define EK_IR_FORMULA_H

#include "ir/eval/kinds.h"

typedef struct ek_cell ek_cell;

typedef struct ek_counter {
    int64_t extent;
    ek_cell *cell;
    EK_LIST(ek_cell *) users;
} ek_counter;

typedef struct ek_nest {
    ek_counter *axes;             /* outermost first */
    int axis_count, serial_count; /* those after the serial ones are in the lanes */
    bool empty;

    int64_t points; /* of the axes in the lanes, which are visited a run at a time */
    int64_t start;  /* of the current run, among those points */
    int lanes;      /* in the current run */
    int most_lanes;
} ek_nest;

typedef enum ek_cell_kind {
    EK_CELL_GIVEN,   /* a constant, or an index that its nest sets */
    EK_CELL_SPREAD,  /* one value, in every lane */
    EK_CELL_PRIM,    /* `prim` on operands of `dtype` */
    EK_CELL_CAST,    /* from `dtype`, to `to` */
    EK_CELL_ADDRESS, /* the offset of some subscripts along `axes`, or -1 if one is outside */
    EK_CELL_READ,    /* of `tensor`. Arguments: a single address, one for each lane, a fallback */
    EK_CELL_REDUCE   /* `prim` over `nest` */
} ek_cell_kind;

typedef struct ek_tensor_axis {
    uint64_t extent, stride;
} ek_tensor_axis;

struct ek_cell {
    ek_cell_kind kind;
    bool stale;
    ek_scalar *values;
    const ek_nest *varies; /* whose lanes it has; NULL for a single value */
    uint64_t indices;      /* those that it uses */

    ek_cell **args; /* with the cell's own lanes, unless its kind says otherwise */
    int count;

    ek_prim prim;
    ek_dtype dtype, to;
    const ek_tensor_axis *axes;
    const ek_tensor *tensor;
    ek_nest *nest;
};

/* Returns the body's cell, with the lanes of the result's nest if that has any. */
ek_cell *ek_formula_build(const ek_task *task, ek_nest **result);

#endif
