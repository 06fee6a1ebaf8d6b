/* Escapes names for C and for paths. */
#include "backend/host/names.h"

#include <inttypes.h>
#include <string.h>

#include "ir/core/table.h"

enum {
    LONGEST_NAME = 160,   /* leaves room for a suffix in a file name of 255 bytes */
    LONGEST_STRING = 4000 /* C99 promises 4095 */
};

/* No identifier can be one of these: the keywords of C and C++, and common macros. */
static const char keywords[] =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await"
    " co_return co_yield compl complex concept const const_cast consteval constexpr constinit"
    " continue decltype default delete do double dynamic_cast else enum explicit export extern"
    " false float for friend goto if imaginary inline int long mutable namespace new noexcept"
    " noreturn not not_eq nullptr operator or or_eq private protected public register"
    " reinterpret_cast requires restrict return short signed sizeof static static_assert"
    " static_cast struct switch template this thread_local throw true try typedef typeid typename"
    " typeof typeof_unqual union unsigned using virtual void volatile while xor xor_eq errno i386"
    " linux math_errhandling st_atime st_ctime st_mtime stderr stdin stdout unix BIG_ENDIAN"
    " BUFSIZ BYTE_ORDER CHAR_BIT CHAR_MAX CHAR_MIN CLOCKS_PER_SEC DBL_MAX EAGAIN EBUSY EDOM"
    " EEXIST EINVAL EIO ENOENT ENOMEM EOF EPERM ERANGE EXIT_FAILURE EXIT_SUCCESS FILENAME_MAX"
    " FLT_EPSILON FLT_MAX FLT_MIN HUGE_VAL INFINITY INT16_MAX INT32_MAX INT64_MAX INT8_MAX"
    " INT_MAX INT_MIN LINE_MAX LITTLE_ENDIAN LONG_MAX MAX_INPUT M_E M_PI NAME_MAX NAN NDEBUG NULL"
    " PATH_MAX RAND_MAX SEEK_CUR SEEK_END SEEK_SET SIZE_MAX TMP_MAX UINT16_MAX UINT32_MAX"
    " UINT64_MAX UINT8_MAX UINT_MAX ";

/* A type cannot be one of these: what the headers of C, POSIX and HIP declare. */
static const char declared[] =
    " FILE abort abs access acos acosh alarm alloca asctime asin asinh assert atan atan2 atanh"
    " atexit atof atoi atol bsearch calloc cbrt ceil chmod clock close copysign cos cosh ctime"
    " difftime dim3 div double2 double4 dup erf erfc exit exp exp10 exp2 expm1 fabs fclose fdim"
    " feof ferror fflush ffs fgetc fgets finite float2 float3 float4 floor fma fmax fmin fmod"
    " fopen fork fprintf fputc fputs fread free frexp fscanf fseek fstat ftell fwrite gamma getc"
    " getchar getenv getline gets gmtime half hypot ilogb index int2 int4 isfinite isinf isnan j0"
    " j1 jn kill labs ldexp ldiv lgamma link llrint llround localtime log log10 log1p log2 logb"
    " lrint lround madvise main malloc memchr memcmp memcpy memmove memset mkdir mktime mmap modf"
    " nan nearbyint nextafter nexttoward nice offsetof open pause perror pipe poll pow printf"
    " putc putchar puts qsort raise rand random read realloc remainder remove remquo rename"
    " rewind rindex rint round scalb scalbln scalbn scanf select signal signbit sin sincos sinh"
    " sleep snprintf sprintf sqrt srand sscanf stat std strcat strchr strcmp strcpy strdup"
    " strerror strftime strlen strncmp strncpy strrchr strspn strstr strtod strtok strtol strtoll"
    " sync syscall system tan tanh tgamma time timespec timeval timezone tm tmpfile trunc"
    " truncate uint ulong umask ushort va_list vfprintf vsnprintf wait write y0 y1 yn ";

