/* What both halves of `cpu-window` read from a kernel. */
#ifndef EK_PASSES_CPU_WINDOW_H
#define EK_PASSES_CPU_WINDOW_H

#include "passes/solvers/cpu/cost.h"

enum { EK_WINDOW_LANES, EK_WINDOW_WIDTH };
enum { EK_MAX_WINDOW_WIDTH = 8 };

/* The reduction's term refers to the image's value as if it were this reduction's result. */
enum { EK_WINDOW_TAP = 1 };

/* A small reduction over an image. Channels are the last row axis, and pixels the one before. */
typedef struct ek_sliding {
    const ek_size *channel, *pixel; /* indices */
    const ek_expr *image;           /* a load, whose guard holds for all channels or for none */
    const ek_expr *fill;            /* the constant that stands in where it fails */
    ek_sweep sweep;                 /* the kernel's first, with EK_WINDOW_TAP for the image */
} ek_sliding;

/* NULL, or a reason why the kernel is none. What it makes lies in `arena`. */
const char *ek_sliding_find(const ek_kernel *k, ek_arena *arena, ek_sliding *s);

/*
 * The image's load at one point of the window, for pixel `which` of `width` neighbours. The pixel
 * index then stands for the first of those. Windows that overlap give the same expressions.
 */
const ek_expr *ek_sliding_load(const ek_kernel *k, const ek_sliding *s, int width, int which,
                               int64_t tap);

#endif
