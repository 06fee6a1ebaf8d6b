/* Finds the kernels of a PTX module, and their bitcode in its comments. */
#include <stdlib.h>
#include <string.h>

#include "backend/sim/object.h"

/* What follows the first `mark`, or NULL. */
static const char *after(const char *text, const char *mark)
{
    const char *found = strstr(text, mark);

    return found ? found + strlen(mark) : NULL;
}

/* What follows "// KERNEL.sim ": the bitcode's size, and then its lines. */
static const char *find_bitcode(const char *text, const char *kernel, size_t length)
{
    while ((text = after(text, "\n// ")))
        if (strncmp(text, kernel, length) == 0 && strncmp(text + length, ".sim ", 5) == 0)
            return text + length + 5;
    return NULL;
}

static ek_sim_status check(const void *image, const ek_sim_architecture *architecture,
                           ek_sim_message *error)
{
    const char *target = after(image, "\n.target ");

    if (!target)
        return ek_sim_fail(error, EK_SIM_BAD_IMAGE, "the image is not PTX");

    size_t length = strcspn(target, ", \r\n");

    if (length != strlen(architecture->name) || strncmp(target, architecture->name, length) != 0)
        return ek_sim_fail(error, EK_SIM_WRONG_TARGET,
                           "the PTX is for %.*s, but the simulated GPU is %s", (int)length, target,
                           architecture->name);
    for (const char *name = target; (name = after(name, ".entry "));)
        if (!find_bitcode(image, name, strcspn(name, "(")))
            return ek_sim_fail(error, EK_SIM_BAD_IMAGE,
                               "kernel '%.*s' has no code for the simulator: build it --with-sim",
                               (int)strcspn(name, "("), name);
    return EK_SIM_OK;
}

static unsigned digit_value(char digit)
{
    return (unsigned)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
}

static ek_sim_status copy_bitcode(const void *image, const char *kernel, char **bitcode,
                                  size_t *size)
{
    const char *text = find_bitcode(image, kernel, strlen(kernel));
    char *digits;

    if (!text)
        return EK_SIM_NOT_FOUND;

    size_t wanted = strtoul(text, &digits, 10);

    *bitcode = malloc(wanted + 1);
    if (!*bitcode)
        return EK_SIM_NO_MEMORY;
    for (*size = 0; *size < wanted; digits += 2) {
        digits += strspn(digits, "\r\n/ ");
        if (!digits[0] || !digits[1])
            break;
        (*bitcode)[(*size)++] = (char)(digit_value(digits[0]) << 4 | digit_value(digits[1]));
    }
    return EK_SIM_OK;
}

const ek_sim_image_format ek_sim_ptx = {check, copy_bitcode};
