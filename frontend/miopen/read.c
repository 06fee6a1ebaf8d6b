/*
 * Finds the commands in a list or a log. Each is written as an `.ein` graph, equal graphs are
 * merged, and the `.ein` frontend reads the rest; their nodes are then located at the command.
 */
#include "frontend/miopen/read.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "frontend/miopen/command.h"

/* A stretch of the file. */
typedef struct span {
    const char *at, *end;
} span;

typedef EK_LIST(ek_driver_word) word_list;

typedef struct reader {
    ek_arena *arena;
    const ek_source *source;
    ek_table written; /* the graphs, by their text without a name */
    ek_text ein;
    word_list served, refused; /* the commands' names; the messages */
} reader;

static const char program[] = "MIOpenDriver", no_break_space[] = "\xC2\xA0", quotes[] = "'\"`\\";

static const char *find(span text, const char *wanted)
{
    return memmem(text.at, (size_t)(text.end - text.at), wanted, strlen(wanted));
}

static bool starts_with(span text, const char *prefix)
{
    size_t length = strlen(prefix);

    return text.end - text.at >= (ptrdiff_t)length && memcmp(text.at, prefix, length) == 0;
}

static span without_mark(ek_bytes bytes)
{
    ek_bytes text = ek_bytes_unmarked(bytes);

    return (span){text.data, (const char *)text.data + text.size};
}

/* The length of a backslash and the line break after it; else 0. */
static size_t continuation(span text)
{
    return starts_with(text, "\\\n") ? 2 : starts_with(text, "\\\r\n") ? 3 : 0;
}

/* Takes a line off the front. A progress bar's carriage return ends one too. */
static span take_line(span *text)
{
    span line = *text;

    while (text->at < text->end && *text->at != '\n' && *text->at != '\r')
        text->at += EK_MAX(continuation(*text), 1);
    line.end = text->at;
    text->at += text->at < text->end;
    return line;
}

/* The length of the blank that starts the text. A terminal's colour code is one; else 0. */
static size_t blank(span text)
{
    if (starts_with(text, "\033[")) {
        const char *last = text.at + 2;

        while (last < text.end - 1 && *last < '@')
            last++;
        return (size_t)(EK_MIN(last + 1, text.end) - text.at);
    }
    if (starts_with(text, no_break_space))
        return strlen(no_break_space);
    return (unsigned char)*text.at <= ' ' ? 1 : continuation(text);
}

/* Empty at the end of the command, where a shell's comment, pipe or redirection starts. */
static span take_word(span *line)
{
    while (line->at < line->end && blank(*line))
        line->at += blank(*line);

    span word = {line->at, line->at};
    if (starts_with(*line, "#") || starts_with(*line, "2>"))
        return word;
    while (line->at < line->end && !blank(*line) && !strchr("|&;<>", *line->at))
        line->at++;
    word.end = line->at;
    return word;
}

static bool is_known_base(span word)
{
    char name[32] = {0};

    memcpy(name, word.at, EK_MIN((size_t)(word.end - word.at), sizeof name - 1));
    return ek_driver_knows(name);
}

/* Whether the text goes on as a command does: with a base, and then a flag. */
static bool starts_command(span text, bool after_program)
{
    span base = take_word(&text), flag = take_word(&text);
    bool flagged = flag.end - flag.at >= 2 && (flag.at[0] == '-' || flag.at[1] == '-');

    base.at += base.at < base.end && strchr(quotes, *base.at);
    if (base.at == base.end || !isalpha((unsigned char)*base.at))
        return false;
    return after_program ? flagged || is_known_base(base) : flagged && is_known_base(base);
}

/* Where the first command that follows the program's name starts, or NULL. */
static const char *find_call(span text)
{
    while ((text.at = find(text, program))) {
        take_word(&text);
        if (starts_command(text, true))
            return text.at;
    }
    return NULL;
}

static bool is_comment(span line)
{
    return starts_with((span){take_word(&line).at, line.end}, "#");
}

/* Where the line's command starts, or NULL. */
static const char *find_command(span line, bool in_list)
{
    if (is_comment(line))
        return NULL;
    return starts_command(line, in_list) ? line.at : find_call(line);
}

bool ek_miopen_recognises(ek_bytes bytes)
{
    for (span text = without_mark(bytes); text.at < text.end;)
        if (find_command(take_line(&text), false))
            return true;
    return false;
}

/* `loc` is at or before `to`. */
static ek_loc advance(ek_loc loc, const char *to)
{
    for (; loc.source->text + loc.offset < to; loc.offset++)
        loc.line += loc.source->text[loc.offset] == '\n';
    return loc;
}

/* Flags such as `-!` and `-$` come quoted for the shell. */
static word_list split(ek_arena *arena, span line, ek_loc loc)
{
    word_list words = {0};

    for (span word = take_word(&line); word.at < word.end; word = take_word(&line)) {
        char *text = EK_NEW(arena, char, (size_t)(word.end - word.at) + 1);

        loc = advance(loc, word.at);
        EK_PUSH(arena, &words, (ek_driver_word){text, loc});
        for (; word.at < word.end; word.at++)
            if (!strchr(quotes, *word.at))
                *text++ = *word.at;
    }
    return words;
}

/* What MIOpen's logger put before the command, or "" if it was not the logger. */
static const char *logger_prefix(ek_arena *arena, span prefix)
{
    const char *start = find(prefix, "Command [");
    const char *call = find(prefix, "miopen");

    if (!start && call && call + 6 < prefix.end && isupper((unsigned char)call[6]) &&
        find((span){call, prefix.end}, ": "))
        start = call;
    return start ? ek_arena_string(arena, start, (size_t)(prefix.end - start)) : "";
}

