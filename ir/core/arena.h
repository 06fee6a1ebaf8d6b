/*
 * Arenas, and arrays that grow inside them. Nothing is freed singly.
 *
 * Allocation never returns NULL: when memory runs out it jumps to the context's innermost
 * EK_GUARDED call. So a resource held across an allocation must be given to ek_arena_defer().
 */
#ifndef EK_IR_ARENA_H
#define EK_IR_ARENA_H

#include <einkorn/core.h>

#define EK_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define EK_MIN(a, b) ((a) < (b) ? (a) : (b))
#define EK_MAX(a, b) ((a) > (b) ? (a) : (b))

/* Starts empty, as `{.cx = cx}`. */
typedef struct ek_arena {
    ek_context *cx;
    struct ek_chunk *chunks;
    struct ek_cleanup *cleanups;
    char *next, *end;
    size_t bytes; /* that its chunks hold */
} ek_arena;

/* Zeroed, and aligned to 16 bytes. */
void *ek_arena_alloc(ek_arena *arena, size_t count, size_t size);
void *ek_arena_copy(ek_arena *arena, const void *items, size_t count, size_t size);
char *ek_arena_string(ek_arena *arena, const char *text, size_t length);
char *ek_arena_format(ek_arena *arena, const char *format, ...) EK_PRINTF(2, 3);

/* Calls `release(resource)` when the arena is released, latest first. */
void ek_arena_defer(ek_arena *arena, void (*release)(void *), void *resource);

/* Frees everything. The arena is empty afterwards, and can be used again. */
void ek_arena_release(ek_arena *arena);

/*
 * Rewinding frees what was allocated, and calls what was deferred, since the mark. Nothing older
 * may be left pointing there, so no older list or table of that arena may grow in between.
 */
ek_arena ek_arena_mark(ek_arena *arena);
void ek_arena_rewind(ek_arena *arena, ek_arena mark);

/* An arena that can be released early, and is released with its parent at the latest. */
ek_arena *ek_arena_child(ek_arena *parent);

#define EK_NEW(arena, type, count) ((type *)ek_arena_alloc(arena, count, sizeof(type)))

#define EK_COPY(arena, items, count)                                              \
    ((__typeof__((items)[0]) *)ek_arena_copy(arena, (const void *)(items), count, \
                                             sizeof(__typeof__((items)[0]))))

/* A growing array, empty when zeroed. Pushing may move the items. */
#define EK_LIST(type)           \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

void *ek_list_reserve(ek_arena *arena, void *items, size_t count, size_t *capacity, size_t size);

/* The item must not be an expression that pushes to the same list. */
#define EK_PUSH(arena, list, ...)                                        \
    ((list)->items = (__typeof__((list)->items))ek_list_reserve(         \
         arena, (void *)(list)->items, (list)->count, &(list)->capacity, \
         sizeof(__typeof__((list)->items[0]))),                          \
     (list)->items[(list)->count] = (__VA_ARGS__), (void)(list)->count++)

/* Visits a pointer to each item of anything that has `items` and `count`. */
#define EK_EACH(item, list)                                                                  \
    for (__auto_type item = (list)->items; (item) && (item) < (list)->items + (list)->count; \
         (item)++)

#endif
