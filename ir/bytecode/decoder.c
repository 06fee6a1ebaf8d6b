/* Reads the numbers, strings, references and places that bytecode is made of. */
#include "ir/bytecode/decoder.h"

#include <inttypes.h>
#include <string.h>

/* An attribute's lists, its expression, and a size or chain of calls in that may each be deep. */
enum { DEEPEST_VALUE = 2 * EK_MAX_NESTING, DEEPEST_READING = 4 * EK_MAX_NESTING };
enum { HEAVIEST_VALUE = 4000000 };

void ek_decoder_abandon(ek_decoder *d)
{
    longjmp(d->escape, 1);
}

void ek_decoder_refuse(ek_decoder *d, const char *format, ...)
{
    ek_text fault = {.arena = d->arena};
    va_list arguments;

    va_start(arguments, format);
    ek_text_vformat(&fault, format, arguments);
    va_end(arguments);
    ek_error(d->cx, d->file, "this bytecode is not valid at byte %td: %s", d->at - d->start,
             ek_text_get(&fault));
    ek_decoder_abandon(d);
}

void ek_decoder_claim(ek_decoder *d, ek_table *taken, const char *name)
{
    EK_EXPECT(d, !ek_names_find(taken, name), "the name '%s' is used twice", name);
    ek_names_put(d->arena, taken, name, name);
}

static void check_depth(ek_decoder *d, int depth, int deepest)
{
    EK_EXPECT(d, depth <= deepest, "it nests too deeply: the limit on nesting is %d",
              EK_MAX_NESTING);
}

void ek_decoder_nest(ek_decoder *d)
{
    check_depth(d, ++d->nesting, DEEPEST_READING);
}

void ek_decoder_unnest(ek_decoder *d)
{
    d->nesting--;
}

uint64_t ek_take_number(ek_decoder *d, uint64_t highest)
{
    uint64_t number = 0;

    for (int shift = 0, more = true; more; shift += 7, more = *d->at++ >> 7) {
        EK_EXPECT(d, d->at < d->end, "it ends too soon");
        EK_EXPECT(d, shift < 63 || *d->at <= 1, "a number does not fit in 64 bits");
        number |= (uint64_t)(*d->at & 0x7f) << shift;
    }
    EK_EXPECT(d, number <= highest, "%" PRIu64 " stands where the most is %" PRIu64, number,
              highest);
    return number;
}

int64_t ek_take_signed(ek_decoder *d)
{
    uint64_t number = ek_take_number(d, UINT64_MAX);

    return (int64_t)(number >> 1 ^ -(number & 1));
}

size_t ek_take_count(ek_decoder *d, size_t highest)
{
    size_t count = ek_take_number(d, highest);

    EK_EXPECT(d, count <= (size_t)(d->end - d->at), "it ends before its %zu items do", count);
    return count;
}

static ek_shared define_shared(ek_decoder *d, ek_pool pool, const void *(*define)(ek_decoder *d))
{
    ek_shared outer = d->open[pool];

    d->open[pool] = (ek_shared){.weight = 1};
    ek_decoder_nest(d);
    const void *value = define(d);
    ek_decoder_unnest(d);

    ek_shared made = {value, d->open[pool].depth, d->open[pool].weight};
    d->open[pool] = outer;
    check_depth(d, made.depth, DEEPEST_VALUE);
    EK_EXPECT(d, made.weight <= HEAVIEST_VALUE, "a value is past the limit of %d parts",
              HEAVIEST_VALUE);
    EK_PUSH(d->arena, &d->pools[pool], made);
    return made;
}

const void *ek_take_shared(ek_decoder *d, ek_pool pool, const void *(*define)(ek_decoder *d))
{
    uint64_t reference = ek_take_number(d, EK_REFERENCE_FIRST + d->pools[pool].count - 1);
    if (reference == EK_REFERENCE_NONE)
        return NULL;

    ek_shared part = reference == EK_REFERENCE_NEW
                         ? define_shared(d, pool, define)
                         : d->pools[pool].items[reference - EK_REFERENCE_FIRST];
    d->open[pool].depth = EK_MAX(d->open[pool].depth, part.depth + 1);
    d->open[pool].weight += part.weight;
    return part.value;
}

