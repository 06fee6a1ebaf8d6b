/* Finds what a call means, checks the form of its arguments, and applies casts and functions. */
#include <string.h>

#include "frontend/ein/elaborator.h"

/* At most one of the pointers is set; with none, it is `prim`. */
typedef struct callee {
    const ek_type *cast;
    ek_definition *definition;
    const ek_op *op;
    ek_prim prim;
} callee;

static const char *callee_name(const ek_ast *call)
{
    return call->head->name->text;
}

static bool find_in_library(ek_context *cx, const char *name, callee *found)
{
    if (strcmp(name, "neg") == 0) {
        found->prim = EK_PRIM_NEG;
        return true;
    }
    if (ek_prim_find(name, &found->prim))
        return found->prim != EK_PRIM_GELU_TANH;
    found->op = ek_op_find(cx, name);
    return found->op;
}

static const char *unknown_callee_hint(ek_elaborator *el, const char *name)
{
    ek_guess guess = {.wrong = name};
    const ek_op *op;
    ek_prim reducer;

    if (ek_reducer_find(name, &reducer))
        return ek_arena_format(
            el->arena, "; the reducer is '%s[i](...)', and the library op 'reduce_%s'%s", name,
            name, *name == 'm' ? ", and two values take 'maximum' or 'minimum'" : "");
    EK_EACH (defined, &el->frame->unit->definition_names)
        ek_guess_offer(&guess, (*defined)->text);
    for (int prim = 0; prim < EK_PRIM_COUNT; prim++)
        if (ek_prim_get((ek_prim)prim)->binds == EK_BINDS_ATOM && prim != EK_PRIM_GELU_TANH)
            ek_guess_offer(&guess, ek_prim_get((ek_prim)prim)->spelling);
    for (size_t i = 0; (op = ek_op_at(i)); i++)
        ek_guess_offer(&guess, op->name);
    for (int dtype = 0; dtype < EK_DTYPE_COUNT; dtype++)
        ek_guess_offer(&guess, ek_dtype_name((ek_dtype)dtype));
    return ek_guess_text(el, &guess);
}

static bool find_callee(ek_elaborator *el, const ek_ast *call, callee *found)
{
    ek_definition *d = ek_pointers_find(&el->frame->unit->definitions, call->head->name);
    const char *name = callee_name(call);

    /* An entry point is often named after the op that it wraps, and cannot mean itself. */
    bool library_first =
        !d || el->printed || (d == el->frame->definition && d->kind == EK_DEFINITION_ENTRY);

    *found = (callee){.cast = ek_element_find(el, call->head)};
    if (found->cast && (library_first || found->cast->kind == EK_TYPE_VARIABLE))
        return true;
    if (library_first && find_in_library(el->cx, name, found))
        return true;
    *found = (callee){.definition = d};
    if (!d && !el->frame->unit->damaged && !ek_is_reported(el, call->place))
        ek_report(el, call->place, "unknown op '%s'%s", name, unknown_callee_hint(el, name));
    return d && !d->faulty;
}

void ek_call_check_name(ek_elaborator *el, const ek_ast *call)
{
    find_callee(el, call, &(callee){0});
}

const ek_ast *ek_call_keyed(const ek_ast *call, const char *key)
{
    for (const ek_ast *e = call->parts.first; e; e = e->next)
        if (e->kind == EK_AST_KEYED && strcmp(e->name->text, key) == 0)
            return e;
    return NULL;
}

int ek_call_positional_count(ek_elaborator *el, const ek_ast *call)
{
    const ek_ast *e = call->parts.first;
    int count = 0;

    for (; e && e->kind != EK_AST_KEYED; e = e->next)
        count++;
    for (; e; e = e->next) {
        if (e->kind != EK_AST_KEYED) {
            ek_report(el, e->place, "an argument with no keyword cannot follow one that has one");
            return -1;
        }
    }

    const ek_ast *again = ek_find_repeat(el, call->parts.first, EK_AST_KEYED);
    if (again)
        ek_report(el, again->place, "'%s' is given twice", again->name->text);
    return again ? -1 : count;
}

void ek_call_refuse_key(ek_elaborator *el, const ek_ast *call, const ek_ast *argument,
                        const ek_guess *guess)
{
    if (!ek_is_reported(el, argument->place))
        ek_report(el, argument->place, "'%s' has no attribute '%s'%s", callee_name(call),
                  argument->name->text, guess ? ek_guess_text(el, guess) : "");
}

