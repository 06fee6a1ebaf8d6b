/* Global consts, dims and the weights path, and the `-D` options that change them. */
#include <inttypes.h>
#include <string.h>

#include "frontend/ein/elaborator.h"
#include "ir/core/file.h"
#include "ir/ops/ranks.h"

typedef struct declared_dim {
    ek_loc loc;
    ek_range range;
} declared_dim;

/* The last that is given wins. */
static const ek_define *take_define(ek_elaborator *el, const ek_symbol *name)
{
    for (size_t i = el->options->define_count; i--;) {
        if (strcmp(el->options->defines[i].name, name->text) == 0) {
            ek_names_put(el->arena, &el->defines, name->text, name);
            return &el->options->defines[i];
        }
    }
    return NULL;
}

/* Runs the value of a `-D` as a file of its own: an expression, or else a range. */
ek_value ek_define_evaluate(ek_elaborator *el, const ek_define *define, ek_range *range)
{
    const char *path = ek_arena_format(el->arena, "-D %s", define->name);
    ek_unit unit = {.source =
                        ek_source_new(&el->reader, path, define->value, strlen(define->value))};
    const ek_ast *e = unit.source ? ek_read_value(&el->reader, unit.source) : NULL;
    ek_frame frame = {.unit = &unit};
    ek_value value = EK_BAD_VALUE;

    ek_frame_enter(el, &frame);
    if (e && range && e->kind == EK_AST_RANGE)
        ek_compile_time_range(el, e, range);
    else if (e)
        value = ek_compile_time(el, e);
    ek_frame_leave(el);
    return value;
}

static void refuse_define(ek_elaborator *el, const ek_ast *e, ek_value value, const char *wanted)
{
    ek_value_refuse(el, e->place, value, ek_arena_format(el->arena, "-D %s", e->name->text),
                    wanted);
}

/* `-D` changes a const's value, but not its kind. */
static ek_value override_const(ek_elaborator *el, const ek_ast *e, const ek_define *define,
                               ek_value preset)
{
    if (preset.kind == EK_VALUE_STRING && define->value[0] != '"') {
        const ek_source *text =
            ek_source_new(&el->reader, ek_arena_format(el->arena, "-D %s", define->name),
                          define->value, strlen(define->value));

        return text ? (ek_value){EK_VALUE_STRING, .string = text->text} : EK_BAD_VALUE;
    }

    ek_value value = ek_define_evaluate(el, define, NULL);
    bool is_float = ek_value_is(preset, EK_CLASS_FLOAT),
         is_bool = ek_value_is(preset, EK_CLASS_BOOL);
    ek_class classes = is_float ? EK_CLASS_NUMBER : is_bool ? EK_CLASS_BOOL : EK_CLASS_INTEGER;

    if (!ek_value_is_scalar(preset)) {
        if (value.kind == preset.kind || preset.kind == EK_VALUE_BAD)
            return value;
        refuse_define(el, e, value, preset.kind == EK_VALUE_LIST ? "a list" : "a string");
        return EK_BAD_VALUE;
    }
    if (!ek_value_is(value, classes)) {
        refuse_define(el, e, value,
                      is_float  ? "a number"
                      : is_bool ? "true or false"
                                : "an integer");
        return EK_BAD_VALUE;
    }
    if (is_float && value.dtype == EK_LITERAL_INT)
        return (ek_value){EK_VALUE_CONSTANT, EK_LITERAL_FLOAT, .scalar.f = (double)value.scalar.i};
    return value;
}

static ek_value evaluate_const(ek_elaborator *el, const ek_ast *e)
{
    ek_value preset = ek_compile_time(el, e->parts.first);
    const ek_define *define = take_define(el, e->name);

    return define ? override_const(el, e, define, preset) : preset;
}

static bool check_dim_range(ek_elaborator *el, const ek_ast *e, ek_range range)
{
    if (range.low > range.high)
        ek_report(el, e->place, "the range of '%s' is empty: it runs from %" PRId64 " to %" PRId64,
                  e->name->text, range.low, range.high);
    else if (range.low < 0)
        ek_report(el, e->place, "a size cannot be negative, but '%s' starts at %" PRId64,
                  e->name->text, range.low);
    return range.low >= 0 && range.low <= range.high;
}

static ek_value fix_dim(ek_elaborator *el, const ek_ast *e, ek_range range, ek_value value)
{
    if (ek_value_is(value, EK_CLASS_SIGNED) && value.scalar.i >= range.low &&
        value.scalar.i <= range.high)
        return ek_value_from_size(ek_size_constant(el->cx, value.scalar.i));
    refuse_define(
        el, e, value,
        ek_arena_format(el->arena, "an integer in %" PRId64 "..=%" PRId64, range.low, range.high));
    return EK_BAD_VALUE;
}

/* Files that declare a dim of one name share it, so they must agree. */
static ek_value share_dim(ek_elaborator *el, const ek_ast *e, ek_range range)
{
    const declared_dim *first = ek_pointers_find(&el->dims, e->name);
    const ek_size *dim = ek_size_dim(el->cx, e->name->text, range.low, range.high);

    if (!first) {
        declared_dim declared = {ek_loc_at(el, e->place), range};

        ek_pointers_put(el->arena, &el->dims, e->name,
                        ek_arena_copy(el->arena, &declared, 1, sizeof declared));
        if (dim->kind == EK_SIZE_DIM)
            EK_PUSH(&el->m->arena, &el->m->dims, dim);
    } else if (first->range.low != range.low || first->range.high != range.high) {
        if (ek_report(el, e->place, "the dim '%s' has another range in another file",
                      e->name->text))
            ek_note(el->cx, first->loc, "here it is in %" PRId64 "..=%" PRId64, first->range.low,
                    first->range.high);
    }
    return ek_value_from_size(dim);
}

