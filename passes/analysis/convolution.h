/* Recognises a convolution by its structure, and not by an op's name. */
#ifndef EK_PASSES_CONVOLUTION_H
#define EK_PASSES_CONVOLUTION_H

#include "passes/analysis/analysis.h"

typedef struct ek_convolution {
    const ek_expr *image, *filter; /* reads */
    int channel;                   /* the result's index that the filter alone has, or -1 */
    int depth;                     /* the summed index of the image's channels, or -1 */
} ek_convolution;

bool ek_convolution_find(ek_context *cx, const ek_usage *usage, const ek_node *n,
                         ek_convolution *c);

/* Whether each channel of the result comes from one of the image. */
bool ek_convolution_is_depthwise(const ek_node *n, const ek_convolution *c);

/* The axes along which a read slides a window: a result's index meets a reducer's. */
uint64_t ek_window_axes(const ek_node *n, const ek_expr *read);

/* The first axis of a read that has an index, and the longest of some indices. -1 for none. */
int ek_axis_with(const ek_expr *read, int index);
int ek_longest_index(const ek_node *n, uint64_t indices);

#endif
