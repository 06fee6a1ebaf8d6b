/* Bump allocation from chunks that grow with the arena. */
#include "ir/core/arena.h"

#include <stdlib.h>
#include <string.h>

#include "ir/core/context.h"
#include "ir/core/poison.h"
#include "ir/core/text.h"

enum { ALIGNMENT = 16, FIRST_CHUNK = 4096, ROOM_AT_A_MARK = 1 << 16, LARGEST_CHUNK = 1 << 20 };

/* Left poisoned after each block, so that the address sanitizer sees an overrun. */
enum { GAP = EK_POISONS ? ALIGNMENT : 0 };

struct ek_chunk {
    struct ek_chunk *older;
    size_t size;
};

struct ek_cleanup {
    struct ek_cleanup *older;
    void (*release)(void *);
    void *resource;
};

static char *add_chunk(ek_arena *arena, size_t size, size_t usual_size)
{
    struct ek_chunk *chunk = calloc(1, sizeof *chunk + size);

    if (!chunk)
        ek_out_of_memory(arena->cx);
    *chunk = (struct ek_chunk){arena->chunks, usual_size};
    arena->chunks = chunk;
    arena->bytes += size;
    EK_POISON(chunk + 1, size);
    return (char *)(chunk + 1);
}

static size_t next_usual_size(const ek_arena *arena)
{
    return arena->chunks ? EK_MIN(2 * arena->chunks->size, LARGEST_CHUNK) : FIRST_CHUNK;
}

static bool has_room(const ek_arena *arena, size_t size)
{
    return arena->next && size <= (size_t)(arena->end - arena->next);
}

static void start_chunk(ek_arena *arena)
{
    size_t usual = next_usual_size(arena);

    arena->next = add_chunk(arena, usual, usual);
    arena->end = arena->next + usual;
}

static char *take(ek_arena *arena, size_t size)
{
    if (!has_room(arena, size)) {
        /* A large block gets a chunk to itself, so that the current one is not abandoned. */
        if (size > next_usual_size(arena) / 4)
            return add_chunk(arena, size, next_usual_size(arena));
        start_chunk(arena);
    }
    arena->next += size;
    return arena->next - size;
}

void *ek_arena_alloc(ek_arena *arena, size_t count, size_t size)
{
    size_t bytes;

    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
        ek_out_of_memory(arena->cx);
    char *block = take(arena, (bytes + GAP + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT);
    EK_UNPOISON(block, bytes);
    return block;
}

void *ek_arena_copy(ek_arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = ek_arena_alloc(arena, count, size);

    return count ? memcpy(copy, items, count * size) : copy;
}

char *ek_arena_string(ek_arena *arena, const char *text, size_t length)
{
    char *copy = ek_arena_alloc(arena, length + 1, 1);

    return length ? memcpy(copy, text, length) : copy;
}

char *ek_arena_format(ek_arena *arena, const char *format, ...)
{
    ek_text text = {.arena = arena};
    va_list arguments;

    va_start(arguments, format);
    ek_text_vformat(&text, format, arguments);
    va_end(arguments);
    return text.bytes;
}

void ek_arena_defer(ek_arena *arena, void (*release)(void *), void *resource)
{
    struct ek_cleanup *cleanup = malloc(sizeof *cleanup);

    if (!cleanup) {
        release(resource);
        ek_out_of_memory(arena->cx);
    }
    *cleanup = (struct ek_cleanup){arena->cleanups, release, resource};
    arena->cleanups = cleanup;
}

ek_arena ek_arena_mark(ek_arena *arena)
{
    /* A loop that rewinds to the end of a chunk would get and free the next one every time. */
    while (!has_room(arena, ROOM_AT_A_MARK))
        start_chunk(arena);
    return *arena;
}

void ek_arena_rewind(ek_arena *arena, ek_arena mark)
{
    /* The arena may itself lie in one of its chunks. */
    ek_arena held = *arena;

    *arena = mark;
    while (held.cleanups != mark.cleanups) {
        struct ek_cleanup *cleanup = held.cleanups;
        held.cleanups = cleanup->older;
        cleanup->release(cleanup->resource);
        free(cleanup);
    }
    if (mark.next) {
        size_t used = (size_t)((held.end == mark.end ? held.next : mark.end) - mark.next);

        EK_UNPOISON(mark.next, used);
        memset(mark.next, 0, used);
        EK_POISON(mark.next, used);
    }
    while (held.chunks != mark.chunks) {
        struct ek_chunk *chunk = held.chunks;
        held.chunks = chunk->older;
        free(chunk);
    }
}

void ek_arena_release(ek_arena *arena)
{
    ek_arena_rewind(arena, (ek_arena){.cx = arena->cx});
}

static void release_child(void *child)
{
    ek_arena_release(child);
}

ek_arena *ek_arena_child(ek_arena *parent)
{
    ek_arena *child = EK_NEW(parent, ek_arena, 1);

    child->cx = parent->cx;
    ek_arena_defer(parent, release_child, child);
    return child;
}

void *ek_list_reserve(ek_arena *arena, void *items, size_t count, size_t *capacity, size_t size)
{
    if (count < *capacity)
        return items;
    size_t grown = EK_MAX(2 * count, 2);
    void *moved = ek_arena_alloc(arena, grown, size);
    *capacity = grown;
    return count ? memcpy(moved, items, count * size) : moved;
}
