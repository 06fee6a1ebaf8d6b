/* Swizzled matrices in LDS. */
#include "backend/generators/gpu/tile.h"

enum { CHUNK_BYTES = EK_WIDEST_ACCESS, MOST_CELLS = 32 };

static int offset_of(const ek_shared_tile *tile, int row, int column)
{
    return ek_bit_map_apply(&tile->offsets.row, row) ^
           ek_bit_map_apply(&tile->offsets.column, column);
}

static int *next_chunk(ek_shared_tile *tile)
{
    return &tile->offsets.column.images[ek_log2(CHUNK_BYTES / ek_dtype_bytes(tile->dtype))];
}

static void borrow(ek_bit_map *offsets, int bits, int bank_bits, int *unused)
{
    for (int bit = 0; bit < EK_MAP_BITS; bit++) {
        if (bits >> bit & 1 && !(offsets->images[bit] & bank_bits)) {
            offsets->images[bit] |= *unused & -*unused;
            *unused &= *unused - 1;
        }
    }
}

/*
 * LDS serves neighbouring lanes together, until their chunks fill the banks. So the first bits of
 * the thread's number that pick a chunk must each pick banks: those that do not, borrow a bank bit.
 */
static void swizzle(ek_shared_tile *tile, const ek_spread *threads)
{
    int rows = 0, columns = 0;

    for (int bit = 0, count = 0;
         bit < EK_MAP_BITS && count < __builtin_popcount((unsigned)tile->bank_bits); bit++) {
        int row = threads->row.images[bit], column = threads->column.images[bit];
        if (offset_of(tile, row, column) < CHUNK_BYTES)
            continue;
        rows |= row;
        columns |= column;
        count++;
    }

    /* Columns borrow first: a fragment's read pairs chunks, whose upper bits must agree. */
    int unused = tile->bank_bits & ~offset_of(tile, rows, columns);
    borrow(&tile->offsets.column, columns, tile->bank_bits, &unused);
    borrow(&tile->offsets.row, rows, tile->bank_bits, &unused);

    /* Where they cannot agree, the pairs of a read stay apart if they differ in all of those. */
    int upper = tile->bank_bits & -4 * CHUNK_BYTES;
    if (*next_chunk(tile) & upper)
        *next_chunk(tile) |= upper;
}

ek_shared_tile ek_tile_make(const ek_gpu *gpu, LLVMValueRef start, ek_dtype dtype, int rows,
                            int columns, const ek_spread *threads)
{
    ek_shared_tile tile = {
        .start = start, .dtype = dtype, .bank_bits = gpu->lds_width - CHUNK_BYTES};

    for (int bit = 0; 1 << bit < rows; bit++)
        tile.offsets.row.images[bit] = CHUNK_BYTES << bit;
    for (int bit = 0; 1 << bit < columns; bit++) {
        int bytes = ek_dtype_bytes(dtype) << bit;
        tile.offsets.column.images[bit] = bytes < CHUNK_BYTES ? bytes : bytes * rows;
    }
    swizzle(&tile, threads);
    return tile;
}

/* The images of the first bits of a thread's number that pick a chunk: those served together. */
typedef struct phase {
    int *images[EK_MAP_BITS];
    int count;
} phase;

static phase phase_of(ek_shared_tile *tile, const ek_spread *threads)
{
    int most = __builtin_popcount((unsigned)tile->bank_bits);
    phase p = {0};

    for (int bit = 0; bit < EK_MAP_BITS && p.count < most; bit++) {
        int row = threads->row.images[bit], column = threads->column.images[bit];
        if (offset_of(tile, row, column) >= CHUNK_BYTES)
            p.images[p.count++] = row ? &tile->offsets.row.images[ek_log2(row)]
                                      : &tile->offsets.column.images[ek_log2(column)];
    }
    return p;
}

/* Whether giving these banks to `image` would make two lanes of the phase meet. */
static bool would_collide(const phase *p, const int *image, int banks, int bank_bits)
{
    ek_bit_map reached = {0};
    bool has_image = false, meets = false;

    for (int i = 0; i < p->count; i++) {
        has_image |= p->images[i] == image;
        reached.images[i] = *p->images[i] & bank_bits;
    }
    for (int lanes = 0; lanes < 1 << p->count; lanes++)
        meets |= ek_bit_map_apply(&reached, lanes) == banks;
    return has_image && meets;
}

/* Each phase rules out at most half of the choices, 0 among them, so one is always left. */
ek_shared_tile ek_tile_make_two_way(const ek_gpu *gpu, LLVMValueRef start, ek_dtype dtype, int rows,
                                    int columns, const ek_spread *writers, const ek_spread *readers)
{
    ek_shared_tile tile = ek_tile_make(gpu, start, dtype, rows, columns, &(ek_spread){0});
    phase phases[] = {phase_of(&tile, writers), phase_of(&tile, readers)};

    for (const phase *p = phases; p < phases + EK_COUNT(phases); p++) {
        for (int i = 0; i < p->count; i++) {
            int banks = CHUNK_BYTES;

            if (*p->images[i] & tile.bank_bits)
                continue;
            while (would_collide(&phases[0], p->images[i], banks, tile.bank_bits) ||
                   would_collide(&phases[1], p->images[i], banks, tile.bank_bits))
                banks += CHUNK_BYTES;
            *p->images[i] |= banks;
        }
    }
    return tile;
}

