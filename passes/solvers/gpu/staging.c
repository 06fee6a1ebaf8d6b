/* Chooses the direction and width of an operand's loads, and each thread's share of a tile. */
#include "passes/solvers/gpu/staging.h"

#include <math.h>

#include "passes/solvers/gpu/launch.h"

enum { LINE_LANES = EK_LINE_BYTES / EK_WIDEST_ACCESS, WIDEST_WAVE = 64 };

typedef struct direction {
    int width;
    double traffic;
} direction;

static double buffer_bytes(const ek_kernel *k, const ek_expr *load)
{
    return ek_size_typical(k->buffers.items[load->slot].elements) * ek_dtype_bytes(load->dtype);
}

/* An 8-bit float is widened in software. */
static int conversion_cost(ek_dtype from, ek_dtype to)
{
    if (from == to)
        return 0;
    return ek_dtype_is(from, EK_CLASS_FLOAT) && ek_dtype_bytes(from) == 1 ? 8 : 1;
}

static direction try_direction(ek_context *cx, const ek_expr *load, const ek_axes *axes, int most)
{
    const ek_size *axis = ek_fastest_axis(axes);
    ek_site site = ek_site_of_load(load);
    ek_access_run run;

    if (!axis)
        return (direction){1, INFINITY};

    int width = ek_size_alignment(axis->extent, most);
    while (!ek_site_run(cx, &site, axis, width, &run))
        width /= 2;

    double together = fmin(fmax(ek_size_typical(axis->extent), 1), EK_LINE_BYTES);
    return (direction){width, ek_site_traffic(cx, &site, axis, together)};
}

/* Reads in the direction that suits the largest tensor; the others are scales and the like. */
static ek_reading read_in_place(const ek_kernel *k, const ek_expr *value, const ek_axes *rows,
                                const ek_axes *depth, ek_dtype staged)
{
    ek_context *cx = k->m->cx;
    ek_reading reading = {.along_k = true, .width = 1};
    int most = EK_WIDEST_ACCESS / ek_dtype_bytes(staged);
    ek_exprs loads = {0};
    const ek_expr *largest = NULL;

    ek_expr_collect(&cx->scratch, value, EK_EXPR_LOAD, &loads);
    reading.loads = (int)loads.count;
    reading.cost = (value->kind == EK_EXPR_LOAD ? 0 : ek_expr_cost(cx, value)) +
                   conversion_cost(value->dtype, staged);
    if (depth->count > 1 && ek_size_alignment(ek_fastest_axis(depth)->extent, most) < most)
        reading.cursor_registers = (int)depth->count;
    EK_EACH (load, &loads) {
        reading.bytes += ek_dtype_bytes((*load)->dtype);
        reading.guards += !ek_expr_is_true((*load)->args[1]);
        if (!largest || buffer_bytes(k, *load) > buffer_bytes(k, largest))
            largest = *load;
    }
    if (!largest)
        return reading;

    direction down = try_direction(cx, largest, rows, most);
    direction along = try_direction(cx, largest, depth, most);
    /* Transposing costs about as much as halving the width. */
    reading.along_k = along.traffic + 4.0 / along.width <= down.traffic + 8.0 / down.width;
    reading.width = reading.along_k ? along.width : down.width;
    reading.traffic = fmin(reading.along_k ? along.traffic : down.traffic, EK_LINE_BYTES);
    return reading;
}

ek_reading ek_reading_choose(const ek_kernel *k, const ek_operand *operand, const ek_axes *rows,
                             const ek_axes *depth, ek_dtype staged)
{
    ek_dtype dtype = operand->value->dtype;
    int bytes = ek_dtype_bytes(dtype), most = EK_WIDEST_ACCESS / ek_dtype_bytes(staged);
    ek_reading direct = read_in_place(k, operand->value, rows, depth, staged);

    /* A weight that is well laid out stays as it is, for other solvers to share. */
    if (!operand->constant || !depth->count ||
        (direct.along_k && direct.width == most && !direct.guards))
        return direct;
    return (ek_reading){.packing = {.panel = 1, .depth = EK_LINE_BYTES / bytes, .dtype = dtype},
                        .along_k = true,
                        .width = most,
                        .bytes = bytes,
                        .traffic = bytes,
                        .loads = 1,
                        .cost = conversion_cost(dtype, staged)};
}

