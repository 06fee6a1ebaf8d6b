/* Computes the block of constants, and wraps it as a weights file. */
#include "backend/host/constants.h"

#include <assert.h>
#include <string.h>

/* Emitted code holds the same text, so the writer and the reader cannot disagree. */
#include "backend/host/templates/weights_format.h"
#include "ir/ops/op.h"

/* Constants in one batch share what they have in common, but are all held twice for a moment. */
enum { BATCH_BYTES = 4 << 20 };

static ek_status fill_batch(ek_module *m, const ek_constant *entries, size_t count,
                            const ek_evaluation *how, ek_arena *arena, char *block)
{
    ek_node **nodes = EK_NEW(arena, ek_node *, count);
    ek_tensor **values = EK_NEW(arena, ek_tensor *, count);

    for (size_t n = 0; n < count; n++)
        nodes[n] = entries[n].node;
    EK_TRY(ek_evaluate(m, how, nodes, count, arena, values));
    for (size_t n = 0; n < count; n++) {
        assert(ek_tensor_bytes(values[n]) == (size_t)entries[n].bytes);
        memcpy(block + entries[n].offset, values[n]->data, (size_t)entries[n].bytes);
    }
    return EK_OK;
}

ek_status ek_constants_fill(ek_module *m, const ek_constant_pool *pool, const ek_evaluation *how,
                            void *block)
{
    const ek_constant *entries = pool->entries.items;
    ek_arena *arena = ek_arena_child(&m->cx->scratch);
    ek_status status = EK_OK;

    if (pool->bytes == 0)
        return EK_OK;
    memset(block, 0, (size_t)pool->bytes);
    for (size_t first = 0, end = 0; end < pool->entries.count && status == EK_OK; first = end) {
        int64_t bytes = entries[end++].bytes;

        while (end < pool->entries.count && bytes + entries[end].bytes <= BATCH_BYTES)
            bytes += entries[end++].bytes;
        status = fill_batch(m, entries + first, end - first, how, arena, block);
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

ek_output ek_constants_output(ek_arena *arena, const char *path, uint64_t layout, size_t rank,
                              ek_bytes block)
{
    ek_weights_header header = {.version = EK_WEIGHTS_VERSION,
                                .layout = layout,
                                .rank = rank,
                                .size = block.size,
                                .checksum = ek_checksum(block.data, block.size)};

    memcpy(header.magic, EK_WEIGHTS_MAGIC, sizeof header.magic);

    ek_bytes parts[] = {{EK_COPY(arena, &header, 1), sizeof header}, block};

    return (ek_output){path, EK_COPY(arena, parts, 2), 2};
}
