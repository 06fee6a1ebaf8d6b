/* Finds the problem in a Timeloop file, and reads its shape and its instance. */
#include "frontend/timeloop/read.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "frontend/timeloop/reader.h"

enum { MOST_WARNINGS = 20 };

bool ek_timeloop_recognises(ek_bytes bytes)
{
    static const char line[] = "\nproblem:", mark[] = "\xEF\xBB\xBF";
    const char *text = bytes.data;
    size_t start =
        bytes.size >= strlen(mark) && !memcmp(text, mark, strlen(mark)) ? strlen(mark) : 0;

    return bytes.size >= start + strlen(line) &&
           (!memcmp(text + start, line + 1, strlen(line) - 1) ||
            memmem(text, bytes.size, line, strlen(line)));
}

/* The value under a key that must be there, and be of this kind. */
static ek_status need(ek_context *cx, ek_yaml *map, const char *owner, const char *key,
                      ek_yaml_kind kind, ek_yaml **value)
{
    EK_TRY(ek_yaml_expect(cx, map, EK_YAML_MAP, owner));
    EK_TRY(ek_yaml_find(cx, map, key, value));
    if (*value)
        return ek_yaml_expect(cx, *value, kind, ek_arena_format(&cx->scratch, "'%s'", key));
    ek_error(cx, map->loc, "%s has no '%s'", owner, key);
    return EK_INVALID;
}

static ek_status find_shape(ek_timeloop_reader *r, ek_yaml *problem, bool is_fused, ek_yaml **shape)
{
    ek_yaml *file;

    if (is_fused)
        return need(r->cx, problem, "an entry of 'problem'", "shape", EK_YAML_MAP, shape);
    EK_TRY(ek_yaml_expect(r->cx, problem, EK_YAML_MAP, "'problem'"));
    EK_TRY(ek_yaml_find(r->cx, problem, "shape", shape));
    if (*shape && (*shape)->kind != EK_YAML_SCALAR)
        return EK_OK;
    EK_TRY(ek_timeloop_load_shape(r, *shape ? (*shape)->text : "",
                                  *shape ? (*shape)->loc : problem->loc, &file));
    return need(r->cx, file, "a shape's file", "shape", EK_YAML_MAP, shape);
}

/* The instance's text for a name, and its place. Both stay as they are if it has none. */
static ek_status find_in_instance(ek_timeloop_reader *r, const char *name, const char **text,
                                  ek_loc *loc)
{
    ek_yaml *value;

    EK_TRY(ek_yaml_find(r->cx, r->instance, name, &value));
    if (!value)
        return EK_OK;
    *text = value->text;
    *loc = value->loc;
    return ek_yaml_expect(r->cx, value, EK_YAML_SCALAR,
                          ek_arena_format(&r->cx->scratch, "'%s'", name));
}

static ek_status read_coefficient(ek_timeloop_reader *r, ek_yaml *entry)
{
    ek_arena *scratch = &r->cx->scratch;
    int64_t *value = EK_NEW(scratch, int64_t, 1);
    ek_yaml *name, *preset;

    EK_TRY(need(r->cx, entry, "a coefficient", "name", EK_YAML_SCALAR, &name));
    EK_TRY(ek_yaml_find(r->cx, entry, "default", &preset));

    const char *what = ek_arena_format(scratch, "the coefficient '%s'", name->text);
    const char *text = preset ? preset->text : NULL, *defined = ek_timeloop_define(r, name->text);
    ek_loc loc = preset ? preset->loc : name->loc;
    EK_TRY(find_in_instance(r, name->text, &text, &loc));
    if (!text && !defined)
        return ek_error(r->cx, loc, "%s has neither a value nor a default", what);
    EK_TRY(ek_timeloop_integer(r, defined ? defined : text, loc, what, value));
    if (*value < 0)
        return ek_error(r->cx, loc, "%s is %" PRId64 ", but must not be negative", what, *value);

    /* After `<<<` a local entry comes before the base's, and wins. */
    if (!ek_names_find(&r->coefficients, name->text))
        ek_names_put(scratch, &r->coefficients, name->text, value);
    return EK_OK;
}

