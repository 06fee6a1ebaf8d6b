/* Places memory that tasks on several streams use. */
#ifndef EK_PASSES_TENANCY_H
#define EK_PASSES_TENANCY_H

#include "passes/schedule/allocator.h"
#include "passes/schedule/streams.h"

typedef struct ek_tenancy {
    unsigned streams; /* a bit for each that uses it */
    ek_block block;   /* its life, as those streams see it */
    size_t horizon;   /* the end of its life, as all streams see it */
} ek_tenancy;

/* `users` starts with the lowest. */
ek_tenancy ek_tenancy_of(const ek_concurrency *c, const ek_size *bytes, ek_tasks users);

/* As ek_blocks_place(). Two overlap only if every user of one is done before the other's start. */
const ek_size *ek_tenancies_place(ek_context *cx, ek_tenancy *tenancies, size_t count,
                                  int64_t alignment);

#endif
