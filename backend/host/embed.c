/* Spells an ELF object as assembler directives: its bytes, its relocations and its functions. */
#include "backend/host/embed.h"

#include <assert.h>
#include <elf.h>
#include <inttypes.h>
#include <string.h>

enum { WORDS_PER_LINE = 4 };

typedef struct relocation_name {
    uint32_t type;
    const char *text;
} relocation_name;

#define NAMED(type) {type, #type}

/* An entry is a landing pad and a jump: the user's flags may protect indirect branches. */
typedef struct machine {
    uint16_t number;
    const char *macro, *entry;
    relocation_name relocations[12]; /* those of position-independent code with no globals */
} machine;

static const machine machines[] = {
    {EM_X86_64, "__x86_64__", "endbr64; jmp", {NAMED(R_X86_64_PC32), NAMED(R_X86_64_PLT32)}},
    {EM_AARCH64,
     "__aarch64__",
     "hint 34; b",
     {NAMED(R_AARCH64_ADR_PREL_PG_HI21), NAMED(R_AARCH64_ADD_ABS_LO12_NC),
      NAMED(R_AARCH64_LDST8_ABS_LO12_NC), NAMED(R_AARCH64_LDST16_ABS_LO12_NC),
      NAMED(R_AARCH64_LDST32_ABS_LO12_NC), NAMED(R_AARCH64_LDST64_ABS_LO12_NC),
      NAMED(R_AARCH64_LDST128_ABS_LO12_NC), NAMED(R_AARCH64_CALL26), NAMED(R_AARCH64_JUMP26),
      NAMED(R_AARCH64_PREL32)}},
};

typedef struct embedder {
    ek_text *out;
    const char *name, *bytes;
    const machine *machine;
    const Elf64_Shdr *sections;
    size_t section_count;
} embedder;

static const void *contents(const embedder *e, size_t section)
{
    return e->bytes + e->sections[section].sh_offset;
}

static const char *label(const embedder *e, size_t section)
{
    return ek_arena_format(e->out->arena, ".Lek_%s_%zu", e->name, section);
}

static const char *symbol_name(const embedder *e, size_t table, const Elf64_Sym *symbol)
{
    return (const char *)contents(e, e->sections[table].sh_link) + symbol->st_name;
}

static const char *relocation_text(const machine *m, uint32_t type)
{
    const relocation_name *known = m->relocations;

    while (known->text && known->type != type)
        known++;
    assert(known->text);
    return known->text;
}

static void print_bytes(const embedder *e, size_t section)
{
    size_t size = e->sections[section].sh_size;
    size_t count = (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    uint64_t *words = EK_NEW(e->out->arena, uint64_t, count + 1);

    memcpy(words, contents(e, section), size);
    for (size_t n = 0; n < count; n++) {
        bool ends_line = (n + 1) % WORDS_PER_LINE == 0 || n + 1 == count;

        ek_text_format(e->out, "%s%#" PRIx64 "%s", n % WORDS_PER_LINE ? "," : "\".quad ", words[n],
                       ends_line ? "\\n\"\n" : "");
    }
}

static void print_relocations(const embedder *e, const Elf64_Shdr *list)
{
    const Elf64_Rela *first = contents(e, (size_t)(list - e->sections));
    const Elf64_Sym *symbols = contents(e, list->sh_link);

    for (const Elf64_Rela *r = first; r < first + list->sh_size / list->sh_entsize; r++) {
        const Elf64_Sym *to = &symbols[ELF64_R_SYM(r->r_info)];

        ek_text_format(
            e->out, "\".reloc %s+%" PRIu64 ", %s, %s%+" PRId64 "\\n\"\n", label(e, list->sh_info),
            r->r_offset, relocation_text(e->machine, ELF64_R_TYPE(r->r_info)),
            to->st_shndx == SHN_UNDEF ? symbol_name(e, list->sh_link, to) : label(e, to->st_shndx),
            (int64_t)to->st_value + r->r_addend);
    }
}

static void print_section(const embedder *e, size_t section)
{
    const Elf64_Shdr *header = &e->sections[section];

    assert(!(header->sh_flags & SHF_WRITE));
    ek_text_format(e->out, "\".pushsection %s; .balign %" PRIu64 "; %s:\\n\"\n",
                   header->sh_flags & SHF_EXECINSTR ? ".text" : ".rodata",
                   EK_MAX(header->sh_addralign, sizeof(uint64_t)), label(e, section));
    print_bytes(e, section);
    for (const Elf64_Shdr *list = e->sections; list < e->sections + e->section_count; list++)
        if (list->sh_type == SHT_RELA && list->sh_info == section)
            print_relocations(e, list);
    ek_text_put(e->out, "\".popsection\\n\"\n");
}

/* The body has a symbol of its own, which profilers and debuggers show. */
static void print_function(const embedder *e, const char *name, const Elf64_Sym *symbol)
{
    const char *body = ek_arena_format(e->out->arena, "%s.body", name);

    ek_text_format(e->out,
                   "\".set %s, %s+%" PRIu64 "\\n\"\n"
                   "\".type %s, STT_FUNC; .size %s, %" PRIu64 "\\n\"\n"
                   "\".weak %s; .type %s, STT_FUNC\\n\"\n"
                   "\"%s: %s %s\\n\"\n",
                   body, label(e, symbol->st_shndx), symbol->st_value, body, body, symbol->st_size,
                   name, name, name, e->machine->entry, body);
}

static void print_functions(const embedder *e, size_t table)
{
    const Elf64_Sym *first = contents(e, table);
    size_t count = e->sections[table].sh_size / sizeof *first;

    ek_text_put(e->out, "\".pushsection .text; .balign 16\\n\"\n");
    for (const Elf64_Sym *s = first; s < first + count; s++)
        if (s->st_info == ELF64_ST_INFO(STB_GLOBAL, STT_FUNC) && s->st_shndx != SHN_UNDEF)
            print_function(e, symbol_name(e, table, s), s);
    ek_text_put(e->out, "\".popsection\\n\"\n");
}

void ek_c_object_embed(ek_text *out, const char *name, ek_bytes object)
{
    const Elf64_Ehdr *header = object.data;
    embedder e = {out, name, object.data, machines, .section_count = header->e_shnum};

    e.sections = (const Elf64_Shdr *)(e.bytes + header->e_shoff);
    for (size_t i = 0; i < EK_COUNT(machines); i++)
        if (machines[i].number == header->e_machine)
            e.machine = &machines[i];
    assert(e.machine->number == header->e_machine);

    ek_text_format(out,
                   "\n/* The kernels' machine code. */\n"
                   "#if defined(%s) && defined(__ELF__)\n"
                   "#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n"
                   "__asm__(\n",
                   e.machine->macro);
    for (size_t section = 0; section < e.section_count; section++)
        if (e.sections[section].sh_flags & SHF_ALLOC)
            print_section(&e, section);
    for (size_t section = 0; section < e.section_count; section++)
        if (e.sections[section].sh_type == SHT_SYMTAB)
            print_functions(&e, section);
    ek_text_put(out, ");\n#endif\n");
}
