/* One HTML page that sets source, IR, kernels and their code side by side. */
#ifndef EK_BACKEND_REPORT_PAGE_H
#define EK_BACKEND_REPORT_PAGE_H

#include <einkorn/program.h>

#include "backend/compile/program.h"

typedef struct ek_page_graph {
    const ek_code *code;
    const ek_explanation *explanation;
} ek_page_graph;

/* The graphs are of one module and one target. The page is in the scratch arena. */
ek_bytes ek_page_render(const ek_module *m, const ek_page_graph *graphs, size_t count);

#endif
