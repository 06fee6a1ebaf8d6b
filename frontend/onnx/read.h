/* Reads ONNX models. docs/onnx.md says what is understood. */
#ifndef EK_FRONTEND_ONNX_READ_H
#define EK_FRONTEND_ONNX_READ_H

#include "frontend/ein/parse.h"
#include "ir/core/file.h"
#include "ir/eval/tensor.h"

/* An input of the run that the model is loaded for. With no tensor, `name` is "NAME=FILE.npy". */
typedef struct ek_given_input {
    const char *name;
    const ek_tensor *tensor;
} ek_given_input;

typedef struct ek_onnx_options {
    ek_parse_options parse;
    const ek_given_input *inputs;
    size_t input_count;
    bool assume_bounds;  /* for named sizes that have none, with a warning */
    const char *weights; /* a file whose tensors take the place of the model's, or NULL */
} ek_onnx_options;

bool ek_onnx_recognises(ek_bytes bytes);

/* Adds one graph, named after the file. Its weights lie in `bytes`, which must outlive `m`. */
ek_status ek_onnx_read(ek_module *m, ek_bytes bytes, const ek_onnx_options *options);

#endif
