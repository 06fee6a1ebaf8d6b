/*
 * Winograd's F(m, 3): m outputs of a filter of 3 taps from m + 2 products, by evaluating at as many
 * points. In order, those are 0, then pairs +p and -p, and last infinity.
 */
#ifndef EK_PASSES_WINOGRAD_H
#define EK_PASSES_WINOGRAD_H

#include "passes/kernel/kernel.h"

enum { EK_WINOGRAD_TAPS = 3, EK_WINOGRAD_MOST_POINTS = 6 };

static inline bool ek_winograd_exists(int64_t outputs)
{
    return outputs == 2 || outputs == 4;
}

static inline int ek_winograd_points(int outputs)
{
    return outputs + EK_WINOGRAD_TAPS - 1;
}

/* Factors of the two transforms that kernels make. They are exact in f32. */
double ek_winograd_input(int outputs, int point, int input);
double ek_winograd_output(int outputs, int point, int output);

/* Whether k is the rows and columns of a 3 by 3 filter, and then its channels. */
bool ek_winograd_fits(const ek_contraction *c);

/* From a packed filter [panels][3][3][channels][panel], the same with a point for each tap. */
ek_node *ek_winograd_transform(ek_module *m, ek_node *packed, const ek_contraction *c);

#endif
