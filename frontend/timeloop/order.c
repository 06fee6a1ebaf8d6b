/* Puts each problem after those that write what it reads, and otherwise keeps them as they are. */
#include "frontend/timeloop/problem.h"

typedef struct visit {
    const ek_einsum *e;
    struct visit *reader; /* the one that waits for this */
    size_t next_space;
    bool is_seen;
} visit;

/* A writer that has yet to be seen, or NULL once there is none. */
static visit *next_writer(visit *v, const ek_table *writers)
{
    while (v->next_space < v->e->spaces.count) {
        const ek_projection *space = &v->e->spaces.items[v->next_space++];
        visit *writer = space->is_written ? NULL : ek_names_find(writers, space->name);

        if (writer && !writer->is_seen)
            return writer;
    }
    return NULL;
}

const ek_einsum *ek_einsums_order(ek_arena *arena, const ek_einsum *einsums, size_t count)
{
    ek_arena *scratch = &arena->cx->scratch;
    ek_einsum *ordered = EK_NEW(arena, ek_einsum, count), *next = ordered;
    visit *visits = EK_NEW(scratch, visit, count);
    ek_table writers = {0};

    for (size_t i = 0; i < count; i++) {
        visits[i].e = &einsums[i];
        EK_EACH (space, &einsums[i].spaces)
            if (space->is_written)
                ek_names_put(scratch, &writers, space->name, &visits[i]);
    }

    /* Depth first, with no recursion, since a chain may be as long as the file. */
    for (size_t i = 0; i < count; i++)
        for (visit *v = visits[i].is_seen ? NULL : &visits[i]; v;) {
            v->is_seen = true;

            visit *writer = next_writer(v, &writers);
            if (writer)
                writer->reader = v;
            else
                *next++ = *v->e;
            v = writer ? writer : v->reader;
        }
    return ordered;
}