ek_shared_tile ek_tile_make_lines(const ek_gpu *gpu, LLVMValueRef start, ek_dtype dtype, int rows,
                                  int columns, bool by_columns)
{
    ek_shared_tile tile = {.start = start,
                           .dtype = dtype,
                           .by_columns = by_columns,
                           .bank_bits = gpu->lds_width - CHUNK_BYTES};
    ek_bit_map *within = by_columns ? &tile.offsets.row : &tile.offsets.column;
    ek_bit_map *between = by_columns ? &tile.offsets.column : &tile.offsets.row;
    int length = by_columns ? rows : columns, lines = by_columns ? columns : rows;
    int together =
        tile.bank_bits / CHUNK_BYTES; /* the bits of the lines that a read takes at once */

    for (int bit = 0; 1 << bit < length; bit++)
        within->images[bit] = ek_dtype_bytes(dtype) << bit;
    for (int bit = 0; 1 << bit < lines; bit++)
        between->images[bit] = length * ek_dtype_bytes(dtype) << bit;

    int unused = tile.bank_bits & ~ek_bit_map_apply(between, together);
    borrow(between, together, tile.bank_bits, &unused);
    return tile;
}

void ek_tile_part_chunks(ek_shared_tile *tile)
{
    *next_chunk(tile) |= (tile->bank_bits + CHUNK_BYTES) / 2;
}

LLVMValueRef ek_tile_offset(ek_emitter *e, const ek_shared_tile *tile, const ek_spread *spread,
                            LLVMValueRef number, int limit)
{
    ek_bit_map offsets;

    for (int bit = 0; bit < EK_MAP_BITS; bit++)
        offsets.images[bit] = offset_of(tile, spread->row.images[bit], spread->column.images[bit]);
    return ek_emit_bit_map(e, &offsets, number, limit);
}

ek_tile_view ek_tile_view_at(ek_emitter *e, const ek_shared_tile *tile, LLVMValueRef offset)
{
    ek_tile_view view = {.tile = tile};

    for (int64_t i = 0; i * CHUNK_BYTES <= tile->bank_bits; i++) {
        LLVMValueRef swizzled = LLVMBuildXor(e->builder, offset, ek_int(e, i * CHUNK_BYTES), "");
        view.pointers[i] = ek_emit_address(e, tile->start, EK_U8, swizzled);
    }
    return view;
}

ek_tile_view ek_tile_view_moved(ek_emitter *e, const ek_tile_view *view, LLVMValueRef bytes)
{
    ek_tile_view moved = *view;

    for (int i = 0; i * CHUNK_BYTES <= view->tile->bank_bits; i++)
        moved.pointers[i] = ek_emit_address(e, view->pointers[i], EK_U8, bytes);
    return moved;
}

LLVMValueRef ek_tile_address(ek_emitter *e, const ek_tile_view *view, int row, int column)
{
    int offset = offset_of(view->tile, row, column), bank_bits = view->tile->bank_bits;

    return ek_emit_address(e, view->pointers[(offset & bank_bits) / CHUNK_BYTES], EK_U8,
                           ek_int(e, offset & ~bank_bits));
}

LLVMValueRef ek_tile_read(ek_emitter *e, const ek_tile_view *view, int row, int column, int count)
{
    ek_dtype dtype = view->tile->dtype;
    int bytes = ek_dtype_bytes(dtype), each = EK_MIN(count, CHUNK_BYTES / bytes);
    LLVMValueRef cells[MOST_CELLS];

    for (int first = 0; first < count; first += each) {
        LLVMValueRef chunk =
            ek_emit_load(e, ek_stored_type(e, dtype, each),
                         ek_tile_address(e, view, row, column + first), each * bytes);
        if (each == count)
            return chunk;
        for (int i = 0; i < each; i++)
            cells[first + i] = ek_vector_slice(e, chunk, i, 1);
    }
    return ek_vector_join(e, cells, count);
}

void ek_tile_write(ek_emitter *e, const ek_tile_view *view, int row, int column, LLVMValueRef cells)
{
    int count = ek_lanes_of(cells), bytes = ek_dtype_bytes(view->tile->dtype);
    int each = EK_MIN(count, CHUNK_BYTES / bytes);

    for (int first = 0; first < count; first += each)
        ek_emit_store(e, ek_vector_slice(e, cells, first, each),
                      ek_tile_address(e, view, row, column + first), each * bytes);
}