/* The copy is terminated. */
static const char *take_bytes(ek_decoder *d, size_t *length)
{
    *length = ek_take_count(d, INT32_MAX);
    d->at += *length;
    return ek_arena_string(d->lasting, (const char *)d->at - *length, *length);
}

/* Paths share the pool with names. Each is examined once, however often it is used. */
typedef struct pooled_string {
    const char *text;
    bool is_utf8;
} pooled_string;

static const void *define_string(ek_decoder *d)
{
    size_t length;
    const char *text = take_bytes(d, &length);

    EK_EXPECT(d, strlen(text) == length, "a string holds a NUL");
    return EK_COPY(d->arena, (&(pooled_string){text, ek_is_utf8(text)}), 1);
}

const char *ek_take_optional_path(ek_decoder *d)
{
    const pooled_string *path = ek_take_shared(d, EK_POOL_STRING, define_string);

    return path ? path->text : NULL;
}

const char *ek_take_optional_string(ek_decoder *d)
{
    const pooled_string *string = ek_take_shared(d, EK_POOL_STRING, define_string);

    EK_EXPECT(d, !string || string->is_utf8, "a name is not UTF-8");
    return string ? string->text : NULL;
}

const char *ek_take_string(ek_decoder *d)
{
    const char *string = ek_take_optional_string(d);

    EK_EXPECT(d, string, "a name is missing");
    return string;
}

unsigned ek_take_kind(ek_decoder *d, const ek_vocabulary *vocabulary)
{
    const char *word = ek_take_string(d);

    for (unsigned kind = 0; kind < vocabulary->count; kind++)
        if (strcmp(vocabulary->words[kind], word) == 0)
            return kind;
    ek_decoder_refuse(d, "'%s' is no kind of %s", word, vocabulary->noun);
}

static const void *define_source(ek_decoder *d)
{
    ek_source *source = EK_NEW(d->lasting, ek_source, 1);

    source->path = ek_take_optional_path(d);
    EK_EXPECT(d, source->path, "a path is missing");
    source->part = ek_take_optional_string(d);
    const char *text = take_bytes(d, &source->length); /* a log may hold NULs */
    source->text = source->length ? text : NULL;
    return source;
}

static const void *define_call(ek_decoder *d)
{
    ek_call *call = EK_NEW(d->lasting, ek_call, 1);

    call->callee = ek_take_string(d);
    call->loc = ek_take_loc(d);
    return call;
}

ek_loc ek_take_loc(ek_decoder *d)
{
    ek_loc loc = {.source = ek_take_shared(d, EK_POOL_SOURCE, define_source)};

    if (loc.source) {
        loc.offset = (uint32_t)ek_take_number(d, UINT32_MAX);
        loc.line = (uint32_t)ek_take_number(d, INT32_MAX);
        loc.call = ek_take_shared(d, EK_POOL_CALL, define_call);
    }
    return loc;
}

static ek_status decode_payload(ek_decoder *d, const char *content,
                                void (*take)(ek_decoder *d, void *result), void *result)
{
    if (setjmp(d->escape))
        return EK_INVALID;

    const char *held = ek_take_string(d);
    if (strcmp(held, content) != 0)
        return ek_error(d->cx, d->file, "this bytecode holds a %s, not a %s", held, content);
    take(d, result);
    EK_EXPECT(d, d->at == d->end, "it goes on after its %s", content);
    return EK_OK;
}

ek_status ek_decode(ek_decoder *d, const char *path, ek_bytes bytes, const char *content,
                    void (*take)(ek_decoder *d, void *result), void *result)
{
    ek_bytes payload;

    d->file = ek_loc_of_file(&d->cx->scratch, path);
    EK_TRY(ek_bytecode_unseal(d->cx, d->file, bytes, &payload));
    d->start = bytes.data;
    d->at = payload.data;
    d->end = d->at + payload.size;
    d->arena = ek_arena_child(&d->cx->scratch);
    d->lasting = d->m ? &d->m->arena : d->arena;

    ek_status status = decode_payload(d, content, take, result);
    ek_arena_release(d->arena);
    return status;
}
