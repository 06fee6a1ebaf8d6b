/* Prints a truth table that a neural network computes. */
#include <stdio.h>
#include <stdlib.h>

#include "gates.h"
#include "gates_weights.h"

int main(void)
{
    const float bits[4][2] = {{0, 0}, {0, 1}, {1, 0}, {1, 1}};
    float answers[4][2];
    const gates_dims dims = {.B = 4};
    const gates_io io = {.bits = bits, .answers = answers};
    size_t workspace_size = gates_workspace_size(&dims);
    void *workspace = malloc(workspace_size);
    gates *model;
    gates_status status = gates_create(&model, gates_weights, gates_weights_size);

    if (!status)
        status = gates_run(model, &dims, &io, workspace, workspace_size, NULL);
    if (status)
        fprintf(stderr, "%s\n", gates_status_text(status));
    for (int n = 0; n < 4 && !status; n++)
        printf("%g %g: and %g, xor %g\n", bits[n][0], bits[n][1], answers[n][0], answers[n][1]);
    gates_destroy(model);
    free(workspace);
    return status;
}
