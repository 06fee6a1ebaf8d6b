/* What the tests of the public API share: a context that keeps its messages, and modules as text.
 */
#ifndef EK_TEST_EMBEDDER_H
#define EK_TEST_EMBEDDER_H

#include <einkorn/einkorn.h>

#include "check.h"

static char messages[1 << 14], written[1 << 14];

static inline void collect(const ek_diagnostic *diagnostic, void *user)
{
    size_t used = strlen(messages);

    (void)user;
    snprintf(messages + used, sizeof messages - used, "%d:%s\n", diagnostic->line,
             diagnostic->message);
}

static inline ek_context *make_context(void)
{
    ek_context *cx = ek_context_create();

    CHECK(cx);
    ek_context_set_handler(cx, collect, NULL);
    return cx;
}

/* Whether a diagnostic since the last call has this text. */
static inline bool was_said(const char *text)
{
    bool said = strstr(messages, text);

    if (!said)
        fprintf(stderr, "wanted \"%s\" among:\n%s", text, messages);
    messages[0] = '\0';
    return said;
}

static inline ek_module *parse(ek_context *cx, const char *text)
{
    ek_module *module = NULL;

    if (ek_module_parse(cx, "memory.ein", text, strlen(text), NULL, &module) != EK_OK)
        CHECK_TEXT(messages, "");
    return module;
}

static inline ek_status keep_written(const void *bytes, size_t size, void *user)
{
    (void)user;
    CHECK(size < sizeof written);
    memcpy(written, bytes, size);
    written[size] = '\0';
    return EK_OK;
}

/* Valid until the next call. */
static inline const char *text_of(ek_graph *graph)
{
    CHECK(ek_graph_write(graph, "ein", keep_written, NULL) == EK_OK);
    return written;
}

static inline const ek_size *number(ek_context *cx, int64_t value)
{
    const ek_size *size = NULL;

    CHECK(ek_constant_size_get(cx, value, &size) == EK_OK);
    return size;
}

/* `settings` are names and values in turn, then NULL. */
static inline ek_options *make_options(ek_context *cx, const char *const *settings)
{
    ek_options *options = NULL;

    CHECK(ek_options_create(cx, &options) == EK_OK);
    for (; *settings; settings += 2)
        CHECK(ek_options_set(options, settings[0], settings[1]) == EK_OK);
    return options;
}

#define OPTIONS(cx, ...) make_options(cx, (const char *const[]){__VA_ARGS__, NULL})

#endif
