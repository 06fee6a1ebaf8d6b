/* Sheets: small matrices of f32 on the stack, whose rows are whole vectors. */
#ifndef EK_BACKEND_CPU_SHEET_H
#define EK_BACKEND_CPU_SHEET_H

#include "backend/generators/cpu/walk.h"

typedef struct ek_sheet {
    LLVMValueRef start;
    int rows, stride, lanes;
} ek_sheet;

/* Both extents are rounded up to whole vectors. What it holds at first is undefined. */
ek_sheet ek_sheet_make(ek_emitter *e, int64_t rows, int64_t columns);

/* Sets the first rows to `value`; NULL for all. Stale bits may be subnormals, which are slow. */
void ek_sheet_fill(ek_emitter *e, const ek_sheet *sheet, LLVMValueRef rows, double value);

LLVMValueRef ek_sheet_at(ek_emitter *e, const ek_sheet *sheet, LLVMValueRef row,
                         LLVMValueRef column);
LLVMValueRef ek_sheet_read(ek_emitter *e, const ek_sheet *sheet, LLVMValueRef row,
                           LLVMValueRef column, int lanes);

/* Positions among some axes, which number a sheet's rows or its columns from 0. */
typedef struct ek_side {
    const ek_axes *axes;
    ek_span span;
} ek_side;

static inline LLVMValueRef ek_side_length(ek_emitter *e, const ek_side *side)
{
    return ek_span_length(e, &side->span);
}

/* Evaluates `expr` by vectors along the columns. Idle lanes of the last are 0. */
void ek_sheet_evaluate(ek_emitter *e, const ek_sheet *sheet, const ek_point *point,
                       const ek_expr *expr, const ek_side *rows, const ek_side *columns);

/* Prefetches what that would load, where it lies along the columns. */
void ek_sheet_prefetch(ek_emitter *e, const ek_point *point, const ek_expr *expr, ek_side rows,
                       const ek_side *columns);

/* Copies at least so many rows and columns of `from`, by squares. */
void ek_sheet_transpose(ek_emitter *e, const ek_sheet *to, const ek_sheet *from, LLVMValueRef rows,
                        LLVMValueRef columns);

enum { EK_TALLEST_SHEET_TILE = 8, EK_WIDEST_SHEET_TILE = 4 };

/* result[row][c] = result[row][c] * fading[c] + sum[term](scalars[row, term] * panel[term][c]) */
typedef struct ek_sheet_product {
    const ek_sheet *scalars, *panel, *result;
    bool terms_are_rows; /* of `scalars` */
    LLVMValueRef terms;
    int height;
    LLVMValueRef fading; /* NULL: the result starts from 0 */
} ek_sheet_product;

/* One register tile of the result. */
void ek_sheet_multiply(ek_emitter *e, const ek_sheet_product *p, LLVMValueRef row,
                       LLVMValueRef column, int vectors);

#endif
