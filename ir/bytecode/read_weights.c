/* Reads the weights that a model held itself. */
#include "ir/bytecode/decoder.h"

static ek_held_weight take_description(ek_decoder *d)
{
    ek_held_weight weight = {.key = ek_take_string(d)};
    ek_tensor *tensor = &weight.tensor;
    const char *name = ek_take_string(d);

    EK_EXPECT(d, ek_dtype_find(name, &tensor->dtype), "'%s' is no element type", name);
    tensor->rank = (int)ek_take_count(d, EK_MAX_RANK);

    uint64_t room = (uint64_t)(INT64_MAX / ek_dtype_bytes(tensor->dtype));
    for (int axis = 0; axis < tensor->rank; axis++) {
        tensor->extents[axis] = (int64_t)ek_take_number(d, room);
        room /= (uint64_t)EK_MAX(tensor->extents[axis], 1);
    }
    return weight;
}

ek_held_weights ek_take_weights(ek_decoder *d)
{
    ek_held_weights weights = {0};
    ek_table keys = {0};

    for (size_t left = ek_take_count(d, SIZE_MAX); left > 0; left--) {
        ek_held_weight weight = take_description(d);

        EK_EXPECT(d, !ek_names_find(&keys, weight.key), "'%s' is stored twice", weight.key);
        ek_names_put(d->arena, &keys, weight.key, weight.key);
        EK_PUSH(d->lasting, &weights, weight);
    }
    EK_EACH (weight, &weights) {
        size_t size = ek_tensor_bytes(&weight->tensor);

        EK_EXPECT(d, size <= (size_t)(d->end - d->at), "it ends inside '%s'", weight->key);
        weight->tensor.data = ek_arena_copy(d->lasting, d->at, size, 1);
        d->at += size;
    }
    return weights;
}
