/* How cpu-quantised walks k, and where it keeps what it has staged of the lhs. */
#include "backend/generators/cpu/coded.h"

ek_segments ek_segments_begin(ek_emitter *e, const ek_decoder *t, ek_point *point)
{
    int64_t length = t->d.along->extent->value;
    ek_lines lines = ek_lines_of(e, &t->c->k, 1);
    ek_span all = ek_span_all(e, ek_int(e, t->c->k.points->value));
    ek_span line = ek_span_all(e, ek_int(e, length));
    ek_segments s = {.runs = ek_runs_begin(e, point, &lines, &all)};

    s.blocks = ek_blocks_begin(e, &line, length, EK_LONGEST_SEGMENT);
    s.span = s.blocks.span;
    s.line = s.runs.run.position;
    s.number = ek_add(e, ek_scale(e, s.runs.run.line, (length - 1) / EK_LONGEST_SEGMENT + 1),
                      ek_div(e, s.span.start, ek_int(e, EK_LONGEST_SEGMENT)));
    point->indices[t->d.along->value] = s.span.start;
    return s;
}

void ek_segments_end(ek_emitter *e, ek_segments *segments)
{
    ek_blocks_end(e, &segments->blocks);
    ek_runs_end(e, &segments->runs);
}

LLVMValueRef ek_decoder_staged(ek_emitter *e, const ek_decoder *t, LLVMValueRef row, LLVMValueRef k)
{
    return ek_emit_address(e, ek_emit_address(e, t->staged, t->d.dots ? EK_U8 : EK_I32, k), EK_U8,
                           ek_scale(e, row, t->d.row_bytes));
}

LLVMValueRef ek_decoder_fact(ek_emitter *e, const ek_decoder *t, LLVMValueRef row,
                             const ek_segments *segment, int fact)
{
    LLVMValueRef entry = ek_add(e, ek_scale(e, row, t->d.segments), segment->number);

    return ek_emit_address(e, t->facts, EK_I32,
                           ek_add(e, ek_scale(e, entry, EK_CODE_FACTS), ek_int(e, fact)));
}

const ek_expr *ek_flipped_zero(ek_module *m, const ek_coding *coding, bool flips)
{
    const ek_expr *shift = ek_expr_number(m, EK_I32, coding->code->dtype == EK_I8 ? 128 : -128);

    return flips ? ek_expr_binary(m, EK_PRIM_ADD, coding->zero, shift) : coding->zero;
}
