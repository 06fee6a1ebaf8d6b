/* Shards and collectives, on the host. */
#include "ir/eval/ranks.h"

#include "ir/eval/elements.h"
#include "ir/eval/kinds.h"
#include "ir/ops/ranks.h"

ek_tensor *ek_shard_take(ek_arena *arena, const ek_node *shard, const ek_tensor *whole, size_t rank)
{
    ek_tensor *part = ek_tensor_new(arena, shard->type, NULL);
    int64_t ranks = ek_node_int(shard, "ranks"), count = ek_tensor_elements(part), run = 1;

    for (int axis = (int)ek_node_int(shard, "axis"); count && axis < part->rank; axis++)
        run *= part->extents[axis];
    for (int64_t at = 0; at < count; at += run)
        ek_elements_copy(part, at, whole, at * ranks + (int64_t)rank * run, run);
    return part;
}

static void sum(const ek_tensor *const *sent, size_t ranks, int64_t start, ek_tensor *out)
{
    ek_dtype dtype = ek_dtype_is(out->dtype, EK_CLASS_FLOAT) ? EK_F64 : out->dtype;

    for (int64_t at = 0, count = ek_tensor_elements(out); at < count; at++) {
        ek_scalar terms[2] = {ek_scalar_load(sent[0]->data, start + at, sent[0]->dtype)};

        for (size_t r = 1; r < ranks; r++) {
            terms[1] = ek_scalar_load(sent[r]->data, start + at, sent[r]->dtype);
            terms[0] = ek_prim_apply(EK_PRIM_ADD, dtype, terms);
        }
        ek_scalar_store(out->data, at, out->dtype, terms[0]);
    }
}

void ek_tensors_exchange(ek_collective collective, const ek_tensor *const *sent, size_t ranks,
                         size_t rank, ek_tensor *out)
{
    int64_t count = ek_tensor_elements(out);
    int64_t block = ek_collective_sums(collective) ? count : count / (int64_t)ranks;
    bool is_dealt = collective == EK_REDUCE_SCATTER || collective == EK_ALL_TO_ALL;
    int64_t start = is_dealt ? (int64_t)rank * block : 0;

    if (ek_collective_sums(collective))
        sum(sent, ranks, start, out);
    else
        for (size_t r = 0; r < ranks && block; r++)
            ek_elements_copy(out, (int64_t)r * block, sent[r], start, block);
}

void ek_evaluate_collective(const ek_task *task)
{
    ek_tensors_exchange(task->node->op->collective, task->in, task->ranks, task->rank, task->out);
}
