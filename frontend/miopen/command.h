/*
 * One MIOpenDriver command: its flags, and the `.ein` graph that its base writes for it.
 *
 * Only the first fault is kept. After one, the getters return harmless values, so a base reads
 * straight through, and what it wrote is thrown away.
 */
#ifndef EK_FRONTEND_MIOPEN_COMMAND_H
#define EK_FRONTEND_MIOPEN_COMMAND_H

#include "ir/core/context.h"
#include "ir/core/text.h"
#include "ir/types/dtype.h"

enum { EK_DRIVER_MOST_FLAGS = 64, EK_DRIVER_MOST_AXES = 5 };

/* What `--forw` asks for, as a mask. */
enum { EK_FORWARD = 1, EK_BACKWARD_DATA = 2, EK_BACKWARD_WEIGHTS = 4 };

typedef struct ek_driver_flag {
    char letter; /* 0 if it has only a name */
    const char *name;
    const char *preset; /* NULL if it has no default, or does not change the problem */
} ek_driver_flag;

typedef struct ek_driver_word {
    const char *text;
    ek_loc loc;
} ek_driver_word;

typedef struct ek_driver_command ek_driver_command;

typedef struct ek_driver_base {
    const char *name; /* a suffix may follow it, for the element type */
    const ek_driver_flag *flags;
    size_t flag_count;
    bool takes_8_bits;
    void (*write)(ek_driver_command *c);
} ek_driver_base;

extern const ek_driver_base ek_driver_conv, ek_driver_gemm, ek_driver_pool, ek_driver_softmax,
    ek_driver_bnorm;

struct ek_driver_command {
    ek_arena *arena;
    ek_driver_word name; /* such as "convfp16" */
    const ek_driver_base *base;
    ek_dtype dtype;

    /* What MIOpen printed before it, such as the function that was called; "" if it is no log's. */
    const char *logger;

    ek_driver_word values[EK_DRIVER_MOST_FLAGS]; /* of the flags that were given, by position */
    ek_driver_word fault;

    ek_text inputs, results, body;
};

/* Finds the base and reads the flags. `words` follow the name. */
void ek_driver_parse(ek_driver_command *c, const ek_driver_word *words, size_t count);

/* Whether a base has this name. */
bool ek_driver_knows(const char *name);

/* Located at the flag's value, or at the base's name if `flag` is NULL or was not given. */
void ek_driver_refuse(ek_driver_command *c, const char *flag, const char *format, ...)
    EK_PRINTF(3, 4);

/* Flags are asked for by name. A text is NULL if the flag has no value. */
bool ek_driver_has(const ek_driver_command *c, const char *flag);
const char *ek_driver_text(const ek_driver_command *c, const char *flag);
int64_t ek_driver_integer(ek_driver_command *c, const char *flag, int64_t least, int64_t most);
double ek_driver_real(ek_driver_command *c, const char *flag);

/* The position of the value among `choices`, which end with NULL. */
int ek_driver_choice(ek_driver_command *c, const char *flag, const char *const *choices);

/* `--forw` as a mask within `all`, for which 0 stands. Old logs name a function instead. */
int ek_driver_directions(ek_driver_command *c, int all);

static inline int64_t ek_driver_extent(ek_driver_command *c, const char *flag)
{
    return ek_driver_integer(c, flag, 1, INT32_MAX);
}

static inline bool ek_driver_switch(ek_driver_command *c, const char *flag)
{
    return ek_driver_integer(c, flag, 0, 1);
}

#endif
