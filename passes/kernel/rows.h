/* Which statements can share the rows of a kernel's first reduction. */
#ifndef EK_PASSES_ROWS_H
#define EK_PASSES_ROWS_H

#include "passes/analysis/analysis.h"

/* How a statement that follows from a kernel's first reduction lies on that one's result axes. */
typedef struct ek_alignment {
    const ek_node *anchor;        /* NULL for any other statement */
    int axis_of_row[EK_MAX_RANK]; /* -1 for a row axis of extent 1 */
    uint64_t inner;               /* its moving result axes that are no row's */
} ek_alignment;

ek_alignment ek_alignment_of_anchor(const ek_node *anchor);

/*
 * Aligns `n`, given its inputs' alignments by id. It fails unless `n` reads something of the
 * anchor's, and each of its elements reads only its own row of those.
 */
bool ek_align(ek_context *cx, const ek_node *n, const ek_node *anchor, const ek_alignment *known,
              ek_alignment *found);

#endif
