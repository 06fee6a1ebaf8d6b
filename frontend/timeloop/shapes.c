/* Shapes that a problem names instead of spelling out. */
#include <string.h>
#include <unistd.h>

#include "frontend/timeloop/paste.h"
#include "frontend/timeloop/reader.h"

/* The shapes that Timeloop ships. The first is what a problem with no shape has. */
static const struct {
    const char *name, *text;
} named_shapes[] = {
    {"cnn_layer",
     "shape:\n"
     "  name: CNN_Layer\n"
     "  dimensions: [R, S, P, Q, C, K, N]\n"
     "  coefficients: [{name: Wstride, default: 1}, {name: Wdilation, default: 1},\n"
     "                 {name: Hstride, default: 1}, {name: Hdilation, default: 1}]\n"
     "  data_spaces:\n"
     "  - {name: Weights, projection: [C, K, R, S]}\n"
     "  - name: Inputs\n"
     "    projection: [N, C, [[R, Wdilation], [P, Wstride]], [[S, Hdilation], [Q, Hstride]]]\n"
     "  - {name: Outputs, projection: [N, K, Q, P], read_write: true}\n"},
    {"gemm_ABZ", "shape:\n"
                 "  name: gemm_ABZ\n"
                 "  dimensions: [M, N, K]\n"
                 "  data_spaces:\n"
                 "  - {name: A, projection: [M, K]}\n"
                 "  - {name: B, projection: [N, K]}\n"
                 "  - {name: Z, projection: [M, N], read_write: true}\n"},
};

/* A built-in shape has no file, so all of it is placed where it is named. */
static void relocate(ek_yaml *node, ek_loc loc)
{
    node->loc = loc;
    EK_EACH (part, &node->parts)
        relocate(*part, loc);
}

ek_status ek_timeloop_load_shape(ek_timeloop_reader *r, const char *name, ek_loc loc,
                                 ek_yaml **file)
{
    static const char *const folders[] = {"", "problem-shapes/", "../problem-shapes/"};
    ek_arena *scratch = &r->cx->scratch;
    ek_bytes bytes;

    name = *name ? name : named_shapes[0].name;
    char *current = ek_arena_string(scratch, name, strlen(name));
    for (char *hyphen = current; (hyphen = strchr(hyphen, '-'));)
        *hyphen = '_';
    for (size_t i = 0; i < EK_COUNT(named_shapes); i++)
        if (strcmp(current, named_shapes[i].name) == 0) {
            bytes = (ek_bytes){named_shapes[i].text, strlen(named_shapes[i].text)};
            EK_TRY(ek_yaml_load(r->m, name, bytes, EK_DEFAULT_MAX_NODES, file));
            relocate(*file, loc);
            return EK_OK;
        }
    for (size_t i = 0; i < EK_COUNT(folders); i++) {
        const char *path = ek_path_beside(scratch, loc.source->path,
                                          ek_arena_format(scratch, "%s%s.yaml", folders[i], name));
        if (access(path, F_OK) == 0) {
            EK_TRY(ek_paste_read(r->m, scratch, path, loc, &bytes));
            return ek_yaml_load(r->m, path, bytes, r->max_nodes, file);
        }
    }
    ek_error(r->cx, loc,
             "there is no shape '%s': cnn_layer and gemm_ABZ are built in, and no '%s.yaml' is "
             "beside this file or in 'problem-shapes'",
             name, name);
    return EK_INVALID;
}
