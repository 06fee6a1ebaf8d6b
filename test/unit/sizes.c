// RUN: test-sizes

/* The size algebra: known simplifications, and random sizes against plain arithmetic. */
#include "ir/types/type.h"
#include "test/unit/check.h"

enum { LEAVES = 5, DEPTH = 4, TRIALS = 4000, SAMPLES = 24 };

static void check_simplifications(ek_context *cx)
{
    const ek_size *two = ek_size_constant(cx, 2), *four = ek_size_constant(cx, 4);
    const ek_size *twelve = ek_size_constant(cx, 12), *seq = ek_size_dim(cx, "S", 1, 512);
    const ek_size *i = ek_size_index(cx, 0, twelve), *j = ek_size_index(cx, 1, four);
    const ek_size *s = ek_size_index(cx, 2, seq),
                  *flat = ek_size_add(cx, ek_size_mul(cx, i, four), j);
    const ek_size *token = ek_size_add(cx, ek_size_mul(cx, i, seq), s);

    CHECK(ek_size_add(cx, i, j) == ek_size_add(cx, j, i));
    CHECK(ek_size_div(cx, flat, four) == i && ek_size_mod(cx, flat, four) == j);
    CHECK(ek_size_div(cx, token, seq) == i && ek_size_mod(cx, token, seq) == s);
    CHECK(ek_size_add(cx, ek_size_mul(cx, ek_size_div(cx, i, four), four),
                      ek_size_mod(cx, i, four)) == i);
    CHECK_TEXT(ek_size_text(cx, ek_size_div(cx, flat, twelve)), "i0 // 3");
    CHECK_TEXT(ek_size_text(cx, ek_size_mod(cx, flat, twelve)), "4 * (i0 % 3) + i1");
    CHECK_TEXT(
        ek_size_text(
            cx, ek_size_affine(cx, ek_size_div(cx, ek_size_affine(cx, seq, 1, -1), two), 1, 1)),
        "(S + 1) // 2");
    CHECK_TEXT(ek_size_text(cx, ek_size_highest(cx, token)), "12 * S - 1");
    CHECK(ek_size_stride(cx, token, 0) == seq && !ek_size_stride(cx, ek_size_div(cx, i, two), 0));
    CHECK(ek_size_at_most(cx, ek_size_affine(cx, ek_size_div(cx, seq, two), 2, 0), seq));
    CHECK(!ek_size_at_most(cx, seq, ek_size_affine(cx, ek_size_div(cx, seq, two), 2, 0)));

    const ek_size *huge = ek_size_constant(cx, INT64_C(1) << 32);
    CHECK(ek_size_add(cx, ek_size_mul(cx, huge, huge), two)->kind == EK_SIZE_UNKNOWN);
}

/* A type's hash comes from its structure, whatever else its context made first. */
static void check_interning(ek_context *cx)
{
    ek_context *other = ek_context_create();
    const ek_type *types[2];

    ek_type_vector(other, EK_F16, 8);
    for (int i = 0; i < 2; i++) {
        ek_context *owner = i ? other : cx;
        const ek_size *extents[] = {ek_size_dim(owner, "B", 1, 8), ek_size_constant(owner, 3)};
        const ek_type *members[] = {
            ek_type_pointer(owner, ek_type_tensor(owner, EK_F32, 2, extents)),
            ek_type_vector(owner, EK_I8, 4)};
        types[i] = ek_type_signature(owner, members, 1, 1);
        CHECK(types[i] == ek_type_signature(owner, members, 1, 1));
        CHECK(types[i]->hash != ek_type_signature(owner, members, 2, 0)->hash);
    }
    CHECK(types[0] != types[1] && types[0]->hash == types[1]->hash);
    CHECK_TEXT(ek_type_text(cx, types[0]), "(f32[B, 3]*) -> (i8<4>)");
    ek_context_destroy(other);
}

typedef struct trial {
    ek_context *cx;
    uint64_t state;
    const ek_size *leaves[LEAVES]; /* two dims, then three indices */
    int64_t values[SAMPLES][LEAVES];
} trial;

static int64_t below(trial *t, int64_t limit)
{
    t->state = ek_hash_mix(t->state, 1);
    return (int64_t)((t->state >> 16) % (uint64_t)limit);
}

static int64_t apply(int64_t operation, int64_t a, int64_t b)
{
    const int64_t results[] = {
        a + b, a - b, a * b, ek_floor_div(a, b), ek_floor_mod(a, b), EK_MIN(a, b), EK_MAX(a, b)};

    return results[operation];
}

/* A random size, and its value in each sample by plain arithmetic. */
static const ek_size *random_size(trial *t, int depth, int64_t *values)
{
    static const ek_size *(*const operations[])(ek_context *, const ek_size *, const ek_size *) = {
        ek_size_add, ek_size_sub, ek_size_mul, ek_size_div, ek_size_mod, ek_size_min, ek_size_max};
    int64_t leaf = below(t, LEAVES + 3), constant = below(t, 11) - 2, right[SAMPLES];

    if (depth == 0) {
        for (int i = 0; i < SAMPLES; i++)
            values[i] = leaf < LEAVES ? t->values[i][leaf] : constant;
        return leaf < LEAVES ? t->leaves[leaf] : ek_size_constant(t->cx, constant);
    }

    int64_t operation = below(t, EK_COUNT(operations));
    const ek_size *a = random_size(t, depth - 1, values),
                  *b = random_size(t, (int)below(t, depth), right);
    for (int i = 0; i < SAMPLES; i++)
        values[i] = apply(operation, values[i], right[i]);
    return operations[operation](t->cx, a, b);
}

static void check_random_sizes(ek_context *cx)
{
    const ek_size *dims[] = {ek_size_dim(cx, "A", 0, 6), ek_size_dim(cx, "B", 1, 9)};
    trial t = {cx,
               1,
               {dims[0], dims[1], ek_size_index(cx, 0, ek_size_constant(cx, 12)),
                ek_size_index(cx, 1, ek_size_constant(cx, 4)), ek_size_index(cx, 2, dims[1])},
               {{0}}};

    for (int i = 0; i < SAMPLES; i++) {
        int64_t *leaf = t.values[i];
        leaf[0] = below(&t, 7);
        leaf[1] = 1 + below(&t, 9);
        leaf[2] = below(&t, 12);
        leaf[3] = below(&t, 4);
        leaf[4] = below(&t, leaf[1]);
    }
    for (int round = 0; round < TRIALS; round++) {
        int64_t wanted[SAMPLES], others[SAMPLES];
        const ek_size *size = random_size(&t, DEPTH, wanted), *other = random_size(&t, 2, others);
        const ek_size *lowest = ek_size_lowest(cx, size), *highest = ek_size_highest(cx, size);
        bool ordered = ek_size_at_most(cx, size, other);

        for (int i = 0; i < SAMPLES; i++) {
            ek_binding binding = {dims, t.values[i], 2, t.values[i] + 2};
            CHECK(ek_size_evaluate(size, &binding) == wanted[i]);
            CHECK(size->range.low <= wanted[i] && wanted[i] <= size->range.high);
            CHECK(ek_size_evaluate(lowest, &binding) <= wanted[i]);
            CHECK(ek_size_evaluate(highest, &binding) >= wanted[i]);
            CHECK(!ordered || wanted[i] <= others[i]);
        }
    }
}

int main(void)
{
    ek_context *cx = ek_context_create();

    check_simplifications(cx);
    check_interning(cx);
    check_random_sizes(cx);
    ek_context_destroy(cx);
    return 0;
}
