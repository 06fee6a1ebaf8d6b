/* The graph's inputs: the sizes that their types name, and those that become constants. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "frontend/onnx/reader.h"
#include "frontend/tensors/npy.h"
#include "ir/core/reach.h"

enum { ASSUMED_BOUND = 256, MOST_NAMES = 8 };

typedef struct named_size {
    const char *name;
    const ek_size *size; /* NULL until it is known */
    bool is_defined;     /* by `-D` */
} named_size;

typedef struct input {
    const Ekonnx__Port *port;
    ek_loc loc;
    ek_dtype dtype;
    const ek_tensor *value; /* from the run, if the type leaves something open */
    int rank;
    const ek_size *extents[EK_MAX_RANK];
    named_size *names[EK_MAX_RANK]; /* where the extent is NULL */
} input;

typedef struct inputs {
    ek_onnx_reader *r;
    ek_table by_name, defines, taken;
    ek_table axis_names;
    EK_LIST(named_size *) sizes;
} inputs;

static bool is_for(const ek_given_input *given, const char *name)
{
    size_t length = strlen(name);

    return strncmp(given->name, name, length) == 0 &&
           given->name[length] == (given->tensor ? '\0' : '=');
}

static const ek_given_input *find_given(const ek_onnx_reader *r, const char *name)
{
    for (size_t i = 0; i < r->options->input_count; i++)
        if (is_for(&r->options->inputs[i], name))
            return &r->options->inputs[i];
    return NULL;
}

/* A misspelt name would otherwise show only as a size that has no bound. */
static void check_given(ek_onnx_reader *r, const Ekonnx__Graph *graph, const ek_given_input *given)
{
    size_t length = given->tensor ? strlen(given->name) : strcspn(given->name, "=");
    ek_guess guess = {.wrong = ek_arena_string(r->arena, given->name, length)};

    for (size_t i = 0; i < graph->n_input; i++)
        if (is_for(given, graph->input[i]->name))
            return;

    ek_text names = {.arena = r->arena};
    for (size_t i = 0; i < graph->n_input; i++) {
        ek_guess_offer(&guess, graph->input[i]->name);
        if (i < MOST_NAMES)
            ek_text_format(&names, "%s'%s'", i ? ", " : "", graph->input[i]->name);
    }
    ek_error(r->cx, r->g->loc, "the model has no input called '%s'%s", guess.wrong,
             ek_guess_text(&r->script->el, &guess));
    if (names.length)
        ek_note(r->cx, EK_NOWHERE, "its inputs are %s%s", names.bytes,
                graph->n_input > MOST_NAMES ? " and more" : "");
}

/* Leaves `value` NULL if the run gives none. */
static ek_status load_given(ek_onnx_reader *r, const char *name, ek_dtype dtype,
                            const ek_tensor **value)
{
    const ek_given_input *given = find_given(r, name);
    ek_tensor *loaded;

    *value = given ? given->tensor : NULL;
    if (given && !given->tensor) {
        EK_TRY(ek_npy_read(r->arena, given->name + strlen(name) + 1, dtype, &loaded));
        *value = loaded;
    }
    return EK_OK;
}

/* The run opens the file again, which a pipe would not bear. */
static ek_status load_for_shape(ek_onnx_reader *r, input *in)
{
    const ek_given_input *given = find_given(r, in->port->name);

    if (given && !given->tensor && ek_path_is_special(given->name + strlen(in->port->name) + 1))
        return ek_error(r->cx, in->loc,
                        "its sizes can be read only off a regular file; give them with -D");
    return in->value ? EK_OK : load_given(r, in->port->name, in->dtype, &in->value);
}

static void make_constant(ek_onnx_reader *r, ek_node *n, const ek_tensor *value)
{
    ek_onnx_hold(r, n, ek_tensor_cast(&r->m->arena, value, value->dtype));
    EK_PUSH(&r->m->arena, &r->m->fixed_inputs, n->name);
}

ek_status ek_onnx_fix_input(ek_onnx_reader *r, ek_loc loc, ek_node *n)
{
    const ek_tensor *value;
    size_t kept = 0;

    EK_TRY(load_given(r, n->name, n->type->dtype, &value));
    if (!value) {
        ek_error(r->cx, loc,
                 "the values of input '%s' decide a shape or a branch, so they must be known",
                 n->name);
        ek_note(r->cx, EK_NOWHERE, "give them as in -D '%s=%s', or to 'run' as %s=FILE.npy",
                n->name, n->type->rank ? "[1, 2]" : "1", n->name);
        return EK_INVALID;
    }

    const char *given = ek_tensor_text(r->cx, value), *wanted = ek_type_text(r->cx, n->type);
    if (strcmp(given, wanted) != 0)
        return ek_error(r->cx, n->loc, "it is %s, but is given %s", wanted, given);
    make_constant(r, n, value);
    EK_EACH (port, &r->g->inputs)
        if (port->node != n)
            r->g->inputs.items[kept++] = *port;
    r->g->inputs.count = kept;
    return EK_OK;
}

