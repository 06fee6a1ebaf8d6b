/* Runs statements for importers. */
#include "frontend/ein/script.h"

#include <string.h>

typedef struct snippet {
    const ek_source *source;
    const ek_definition *definition;
} snippet;

ek_script *ek_script_open(ek_arena *arena, ek_graph *g, const ek_parse_options *options,
                          const char *prelude)
{
    ek_module *m = g->m;
    ek_script *s = EK_NEW(arena, ek_script, 1);

    s->el = (ek_elaborator){
        .reader = {.cx = m->cx, .arena = arena, .lasting = &m->arena},
        .cx = m->cx,
        .m = m,
        .g = g,
        .arena = arena,
        .options = options,
        .scope = "",
    };
    s->inference = ek_inference_new(arena, g);
    s->unit = *ek_unit_load(&s->el, "<prelude>", prelude, strlen(prelude));
    s->el.bytes_before = ek_bytes_held(&s->el);
    return s;
}

void ek_script_enter(ek_script *s, ek_script_frame *frame, ek_loc loc, const char *stem)
{
    *frame = (ek_script_frame){{.unit = &s->unit}, s->el.origin, s->el.scope};
    ek_frame_enter(&s->el, &frame->frame);
    s->el.origin = loc;
    s->el.scope = ek_arena_format(s->el.arena, "%s.", stem);
}

void ek_script_leave(ek_script *s, const ek_script_frame *frame)
{
    ek_frame_leave(&s->el);
    s->el.origin = frame->outer_origin;
    s->el.scope = frame->outer_scope;
}

void ek_script_bind(ek_script *s, const char *name, ek_value value)
{
    ek_symbol *symbol = ek_symbol_of(&s->el.reader, name);

    ek_name_bind(&s->el, symbol, (ek_place){0}, NULL, value);
    ek_local_get(&s->el, symbol)->defined = value.kind != EK_VALUE_BAD;
}

ek_value ek_script_get(ek_script *s, const char *name)
{
    const ek_entry *entry = ek_name_find(&s->el, ek_symbol_of(&s->el.reader, name));
    ek_value value = entry ? entry->value : EK_BAD_VALUE;

    while (value.kind == EK_VALUE_TENSOR && value.tensor->replacement)
        value.tensor = value.tensor->replacement;
    return value;
}

ek_value ek_script_list(ek_script *s, const ek_value *items, size_t count)
{
    ek_value_list *list = ek_arena_alloc(s->el.arena, 1, sizeof *list + count * sizeof *items);

    list->weight = list->count = (int)count;
    for (size_t i = 0; i < count; i++)
        list->items[i] = items[i];
    return (ek_value){EK_VALUE_LIST, .list = list};
}

const ek_expr *ek_node_uniform_value(const ek_node *n)
{
    if (strcmp(n->op->name, "broadcast") == 0)
        n = n->in[0];
    return n->op->kind == EK_OP_MAP && !n->in_count ? n->body : NULL;
}

static bool has_extents_of(const ek_type *a, const ek_type *b)
{
    bool same = a->rank == b->rank;

    for (int axis = 0; same && axis < a->rank; axis++)
        same = a->extents[axis] == b->extents[axis];
    return same;
}

static const ek_expr *replace_operand(const ek_expr *e, const ek_expr *const *args, void *user)
{
    (void)args;
    return e->kind == EK_EXPR_WHOLE ? ((const ek_expr *const *)user)[e->slot] : NULL;
}

/* Formats keep their numbers in tensors. A person would write `x * 0.5`, and so does this. */
static void inline_scalars(ek_script *s, ek_node *map)
{
    const ek_expr **operands =
        EK_NEW(s->inference->node_arena, const ek_expr *, (size_t)map->in_count);
    bool keeps_shape = false;
    int kept = 0;

    for (int slot = 0; slot < map->in_count; slot++)
        keeps_shape |=
            !ek_node_uniform_value(map->in[slot]) && has_extents_of(map->in[slot]->type, map->type);
    for (int slot = 0; slot < map->in_count; slot++) {
        ek_node *operand = map->in[slot];

        if (keeps_shape || !operand->type->rank)
            operands[slot] = ek_node_uniform_value(operand);
        if (!operands[slot] || operands[slot]->weight > EK_MAX_NESTING / 4) {
            operands[slot] = ek_expr_whole(s->el.m, operand->type->dtype, kept);
            map->in[kept++] = operand;
        }
    }
    map->in_count = kept;
    map->body = ek_expr_rewrite(s->el.m, map->body, replace_operand, (void *)operands);
    if (map->body->kind == EK_EXPR_WHOLE && map->in[map->body->slot]->type == map->type)
        ek_node_replace(map, map->in[map->body->slot]);
}

ek_status ek_script_settle(ek_script *s)
{
    ek_node *n = s->typed ? s->typed->next : s->el.g->first;

    for (s->typed = s->el.g->last; n; n = n->next) {
        ek_node_resolve(n);
        EK_TRY(ek_node_infer(s->inference, n));
        n->declared = NULL;
        if (n->op->kind == EK_OP_MAP)
            inline_scalars(s, n);
        ek_arena_release(s->inference->node_arena);
    }
    return EK_OK;
}

ek_status ek_script_check_memory(ek_script *s, ek_loc loc)
{
    ek_script_frame frame;

    ek_script_enter(s, &frame, loc, "");
    bool fits = ek_has_room(&s->el, (ek_place){0});
    ek_script_leave(s, &frame);
    return fits ? EK_OK : EK_INVALID;
}

/* Statements parse only inside a definition, and only a block lets go of its consts. */
static const snippet *parse(ek_script *s, const char *statements)
{
    ek_arena *arena = s->el.arena;
    snippet *found = ek_names_find(&s->parsed, statements);

    if (!found) {
        const char *text =
            ek_arena_format(arena, "graph _() -> () { if true {\n%s\n} }", statements);

        found = EK_NEW(arena, snippet, 1);
        found->source = ek_source_new(&s->el.reader, "<importer>", text, strlen(text));
        found->definition = ek_read_file(&s->el.reader, found->source)->definition;
        ek_names_put(arena, &s->parsed, ek_arena_format(arena, "%s", statements), found);
    }
    return found;
}

ek_status ek_script_run(ek_script *s, const char *statements)
{
    ek_elaborator *el = &s->el;
    int errors_before = el->reader.error_count;

    if (el->reader.stopped)
        return EK_INVALID;

    const snippet *parsed = parse(s, statements);
    s->unit.source = parsed->source;
    el->frame->definition = parsed->definition;
    el->reported = (ek_table){0};
    if (parsed->definition)
        ek_run_statements(el, parsed->definition->body);
    if (parsed->definition && el->reader.error_count == errors_before)
        return ek_script_settle(s);
    s->typed = el->g->last;
    return EK_INVALID;
}
