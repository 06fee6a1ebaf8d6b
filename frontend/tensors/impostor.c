/* Names what a file is, when it is not what was asked for. */
#include "frontend/tensors/impostor.h"

static const struct {
    const char *start, *what;
} signatures[] = {
    {"version https://git-lfs", "a Git LFS pointer; `git lfs pull` fetches the real file"},
    {"PK\003\004", "a zip archive, such as an .npz file or a PyTorch checkpoint"},
    {"\200\002", "a Python pickle"},
    {"\223NUMPY", "an .npy file"},
    {"GGUF\002", "a GGUF file"},
    {"GGUF\003", "a GGUF file"},
    {"\377\376", "UTF-16 text; einkorn reads text as UTF-8"},
    {"\376\377", "UTF-16 text; einkorn reads text as UTF-8"},
    {"<!DOCTYPE", "a web page"},
    {"<!doctype", "a web page"},
};

ek_status ek_refuse_impostor(ek_context *cx, ek_loc file, ek_bytes bytes, const char *expected)
{
    for (size_t n = 0; n < EK_COUNT(signatures); n++)
        if (ek_bytes_start_with(bytes, signatures[n].start))
            return ek_error(cx, file, "this is not %s but %s", expected, signatures[n].what);
    return EK_OK;
}

ek_status ek_report_impostor(ek_context *cx, ek_loc file, ek_bytes bytes, const char *expected)
{
    EK_TRY(ek_refuse_impostor(cx, file, bytes, expected));
    if (bytes.size == 0)
        return ek_error(cx, file, "this is not %s: it is empty", expected);
    return ek_error(cx, file, "this is not %s: its %zu bytes do not start with a header", expected,
                    bytes.size);
}
