/*
 * An ONNX operator is a table row: a signature, and its meaning as `.ein` statements. Where those
 * need more than the signature binds, a function runs first, binds more, and may run statements
 * too.
 *
 * A signature is "inputs; attributes -> outputs", with spaces between the items. Each binds a name.
 *
 *     x  b?  xs*            An input; an optional one; any number, bound as xs0, xs1... and `xs`
 *     x[N,C,D..]            Binds its extents, or checks them. `D..` is a list of any number
 *     x~  x&                It may hold 2-bit or 4-bit integers; it may be a sequence as well
 *     n=1  a=0.5  on=false  An attribute with a default
 *     mode=a|b              One of these strings, by default the first
 *     n:int  n:int!         One with no default; a required one. Also float, string, tensor, graph,
 *                           and the lists ints, floats and strings
 *     n=2+  n:int!+         An integer that must be positive
 *     -> y mask             The outputs, `y` if none are listed. `ys*` leaves them to the function
 *
 * What is optional also binds `has_NAME`, as do outputs. An input and an attribute may share a
 * name, where an opset moved one to the other. The first input binds its element type `T`, the type
 * `W` that arithmetic on it is done in, the float type `F` for that, `is_float`, `extents` and
 * `rank`.
 *
 * In statements, `$(D: i#, )` repeats its text for each item of the list `D`, or `D` times, with
 * the item's number for `#`. `$a` and `$z` list the indices that come before and after an axis.
 */
#ifndef EK_FRONTEND_ONNX_OPERATOR_H
#define EK_FRONTEND_ONNX_OPERATOR_H

#include <setjmp.h>

#include "frontend/onnx/reader.h"

/* One node that is being translated. */
typedef struct ek_onnx_call {
    ek_onnx_reader *r;
    const ek_onnx_scope *scope;
    const Ekonnx__Node *node;
    const char *name, *label; /* of its operator, with the domain; and of itself, for messages */
    ek_loc loc;
    int64_t opset;

    ek_table attributes;
    const ek_onnx_value **inputs; /* NULL where one is left out */
    ek_onnx_value *outputs;
    bool spoiled; /* so it is checked against its signature, and no more */

    ek_script_frame frame;
    jmp_buf escape;
} ek_onnx_call;

typedef struct ek_onnx_operator {
    const char *name; /* "Clip-11" replaces an earlier row from opset 11 on */
    const char *signature;
    void (*prepare)(ek_onnx_call *c); /* may be NULL */
    const char *statements;           /* likewise */
} ek_onnx_operator;

/* The rows of one file in operators/. They end with one that has no name. */
typedef struct ek_onnx_family {
    const char *title, *domain;
    const ek_onnx_operator *rows;
} ek_onnx_family;

#define EK_ONNX_FAMILY(id) extern const ek_onnx_family ek_onnx_##id;
#include "frontend/onnx/operators/families.def"
#undef EK_ONNX_FAMILY

/* operator.c */

extern const ek_onnx_family *const ek_onnx_families[]; /* ends with NULL */
void ek_onnx_index_operators(ek_onnx_reader *r);

/* Sets the call's outputs, which stay spoiled if it fails. */
void ek_onnx_translate(ek_onnx_call *c);

/* operators/prelude.c: ops that any statement may call. */
extern const char ek_onnx_prelude[];

/* signature.c */

typedef struct ek_onnx_parameter {
    const char *name, *pattern, *preset; /* the last two may be NULL */
    int kind;                            /* of an attribute, as ONNX numbers them */
    bool optional, variadic, takes_bits, takes_sequence, is_positive;
} ek_onnx_parameter;

typedef EK_LIST(ek_onnx_parameter) ek_onnx_parameters;

typedef struct ek_onnx_signature {
    ek_onnx_parameters inputs, attributes, outputs;
} ek_onnx_signature;

ek_onnx_signature ek_onnx_signature_parse(ek_arena *arena, const char *text);

/* Reports all that the node has and the signature lacks, and then spoils the call. */
void ek_onnx_signature_check(ek_onnx_call *c, const ek_onnx_signature *signature);
void ek_onnx_signature_bind(ek_onnx_call *c, const ek_onnx_signature *signature);

