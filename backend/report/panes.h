/*
 * The panes of the page. Kernels are numbered through all its graphs, and a line of source or IR
 * lists in `data-kernels` those that it went into.
 */
#ifndef EK_BACKEND_REPORT_PANES_H
#define EK_BACKEND_REPORT_PANES_H

#include "backend/host/template.h"
#include "backend/report/page.h"

extern const char ek_template_page_html[];

typedef struct ek_page {
    ek_arena *arena;
    ek_fields fields;
    size_t first_kernel, first_function; /* of the graph that is being added */
    EK_LIST(struct ek_page_source *) sources;
    ek_table texts, binaries; /* those, by ek_source and by path */
    ek_table parts;           /* from a part of a binary file to its row */
} ek_page;

/* page.c. Whatever a user wrote goes through these, so it stays text. */
void ek_html_append(ek_text *out, const char *text, size_t length);
void ek_html_put(ek_text *out, const char *text);

/* lines.c. The source comes last, when the graphs have said what became of each line. */
void ek_page_add_ir(ek_page *page, const ek_plan *plan);
void ek_page_add_sources(ek_page *page);

/* code.c */
void ek_page_add_code(ek_page *page, const ek_code *code);

#endif