/* `range` stays empty unless the value is one. Both are bad if there is no such `-D`. */
static ek_status take_define(inputs *all, const char *name, ek_value *value, ek_range *range)
{
    const ek_define *define = ek_names_find(&all->defines, name);
    size_t errors_before = all->r->cx->error_count;

    *range = (ek_range){1, 0};
    *value = define ? ek_define_evaluate(&all->r->script->el, define, range) : EK_BAD_VALUE;
    ek_names_put(all->r->arena, &all->taken, name, name);
    return all->r->cx->error_count > errors_before ? EK_INVALID : EK_OK;
}

static void make_dim(ek_onnx_reader *r, named_size *named, ek_range range)
{
    named->size = ek_size_dim(r->cx, named->name, range.low, range.high);
    EK_PUSH(&r->m->arena, &r->m->dims, named->size);
}

static ek_status name_size(inputs *all, const char *name, named_size **found)
{
    ek_onnx_reader *r = all->r;
    ek_value value;
    ek_range range;

    *found = ek_names_find(&all->by_name, name);
    if (*found)
        return EK_OK;
    *found = EK_COPY(r->arena, &(named_size){.name = ek_arena_format(&r->m->arena, "%s", name)}, 1);
    ek_names_put(r->arena, &all->by_name, name, *found);
    EK_PUSH(r->arena, &all->sizes, *found);
    if (!ek_names_find(&all->defines, name))
        return EK_OK;

    (*found)->is_defined = true;
    EK_TRY(take_define(all, name, &value, &range));
    if (ek_value_is(value, EK_CLASS_SIGNED) && value.scalar.i >= 0)
        (*found)->size = ek_size_constant(r->cx, value.scalar.i);
    else if (range.low >= 0 && range.low <= range.high)
        make_dim(r, *found, range);
    else
        return ek_error(r->cx, r->g->loc, "-D %s must be a size, or a range such as 1..=64", name);
    return EK_OK;
}

/* As in other runtimes, each file has its own extents, even where their names are one. */
static ek_status read_axis(inputs *all, input *in, int axis, const Ekonnx__Dimension *dim)
{
    ek_onnx_reader *r = all->r;

    if (dim && dim->has_dim_value && dim->dim_value >= 0) {
        in->extents[axis] = ek_size_constant(r->cx, dim->dim_value);
        return EK_OK;
    }

    bool has_name = dim && *dim->dim_param && strcmp(dim->dim_param, "?") != 0;
    EK_TRY(name_size(
        all, has_name ? dim->dim_param : ek_arena_format(r->arena, "%s_%d", in->port->name, axis),
        &in->names[axis]));
    if (in->names[axis]->is_defined)
        return EK_OK;
    EK_TRY(load_for_shape(r, in));
    if (!in->value)
        return EK_OK;
    if (in->value->rank != in->rank)
        return ek_error(r->cx, in->loc, "it has rank %d, but is given %s", in->rank,
                        ek_tensor_text(r->cx, in->value));
    in->extents[axis] = in->names[axis]->size = ek_size_constant(r->cx, in->value->extents[axis]);
    return EK_OK;
}

static bool is_number_for(ek_value value, ek_dtype dtype)
{
    if (!ek_dtype_is(dtype, EK_CLASS_INTEGER))
        return ek_value_is(value, dtype == EK_BOOL ? EK_CLASS_BOOL : EK_CLASS_NUMBER);
    return ek_value_is(value, EK_CLASS_INTEGER) &&
           (value.scalar.i >= 0 || ek_dtype_is(dtype, EK_CLASS_SIGNED)) &&
           ek_scalar_cast(value.scalar, EK_I64, dtype).i == value.scalar.i;
}

static void collect_axis_names(inputs *all, const Ekonnx__Port *port)
{
    const Ekonnx__TensorType *type = port->type ? port->type->tensor_type : NULL;

    for (size_t axis = 0; type && type->shape && axis < type->shape->n_dim; axis++)
        ek_names_put(all->r->arena, &all->axis_names, type->shape->dim[axis]->dim_param, port);
}

