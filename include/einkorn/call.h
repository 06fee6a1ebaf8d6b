/*
 * The markers that the pass plugin, libeinkorn-llvm.so, replaces with compiled code. No library
 * defines them, and a program that uses them links none of einkorn's.
 *
 *     einkorn_call("dim N in 1..=4096;"
 *                  "export graph twice(x: f32[N]) -> (y) { y = x + x; }", n, x, y);
 *
 * After the source come an integer for each dim, in the order of their declarations, and a pointer
 * for each input and then each result. On a GPU, one more pointer may give the stream.
 */
#ifndef EINKORN_CALL_H
#define EINKORN_CALL_H

#ifdef __cplusplus
extern "C" {
#endif

/* The same numbers as a build's statuses. */
enum ek_call_status {
    EK_CALL_OK = 0,
    EK_CALL_BAD_POINTER = 1,  /* null, misaligned, or written and overlapping another */
    EK_CALL_BAD_SIZE = 2,     /* a dim is out of range, or a requirement fails */
    EK_CALL_WRONG_DEVICE = 5, /* there is no GPU, or the code is for another */
    EK_CALL_NO_MEMORY = 6,
    EK_CALL_RUNTIME_ERROR = 7 /* another HIP call failed */
};

/* `error` explains a missing plugin. It also makes Clang record where each call is, without -g. */
#define EINKORN_MARKER \
    __attribute__((__nothrow__, __error__("compile with clang -fpass-plugin=libeinkorn-llvm.so")))

/* Both strings must be constants. `options` are such as "target=gfx942; define=N=8". */
int einkorn_call(const char *source, ...) EINKORN_MARKER;
int einkorn_call_with(const char *source, const char *options, ...) EINKORN_MARKER;

#ifdef __cplusplus
}
#endif

#endif