static ek_value evaluate_dim(ek_elaborator *el, const ek_ast *e)
{
    const ek_define *define = take_define(el, e->name);
    ek_range range;

    if (!ek_compile_time_range(el, e->parts.first, &range) || !check_dim_range(el, e, range))
        return EK_BAD_VALUE;
    if (define) {
        int errors_before = el->reader.error_count;
        ek_value fixed = ek_define_evaluate(el, define, &range);

        if (fixed.kind != EK_VALUE_BAD)
            return fix_dim(el, e, range, fixed);
        if (el->reader.error_count > errors_before || !check_dim_range(el, e, range))
            return EK_BAD_VALUE;
    }
    return share_dim(el, e, range);
}

static bool is_rank_count(ek_value value)
{
    return ek_value_is(value, EK_CLASS_INTEGER) && value.scalar.i >= 1 &&
           value.scalar.i <= EK_MAX_RANKS;
}

static const char *describe_bad_ranks(ek_elaborator *el)
{
    return ek_arena_format(el->arena, "RANKS must be an integer from 1 to %d, the limit on ranks",
                           EK_MAX_RANKS);
}

static void set_ranks(ek_elaborator *el, int64_t ranks)
{
    el->m->ranks = ranks;
    el->ranks.value = (ek_value){EK_VALUE_CONSTANT, EK_LITERAL_INT, .scalar.i = ranks};
}

void ek_ranks_define(ek_elaborator *el)
{
    el->ranks = (ek_entry){.name = ek_symbol_of(&el->reader, "RANKS"), .defined = true};
    set_ranks(el, 1);

    const ek_define *define = take_define(el, el->ranks.name);
    ek_value value = define ? ek_define_evaluate(el, define, NULL) : EK_BAD_VALUE;
    if (is_rank_count(value))
        set_ranks(el, value.scalar.i);
    else if (value.kind != EK_VALUE_BAD)
        ek_reader_report(&el->reader, ek_loc_of_file(el->arena, "-D RANKS"),
                         describe_bad_ranks(el));
}

/* `const RANKS = 2;` gives all the files its value, unless `-D` does. */
static void declare_ranks(ek_elaborator *el, const ek_statement *s, const ek_ast *e)
{
    if (s->kind == EK_STATEMENT_DIM) {
        ek_report(el, e->place, "RANKS is a constant, and cannot be a dim");
        return;
    }

    ek_value value = ek_compile_time(el, e->parts.first);
    if (value.kind == EK_VALUE_BAD || take_define(el, e->name))
        return;
    if (!is_rank_count(value))
        ek_report(el, e->place, "%s", describe_bad_ranks(el));
    else if (el->ranks_are_settled && value.scalar.i != el->m->ranks)
        ek_report(el, e->place,
                  "RANKS is in use as %" PRId64
                  " already; declare it once, ahead of its uses and of imports",
                  el->m->ranks);
    else
        set_ranks(el, value.scalar.i);
    el->ranks_are_settled = true;
}

static void define_globals(ek_elaborator *el, const ek_statement *s)
{
    ek_unit *unit = el->frame->unit;

    for (const ek_ast *e = s->targets.first; e; e = e->next) {
        const ek_entry *earlier = ek_pointers_find(&unit->globals, e->name);
        ek_entry entry = {.name = e->name, .place = e->place, .defined = true};

        if (e->name == el->ranks.name) {
            declare_ranks(el, s, e);
            continue;
        }
        if (earlier) {
            ek_report_clash(el, e->place, e->name->text, ek_loc_at(el, earlier->place));
            continue;
        }
        entry.value = s->kind == EK_STATEMENT_DIM ? evaluate_dim(el, e) : evaluate_const(el, e);
        ek_pointers_put(el->arena, &unit->globals, e->name,
                        ek_arena_copy(el->arena, &entry, 1, sizeof entry));
        EK_PUSH(el->arena, &unit->global_names, e->name);
    }
}

/* An imported file's path counts only if no file has named one; the main file's always does. */
static void name_weights(ek_elaborator *el, const ek_statement *s)
{
    const char *path = ek_compile_time_string(el, s->value, "the path of the weights");
    const ek_source *source = el->frame->unit->source;
    ek_module *m = el->m;

    if (m->weights_loc.source == source) {
        if (ek_report(el, s->place, "a file can name its weights only once"))
            ek_note(el->cx, m->weights_loc, "they are named here");
    } else if (path && (!m->weights_path || !el->frame->caller)) {
        m->weights_path = ek_path_beside(&m->arena, source->path, path);
        m->weights_loc = ek_loc_at(el, s->value->place);
    }
}

void ek_run_global(ek_elaborator *el, const ek_statement *s)
{
    if (s->kind == EK_STATEMENT_CONST || s->kind == EK_STATEMENT_DIM)
        define_globals(el, s);
    else if (s->kind == EK_STATEMENT_WEIGHTS)
        name_weights(el, s);
    else if (s->kind == EK_STATEMENT_REQUIRE)
        ek_run_require(el, s);
}

void ek_defines_check(ek_elaborator *el, const ek_unit *unit)
{
    for (size_t i = 0; i < el->options->define_count && !unit->damaged; i++) {
        ek_guess guess = {.wrong = el->options->defines[i].name};

        if (ek_names_find(&el->defines, guess.wrong))
            continue;
        EK_EACH (name, &unit->global_names)
            ek_guess_offer(&guess, (*name)->text);
        ek_reader_report(&el->reader, (ek_loc){.source = unit->source},
                         ek_arena_format(el->arena, "-D %s names no global const or dim%s",
                                         guess.wrong, ek_guess_text(el, &guess)));
    }
}
