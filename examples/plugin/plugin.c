#include "example.h"

static ek_status load(ek_context *context)
{
    ek_status status = ek_context_register_op(context, &example_op);

    if (status == EK_OK)
        status = ek_context_register_pass(context, &example_pass);
    if (status == EK_OK)
        status = ek_context_register_solver(context, &example_solver);
    if (status == EK_OK)
        status = ek_context_register_formatter(context, example_formatter, NULL);
    return status;
}

EK_PLUGIN("example", load);
