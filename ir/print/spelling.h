/* The pieces of printed IR: expressions, attributes and notes. */
#ifndef EK_IR_SPELLING_H
#define EK_IR_SPELLING_H

#include "ir/ops/op.h"

/* Prints the parts of one node. */
typedef struct ek_speller {
    ek_text *out;
    ek_arena *arena;           /* for names that it makes up */
    const ek_node *n;          /* NULL for what belongs to no node */
    const char *const *inputs; /* their names, by slot */
    const ek_table *dims;      /* names that an index must not hide; may be NULL */
    const char *indices[EK_MAX_INDICES];
    uint64_t in_sight;
} ek_speller;

/* `[i < 4, j]`. Names the indices so that they hide nothing, and brings them into sight. */
void ek_spell_indices(ek_speller *s, uint64_t indices);

void ek_spell_expr(ek_speller *s, const ek_expr *e);
void ek_spell_attr(ek_speller *s, const ek_attr *attr);

/* What goes between a note's brackets. */
void ek_spell_note_values(ek_speller *s, const ek_annotation *note);

/* The type that the node has, or is declared to have; NULL if neither. */
static inline const ek_type *ek_node_shown_type(const ek_node *n)
{
    return n->type ? n->type : n->declared;
}

static inline uint64_t ek_node_result_indices(const ek_node *n)
{
    return EK_INDEX_BIT(n->rank) - 1;
}

#endif
