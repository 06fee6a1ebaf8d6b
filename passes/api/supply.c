/* Finds the weights that graphs need, and hands inputs and weights to the evaluator. */
#include "passes/api/supply.h"

#include <einkorn/module.h>

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "ir/core/reach.h"
#include "ir/eval/ranks.h"
#include "ir/ops/ranks.h"
#include "passes/api/handle.h"
#include "passes/api/pipeline.h"

/* The file that the options or the source name. */
typedef struct weights_file {
    const char *path; /* NULL if there is none */
    ek_loc named_at;
} weights_file;

static weights_file find_file(const ek_module *m, const ek_options *options)
{
    if (options->weights)
        return (weights_file){options->weights, EK_NOWHERE};
    return (weights_file){m->weights_path, m->weights_loc};
}

static bool is_absent(const char *path)
{
    return access(path, F_OK) != 0 && errno == ENOENT;
}

const char *ek_supply_key(const ek_node *weight)
{
    return ek_attr_as_string(ek_node_attr(weight, "key"));
}

/* The first weight that is not in `stored`, which may be NULL. */
static const ek_node *find_missing(ek_graph *const *graphs, size_t count, const ek_weights *stored)
{
    for (size_t i = 0; i < count; i++)
        EK_EACH_NODE (n, graphs[i])
            if (n->op->kind == EK_OP_WEIGHT && !(stored && ek_weights_has(stored, n)))
                return n;
    return NULL;
}

static ek_status open_matching(ek_graph *const *graphs, size_t count, weights_file file,
                               const ek_options *options, const ek_weights **stored)
{
    ek_status status = EK_OK;

    if (!options->weights && ek_path_is_special(file.path))
        return ek_error(options->arena->cx, file.named_at,
                        "cannot read weights from '%s': it is not a regular file", file.path);
    EK_TRY(ek_weights_open(options->arena, file.path, file.named_at, stored));
    for (size_t i = 0; i < count; i++) {
        ek_status matched = ek_weights_match(*stored, graphs[i], options->random);

        if (status == EK_OK)
            status = matched;
    }
    return status;
}

static ek_status refuse_missing(ek_context *cx, weights_file file, const ek_node *weight)
{
    if (file.path)
        ek_fail(cx, EK_IO, file.named_at, "the weights file '%s' does not exist", file.path);
    else
        ek_error(cx, weight->loc, "weight '%s' has no value, since no weights file is named",
                 ek_supply_key(weight));
    ek_note(cx, EK_NOWHERE, "name a file with --weights, or seed the weights with --random");
    return file.path ? EK_IO : EK_INVALID;
}

ek_status ek_supply_open(ek_graph *const *graphs, size_t count, const ek_options *options,
                         ek_supply *supply)
{
    ek_arena *arena = options->arena;
    weights_file file = find_file(graphs[0]->m, options);
    const ek_node *first = find_missing(graphs, count, NULL);

    *supply = (ek_supply){.rank = options->link.rank};
    if (graphs[0]->m->weights && !options->weights) {
        supply->stored = graphs[0]->m->weights;
    } else if (first || options->weights) {
        if (file.path && !is_absent(file.path))
            EK_TRY(open_matching(graphs, count, file, options, &supply->stored));
        else if (!options->random)
            return refuse_missing(arena->cx, file, first);
        else if (options->weights)
            ek_warning(arena->cx, EK_NOWHERE,
                       "the weights file '%s' does not exist, so the weights are seeded",
                       file.path);
    }
    if (options->random) {
        supply->random = EK_NEW(arena, ek_random, 1);
        *supply->random = (ek_random){.arena = arena, .seed = options->seed};
        for (size_t i = 0; i < count; i++)
            ek_random_study(supply->random, graphs[i]);
        supply->seeds_weights = find_missing(graphs, count, supply->stored);
    }
    return EK_OK;
}

static ek_status fetch_whole(const ek_node *leaf, void *user, ek_arena *arena,
                             const ek_tensor **value)
{
    const ek_supply *supply = user;

    if (leaf->op->kind == EK_OP_INPUT)
        *value = ek_names_find(&supply->inputs, leaf->name);
    else if (supply->stored && ek_weights_has(supply->stored, leaf))
        return ek_weights_fetch(supply->stored, leaf, arena, value);
    else
        *value = supply->random ? ek_random_tensor(supply->random, leaf, NULL, arena) : NULL;
    if (*value)
        return EK_OK;
    return ek_fail(arena->cx, EK_INTERNAL, leaf->loc, "'%s' has no value", leaf->name);
}

static ek_status fetch(const ek_node *leaf, void *user, ek_arena *arena, const ek_tensor **value)
{
    if (!ek_is_shard(leaf))
        return fetch_whole(leaf, user, arena, value);

    ek_arena *passing = ek_arena_child(arena);
    EK_TRY(fetch_whole(leaf, user, passing, value));
    *value = ek_shard_take(arena, leaf, *value, ((const ek_supply *)user)->rank);
    ek_arena_release(passing);
    return EK_OK;
}

ek_evaluation ek_supply_evaluation(ek_supply *supply, const ek_binding *binding)
{
    return (ek_evaluation){
        .binding = binding ? *binding : (ek_binding){0}, .fetch = fetch, .user = supply};
}

static ek_status match_weights(ek_module *m, const ek_options *given)
{
    ek_options *options;
    const ek_weights *stored;

    EK_TRY(ek_options_copy(&m->cx->scratch, given, &options));
    EK_EACH (g, &m->graphs)
        EK_TRY(ek_graph_need_shapes(*g, options));

    weights_file file = find_file(m, options);
    if (!file.path)
        return EK_OK;
    if (!is_absent(file.path))
        return open_matching(m->graphs.items, m->graphs.count, file, options, &stored);
    ek_warning(m->cx, file.named_at,
               "the weights file '%s' does not exist, so the weights are not checked", file.path);
    return EK_OK;
}

ek_status ek_module_match_weights(ek_module *module, const ek_options *options)
{
    EK_ENTRY(module, module->cx, match_weights(module, options));
}
