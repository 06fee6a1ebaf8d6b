/* The geometry that convolutions and pools share: a window that slides along each spatial axis. */
#ifndef EK_IR_WINDOW_H
#define EK_IR_WINDOW_H

#include "ir/ops/rules.h"

/* Spatial axes follow the batch and the channels. */
enum { EK_FIRST_SPATIAL = 2 };

typedef struct ek_window {
    const ek_size *input, *taps;
    const ek_size *before, *after; /* padding */
    int64_t stride, dilation;
} ek_window;

/* Checks the first input's rank, and the forms and signs of `stride`, `dilation` and `pad`. */
ek_status ek_window_check(ek_inference *inference, const ek_node *n);

/* Along one axis of the first input, for a node that has passed that check. */
ek_window ek_window_get(ek_context *cx, const ek_node *n, int axis, const ek_size *taps);

/* From its first tap to its last, both included. */
const ek_size *ek_window_span(ek_context *cx, const ek_window *w);

/* The position that a tap reads, which is outside the input where it reads padding. */
const ek_size *ek_window_position(ek_context *cx, const ek_window *w, const ek_size *output,
                                  const ek_size *tap);

ek_status ek_window_check_taps(ek_inference *inference, const ek_node *n, int axis,
                               const ek_window *w);

/* How many places the window has. With `overhang`, the last may run past the padding. */
ek_status ek_window_count(ek_inference *inference, const ek_node *n, int axis, const ek_window *w,
                          bool overhang, const ek_size **count);

#endif
