/* Orders tasks so that few bytes are live at once. */
#ifndef EK_PASSES_ORDER_H
#define EK_PASSES_ORDER_H

#include "passes/schedule/resolver.h"

/* A tensor is live from the start of its first user to the end of its last. */
typedef struct ek_need {
    double bytes;
    ek_tasks users; /* none twice; the one that is listed first writes it */
} ek_need;

typedef struct ek_demand {
    ek_dependencies edges;
    EK_LIST(ek_need) tensors;
} ek_demand;

double ek_order_peak(ek_arena *arena, const ek_demand *demand, const ek_task *order);

/* `given` respects every edge. So does the result, which is `given` unless its peak is lower. */
const ek_task *ek_order_lighten(ek_arena *arena, const ek_demand *demand, const ek_task *given);

#endif