static void add_graph(reader *r, const ek_driver_command *c)
{
    const char *graph = ek_arena_format(c->arena, "(%s) -> (%s) {\n%s}\n", ek_text_get(&c->inputs),
                                        ek_text_get(&c->results), ek_text_get(&c->body));

    if (ek_names_find(&r->written, graph))
        return;
    ek_names_put(r->arena, &r->written, ek_arena_string(r->arena, graph, strlen(graph)), r);
    ek_text_format(&r->ein, "export graph %s_%" PRIu32, c->name.text, c->name.loc.line);

    /* A line may hold several commands. */
    if (r->served.count && r->served.items[r->served.count - 1].loc.line == c->name.loc.line)
        ek_text_format(&r->ein, "_%zu", r->served.count + 1);
    ek_text_put(&r->ein, graph);
    EK_PUSH(r->arena, &r->served, (ek_driver_word){.loc = c->name.loc});
}

/* A log repeats a command at every step, so the same fault in the same words is told once. */
static void add_refusal(reader *r, const ek_driver_command *c, span command)
{
    const char *key =
        ek_arena_format(c->arena, "%.*s", (int)(command.end - command.at), command.at);

    if (ek_names_find(&r->written, key))
        return;
    ek_names_put(r->arena, &r->written, ek_arena_string(r->arena, key, strlen(key)), r);
    EK_PUSH(r->arena, &r->refused,
            (ek_driver_word){
                ek_arena_format(r->arena, "cannot serve '%s': %s", c->name.text, c->fault.text),
                c->fault.loc});
}

static void read_command(reader *r, ek_arena *arena, span prefix, span command, ek_loc loc)
{
    word_list words = split(arena, command, loc);
    ek_driver_command c = {.arena = arena,
                           .name = words.items[0],
                           .logger = logger_prefix(arena, prefix),
                           .inputs = {.arena = arena},
                           .results = {.arena = arena},
                           .body = {.arena = arena}};

    ek_driver_parse(&c, words.items + 1, words.count - 1);
    if (!c.fault.text)
        c.base->write(&c);
    if (c.fault.text)
        add_refusal(r, &c, command);
    else
        add_graph(r, &c);
}

/* A script's `&&`, or processes that share a log, can put several commands on one line. */
static void read_line(reader *r, ek_arena *arena, span line, const char *start, ek_loc loc)
{
    const char *comment = find((span){start, line.end}, " #");

    while (start) {
        const char *next = find_call((span){start, comment ? comment : line.end});

        /* The next one's logger may follow this one's last value with no blank. */
        const char *logger = next ? find((span){start, next}, "MIOpen(") : NULL;
        const char *end = logger ? logger : next ? next : line.end;

        loc = advance(loc, start);
        read_command(r, arena, (span){line.at, start}, (span){start, end}, loc);
        ek_arena_release(arena);
        line.at = start;
        start = next;
    }
}

/* Among a program's own output, only MIOpenDriver's name marks an unknown base as one. */
static bool is_list(span text)
{
    while (text.at < text.end) {
        span line = take_line(&text);

        if (!is_comment(line) && find(line, program))
            return false;
    }
    return true;
}

static void read_lines(reader *r)
{
    span text = {r->source->text, r->source->text + r->source->length};
    ek_arena *for_one = ek_arena_child(r->arena);
    ek_loc loc = {.source = r->source, .line = 1};
    bool in_list = is_list(text);

    while (text.at < text.end) {
        span line = take_line(&text);
        const char *start = find_command(line, in_list);

        if (!start)
            continue;
        loc = advance(loc, start);
        read_line(r, for_one, line, start, loc);
    }
}

static ek_status report(ek_context *cx, const reader *r)
{
    EK_EACH (refusal, &r->refused) {
        if (r->served.count)
            ek_warning(cx, refusal->loc, "%s", refusal->text);
        else
            ek_error(cx, refusal->loc, "%s", refusal->text);
    }
    if (r->served.count)
        return EK_OK;
    if (!r->refused.count)
        ek_error(
            cx, (ek_loc){.source = r->source},
            "no line is an MIOpenDriver command in UTF-8; MIOPEN_ENABLE_LOGGING_CMD=1 makes MIOpen "
            "print them on standard error");
    return EK_INVALID;
}

ek_status ek_miopen_read(ek_module *m, ek_bytes bytes, const ek_parse_options *options)
{
    ek_context *cx = m->cx;
    span text = without_mark(bytes);
    size_t length = (size_t)(text.end - text.at), first = m->graphs.count;

    if (length > INT32_MAX)
        return ek_error(cx, ek_loc_of_file(&cx->scratch, m->path),
                        "this log is past the limit of 2 GiB; keep only its lines with '%s'",
                        program);

    ek_source *source = EK_NEW(&m->arena, ek_source, 1);
    *source = (ek_source){m->path, ek_arena_string(&m->arena, text.at, length), length, NULL};

    reader r = {.arena = &cx->scratch, .source = source, .ein = {.arena = &cx->scratch}};
    read_lines(&r);
    EK_TRY(report(cx, &r));
    EK_TRY(ek_parse_ein(m, r.ein.bytes, r.ein.length, options));

    for (size_t i = 0; i < r.served.count; i++) {
        ek_graph *g = m->graphs.items[first + i];

        g->loc = r.served.items[i].loc;
        EK_EACH_NODE (n, g)
            n->loc = g->loc;
    }
    return EK_OK;
}