/* Gives the next bits of the thread's number to `count` steps along one side of the tile. */
static void deal(ek_bit_map *side, int *bit, int count, int step)
{
    for (; count > 1; count /= 2, step *= 2)
        side->images[(*bit)++] = step;
}

ek_staging ek_staging_plan(const ek_reading *reading, ek_dtype staged, int rows, int depth,
                           int threads)
{
    ek_staging s = {.reading = *reading, .rows = rows, .depth = depth, .patch_rows = 1};
    int bytes = ek_dtype_bytes(staged), chunk = EK_WIDEST_ACCESS / bytes;
    int points = rows * depth / threads, neighbours = 1;

    s.patch_depth = EK_MIN(reading->width, points);
    if (!reading->along_k) {
        /* Writes of less than a word would waste LDS cycles. */
        s.patch_rows = EK_MIN(reading->width, EK_MAX(points * bytes / 4, 1));
        s.patch_rows = EK_MIN(s.patch_rows, EK_MIN(points, rows));
        s.patch_depth = EK_MIN(chunk, points / s.patch_rows);

        /* Lanes that write parts of one chunk must be close, or they would collide in a bank. */
        neighbours = EK_MIN(rows / s.patch_rows,
                            s.patch_depth == chunk ? EK_MIN(threads, WIDEST_WAVE) : LINE_LANES);
    }

    int deep = EK_MIN(depth / s.patch_depth, threads / neighbours);
    int far = threads / (neighbours * deep), bit = 0;
    deal(&s.threads.row, &bit, neighbours, s.patch_rows);
    deal(&s.threads.column, &bit, deep, s.patch_depth);
    deal(&s.threads.row, &bit, far, neighbours * s.patch_rows);
    s.row_repeats = rows / (s.patch_rows * neighbours * far);
    s.depth_repeats = depth / (s.patch_depth * deep);
    return s;
}

int ek_staging_width(const ek_staging *staging)
{
    return staging->reading.along_k ? staging->patch_depth : staging->patch_rows;
}

double ek_staging_traffic(const ek_staging *staging)
{
    double together = staging->reading.along_k ? staging->depth : staging->rows;

    return fmax(staging->reading.traffic, EK_LINE_BYTES / together) * staging->rows *
           staging->depth;
}

int ek_staging_vectors(const ek_staging *staging)
{
    int per_patch = staging->reading.along_k ? 1 : staging->patch_depth;

    return staging->row_repeats * staging->depth_repeats * per_patch;
}

int ek_staging_registers(const ek_gpu *gpu, const ek_staging *staging)
{
    const ek_reading *reading = &staging->reading;
    int width = ek_staging_width(staging), vectors = ek_staging_vectors(staging);
    int in_flight = EK_MAX((int)reading->bytes * width / 4, reading->loads) + reading->guards;
    int addresses = staging->row_repeats * (reading->loads + 2 * reading->guards);
    int cursors = vectors / staging->row_repeats * reading->cursor_registers;

    in_flight += reading->loads * gpu->address_registers;
    return vectors * in_flight + addresses + cursors + EK_MIN(staging->patch_rows, 8) +
           (reading->cost ? 3 * width : 0);
}

double ek_staging_instructions(const ek_staging *staging)
{
    const ek_reading *reading = &staging->reading;
    int width = ek_staging_width(staging);
    double words = ceil(reading->bytes * width / 4);
    double each = 2 * reading->loads + reading->guards * (6 + words) +
                  (double)reading->cost * width + (reading->along_k ? 0 : words);

    int vectors = ek_staging_vectors(staging), columns = vectors / staging->row_repeats;
    int writes = staging->row_repeats * staging->depth_repeats * staging->patch_rows;

    return vectors * each + writes + 4 * columns * reading->cursor_registers;
}
