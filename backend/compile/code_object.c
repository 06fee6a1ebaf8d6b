/* The resources and the metadata of AMD GPU objects. */
#include "backend/compile/code_object.h"

#include <assert.h>
#include <elf.h>
#include <string.h>

#include "backend/compile/shims.h"
#include "backend/compile/unit.h"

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

static const Elf64_Shdr *note_section(ek_bytes object)
{
    const Elf64_Ehdr *header = object.data;
    const Elf64_Shdr *sections = bytes_at(object, header->e_shoff);
    size_t i = 0;

    while (i < header->e_shnum && sections[i].sh_type != SHT_NOTE)
        i++;
    assert(i < header->e_shnum);
    return &sections[i];
}

static const note_head *note_of(ek_bytes object)
{
    return bytes_at(object, note_section(object)->sh_offset);
}

static int number_in(const note_head *note, const char *key)
{
    return ek_metadata_number((const char *)(note + 1), note->header.n_descsz, key);
}

void ek_code_object_measure(ek_bytes object, ek_function *function)
{
    const note_head *note = note_of(object);

    function->vgprs = number_in(note, ".vgpr_count");
    function->sgprs = number_in(note, ".sgpr_count");
    function->lds_bytes = number_in(note, ".group_segment_fixed_size");
    function->scratch_bytes = number_in(note, ".private_segment_fixed_size");
}

/* A copy whose note section has moved to its end and holds `metadata`, which may be empty. */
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

    Elf64_Shdr *section = (Elf64_Shdr *)note_section(copy);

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

    LLVMMemoryBufferRef merged = ek_metadata_merge(maps, sizes, count);

    if (!merged)
        return false;
    ek_arena_defer(arena, ek_llvm_buffer_release, merged);
    for (size_t i = 0; i < count; i++)
        objects[i] = with_note(arena, objects[i], i == 0 ? ek_llvm_bytes(merged) : (ek_bytes){0});
    return true;
}
