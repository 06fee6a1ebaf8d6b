/* Computes the block of constants, and wraps it as a weights file. */
#include "backend/host/constants.h"

#include <string.h>

#include "backend/host/strided.h"
/* Emitted code holds the same text, so the writer and the reader cannot disagree. */
#include "backend/host/templates/weights_format.h"
#include "ir/ops/op.h"

/* Constants in one batch share what they have in common, but are all held twice for a moment. */
enum { BATCH_BYTES = 4 << 20 };

/* Some neighbours in a pool, with the gap that follows each. */
typedef struct batch {
    const ek_constant *entries;
    size_t count;
    int64_t start, end;
} batch;

/* Starts from a zeroed batch. False after the last. */
static bool next_batch(const ek_constant_pool *pool, batch *b)
{
    size_t first = b->entries ? (size_t)(b->entries - pool->entries.items) + b->count : 0;

    if (first == pool->entries.count)
        return false;
    *b = (batch){.entries = &pool->entries.items[first], .start = b->end};
    for (size_t next = first + 1; next <= pool->entries.count; next++) {
        int64_t end = next < pool->entries.count ? pool->entries.items[next].offset : pool->bytes;

        if (b->count && end - b->start > BATCH_BYTES)
            break;
        b->count++;
        b->end = end;
    }
    return true;
}

/* A stored weight is taken where it lies; the evaluator would copy it. */
static ek_status fill_batch(ek_module *m, const batch *b, const ek_evaluation *how, ek_arena *arena,
                            char *bytes)
{
    ek_strided *copies = EK_NEW(arena, ek_strided, b->count);
    ek_tensor **computed = EK_NEW(arena, ek_tensor *, b->count);
    ek_nodes derived = {0};

    for (size_t n = 0; n < b->count; n++) {
        copies[n] = ek_strided_find(m->cx, b->entries[n].node);
        if (copies[n].source->op->kind != EK_OP_WEIGHT)
            EK_PUSH(arena, &derived, copies[n].source);
    }
    EK_TRY(ek_evaluate(m, how, derived.items, derived.count, arena, computed));
    for (size_t n = 0; n < b->count; n++) {
        const ek_constant *entry = &b->entries[n];
        int64_t gap = (n + 1 < b->count ? entry[1].offset : b->end) - entry->offset - entry->bytes;
        char *place = bytes + (entry->offset - b->start);
        const ek_tensor *source;

        if (copies[n].source->op->kind == EK_OP_WEIGHT)
            EK_TRY(how->fetch(copies[n].source, how->user, arena, &source));
        else
            source = *computed++;
        ek_strided_copy(&copies[n], source->data, place);
        memset(place + entry->bytes, 0, (size_t)gap);
    }
    return EK_OK;
}

ek_status ek_constants_fill(ek_module *m, const ek_constant_pool *pool, const ek_evaluation *how,
                            void *block)
{
    ek_arena *arena = ek_arena_child(&m->cx->scratch);
    ek_status status = EK_OK;

    for (batch b = {0}; status == EK_OK && pool->bytes && next_batch(pool, &b);) {
        status = fill_batch(m, &b, how, arena, (char *)block + b.start);
        ek_arena_release(arena);
    }
    return status;
}

typedef struct numbering {
    ek_arena *arena;
    ek_nodes nodes;
    ek_table positions;
} numbering;

/* Nodes are numbered as they are first met, which depends on structure alone. */
static size_t number_of(numbering *met, ek_node *n)
{
    const size_t *position = ek_pointers_find(&met->positions, n);

    if (!position) {
        position = EK_COPY(met->arena, &met->nodes.count, 1);
        ek_pointers_put(met->arena, &met->positions, n, position);
        EK_PUSH(met->arena, &met->nodes, n);
    }
    return *position;
}

static uint64_t mix_node(uint64_t hash, numbering *met, const ek_node *n)
{
    hash = ek_hash_mix(hash, ek_hash_string(n->op->name));
    hash = ek_hash_mix(hash, n->type->hash);
    hash = ek_hash_mix(hash, n->body ? n->body->hash : 0);
    for (int index = 0; index < n->index_count; index++)
        hash = ek_hash_mix(hash, n->indices[index].extent->hash);
    for (int attr = 0; attr < n->op->param_count; attr++)
        hash = ek_hash_mix(hash, ek_attr_hash(&n->attrs[attr]));
    for (int slot = 0; slot < n->in_count; slot++)
        hash = ek_hash_mix(hash, number_of(met, n->in[slot]));
    return hash;
}

uint64_t ek_constants_layout(ek_arena *arena, const ek_constant_pool *pool)
{
    numbering met = {.arena = arena};
    uint64_t hash = ek_hash_mix(0, (uint64_t)pool->bytes);

    EK_EACH (entry, &pool->entries)
        hash =
            ek_hash_mix(ek_hash_mix(hash, (uint64_t)entry->offset), number_of(&met, entry->node));
    for (size_t n = 0; n < met.nodes.count; n++)
        hash = mix_node(hash, &met, met.nodes.items[n]);
    return hash;
}

/* Holds one batch at a time, and comes back to the header once the checksum is known. */
static ek_status stream_weights(const void *user, FILE *stream)
{
    const ek_weights_file *file = user;
    ek_arena *held = ek_arena_child(&file->m->cx->scratch), *passing = ek_arena_child(held);
    ek_weights_header header = {.version = EK_WEIGHTS_VERSION,
                                .layout = file->layout,
                                .rank = file->rank,
                                .size = (uint64_t)file->pool->bytes};
    uint64_t sums[] = EK_CHECKSUM_START;
    int64_t largest = 0;

    for (batch b = {0}; next_batch(file->pool, &b);)
        largest = EK_MAX(largest, b.end - b.start);

    void *bytes = ek_arena_alloc(held, (size_t)largest, 1);
    memcpy(header.magic, EK_WEIGHTS_MAGIC, sizeof header.magic);
    bool whole = fwrite(&header, sizeof header, 1, stream) == 1;
    for (batch b = {0}; whole && next_batch(file->pool, &b);) {
        size_t size = (size_t)(b.end - b.start);

        EK_TRY(fill_batch(file->m, &b, file->weights, passing, bytes));
        ek_arena_release(passing);
        ek_checksum_add(sums, bytes, size);
        whole = fwrite(bytes, 1, size, stream) == size;
    }
    header.checksum = ek_checksum_end(sums, header.size);
    whole =
        whole && fseek(stream, 0, SEEK_SET) == 0 && fwrite(&header, sizeof header, 1, stream) == 1;

    ek_status status = whole ? EK_OK : ek_file_refuse(file->m->cx, file->path);
    ek_arena_release(held);
    return status;
}

ek_output ek_constants_output(const ek_weights_file *file)
{
    return (ek_output){.path = file->path, .stream = stream_weights, .user = file};
}