/* Binds or checks extents, as a signature does: "x[N,C] w[C]". Tensors that are absent pass. */
void ek_onnx_match(ek_onnx_call *c, const char *patterns);

/* call.c. A function that fails reports why, and leaves the call at once. */

/* The model is inconsistent. */
_Noreturn void ek_onnx_fail(ek_onnx_call *c, const char *format, ...) EK_PRINTF(2, 3);
void ek_onnx_try(ek_onnx_call *c, ek_status status);

/* The model may be right, but is unsupported. The text follows the operator's name. */
_Noreturn void ek_onnx_refuse(ek_onnx_call *c, const char *format, ...) EK_PRINTF(2, 3);

/* As ek_onnx_refuse(), but it only spoils the call. */
void ek_onnx_object(ek_onnx_call *c, const char *format, ...) EK_PRINTF(2, 3);

/* Runs statements. */
void ek_onnx_run(ek_onnx_call *c, const char *statements);
void ek_onnx_say(ek_onnx_call *c, const char *format, ...) EK_PRINTF(2, 3);

/* Fails unless a condition on sizes can hold. If it can also fail, the host checks it. */
void ek_onnx_need(ek_onnx_call *c, const char *condition, const char *otherwise);

/* What names stand for. */
bool ek_onnx_has(ek_onnx_call *c, const char *name);
bool ek_onnx_is(ek_onnx_call *c, const char *name, const char *string);
const char *ek_onnx_string(ek_onnx_call *c, const char *name);
ek_node *ek_onnx_tensor(ek_onnx_call *c, const char *name);
const ek_type *ek_onnx_type(ek_onnx_call *c, const char *name);

/* Of a list, a scalar, or a tensor whose elements must then be known. None if there is no such. */
ek_exprs ek_onnx_elements(ek_onnx_call *c, const char *name);
ek_sizes ek_onnx_sizes(ek_onnx_call *c, const char *name);

/* Of anything that has one element. Only a size may depend on dims. */
const ek_size *ek_onnx_size(ek_onnx_call *c, const char *name);
int64_t ek_onnx_int(ek_onnx_call *c, const char *name);
double ek_onnx_real(ek_onnx_call *c, const char *name);

/* The number that a size, or an element of `name`, must be. */
int64_t ek_onnx_constant(ek_onnx_call *c, const ek_size *size);
double ek_onnx_real_at(ek_onnx_call *c, const char *name, size_t position);

/* The one element of a tensor, if it is known without taking an input as a constant; else NULL. */
const ek_expr *ek_onnx_peek(ek_onnx_call *c, const char *name);

/* An axis, counted from the first. The second fills `axes` from a list, and returns its length. */
int ek_onnx_axis(ek_onnx_call *c, int64_t axis, int rank);
int ek_onnx_axes(ek_onnx_call *c, const char *name, int rank, int *axes);

/* The element type that an attribute numbers. */
ek_dtype ek_onnx_dtype(ek_onnx_call *c, const char *name);

void ek_onnx_let(ek_onnx_call *c, const char *name, const ek_size *size);
void ek_onnx_let_int(ek_onnx_call *c, const char *name, int64_t value);
void ek_onnx_let_real(ek_onnx_call *c, const char *name, double value);
void ek_onnx_let_bool(ek_onnx_call *c, const char *name, bool value);
void ek_onnx_let_list(ek_onnx_call *c, const char *name, const ek_size *const *sizes, size_t count);
void ek_onnx_let_tensor(ek_onnx_call *c, const char *name, ek_node *n);
void ek_onnx_let_dtype(ek_onnx_call *c, const char *name, ek_dtype dtype);

/* Binds `axis`, its extent `K`, and the lists `before` and `after` of the other extents. */
void ek_onnx_around(ek_onnx_call *c, const ek_type *type, int axis);

/* The same, for the attribute `axis` and the first input. Many rows need no other function. */
void ek_onnx_along_axis(ek_onnx_call *c);

#endif