/* `D`, `[D]` or `[D, coefficient]`. */
static ek_status read_term(ek_timeloop_reader *r, const ek_yaml *term, ek_projected_axis *axis)
{
    const ek_yaml *name =
        term->kind == EK_YAML_LIST && term->parts.count ? term->parts.items[0] : term;
    ek_summand summand = {.coefficient = 1};

    if (name->kind != EK_YAML_SCALAR || term->parts.count > 2)
        return ek_error(r->cx, term->loc, "a term is [dimension] or [dimension, coefficient]");

    int dimension = ek_einsum_find_dimension(r->e, name->text);
    if (dimension < 0)
        return ek_error(r->cx, name->loc, "'%s' is not among the shape's dimensions", name->text);
    summand.dimension = (size_t)dimension;
    if (term->parts.count == 2) {
        const ek_yaml *factor = term->parts.items[1];
        const int64_t *declared = ek_names_find(&r->coefficients, factor->text);

        if (declared)
            summand.coefficient = *declared;
        else if (*factor->text >= '0' && *factor->text <= '9')
            EK_TRY(ek_timeloop_integer(r, factor->text, factor->loc, "a coefficient",
                                       &summand.coefficient));
        else
            return ek_error(r->cx, factor->loc, "'%s' is not among the shape's coefficients",
                            factor->text);
    }
    return ek_axis_add_term(&r->m->arena, axis, summand, term->loc);
}

static ek_status read_data_space(ek_timeloop_reader *r, ek_yaml *entry)
{
    ek_yaml *name, *written, *projection;
    ek_projection *space;
    bool is_written = false;

    EK_TRY(need(r->cx, entry, "a data space", "name", EK_YAML_SCALAR, &name));
    EK_TRY(ek_yaml_find(r->cx, entry, "read_write", &written));
    EK_TRY(ek_yaml_find(r->cx, entry, "projection", &projection));
    if (written)
        EK_TRY(ek_timeloop_switch(r->cx, written, "'read_write'", &is_written));
    if (ek_yaml_is_empty(projection))
        return ek_error(r->cx, name->loc, "the data space '%s' has no projection", name->text);
    EK_TRY(ek_einsum_add_space(&r->m->arena, r->e, name->text, is_written, name->loc, &space));
    if (projection->kind == EK_YAML_SCALAR)
        return ek_timeloop_read_subscripts(r, projection, space);

    EK_TRY(ek_yaml_expect(r->cx, projection, EK_YAML_LIST, "a projection"));
    EK_EACH (terms, &projection->parts) {
        ek_projected_axis *axis;

        EK_TRY(ek_projection_add_axis(&r->m->arena, space, &axis));
        if ((*terms)->kind != EK_YAML_LIST) {
            EK_TRY(read_term(r, *terms, axis));
            continue;
        }
        EK_EACH (term, &(*terms)->parts)
            EK_TRY(read_term(r, *term, axis));
    }
    return EK_OK;
}

static const char *lower_case(ek_arena *arena, const char *name)
{
    char *lower = ek_arena_string(arena, name, strlen(name));

    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return lower;
}

static bool is_declared(const ek_timeloop_reader *r, const char *name)
{
    return ek_einsum_find_dimension(r->e, name) >= 0 || ek_names_find(&r->coefficients, name);
}

/* Timeloop ignores keys that the shape lacks, and so do we, but `HStride` is meant as `Hstride`. */
static void warn_of_near_misses(ek_timeloop_reader *r, ek_yaml *coefficients)
{
    ek_arena *scratch = &r->cx->scratch;
    ek_table by_lower_case = {0};

    EK_EACH (dimension, &r->e->dimensions)
        ek_names_put(scratch, &by_lower_case, lower_case(scratch, dimension->name),
                     dimension->name);
    for (size_t i = 0; coefficients && i < coefficients->parts.count; i++) {
        ek_yaml *name;

        if (ek_yaml_find(r->cx, coefficients->parts.items[i], "name", &name) == EK_OK && name)
            ek_names_put(scratch, &by_lower_case, lower_case(scratch, name->text), name->text);
    }
    for (size_t i = 0; r->instance && i < r->instance->parts.count; i += 2) {
        const ek_yaml *key = r->instance->parts.items[i];
        const char *meant = ek_names_find(&by_lower_case, lower_case(scratch, key->text));

        if (meant && !is_declared(r, key->text) && r->warnings++ < MOST_WARNINGS)
            ek_warning(r->cx, key->loc,
                       "'%s' is ignored, as Timeloop ignores it; did you mean '%s'?", key->text,
                       meant);
    }
}

/* A value that has slipped out of `instance` by one indent would leave a stride at its default. */
static void warn_of_strays(ek_timeloop_reader *r, const ek_yaml *problem)
{
    for (size_t i = 0; r->instance != problem && i < problem->parts.count; i += 2) {
        const ek_yaml *key = problem->parts.items[i];

        if (is_declared(r, key->text) && r->warnings++ < MOST_WARNINGS)
            ek_warning(r->cx, key->loc, "'%s' is ignored, since it is not under 'instance'",
                       key->text);
    }
}

