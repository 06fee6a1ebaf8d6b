/* Shows `distances` in its own terms, in every format. */
#include <string.h>

#include "example.h"

bool example_formatter(const ek_node *node, ek_summary *summary, void *user)
{
    int64_t squared = 0;

    (void)user;
    if (strcmp(ek_node_get_op(node), example_op.name) != 0)
        return false;
    ek_expr_get_integer(ek_attr_get_scalar(ek_node_get_attr(node, "squared")), &squared);
    ek_summary_set_op(summary, "example.distances");
    ek_summary_add_input(summary, "from", 0);
    ek_summary_add_input(summary, "to", 1);
    ek_summary_add_argument(summary, "metric", "%sL2", squared ? "squared " : "");
    return true;
}
