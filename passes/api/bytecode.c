/* Bytecode for the public API: types, and modules with `-D` applied to their dims. */
#include "passes/api/bytecode.h"

#include <einkorn/module.h>

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "frontend/tensors/weights.h"
#include "ir/ops/op.h"
#include "passes/api/handle.h"
#include "passes/api/types.h"

typedef struct narrowing {
    ek_module *m;
    const ek_options *options;
    ek_table dims; /* the names that the file has */
} narrowing;

static bool take_integer(const char **text, int64_t *value)
{
    const char *start = *text;

    errno = 0;
    *value = strtoll(start, (char **)text, 10);
    return *text != start && !errno;
}

/* Reads `N`, `A..B` or `A..=B`. */
static bool parse_range(const char *text, ek_range *range)
{
    if (!take_integer(&text, &range->low))
        return false;
    range->high = range->low;
    if (strncmp(text, "..", 2) != 0)
        return !*text;

    bool excludes_end = text[2] != '=';
    text += excludes_end ? 2 : 3;
    if (!take_integer(&text, &range->high) || range->high < 0)
        return false;
    range->high -= excludes_end;
    return !*text;
}

/* Sizes were simplified, and reads proved, within the stored range, so that cannot grow. */
static const ek_size *narrow(const ek_size *dim, void *user)
{
    narrowing *n = user;
    ek_context *cx = n->m->cx;
    const char *value = NULL;
    ek_range range;

    ek_names_put(&cx->scratch, &n->dims, dim->name, dim);
    EK_EACH (define, &n->options->defines)
        if (strcmp(define->name, dim->name) == 0)
            value = define->value;
    if (!value)
        return dim;
    if (parse_range(value, &range) && dim->range.low <= range.low && range.low <= range.high &&
        range.high <= dim->range.high)
        return strstr(value, "..") ? ek_size_dim(cx, dim->name, range.low, range.high)
                                   : ek_size_constant(cx, range.low);
    ek_error(cx, ek_loc_of_file(&cx->scratch, n->m->path),
             "-D %s must be an integer or a range within %" PRId64 "..=%" PRId64 ", but it is '%s'",
             dim->name, dim->range.low, dim->range.high, value);
    return NULL;
}

static bool repeats_ranks(const ek_module *m, const ek_define *define)
{
    const char *text = define->value;
    int64_t ranks;

    return strcmp(define->name, "RANKS") == 0 && take_integer(&text, &ranks) && !*text &&
           ranks == m->ranks;
}

static void hold_weights(ek_module *m, const ek_held_weights *weights)
{
    ek_stored_set set = {0};

    EK_EACH (weight, weights) {
        ek_stored stored = {.key = weight->key, .path = m->path, .tensor = weight->tensor};
        const ek_stored *kept = EK_COPY(&m->arena, &stored, 1);

        EK_PUSH(&m->arena, &set.all, kept);
        ek_names_put(&m->arena, &set.by_key, kept->key, kept);
    }
    m->weights = ek_weights_of_set(&m->arena, m->path, &set);
}

ek_status ek_module_read_bytecode(ek_module *m, ek_bytes bytes, const ek_options *options)
{
    narrowing n = {.m = m, .options = options};
    ek_bytecode_options how = {options->max_nodes ? options->max_nodes : EK_DEFAULT_MAX_NODES,
                               narrow, &n};
    ek_held_weights weights;

    EK_TRY(ek_bytecode_read_module(m, bytes, &how, &weights));
    if (weights.count)
        hold_weights(m, &weights);
    EK_EACH (define, &options->defines)
        if (!ek_names_find(&n.dims, define->name) && !repeats_ranks(m, define))
            return ek_error(m->cx, ek_loc_of_file(&m->cx->scratch, m->path),
                            "-D %s names no dim, and bytecode has no consts left to set",
                            define->name);
    return EK_OK;
}

ek_bytes ek_module_as_bytecode(const ek_module *m, ek_graph *const *graphs, size_t count)
{
    ek_arena *scratch = &m->cx->scratch;
    ek_bytecode_content content = {graphs, count, .is_decision = ek_note_is_decision};
    ek_table listed = {0};

    for (size_t i = 0; m->weights && i < count; i++)
        EK_EACH_NODE (n, graphs[i]) {
            const ek_stored *stored =
                n->op->kind == EK_OP_WEIGHT ? ek_weights_find(m->weights, n) : NULL;

            if (stored && !ek_pointers_find(&listed, stored)) {
                ek_pointers_put(scratch, &listed, stored, stored);
                EK_PUSH(scratch, &content.weights, (ek_held_weight){stored->key, stored->tensor});
            }
        }
    return ek_bytecode_of_module(m, &content);
}

static ek_status write_type(ek_context *cx, const ek_type *type, ek_writer *writer, void *user)
{
    EK_TRY(ek_type_check(cx, type));
    EK_NEED(cx, writer);
    return ek_writer_call(cx, writer, ek_bytecode_of_type(cx, type), user);
}

ek_status ek_type_write(ek_context *context, const ek_type *type, ek_writer *writer, void *user)
{
    EK_ENTRY(context, context, write_type(context, type, writer, user));
}

static ek_status read_type(ek_context *cx, const void *bytes, size_t size, const ek_type **type)
{
    EK_NEED(cx, bytes);
    EK_NEED(cx, type);
    return ek_bytecode_read_type(cx, "<type>", (ek_bytes){bytes, size}, type);
}

ek_status ek_type_read(ek_context *context, const void *bytes, size_t size, const ek_type **type)
{
    EK_ENTRY(context, context, read_type(context, bytes, size, type));
}