/* Where a size and an input share a name, `-D` speaks of the size. */
static bool has_defined_value(const inputs *all, const char *name)
{
    return ek_names_find(&all->defines, name) && !ek_names_find(&all->axis_names, name);
}

/* `-D axes=[1, 2]`: the elements in row-major order, or one number. */
static ek_status read_defined(inputs *all, input *in, const Ekonnx__Shape *shape)
{
    ek_onnx_reader *r = all->r;
    ek_value value;

    EK_TRY(take_define(all, in->port->name, &value, &(ek_range){0}));

    bool is_list = value.kind == EK_VALUE_LIST, fits = true;
    int count = is_list ? value.list->count : 1;
    ek_tensor tensor = {in->dtype, shape ? in->rank : is_list, {count}, NULL};
    for (int axis = 0; shape && axis < in->rank; axis++)
        if (in->rank > 1 || shape->dim[axis]->dim_value > 0)
            tensor.extents[axis] = EK_MAX(shape->dim[axis]->dim_value, 0);
    tensor.data = ek_arena_alloc(r->arena, (size_t)count, sizeof(ek_scalar));
    for (int i = 0; i < count && fits; i++) {
        ek_value item = is_list ? value.list->items[i] : value;
        ek_dtype from = ek_value_is(item, EK_CLASS_FLOAT) ? EK_F64 : EK_I64;

        fits = is_number_for(item, in->dtype);
        ek_scalar_store(tensor.data, i, in->dtype, ek_scalar_cast(item.scalar, from, in->dtype));
    }
    if (!fits || ek_tensor_elements(&tensor) != count)
        return ek_error(r->cx, in->loc, "-D %s must list the elements of %s", in->port->name,
                        ek_tensor_text(r->cx, &tensor));
    in->value = EK_COPY(r->arena, &tensor, 1);
    in->rank = 0;
    return EK_OK;
}

static ek_status read_type(inputs *all, input *in)
{
    ek_onnx_reader *r = all->r;
    const Ekonnx__TensorType *type = in->port->type ? in->port->type->tensor_type : NULL;
    const char *where = in->loc.source->part;

    if (!type)
        return ek_onnx_unsupported(r, "an input that is no tensor", where);

    ek_onnx_element element = ek_onnx_element_get(type->elem_type);
    if (element.dtype == EK_UNTYPED || element.bits)
        return ek_onnx_unsupported(
            r, ek_arena_format(r->arena, "an input of type %s", element.name), where);
    if (type->shape && type->shape->n_dim > EK_MAX_RANK)
        return ek_error(r->cx, in->loc, "it has %zu axes, but the limit on rank is %d",
                        type->shape->n_dim, EK_MAX_RANK);
    in->dtype = element.dtype;
    in->rank = type->shape ? (int)type->shape->n_dim : 0;
    if (has_defined_value(all, in->port->name))
        return read_defined(all, in, type->shape);
    if (!type->shape) {
        EK_TRY(load_for_shape(r, in));
        if (!in->value)
            return ek_error(r->cx, in->loc, "it has no shape, so only 'run' can take the model");
        in->rank = in->value->rank;
    }
    for (int axis = 0; axis < in->rank; axis++)
        EK_TRY(read_axis(all, in, axis, type->shape ? type->shape->dim[axis] : NULL));
    return EK_OK;
}

/* Exporters name a size after its formula, as in "past + new". NULL unless the name is such. */
static const ek_size *sum_of_others(inputs *all, const char *name, bool only_asks)
{
    ek_context *cx = all->r->cx;
    const ek_size *sum = ek_size_constant(cx, 0);
    char *rest = ek_arena_format(all->r->arena, "%s", name), *end;

    if (!strchr(name, '+'))
        return NULL;
    for (char *term; (term = strsep(&rest, "+"));) {
        term += strspn(term, " ");
        for (end = term + strlen(term); end > term && end[-1] == ' ';)
            *--end = '\0';

        const named_size *other = ek_names_find(&all->by_name, term);
        long number = strtol(term, &end, 10);
        if (other ? !only_asks && !other->size : *end || number <= 0)
            return NULL;
        if (!only_asks)
            sum = ek_size_add(cx, sum, other ? other->size : ek_size_constant(cx, number));
    }
    return sum;
}

