/* The resources and the metadata of AMD GPU objects. */
#include "backend/compile/code_object.h"

#include <assert.h>
#include <elf.h>
#include <string.h>

#include "backend/compile/shims.h"
#include "backend/compile/unit.h"

/* The start of a kernel descriptor. */
typedef struct descriptor {
    uint32_t lds_bytes, scratch_bytes;
} descriptor;

/* The start of a metadata note. Its MessagePack follows, padded to four bytes. */
typedef struct note_head {
    Elf64_Nhdr header;
    char owner[8]; /* "AMDGPU" */
} note_head;

static const void *bytes_at(ek_bytes object, uint64_t offset)
{
    assert(offset <= object.size);
    return (const char *)object.data + offset;
}

static const Elf64_Shdr *section_at(ek_bytes object, size_t position)
{
    const Elf64_Ehdr *header = object.data;

    assert(position < header->e_shnum);
    return bytes_at(object, header->e_shoff + position * sizeof(Elf64_Shdr));
}

static const Elf64_Shdr *section_of_type(ek_bytes object, uint32_t type)
{
    size_t position = 0;

    while (section_at(object, position)->sh_type != type)
        position++;
    return section_at(object, position);
}

static const Elf64_Sym *find_symbol(ek_bytes object, const char *stem, const char *suffix)
{
    const Elf64_Shdr *table = section_of_type(object, SHT_SYMTAB);
    const Elf64_Sym *symbols = bytes_at(object, table->sh_offset);
    const char *names = bytes_at(object, section_at(object, table->sh_link)->sh_offset);
    size_t length = strlen(stem);

    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++) {
        const char *name = names + symbols[i].st_name;

        if (strncmp(name, stem, length) == 0 && strcmp(name + length, suffix) == 0)
            return &symbols[i];
    }
    return NULL;
}

static int count_of(ek_bytes object, const char *stem, const char *suffix)
{
    const Elf64_Sym *symbol = find_symbol(object, stem, suffix);

    assert(symbol);
    return (int)symbol->st_value;
}

void ek_code_object_measure(ek_bytes object, ek_function *function)
{
    const char *stem = function->symbol;
    const Elf64_Sym *symbol = find_symbol(object, stem, ".kd");

    assert(symbol);

    const descriptor *kernel =
        bytes_at(object, section_at(object, symbol->st_shndx)->sh_offset + symbol->st_value);

    function->lds_bytes = (int)kernel->lds_bytes;
    function->scratch_bytes = (int)kernel->scratch_bytes;
    function->vgprs = count_of(object, stem, ".num_vgpr") + count_of(object, stem, ".num_agpr");
    function->sgprs = count_of(object, stem, ".numbered_sgpr");
}

static const note_head *note_of(ek_bytes object)
{
    return bytes_at(object, section_of_type(object, SHT_NOTE)->sh_offset);
}

/* A copy whose note section has moved to its end and holds `metadata`, or nothing if that is empty.
 */
static ek_bytes with_note(ek_arena *arena, ek_bytes object, ek_bytes metadata)
{
    size_t start = (object.size + 7) / 8 * 8;
    size_t length = metadata.size ? sizeof(note_head) + (metadata.size + 3) / 4 * 4 : 0;
    char *bytes = ek_arena_alloc(arena, start + length, 1);
    ek_bytes copy = {bytes, start + length};
    note_head head = *note_of(object);

    memcpy(bytes, object.data, object.size);
    if (metadata.size) {
        head.header.n_descsz = (uint32_t)metadata.size;
        memcpy(bytes + start, &head, sizeof head);
        memcpy(bytes + start + sizeof head, metadata.data, metadata.size);
    }

    Elf64_Shdr *section = (Elf64_Shdr *)section_of_type(copy, SHT_NOTE);

    section->sh_offset = start;
    section->sh_size = length;
    return copy;
}

bool ek_code_objects_merge_notes(ek_arena *arena, ek_bytes *objects, size_t count)
{
    const char **maps = EK_NEW(arena, const char *, count);
    size_t *sizes = EK_NEW(arena, size_t, count);

    for (size_t i = 0; i < count; i++) {
        const note_head *note = note_of(objects[i]);

        maps[i] = (const char *)(note + 1);
        sizes[i] = note->header.n_descsz;
    }

    LLVMMemoryBufferRef merged = ek_msgpack_merge(maps, sizes, count, "amdhsa.kernels");

    if (!merged)
        return false;
    ek_arena_defer(arena, ek_llvm_buffer_release, merged);
    for (size_t i = 0; i < count; i++)
        objects[i] = with_note(arena, objects[i], i == 0 ? ek_llvm_bytes(merged) : (ek_bytes){0});
    return true;
}
