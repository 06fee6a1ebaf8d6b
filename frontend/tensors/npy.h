/* NumPy's `.npy` files. docs/formats.md says how the types that NumPy lacks travel in them. */
#ifndef EK_FRONTEND_NPY_H
#define EK_FRONTEND_NPY_H

#include "ir/core/file.h"
#include "ir/eval/tensor.h"

/*
 * The tensor lives in `arena`, and maps the file where it can. `wanted` is the type that the
 * caller needs, or EK_UNTYPED. It matters only if NumPy lacks it: a file that carries such a type
 * then gives that type. Any other file gives its own, which the caller must check.
 */
ek_status ek_npy_read(ek_arena *arena, const char *path, ek_dtype wanted, ek_tensor **tensor);

/* For ek_files_write(). It may borrow the tensor's data. Types that NumPy lacks become f32. */
ek_output ek_npy_output(ek_arena *arena, const char *path, const ek_tensor *tensor);

/* NumPy's code for a type, such as "f4", or NULL if it lacks the type. */
const char *ek_npy_code(ek_dtype dtype);

#endif
