/* Fails each of einkorn's own allocations in turn. The linker sends them here, and not LLVM's. */
#include "workload.h"

static long until_failure = -1;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,misc-use-internal-linkage):
// the linker's names
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);

void *__wrap_malloc(size_t size)
{
    return until_failure-- == 0 ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return until_failure-- == 0 ? NULL : __real_calloc(count, size);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,misc-use-internal-linkage)

int main(void)
{
    long failures = 0;

    for (;; failures++) {
        life l = {.target = "cpu", .runs = true};

        until_failure = failures;

        ek_status status = live(&l, "1");
        if (until_failure >= 0) {
            CHECK(status == EK_OK);
            break;
        }
        if (status != EK_NO_MEMORY || !l.errors) {
            fprintf(stderr, "allocation %ld: status %d, %zu errors\n", failures, status, l.errors);
            return 1;
        }
    }
    printf("%ld allocations failed\n", failures);
    CHECK(failures > 100);
    return 0;
}
