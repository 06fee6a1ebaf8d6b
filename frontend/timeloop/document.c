/* Builds the tree from libyaml's events, within the limits on nesting and nodes. */
#include "frontend/timeloop/document.h"

#include <string.h>
#include <yaml.h>

#include "frontend/timeloop/paste.h"

/* A long scalar weighs more, since each of its aliases may be read to the end. */
enum { BYTES_PER_NODE = 16 };

struct ek_yaml_index {
    ek_table pairs, repeated; /* by the key's text */
};

typedef struct loader {
    ek_context *cx;
    ek_arena *arena;
    yaml_parser_t parser;
    yaml_event_t event;
    ek_paste_cursor cursor;
    ek_table anchors;
    size_t spent, max_nodes;
} loader;

static const struct {
    const char *former, *current;
} spellings[] = {{"data-spaces", "data_spaces"}, {"read-write", "read_write"}};

static void close_loader(void *resource)
{
    loader *l = resource;

    yaml_event_delete(&l->event);
    yaml_parser_delete(&l->parser);
}

/* The key and its value, or NULL. Of a repeated key, the last. */
static ek_yaml **find_pair(ek_arena *arena, ek_yaml *map, const char *key, bool *is_repeated)
{
    ek_yaml **parts = map->parts.items;

    if (!map->index) {
        map->index = EK_NEW(arena, struct ek_yaml_index, 1);
        for (size_t i = 0; i < map->parts.count; i += 2) {
            if (ek_names_find(&map->index->pairs, parts[i]->text))
                ek_names_put(arena, &map->index->repeated, parts[i]->text, map);
            ek_names_put(arena, &map->index->pairs, parts[i]->text, (const void *)&parts[i]);
        }
    }
    if (is_repeated)
        *is_repeated = ek_names_find(&map->index->repeated, key);
    return (ek_yaml **)ek_names_find(&map->index->pairs, key);
}

ek_status ek_yaml_find(ek_context *cx, ek_yaml *map, const char *key, ek_yaml **value)
{
    bool is_repeated = false;
    ek_yaml **pair =
        map && map->kind == EK_YAML_MAP ? find_pair(&cx->scratch, map, key, &is_repeated) : NULL;

    *value = pair ? pair[1] : NULL;
    if (pair && is_repeated)
        return ek_error(cx, pair[0]->loc, "the key '%s' is given twice in one map", key);
    return EK_OK;
}

ek_status ek_yaml_expect(ek_context *cx, const ek_yaml *node, ek_yaml_kind kind, const char *what)
{
    static const char *const names[] = {"a name or a number", "a list", "a map"};

    if (node->kind == kind && !ek_yaml_is_empty(node))
        return EK_OK;
    return ek_error(cx, node->loc, "%s must be %s, but it is %s", what, names[kind],
                    ek_yaml_is_empty(node) ? "empty" : names[node->kind]);
}

static ek_status spend(loader *l, ek_loc loc, size_t nodes)
{
    l->spent += nodes;
    if (l->spent <= l->max_nodes)
        return EK_OK;
    return ek_error(l->cx, loc,
                    "with its aliases expanded, this YAML passes the limit on nodes, %zu; "
                    "--max-nodes raises it",
                    l->max_nodes);
}

static ek_status refuse_depth(loader *l, ek_loc loc)
{
    return ek_error(l->cx, loc, "this YAML nests too deeply: the limit on nesting is %d",
                    EK_MAX_NESTING);
}

static ek_yaml *new_node(loader *l, ek_yaml_kind kind, ek_loc loc)
{
    ek_yaml *node = EK_NEW(l->arena, ek_yaml, 1);

    *node = (ek_yaml){.kind = kind, .weight = 1, .loc = loc, .text = ""};
    return node;
}

static void add_part(loader *l, ek_yaml *node, ek_yaml *part)
{
    EK_PUSH(l->arena, &node->parts, part);
    node->weight += part->weight;
    node->depth = EK_MAX(node->depth, part->depth + 1);
}

