/*
 * A matrix in LDS, as [column / chunk][row][chunk] with chunks of 16 bytes. Neighbouring rows fill
 * the banks, which suits fragments. A swizzle permutes each such set of rows so that one other way
 * of spreading lanes over the matrix is free of conflicts too. It needs no padding.
 */
#ifndef EK_BACKEND_GPU_TILE_H
#define EK_BACKEND_GPU_TILE_H

#include "backend/generators/gpu/machine.h"

enum { EK_MOST_BANK_CHUNKS = 16 };

typedef struct ek_shared_tile {
    LLVMValueRef start;
    ek_dtype dtype;
    bool by_columns;   /* a chunk holds cells of one column, not of one row */
    int bank_bits;     /* of an offset: those that say which banks a chunk is in */
    ek_spread offsets; /* a cell's offset in bytes is the exclusive or of its row's and column's */
} ek_shared_tile;

/* The extents are powers of two. `threads` is the spread that the swizzle serves. */
ek_shared_tile ek_tile_make(const ek_gpu *gpu, LLVMValueRef start, ek_dtype dtype, int rows,
                            int columns, const ek_spread *threads);

/* The same, for a tile whose readers do not go down its rows either. */
ek_shared_tile ek_tile_make_two_way(const ek_gpu *gpu, LLVMValueRef start, ek_dtype dtype, int rows,
                                    int columns, const ek_spread *writers,
                                    const ek_spread *readers);

/* A tile that copies fill. Its lines lie whole, as in memory, with their chunks permuted. */
ek_shared_tile ek_tile_make_lines(const ek_gpu *gpu, LLVMValueRef start, ek_dtype dtype, int rows,
                                  int columns, bool by_columns);

/* Puts a row's neighbouring chunks in opposite halves of the banks, for a wave that writes both. */
void ek_tile_part_chunks(ek_shared_tile *tile);

/* The offset of the cell that `spread` gives to a number below `limit`. */
LLVMValueRef ek_tile_offset(ek_emitter *e, const ek_shared_tile *tile, const ek_spread *spread,
                            LLVMValueRef number, int limit);

/* A tile as seen from one thread's cell. Made outside a loop, it leaves only immediates inside. */
typedef struct ek_tile_view {
    const ek_shared_tile *tile;
    LLVMValueRef pointers[EK_MOST_BANK_CHUNKS];
} ek_tile_view;

ek_tile_view ek_tile_view_at(ek_emitter *e, const ek_shared_tile *tile, LLVMValueRef offset);

/* The same cell of an equal tile, so many bytes further on. */
ek_tile_view ek_tile_view_moved(ek_emitter *e, const ek_tile_view *view, LLVMValueRef bytes);

/* `row` and `column` count from the view's cell, and share no bit with its own. */
LLVMValueRef ek_tile_address(ek_emitter *e, const ek_tile_view *view, int row, int column);

/* Consecutive cells of a row, from that address, in their stored type. */
LLVMValueRef ek_tile_read(ek_emitter *e, const ek_tile_view *view, int row, int column, int count);
void ek_tile_write(ek_emitter *e, const ek_tile_view *view, int row, int column,
                   LLVMValueRef cells);

#endif