void ek_call_refuse_count(ek_elaborator *el, const ek_ast *call, const char *noun, int least,
                          int most, int given)
{
    const char *bound = least == most ? "" : given < least ? "at least " : "at most ";
    int wanted = given < least ? least : most;

    ek_report(el, call->place, "'%s' takes %s%d %s%s, but is given %d", callee_name(call), bound,
              wanted, noun, wanted == 1 ? "" : "s", given);
}

/* Checks for `arity` operands, and no keyword but `key`, which may be NULL. */
static bool check_operands(ek_elaborator *el, const ek_ast *call, int arity, const char *key)
{
    int count = ek_call_positional_count(el, call);

    if (count < 0)
        return false;
    for (const ek_ast *e = call->parts.first; e; e = e->next) {
        if (e->kind == EK_AST_KEYED && (!key || strcmp(e->name->text, key) != 0)) {
            ek_guess guess = {.wrong = e->name->text};

            if (key)
                ek_guess_offer(&guess, key);
            ek_call_refuse_key(el, call, e, &guess);
            return false;
        }
    }
    if (count != arity)
        ek_call_refuse_count(el, call, "operand", arity, arity, count);
    return count == arity;
}

static ek_value call_cast(ek_elaborator *el, const ek_ast *call, const ek_type *to)
{
    const ek_ast *operand = call->parts.first;

    if (!check_operands(el, call, 1, NULL))
        return EK_BAD_VALUE;
    if (to->dtype == EK_U64 && operand->kind == EK_AST_INTEGER)
        return (ek_value){EK_VALUE_CONSTANT, EK_U64, .scalar.u = operand->integer};
    return ek_value_cast(el, call->place, to, ek_evaluate_operand(el, operand));
}

static ek_value call_prim(ek_elaborator *el, const ek_ast *call, ek_prim prim)
{
    if (!check_operands(el, call, ek_prim_get(prim)->arity, prim == EK_PRIM_GELU ? "approx" : NULL))
        return EK_BAD_VALUE;

    const ek_ast *approx = ek_call_keyed(call, "approx");
    if (approx) {
        const char *kind = ek_compile_time_string(el, approx->parts.first, "'approx'");

        if (!kind)
            return EK_BAD_VALUE;
        if (strcmp(kind, "tanh") == 0)
            prim = EK_PRIM_GELU_TANH;
        else if (strcmp(kind, "none") != 0)
            ek_report(el, approx->parts.first->place,
                      "'approx' must be \"none\" or \"tanh\", but it is \"%s\"", kind);
    }
    return ek_evaluate_prim(el, call->place, prim, call->parts.first);
}

static int result_count(const callee *target)
{
    if (target->definition)
        return target->definition->results.count;
    return target->op && target->op->results[0] ? (int)EK_COUNT(target->op->results) : 1;
}

static void call_on_tensors(ek_elaborator *el, const ek_ast *call, const callee *target,
                            ek_node **results, int count)
{
    int given = result_count(target);

    if (el->mode != EK_MODE_WHOLE)
        ek_report(el, call->place, "'%s' works on whole tensors, so it cannot be called %s",
                  callee_name(call),
                  el->mode == EK_MODE_ELEMENTS ? "in an index statement" : "at compile time");
    else if (given != count)
        ek_report(el, call->place, "'%s' gives %d result%s, but %d %s taken", callee_name(call),
                  given, given == 1 ? "" : "s", count, count == 1 ? "is" : "are");
    else if (target->definition)
        ek_call_definition(el, call, target->definition, results);
    else
        ek_call_library(el, call, target->op, results);
}

ek_value ek_evaluate_call(ek_elaborator *el, const ek_ast *call)
{
    ek_node *result = NULL;
    callee target;

    if (!find_callee(el, call, &target))
        return EK_BAD_VALUE;
    if (target.cast)
        return call_cast(el, call, target.cast);
    if (!target.definition && !target.op)
        return call_prim(el, call, target.prim);
    call_on_tensors(el, call, &target, &result, 1);
    return ek_value_from_tensor(result);
}

void ek_call_for_results(ek_elaborator *el, const ek_ast *call, ek_node **results, int count)
{
    callee target;

    if (call->kind != EK_AST_CALL) {
        ek_report(el, call->place, "this gives 1 result, but %d are taken", count);
    } else if (find_callee(el, call, &target)) {
        ek_body body = ek_body_begin(el, EK_MODE_WHOLE);

        call_on_tensors(el, call, &target, results, count);
        ek_body_end(el, body, call->place, NULL);
    }
}