/* `own` wins. If `deep`, maps under one key are merged in turn, and lists are joined. */
static ek_status merge(loader *l, ek_yaml *own, ek_yaml *base, bool deep, ek_yaml **result)
{
    *result = own;
    if (own->kind != base->kind || own->kind == EK_YAML_SCALAR)
        return EK_OK;
    EK_TRY(spend(l, own->loc, own->parts.count + base->parts.count));

    ek_yaml *merged = *result = new_node(l, own->kind, own->loc);
    bool is_map = own->kind == EK_YAML_MAP;
    for (size_t i = 0; i < own->parts.count; i++) {
        ek_yaml *part = own->parts.items[i];
        ek_yaml **rival = deep && is_map && i % 2
                              ? find_pair(l->arena, base, own->parts.items[i - 1]->text, NULL)
                              : NULL;

        if (rival)
            EK_TRY(merge(l, part, rival[1], true, &part));
        add_part(l, merged, part);
    }
    for (size_t i = 0; i < base->parts.count; i++)
        if (!is_map || !find_pair(l->arena, own, base->parts.items[i - i % 2]->text, NULL))
            add_part(l, merged, base->parts.items[i]);
    return EK_OK;
}

static bool is_merge_key(const ek_yaml *key)
{
    return strcmp(key->text, "<<") == 0 || strcmp(key->text, "<<<") == 0;
}

static ek_status apply_merges(loader *l, ek_yaml **map)
{
    ek_yaml **parts = (*map)->parts.items;
    size_t count = (*map)->parts.count, first = 0;

    while (first < count && !is_merge_key(parts[first]))
        first += 2;
    if (first == count)
        return EK_OK;

    *map = new_node(l, EK_YAML_MAP, (*map)->loc);
    for (size_t i = 0; i < count; i++)
        if (!is_merge_key(parts[i - i % 2]))
            add_part(l, *map, parts[i]);
    for (size_t i = first; i < count; i += 2) {
        bool is_list = parts[i + 1]->kind == EK_YAML_LIST;
        ek_yaml **bases = is_list ? parts[i + 1]->parts.items : &parts[i + 1];
        size_t base_count = is_list ? parts[i + 1]->parts.count : 1;

        for (size_t j = 0; is_merge_key(parts[i]) && j < base_count; j++) {
            if (bases[j]->kind != EK_YAML_MAP)
                return ek_error(l->cx, parts[i]->loc, "'%s' merges a map, or a list of maps",
                                parts[i]->text);
            EK_TRY(merge(l, *map, bases[j], strcmp(parts[i]->text, "<<<") == 0, map));
        }
    }
    return EK_OK;
}

static ek_status next_event(loader *l)
{
    const yaml_parser_t *p = &l->parser;
    const char *text = ek_text_get(&l->cursor.pasted->text);

    yaml_event_delete(&l->event);
    if (yaml_parser_parse(&l->parser, &l->event))
        return EK_OK;
    if (p->error == YAML_MEMORY_ERROR)
        ek_out_of_memory(l->cx);

    /* Only the faults of single characters are placed in bytes. */
    size_t characters = p->error == YAML_READER_ERROR ? 0 : p->problem_mark.index;
    for (size_t i = 0; p->error == YAML_READER_ERROR && i < p->problem_offset; i++)
        characters += (text[i] & 0xC0) != 0x80;

    ek_loc loc = ek_paste_locate(&l->cursor, characters);
    if (text[l->cursor.offset] == '\t')
        return ek_error(l->cx, loc, "YAML does not allow a tab here; indent with spaces");
    return ek_error(l->cx, loc, "this is not valid YAML: %s%s%s", p->problem, p->context ? " " : "",
                    p->context ? p->context : "");
}

static const char *copy_word(loader *l, const yaml_char_t *word)
{
    return word ? ek_arena_string(l->arena, (const char *)word, strlen((const char *)word)) : NULL;
}

static const char *scalar_text(loader *l, bool is_key)
{
    const char *text = copy_word(l, l->event.data.scalar.value);
    bool is_plain = l->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;

    for (size_t i = 0; is_key && i < EK_COUNT(spellings); i++)
        if (strcmp(text, spellings[i].former) == 0)
            return spellings[i].current;
    return is_plain && !is_key && (!strcmp(text, "~") || !strcmp(text, "null")) ? "" : text;
}

