/* Finds the kernels of a code object in its dynamic symbol table. */
#include "backend/sim/object.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

/* Structures are copied out of the image, which need not be aligned. */
typedef struct {
    const char *image;
    Elf64_Ehdr header;
    const char *symbols, *names;
    size_t symbol_count;
} object;

static Elf64_Shdr section_at(const object *o, size_t index)
{
    Elf64_Shdr section = {0};

    if (index < o->header.e_shnum)
        memcpy(&section, o->image + o->header.e_shoff + index * sizeof section, sizeof section);
    return section;
}

static Elf64_Sym symbol_at(const object *o, size_t index)
{
    Elf64_Sym symbol;

    memcpy(&symbol, o->symbols + index * sizeof symbol, sizeof symbol);
    return symbol;
}

/* False if the image is no linked code object. */
static bool open_object(object *o, const char *image)
{
    *o = (object){.image = image};
    if (strncmp(image, ELFMAG, SELFMAG) != 0)
        return false;
    memcpy(&o->header, image, sizeof o->header);
    if (o->header.e_ident[EI_CLASS] != ELFCLASS64 || o->header.e_machine != EM_AMDGPU ||
        o->header.e_type != ET_DYN)
        return false;
    for (size_t i = 0; i < o->header.e_shnum; i++) {
        Elf64_Shdr section = section_at(o, i);

        if (section.sh_type == SHT_DYNSYM) {
            o->symbols = image + section.sh_offset;
            o->symbol_count = section.sh_size / sizeof(Elf64_Sym);
            o->names = image + section_at(o, section.sh_link).sh_offset;
            return true;
        }
    }
    return false;
}

static const char *find_bitcode(const object *o, const char *kernel, size_t length, size_t *size)
{
    for (size_t i = 0; i < o->symbol_count; i++) {
        Elf64_Sym symbol = symbol_at(o, i);
        const char *name = o->names + symbol.st_name;

        if (strncmp(name, kernel, length) != 0 || strcmp(name + length, ".sim") != 0)
            continue;

        Elf64_Shdr section = section_at(o, symbol.st_shndx);
        uint64_t offset = symbol.st_value - section.sh_addr;

        if (section.sh_type != SHT_PROGBITS || offset > section.sh_size ||
            symbol.st_size > section.sh_size - offset)
            return NULL;
        *size = symbol.st_size;
        return o->image + section.sh_offset + offset;
    }
    return NULL;
}

static ek_sim_status check(const void *image, const ek_sim_architecture *architecture,
                           ek_sim_message *error)
{
    object o;

    if (!open_object(&o, image))
        return ek_sim_fail(error, EK_SIM_BAD_IMAGE, "the image is not a linked AMDGPU code object");

    const ek_sim_architecture *found = ek_sim_architecture_of_machine(o.header.e_flags & 0xff);

    if (found != architecture)
        return ek_sim_fail(error, EK_SIM_WRONG_TARGET,
                           "the code object is for %s, but the simulated GPU is %s",
                           found ? found->name : "an unknown GPU", architecture->name);
    for (size_t i = 0; i < o.symbol_count; i++) {
        const char *name = o.names + symbol_at(&o, i).st_name, *suffix = strrchr(name, '.');
        size_t size;

        /* Each kernel has a descriptor, KERNEL.kd. */
        if (suffix && strcmp(suffix, ".kd") == 0 &&
            !find_bitcode(&o, name, (size_t)(suffix - name), &size))
            return ek_sim_fail(error, EK_SIM_BAD_IMAGE,
                               "kernel '%.*s' has no code for the simulator: build it --with-sim",
                               (int)(suffix - name), name);
    }
    return EK_SIM_OK;
}

static ek_sim_status copy_bitcode(const void *image, const char *kernel, char **bitcode,
                                  size_t *size)
{
    object o;
    const char *found =
        open_object(&o, image) ? find_bitcode(&o, kernel, strlen(kernel), size) : NULL;

    if (!found)
        return EK_SIM_NOT_FOUND;
    *bitcode = malloc(*size + 1);
    if (!*bitcode)
        return EK_SIM_NO_MEMORY;
    memcpy(*bitcode, found, *size);
    return EK_SIM_OK;
}

const ek_sim_image_format ek_sim_code_object = {check, copy_bitcode};
