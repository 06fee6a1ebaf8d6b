// RUN: test-onnx-table > %t
// RUN: sed -n '/^| Family /,/^$/p' %root/docs/onnx.md | diff %t -

/* Prints the table of operators in docs/onnx.md, from the reader's own. */
#include <stdio.h>
#include <string.h>

#include "frontend/onnx/operator.h"

static void print_family(const ek_onnx_family *family)
{
    printf("| %s", family->title);
    if (*family->domain)
        printf(" (`%s`)", family->domain);
    printf(" |");
    for (const ek_onnx_operator *row = family->rows; row->name; row++) {
        const char *since = strchr(row->name, '-');

        if (since)
            printf(" (changes at opset %s)", since + 1);
        else
            printf("%s %s", row == family->rows ? "" : ",", row->name);
    }
    printf(" |\n");
}

int main(void)
{
    printf("| Family | Operators |\n|---|---|\n");
    for (const ek_onnx_family *const *family = ek_onnx_families; *family; family++)
        print_family(*family);
    printf("\n");
    return 0;
}
