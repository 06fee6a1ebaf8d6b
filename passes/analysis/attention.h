/*
 * Recognises attention by structure. It is four reductions, with maps between them:
 *
 *     dot   = sum[e](q * k)                 score = any expression of one dot
 *     peak  = max[t](score)                 power = exp(score - peak)
 *     total = sum[t](power)
 *     mix   = sum[t](power / total * v), or sum[t](power * v) and then a map that divides
 */
#ifndef EK_PASSES_ANALYSIS_ATTENTION_H
#define EK_PASSES_ANALYSIS_ATTENTION_H

#include "passes/analysis/analysis.h"

typedef enum ek_attention_role {
    EK_ATTENTION_DOT,
    EK_ATTENTION_PEAK,
    EK_ATTENTION_TOTAL,
    EK_ATTENTION_MIX,
    EK_ATTENTION_ROLES
} ek_attention_role;

enum { EK_DEEPEST_ATTENTION = 256 };

/* It lives in the context's scratch arena. */
typedef struct ek_attention_match {
    ek_node *reductions[EK_ATTENTION_ROLES];
    ek_nodes inner;   /* the statements that only the attention reads: all before the mix */
    ek_node *divider; /* the map that joins the mix and the total; or NULL */

    /* Each reduction's indices, in terms of the mix's own and of `depth`. */
    const ek_size *at[EK_ATTENTION_ROLES][EK_MAX_INDICES];
    const ek_size *key, *depth;

    double floor;    /* the least that the peak counts as; -inf if nothing bounds it */
    bool normalised; /* the mix sums quotients */
    bool drops_nans; /* and takes those that are NaN, which is all of a row's or none, as 0 */
    ek_dtype share;  /* the narrowest type that the mix's weights are rounded to */
} ek_attention_match;

/* Whether `dot` starts an attention whose scores and probabilities have no other user. */
bool ek_attention_find(ek_module *m, const ek_usage *usage, ek_node *dot,
                       ek_attention_match *match);

bool ek_attention_hides(const ek_attention_match *match, const ek_node *n);

/* The product under a sum of floats that are computed in f32; else NULL. */
const ek_expr *ek_summed_product(const ek_node *n);

#endif