/* With one of these as the prefix, NAME.h would hide a system header, or NAME_create a function. */
static const char system_prefixes[] =
    " alloca assert complex ctype cuda endian epoll errno fcntl features fenv float inttypes"
    " limits locale malloc math memfd memory mpi nccl omp pthread sched search signal stdarg"
    " stdbool stddef stdint stdio stdlib string strings thrd threads time timer tss unistd wchar ";

/* Everything that a build names after a prefix. */
static const char *const suffixes[] = {"",
                                       "_",
                                       "_create",
                                       "_create_shared",
                                       "_destroy",
                                       "_dims",
                                       "_io",
                                       "_run",
                                       "_main",
                                       "_status",
                                       "_status_text",
                                       "_workspace_size",
                                       "_status_ok",
                                       "_create_in_place",
                                       "_set_threads"};

static bool is_among(const char *words, const char *name)
{
    size_t length = strlen(name);

    for (const char *at = strstr(words, name); at; at = strstr(at + 1, name))
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

static bool within(char c, char first, char last)
{
    return c >= first && c <= last;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static const char *shortened(ek_text *text, const char *name)
{
    if (text->length <= LONGEST_NAME)
        return ek_text_get(text);
    return ek_arena_format(text->arena, "%.*s_%016" PRIx64, LONGEST_NAME, text->bytes,
                           ek_hash_string(name));
}

const char *ek_file_stem(ek_arena *arena, const char *name)
{
    ek_text stem = {.arena = arena};

    for (const char *c = name; *c; c++) {
        if ((unsigned char)*c < ' ' || strchr("/\\%\177", *c) || (c == name && *c == '.'))
            ek_text_format(&stem, "%%%02X", (unsigned char)*c);
        else
            ek_text_append(&stem, c, 1);
    }
    return *name ? shortened(&stem, name) : "%";
}

/* Such names belong to the compiler, to HIP, to CUDA, or to the emitted code itself. */
static bool starts_badly(const char *name)
{
    return !*name || *name == '_' || within(*name, '0', '9') || starts_with(name, "ek_") ||
           starts_with(name, "EK_") || starts_with(name, "HIP_") || starts_with(name, "omp_") ||
           starts_with(name, "SYS_") || starts_with(name, "PTHREAD_") ||
           starts_with(name, "SCHED_") || starts_with(name, "CLOCK_") ||
           (starts_with(name, "hip") && within(name[3], 'A', 'Z')) || starts_with(name, "CU_") ||
           starts_with(name, "CUDA") || (starts_with(name, "CU") && within(name[2], 'a', 'z')) ||
           (starts_with(name, "cu") && within(name[2], 'A', 'Z'));
}

static const char *identifier(ek_arena *arena, const char *name)
{
    ek_text text = {.arena = arena};

    for (const char *c = name; *c; c++) {
        if (within(*c, 'a', 'z') || within(*c, 'A', 'Z') || within(*c, '0', '9') || *c == '_')
            ek_text_append(&text, c, 1);
        else if ((unsigned char)*c > INT8_MAX)
            ek_text_format(&text, "x%02x", (unsigned char)*c);
        else if (text.length && text.bytes[text.length - 1] != '_')
            ek_text_put(&text, "_");
    }
    name = shortened(&text, name);
    return starts_badly(name) ? ek_arena_format(arena, "n%s%s", *name == '_' ? "" : "_", name)
                              : name;
}

static bool is_reserved(const char *name)
{
    size_t length = strlen(name);

    return is_among(keywords, name) ||
           (length > 5 && strcmp(name + length - 2, "_t") == 0 &&
            (strstr(name, "int") || strstr(name, "char") || is_among(" size_t ptrdiff_t ", name)));
}

static const char *safe_member(ek_arena *arena, const char *name)
{
    name = identifier(arena, name);
    return is_reserved(name) ? ek_arena_format(arena, "%s_", name) : name;
}

static bool claim_member(ek_arena *arena, ek_table *taken, const char *name)
{
    if (ek_names_find(taken, name))
        return false;
    ek_names_put(arena, taken, name, name);
    return true;
}

static const char *safe_prefix(ek_arena *arena, const char *name)
{
    name = identifier(arena, name);
    if (strcmp(name, "ek") == 0 || strcmp(name, "EK") == 0 || is_among(system_prefixes, name))
        return ek_arena_format(arena, "%s_model", name);
    return name;
}

/* Case is ignored, since the statuses are in upper case and some file systems ignore it too. */
static bool claim_prefix(ek_arena *arena, ek_table *taken, const char *prefix)
{
    const char *names[EK_COUNT(suffixes)];

    for (size_t n = 0; n < EK_COUNT(suffixes); n++) {
        names[n] = ek_c_upper_case(arena, ek_arena_format(arena, "%s%s", prefix, suffixes[n]));
        if (ek_names_find(taken, names[n]))
            return false;
    }
    for (size_t n = 0; n < EK_COUNT(suffixes); n++)
        ek_names_put(arena, taken, names[n], names[n]);
    return true;
}

static void make_distinct(ek_arena *arena, const char **names, size_t count,
                          const char *(*make_safe)(ek_arena *, const char *),
                          bool (*claim)(ek_arena *, ek_table *, const char *))
{
    bool *kept = EK_NEW(arena, bool, count);
    ek_table taken = {0};

    for (size_t n = 0; n < count; n++) {
        const char *safe = make_safe(arena, names[n]);

        kept[n] = strcmp(safe, names[n]) == 0 && claim(arena, &taken, safe);
        names[n] = safe;
    }
    for (size_t n = 0; n < count; n++) {
        const char *safe = names[n];

        for (size_t copy = 2; !kept[n] && !claim(arena, &taken, names[n]); copy++)
            names[n] = ek_arena_format(arena, "%s_%zu", safe, copy);
    }
}

void ek_c_members(ek_arena *arena, const char **names, size_t count)
{
    make_distinct(arena, names, count, safe_member, claim_member);
}

void ek_c_prefixes(ek_arena *arena, const char **names, size_t count)
{
    make_distinct(arena, names, count, safe_prefix, claim_prefix);
}

/* A function of <math.h> comes in three widths: sqrt, sqrtf and sqrtl. */
static bool is_declared(ek_arena *arena, const char *name)
{
    size_t last = strlen(name) - 1;

    return is_among(declared, name) || (last && strchr("fl", name[last]) &&
                                        is_among(declared, ek_arena_string(arena, name, last)));
}

const char *ek_c_type_name(ek_arena *arena, const char *prefix)
{
    const char *last = strrchr(prefix, '_');

    if (is_reserved(prefix) || is_declared(arena, prefix) || (last && strcmp(last, "_t") == 0))
        return ek_arena_format(arena, "%s_", prefix);
    return prefix;
}

const char *ek_c_upper_case(ek_arena *arena, const char *name)
{
    char *upper = ek_arena_string(arena, name, strlen(name));

    for (char *c = upper; *c; c++)
        if (within(*c, 'a', 'z'))
            *c = (char)(*c - 'a' + 'A');
    return upper;
}

const char *ek_c_string(ek_arena *arena, const char *text)
{
    ek_text literal = {.arena = arena};

    ek_text_put(&literal, "\"");
    for (const char *c = text; *c && c - text < LONGEST_STRING; c++) {
        if (!within(*c, ' ', '~'))
            ek_text_format(&literal, "\\%03o", (unsigned char)*c);
        else
            ek_text_format(&literal, "%s%c", strchr("\"\\?", *c) ? "\\" : "", *c);
    }
    ek_text_put(&literal, "\"");
    return ek_text_get(&literal);
}

const char *ek_c_comment(ek_arena *arena, const char *text)
{
    ek_text comment = {.arena = arena};

    for (const char *c = text; *c; c++) {
        /* What would open or close a comment, start a trigraph, or join two lines. */
        bool acts =
            starts_with(c, "*/") || starts_with(c, "/*") || starts_with(c, "?\?") || *c == '\\';

        if (acts || !within(*c, ' ', '~'))
            ek_text_format(&comment, "\\x%02x", (unsigned char)*c);
        else
            ek_text_append(&comment, c, 1);
    }
    return ek_text_get(&comment);
}