static ek_status load_alias(loader *l, ek_loc loc, int depth, ek_yaml **node)
{
    const char *name = (const char *)l->event.data.alias.anchor;

    *node = ek_names_find(&l->anchors, name);
    if (!*node)
        return ek_error(l->cx, loc, "the alias '*%s' names no anchor that ends before it", name);
    if (depth + (*node)->depth > EK_MAX_NESTING)
        return refuse_depth(l, loc);
    return spend(l, loc, (*node)->weight);
}

/* Loads the node that the current event starts. */
static ek_status load_node(loader *l, int depth, bool is_key, ek_yaml **node)
{
    const yaml_event_t *e = &l->event;
    ek_loc loc = ek_paste_locate(&l->cursor, e->start_mark.index);
    bool is_map = e->type == YAML_MAPPING_START_EVENT;
    const char *anchor;

    if (e->type == YAML_ALIAS_EVENT)
        return load_alias(l, loc, depth, node);
    if (e->type == YAML_SCALAR_EVENT) {
        anchor = copy_word(l, e->data.scalar.anchor);
        *node = new_node(l, EK_YAML_SCALAR, loc);
        (*node)->text = scalar_text(l, is_key);
        (*node)->weight += e->data.scalar.length / BYTES_PER_NODE;
        EK_TRY(spend(l, loc, (*node)->weight));
    } else {
        if (depth == EK_MAX_NESTING)
            return refuse_depth(l, loc);
        anchor =
            copy_word(l, is_map ? e->data.mapping_start.anchor : e->data.sequence_start.anchor);
        *node = new_node(l, is_map ? EK_YAML_MAP : EK_YAML_LIST, loc);
        EK_TRY(spend(l, loc, 1));
        for (;;) {
            ek_yaml *part;

            EK_TRY(next_event(l));
            if (e->type == YAML_MAPPING_END_EVENT || e->type == YAML_SEQUENCE_END_EVENT)
                break;
            EK_TRY(load_node(l, depth + 1, is_map && (*node)->parts.count % 2 == 0, &part));
            add_part(l, *node, part);
        }
        if (is_map)
            EK_TRY(apply_merges(l, node));
    }
    if (anchor)
        ek_names_put(l->arena, &l->anchors, anchor, *node);
    return EK_OK;
}

/* Timeloop joins its input files, so several documents are read as one map. */
static ek_status load_documents(loader *l, ek_yaml *root)
{
    do {
        ek_yaml *document;

        EK_TRY(next_event(l));
        if (l->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        EK_TRY(next_event(l));
        EK_TRY(load_node(l, 0, false, &document));
        if (!ek_yaml_is_empty(document))
            EK_TRY(ek_yaml_expect(l->cx, document, EK_YAML_MAP, "a Timeloop file"));
        EK_EACH (part, &document->parts)
            add_part(l, root, *part);
    } while (l->event.type != YAML_STREAM_END_EVENT);
    return EK_OK;
}

ek_status ek_yaml_load(ek_module *m, const char *path, ek_bytes bytes, size_t max_nodes,
                       ek_yaml **root)
{
    ek_arena *scratch = &m->cx->scratch;
    loader *l = EK_NEW(scratch, loader, 1);
    ek_pasted pasted;

    EK_TRY(ek_paste_includes(m, path, bytes, max_nodes, &pasted));
    *l = (loader){.cx = m->cx, .arena = scratch, .cursor.pasted = &pasted, .max_nodes = max_nodes};
    if (!yaml_parser_initialize(&l->parser))
        ek_out_of_memory(m->cx);
    ek_arena_defer(scratch, close_loader, l);
    yaml_parser_set_input_string(&l->parser, (const yaml_char_t *)ek_text_get(&pasted.text),
                                 pasted.text.length);
    *root = new_node(l, EK_YAML_MAP, pasted.pieces.items[0].loc);
    return load_documents(l, *root);
}