static void bound_sizes(inputs *all)
{
    ek_onnx_reader *r = all->r;
    ek_text names = {.arena = r->arena}, flags = names;

    EK_EACH (each, &all->sizes) {
        named_size *named = *each;
        const char *quote = strpbrk(named->name, " *?()[]<>&;|$") ? "'" : "";

        if (named->size || named->is_defined || sum_of_others(all, named->name, true))
            continue;
        ek_text_format(&names, "%s'%s'", names.length ? ", " : "", named->name);
        ek_text_format(&flags, " -D %s%s=1..=64%s", quote, named->name, quote);
        if (r->options->assume_bounds)
            make_dim(r, named, (ek_range){1, ASSUMED_BOUND});
    }
    EK_EACH (each, &all->sizes)
        if (!(*each)->size)
            (*each)->size = sum_of_others(all, (*each)->name, false);
    if (!names.length)
        return;
    if (r->options->assume_bounds)
        ek_warning(r->cx, r->g->loc, "the model gives no bound for %s; 1..=%d is assumed",
                   names.bytes, ASSUMED_BOUND);
    else
        ek_error(r->cx, r->g->loc, "the model gives no bound for %s", names.bytes);
    ek_note(r->cx, EK_NOWHERE, "give each size a range or a number, as in%s", flags.bytes);
}

static ek_node *add_input(inputs *all, input *in)
{
    ek_onnx_reader *r = all->r;

    for (int axis = 0; axis < in->rank; axis++) {
        if (!in->extents[axis])
            in->extents[axis] = in->names[axis]->size;
        if (!in->extents[axis])
            return NULL;
    }

    ek_node *n = ek_node_new(r->g, NULL, ek_op_of_kind(EK_OP_INPUT), NULL, 0);
    n->name = ek_arena_format(&r->m->arena, "%s", in->port->name);
    n->loc = in->loc;
    n->type = ek_type_tensor(r->cx, in->dtype, in->rank, in->extents);
    if (has_defined_value(all, n->name))
        make_constant(r, n, in->value);
    else
        EK_PUSH(&r->m->arena, &r->g->inputs, (ek_port){n->name, n, false});
    return ek_script_settle(r->script) == EK_OK ? n : NULL;
}

static void check_defines(inputs *all)
{
    const ek_parse_options *options = &all->r->options->parse;

    for (size_t i = 0; i < options->define_count; i++) {
        ek_guess guess = {.wrong = options->defines[i].name};

        if (ek_names_find(&all->taken, guess.wrong))
            continue;
        EK_EACH (named, &all->sizes)
            ek_guess_offer(&guess, (*named)->name);
        ek_error(all->r->cx, all->r->g->loc, "-D %s names no size or input of the model%s",
                 guess.wrong, ek_guess_text(&all->r->script->el, &guess));
    }
}

/* An input that has an initialiser is a weight, unless the user gives it another value. */
void ek_onnx_read_inputs(ek_onnx_reader *r, ek_onnx_scope *scope, const Ekonnx__Graph *graph)
{
    const ek_parse_options *options = &r->options->parse;
    inputs all = {.r = r};
    ek_table initialised = {0};
    EK_LIST(input) typed = {0};
    size_t errors_before = r->cx->error_count;

    for (size_t i = 0; i < r->options->input_count; i++)
        check_given(r, graph, &r->options->inputs[i]);
    for (size_t i = 0; i < options->define_count; i++)
        ek_names_put(r->arena, &all.defines, options->defines[i].name, &options->defines[i]);
    for (size_t i = 0; i < graph->n_initializer; i++)
        ek_names_put(r->arena, &initialised, graph->initializer[i]->name, graph);
    for (size_t i = 0; i < graph->n_input; i++)
        collect_axis_names(&all, graph->input[i]);
    for (size_t i = 0; i < graph->n_input; i++) {
        const char *name = graph->input[i]->name;

        if (ek_names_find(&initialised, name) && !find_given(r, name) &&
            !has_defined_value(&all, name))
            continue;

        input in = {.port = graph->input[i], .loc = ek_onnx_loc(r, "input '%s'", name)};
        if (read_type(&all, &in) == EK_OK)
            EK_PUSH(r->arena, &typed, in);
        else
            ek_onnx_define(r, scope, in.loc, name, (ek_onnx_value){0});
    }

    /* An input that has failed may be what gives a size, or what a `-D` is for. */
    if (r->cx->error_count == errors_before) {
        check_defines(&all);
        bound_sizes(&all);
    }
    EK_EACH (in, &typed)
        ek_onnx_define(r, scope, in->loc, in->port->name,
                       (ek_onnx_value){.node = add_input(&all, in)});
}
