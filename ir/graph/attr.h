/* Compile-time values: the attributes of ops, and the `@` notes on nodes and graphs. */
#ifndef EK_IR_ATTR_H
#define EK_IR_ATTR_H

#include "ir/graph/expr.h"

typedef enum ek_attr_kind {
    EK_ATTR_NONE,
    EK_ATTR_SCALAR,
    EK_ATTR_STRING,
    EK_ATTR_LIST
} ek_attr_kind;

typedef struct ek_attr {
    ek_attr_kind kind;
    const char *key;       /* NULL in a list, and for a note's positional values */
    const ek_expr *scalar; /* a literal, a bool, or an expression over sizes */
    const char *string;
    const struct ek_attr *items;
    size_t count;
} ek_attr;

ek_attr ek_attr_of_int(ek_module *m, int64_t value);
ek_attr ek_attr_of_real(ek_module *m, double value);
ek_attr ek_attr_of_bool(ek_module *m, bool value);
ek_attr ek_attr_of_size(ek_module *m, const ek_size *size);
ek_attr ek_attr_of_string(ek_module *m, const char *string);
ek_attr ek_attr_of_list(ek_module *m, const ek_attr *items, size_t count);
ek_attr ek_attr_keyed(const char *key, ek_attr value);

/* Each is false, or NULL, for a value of another kind and for a NULL `attr`. */
bool ek_attr_as_int(const ek_attr *attr, int64_t *value);
const ek_size *ek_attr_as_size(ek_context *cx, const ek_attr *attr);
const char *ek_attr_as_string(const ek_attr *attr);

/* The item of a list that has this key, or NULL. */
const ek_attr *ek_attr_find(const ek_attr *list, const char *key);

bool ek_attr_equal(const ek_attr *a, const ek_attr *b);
uint64_t ek_attr_hash(const ek_attr *attr);

/* `@name(values)`. Passes record their decisions as notes, so printed IR keeps them. */
typedef struct ek_annotation {
    const char *name;
    ek_attr values; /* a list */
    ek_loc loc;
    struct ek_annotation *next; /* sorted by name */
} ek_annotation;

const ek_annotation *ek_notes_find(const ek_annotation *notes, const char *name);

/* The note's first value, or NULL if there is none. */
const ek_attr *ek_notes_first(const ek_annotation *notes, const char *name);

/* The notes that any source may leave on a node, ending with NULL. Others need `@holds`. */
extern const char *const ek_source_notes[];
bool ek_is_source_note(const char *name);

/* Adds or replaces. `name` must live as long as the module. */
ek_annotation *ek_notes_set(ek_module *m, ek_annotation **notes, const char *name,
                            const ek_attr *values, size_t count);
void ek_notes_remove(ek_annotation **notes, const char *name);

/* Lists are changed in place, so two nodes never share one. */
ek_annotation *ek_notes_copy(ek_module *m, const ek_annotation *notes);

#endif
