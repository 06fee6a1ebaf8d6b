/* What `run` prints of a result that goes nowhere else. */
#include <inttypes.h>
#include <math.h>

#include "command.h"

enum { SHOWN = 8, BLOCK = 1024 };

/* Over the elements that are not NaN. */
typedef struct spread {
    double low, high, sum;
    int64_t nans;
} spread;

static ek_status measure(const ek_tensor *tensor, spread *s)
{
    int64_t total = ek_tensor_get_info(tensor)->count;

    *s = (spread){.low = INFINITY, .high = -INFINITY};
    for (int64_t first = 0; first < total; first += BLOCK) {
        int64_t count = total - first < BLOCK ? total - first : BLOCK;
        double values[BLOCK];

        EK_CLI_TRY(ek_tensor_read(tensor, first, count, EK_F64, values));
        for (int64_t i = 0; i < count; i++) {
            s->low = fmin(s->low, values[i]);
            s->high = fmax(s->high, values[i]);
            s->sum += isnan(values[i]) ? 0 : values[i];
            s->nans += isnan(values[i]) != 0;
        }
    }
    return EK_OK;
}

/* Integers are read as such, since an f64 would round the large ones. */
static ek_status say_element(ek_cli *cli, const ek_tensor *tensor, int64_t position)
{
    ek_dtype dtype = ek_tensor_get_info(tensor)->dtype;
    bool integral = dtype <= EK_U64;
    union {
        int64_t i;
        uint64_t u;
        double f;
    } value;

    EK_CLI_TRY(ek_tensor_read(tensor, position, 1, integral ? EK_I64 : EK_F64, &value));
    if (dtype == EK_BOOL)
        ek_cli_say(cli, "%s", value.i ? "true" : "false");
    else if (dtype == EK_U64)
        ek_cli_say(cli, "%" PRIu64, value.u);
    else if (integral)
        ek_cli_say(cli, "%" PRId64, value.i);
    else
        ek_cli_say(cli, "%g", isnan(value.f) ? NAN : value.f);
    return EK_OK;
}

ek_status ek_cli_summarise(ek_cli *cli, json_t *record, const char *name, const ek_tensor *tensor)
{
    const ek_tensor_info *info = ek_tensor_get_info(tensor);
    spread s;

    EK_CLI_TRY(measure(tensor, &s));

    double mean = s.sum / (double)(info->count - s.nans);
    ek_cli_put(record, "type", ek_cli_text(info->type));
    ek_cli_put(record, "min", ek_cli_real(s.low));
    ek_cli_put(record, "max", ek_cli_real(s.high));
    ek_cli_put(record, "mean", ek_cli_real(mean));
    ek_cli_put(record, "nans", json_integer(s.nans));

    ek_cli_say(cli, "%s: %s = [", name, info->type);
    for (int64_t i = 0; i < info->count && i < SHOWN; i++) {
        ek_cli_say(cli, "%s", i ? ", " : "");
        EK_CLI_TRY(say_element(cli, tensor, i));
    }
    if (info->count <= SHOWN) {
        ek_cli_say(cli, "]\n");
        return EK_OK;
    }
    ek_cli_say(cli, ", ...]\n  ");
    if (s.nans < info->count)
        ek_cli_say(cli, "min %g, max %g, mean %g%s", s.low, s.high, isnan(mean) ? NAN : mean,
                   s.nans ? ", and " : "");
    if (s.nans)
        ek_cli_say(cli, "%" PRId64 " NaN%s", s.nans, ek_cli_plural((size_t)s.nans));
    ek_cli_say(cli, "\n");
    return EK_OK;
}
