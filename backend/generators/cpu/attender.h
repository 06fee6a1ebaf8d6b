/* The state of cpu-attention's generator. */
#ifndef EK_BACKEND_CPU_ATTENDER_H
#define EK_BACKEND_CPU_ATTENDER_H

#include "backend/generators/cpu/attend.h"

enum { EK_MOST_BIASES = 3 };

/* The rows of `running`, each with an entry for each query. */
enum { EK_RUNNING_PEAK, EK_RUNNING_TOTAL, EK_RUNNING_FADING, EK_RUNNING_ROWS };

/* Keys or values as they are staged: in whichever order they lie in. */
typedef struct ek_staged {
    ek_sheet sheet;
    bool along_keys;
} ek_staged;

/* What a thread takes at a time: a block of the queries of one item of the batch. */
typedef struct ek_piece {
    LLVMValueRef item;
    ek_side queries;
} ek_piece;

typedef struct ek_attender {
    ek_module *m;
    const ek_attention *a;
    int lanes, block;
    int vectors, tile; /* of queries: in a piece, and across a register tile */

    /* Parts of the score that vary with both key and query. It has them as spare reductions. */
    const ek_expr *score, *biases[EK_MOST_BIASES];
    int bias_count;

    ek_piece own, next;
    ek_point item;
    ek_side keys, depth, values;
    ek_sheet q, scores, mixes, running, bias_sheets[EK_MOST_BIASES];
    ek_sheet upright; /* has a row for each query */
    ek_staged k, v;
} ek_attender;

/* Sets `score` and `biases`. */
void ek_attender_find_biases(ek_emitter *e, ek_attender *t);

/* Turns a block's dots into powers, and brings the running rows up to date. */
void ek_attender_weigh(ek_emitter *e, const ek_attender *t);

#endif