static ek_status read_bounds(ek_timeloop_reader *r, const ek_yaml *instance)
{
    memset(r->starts, 0, sizeof r->starts);
    if (!r->instance)
        return ek_timeloop_read_box(r, instance);
    EK_EACH (dimension, &r->e->dimensions) {
        const char *text = NULL;
        ek_loc loc = instance->loc;

        EK_TRY(find_in_instance(r, dimension->name, &text, &loc));
        EK_TRY(ek_timeloop_bound(r, dimension, text, loc));
    }
    return EK_OK;
}

static ek_status read_problem(ek_timeloop_reader *r, ek_yaml *problem, bool is_fused)
{
    ek_context *cx = r->cx;
    ek_yaml *shape, *instance, *name, *dimensions, *coefficients, *spaces, *flatten;

    EK_TRY(find_shape(r, problem, is_fused, &shape));
    EK_TRY(need(cx, shape, "the shape", "dimensions", EK_YAML_LIST, &dimensions));
    EK_TRY(need(cx, shape, "the shape", "data_spaces", EK_YAML_LIST, &spaces));
    EK_TRY(ek_yaml_find(cx, shape, "name", &name));
    EK_TRY(ek_yaml_find(cx, shape, "coefficients", &coefficients));
    EK_TRY(ek_yaml_find(cx, shape, "flatten", &flatten));
    EK_TRY(ek_yaml_find(cx, problem, "instance", &instance));
    if (flatten)
        return ek_error(cx, flatten->loc, "'flatten' is not read; write its sums as projections");
    if (!ek_yaml_is_empty(name)) {
        EK_TRY(ek_yaml_expect(cx, name, EK_YAML_SCALAR, "the shape's 'name'"));
        r->e->name = ek_arena_string(&r->m->arena, name->text, strlen(name->text));
    }
    instance = ek_yaml_is_empty(instance) ? problem : instance;
    r->instance = instance->kind == EK_YAML_SCALAR ? NULL : instance;
    r->coefficients = (ek_table){0};
    if (r->instance)
        EK_TRY(ek_yaml_expect(cx, instance, EK_YAML_MAP, "'instance'"));

    EK_EACH (dimension, &dimensions->parts) {
        EK_TRY(ek_yaml_expect(cx, *dimension, EK_YAML_SCALAR, "a dimension"));
        EK_TRY(ek_einsum_add_dimension(&r->m->arena, r->e, (*dimension)->text, (*dimension)->loc));
    }
    if (!ek_yaml_is_empty(coefficients)) {
        EK_TRY(ek_yaml_expect(cx, coefficients, EK_YAML_LIST, "'coefficients'"));
        EK_EACH (coefficient, &coefficients->parts)
            EK_TRY(read_coefficient(r, *coefficient));
    }
    warn_of_near_misses(r, coefficients);
    warn_of_strays(r, problem);
    EK_TRY(read_bounds(r, instance));
    EK_EACH (space, &spaces->parts)
        EK_TRY(read_data_space(r, *space));
    return EK_OK;
}

ek_status ek_timeloop_read(ek_module *m, ek_bytes bytes, const ek_parse_options *options)
{
    ek_timeloop_reader r = {.cx = m->cx,
                            .m = m,
                            .options = options,
                            .max_nodes =
                                options->max_nodes ? options->max_nodes : EK_DEFAULT_MAX_NODES};
    const char *stem = ek_module_stem(m);
    ek_yaml *root, *problem;

    EK_TRY(ek_yaml_load(m, m->path, bytes, r.max_nodes, &root));
    EK_TRY(ek_yaml_find(m->cx, root, "variables", &r.variables));
    EK_TRY(ek_yaml_find(m->cx, root, "problem", &problem));

    bool is_fused = problem && problem->kind == EK_YAML_LIST;
    size_t count = is_fused ? problem->parts.count : 1;
    if (!problem || !count)
        return ek_error(m->cx, problem ? problem->loc : root->loc,
                        "this file has no Timeloop 'problem'");

    ek_einsum *einsums = EK_NEW(&m->arena, ek_einsum, count);
    for (size_t i = 0; i < count; i++) {
        ek_yaml *entry = is_fused ? problem->parts.items[i] : problem;

        r.e = &einsums[i];
        *r.e = (ek_einsum){.name = stem, .loc = entry->loc};
        EK_TRY(read_problem(&r, entry, is_fused));
    }
    EK_TRY(ek_timeloop_check_defines(&r, (ek_loc){.source = root->loc.source}));
    return ek_einsums_build(m, count == 1 ? einsums[0].name : stem, EK_F32, einsums, count);
}
