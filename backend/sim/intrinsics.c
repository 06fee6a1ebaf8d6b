/* The intrinsics that can be simulated, and what stands in for those that one lane does alone. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "backend/sim/translator.h"

static LLVMValueRef drop(ek_sim_translator *t, const ek_sim_intrinsic *intrinsic, LLVMValueRef call)
{
    (void)t, (void)intrinsic, (void)call;
    return NULL;
}

static LLVMValueRef trap(ek_sim_translator *t, const ek_sim_intrinsic *intrinsic, LLVMValueRef call)
{
    (void)intrinsic, (void)call;
    ek_sim_build_forbid(t, LLVMConstAllOnes(LLVMInt1TypeInContext(t->llvm)), "traps");
    return NULL;
}

static LLVMValueRef wave_size(ek_sim_translator *t, const ek_sim_intrinsic *intrinsic,
                              LLVMValueRef call)
{
    (void)intrinsic;
    return LLVMConstInt(LLVMTypeOf(call), t->kernel->architecture->wave, false);
}

static LLVMValueRef of_worker(ek_sim_translator *t, const ek_sim_intrinsic *intrinsic,
                              LLVMValueRef call)
{
    return LLVMBuildLoad2(t->builder, LLVMTypeOf(call),
                          ek_sim_build_field(t, t->worker, intrinsic->offset), "");
}

static LLVMValueRef of_lane(ek_sim_translator *t, const ek_sim_intrinsic *intrinsic,
                            LLVMValueRef call)
{
    return LLVMBuildLoad2(t->builder, LLVMTypeOf(call),
                          ek_sim_build_field(t, t->frame, intrinsic->offset), "");
}

/* The host function has the intrinsic's own signature. */
static LLVMValueRef on_host(ek_sim_translator *t, const ek_sim_intrinsic *intrinsic,
                            LLVMValueRef call)
{
    LLVMValueRef arguments[3];
    unsigned count = LLVMGetNumArgOperands(call);

    for (unsigned i = 0; i < count; i++)
        arguments[i] = LLVMGetOperand(call, i);
    return ek_sim_build_call(t, intrinsic->host, LLVMTypeOf(call), arguments, count);
}

static uint32_t add_bits(uint32_t mask, uint32_t below, uint32_t start)
{
    return start + (uint32_t)__builtin_popcount(mask & below);
}

static LLVMValueRef count_below(ek_sim_translator *t, const ek_sim_intrinsic *intrinsic,
                                LLVMValueRef call)
{
    LLVMValueRef arguments[] = {LLVMGetOperand(call, 0), of_lane(t, intrinsic, call),
                                LLVMGetOperand(call, 1)};

    return ek_sim_build_call(t, (ek_sim_host_function)add_bits, t->i32, arguments, 3);
}

/* The transcendental unit takes and gives zero in place of a subnormal f32. */
static float flush(float x)
{
    return fabsf(x) < FLT_MIN ? copysignf(0, x) : x;
}

static float rcp_f32(float x)
{
    return flush(1 / flush(x));
}

static float sqrt_f32(float x)
{
    return sqrtf(flush(x));
}

static float rsq_f32(float x)
{
    return (float)(1 / sqrt((double)flush(x)));
}

static float exp2_f32(float x)
{
    return flush(exp2f(x));
}

static float log2_f32(float x)
{
    return log2f(flush(x));
}

/* These two take whole turns, not radians. */
static float sin_f32(float turns)
{
    return (float)sin(2 * M_PI * remainder(turns, 1));
}

static float cos_f32(float turns)
{
    return (float)cos(2 * M_PI * remainder(turns, 1));
}

static double rcp_f64(double x)
{
    return 1 / x;
}

static double rsq_f64(double x)
{
    return 1 / sqrt(x);
}

/* Each byte of the selector picks one of the eight bytes, one of their four signs, 0 or 0xff. */
static uint32_t pick_bytes(uint32_t high, uint32_t low, uint32_t selectors)
{
    uint64_t bytes = (uint64_t)high << 32 | low;
    uint32_t picked = 0;

    for (int shift = 0; shift < 32; shift += 8) {
        uint32_t selector = selectors >> shift & 0xff;
        uint64_t byte = selector < 8    ? bytes >> 8 * selector
                        : selector < 12 ? -(bytes >> (16 * (selector - 8) + 15) & 1)
                                        : -(uint64_t)(selector > 12);

        picked |= (uint32_t)(byte & 0xff) << shift;
    }
    return picked;
}

/* The host function takes the worker, and then the call's one operand if it has one. */
static LLVMValueRef tell_worker(ek_sim_translator *t, const ek_sim_intrinsic *intrinsic,
                                LLVMValueRef call)
{
    LLVMValueRef arguments[] = {t->worker, LLVMGetOperand(call, 0)};

    t->kernel->copies = true;
    ek_sim_build_call(t, intrinsic->host, LLVMTypeOf(call), arguments,
                      1 + LLVMGetNumArgOperands(call));
    return NULL;
}

/* A lane's row is an ordinary load, checked as any other. The wave operation is given its value. */
static LLVMValueRef read_row(ek_sim_translator *t, const ek_sim_intrinsic *intrinsic,
                             LLVMValueRef call)
{
    LLVMValueRef row =
        LLVMBuildLoad2(t->builder, LLVMVectorType(t->i32, 4), LLVMGetOperand(call, 0), "");

    (void)intrinsic;
    LLVMSetAlignment(row, 16);
    LLVMSetOperand(call, 0, row);
    return call;
}

/* clang-format off */
#define AMD(suffix) .name = "llvm.amdgcn." suffix
#define NVIDIA(suffix) .name = "llvm.nvvm." suffix
#define MMA(suffix, operands) \
    {NVIDIA("mma." suffix), .operation = ek_sim_multiply_warp, .format = EK_SIM_##operands}
#define WORKER(function) .lower = tell_worker, .host = (ek_sim_host_function)(function)
#define HOST(function) .lower = on_host, .host = (ek_sim_host_function)(function)
#define SAME(suffix) {.name = "llvm." suffix}

static const ek_sim_intrinsic intrinsics[] = {
    {AMD("workgroup.id.x"), .lower = of_worker,   .offset = offsetof(ek_sim_worker, group[0])},
    {AMD("workgroup.id.y"), .lower = of_worker,   .offset = offsetof(ek_sim_worker, group[1])},
    {AMD("workgroup.id.z"), .lower = of_worker,   .offset = offsetof(ek_sim_worker, group[2])},
    {AMD("workitem.id.x"),  .lower = of_lane,     .offset = offsetof(ek_sim_lane, item[0])},
    {AMD("workitem.id.y"),  .lower = of_lane,     .offset = offsetof(ek_sim_lane, item[1])},
    {AMD("workitem.id.z"),  .lower = of_lane,     .offset = offsetof(ek_sim_lane, item[2])},
    {AMD("mbcnt.lo"),       .lower = count_below, .offset = offsetof(ek_sim_lane, lanes_below)},
    {AMD("mbcnt.hi"),       .lower = count_below, .offset = offsetof(ek_sim_lane, lanes_below) + 4},
    {AMD("wavefrontsize"),  .lower = wave_size},

    {AMD("s.barrier"),      .order = EK_SIM_ORDERS_GROUP},
    {AMD("wave.barrier"),   .order = EK_SIM_ORDERS_WAVE},
    {AMD("ds.bpermute"),    .operation = ek_sim_permute},
    {AMD("readlane"),       .operation = ek_sim_read_lane},
    {AMD("readfirstlane"),  .operation = ek_sim_read_first_lane},
    {AMD("ballot.i32"),     .operation = ek_sim_ballot},
    {AMD("ballot.i64"),     .operation = ek_sim_ballot},

    /* A name that ends in a dot stands for a family, which has a table of its own. */
    {AMD("mfma."),          .operation = ek_sim_multiply},
    {AMD("wmma."),          .operation = ek_sim_multiply},

    {AMD("rcp.f32"),  HOST(rcp_f32)},
    {AMD("rcp.f64"),  HOST(rcp_f64)},
    {AMD("rsq.f32"),  HOST(rsq_f32)},
    {AMD("rsq.f64"),  HOST(rsq_f64)},
    {AMD("sqrt.f32"), HOST(sqrt_f32)},
    {AMD("exp2.f32"), HOST(exp2_f32)},
    {AMD("log.f32"),  HOST(log2_f32)},
    {AMD("sin.f32"),  HOST(sin_f32)},
    {AMD("cos.f32"),  HOST(cos_f32)},
    {AMD("perm"),     HOST(pick_bytes)},

    {AMD("sched.barrier"),       .lower = drop},
    {AMD("sched.group.barrier"), .lower = drop},
    {AMD("iglp.opt"),            .lower = drop},
    {AMD("s.setprio"),           .lower = drop},
    {AMD("s.waitcnt"),           .lower = drop},
    {AMD("s.nop"),               .lower = drop},
    {AMD("s.sleep"),             .lower = drop},

    {NVIDIA("read.ptx.sreg.ctaid.x"), .lower = of_worker, .offset = offsetof(ek_sim_worker, group[0])},
    {NVIDIA("read.ptx.sreg.ctaid.y"), .lower = of_worker, .offset = offsetof(ek_sim_worker, group[1])},
    {NVIDIA("read.ptx.sreg.ctaid.z"), .lower = of_worker, .offset = offsetof(ek_sim_worker, group[2])},
    {NVIDIA("read.ptx.sreg.tid.x"),   .lower = of_lane,   .offset = offsetof(ek_sim_lane, item[0])},
    {NVIDIA("read.ptx.sreg.tid.y"),   .lower = of_lane,   .offset = offsetof(ek_sim_lane, item[1])},
    {NVIDIA("read.ptx.sreg.tid.z"),   .lower = of_lane,   .offset = offsetof(ek_sim_lane, item[2])},

    {NVIDIA("barrier.cta.sync.aligned.all"),   .order = EK_SIM_ORDERS_GROUP},
    {NVIDIA("shfl.sync.bfly.i32"),             .operation = ek_sim_shuffle_butterfly},
    {NVIDIA("ex2.approx.ftz.f32"),             HOST(exp2_f32)},
    {NVIDIA("cp.async.cg.shared.global.16"),   .copies = true},
    {NVIDIA("cp.async.cg.shared.global.16.s"), .copies = true},
    {NVIDIA("cp.async.commit.group"),          WORKER(ek_sim_copy_commit)},
    {NVIDIA("cp.async.wait.group"),            WORKER(ek_sim_copy_wait)},
    {NVIDIA("ldmatrix.sync.aligned.m8n8.x4.b16"),       .lower = read_row, .operation = ek_sim_deal_matrices},
    {NVIDIA("ldmatrix.sync.aligned.m8n8.x4.trans.b16"), .lower = read_row, .operation = ek_sim_deal_transposes},
    MMA("m16n8k16.row.col.f32.f32",           F16),
    MMA("m16n8k16.row.col.bf16",              BF16),
    MMA("m16n8k32.row.col.s8",                I8),
    MMA("m16n8k32.row.col.f32.e4m3.e4m3.f32", E4M3),
    MMA("m16n8k32.row.col.f32.e5m2.e5m2.f32", E5M2),

    {.name = "llvm.assume",         .lower = drop},
    {.name = "llvm.donothing",      .lower = drop},
    {.name = "llvm.lifetime.start", .lower = drop},
    {.name = "llvm.lifetime.end",   .lower = drop},
    {.name = "llvm.prefetch",       .lower = drop},
    {.name = "llvm.experimental.noalias.scope.decl", .lower = drop},
    {.name = "llvm.trap",           .lower = trap},

    /* Listed, since LLVM ends the process on an intrinsic that the host cannot select. */
    SAME("abs"), SAME("smin"), SAME("smax"), SAME("umin"), SAME("umax"), SAME("scmp"), SAME("ucmp"),
    SAME("ctpop"), SAME("ctlz"), SAME("cttz"), SAME("bswap"), SAME("bitreverse"), SAME("fshl"),
    SAME("fshr"), SAME("sadd.sat"), SAME("uadd.sat"), SAME("ssub.sat"), SAME("usub.sat"),
    SAME("sadd.with.overflow"), SAME("uadd.with.overflow"), SAME("ssub.with.overflow"),
    SAME("usub.with.overflow"), SAME("smul.with.overflow"), SAME("umul.with.overflow"),
    SAME("fabs"), SAME("copysign"), SAME("canonicalize"), SAME("is.fpclass"), SAME("fma"),
    SAME("fmuladd"), SAME("minnum"), SAME("maxnum"), SAME("minimum"), SAME("maximum"),
    SAME("minimumnum"), SAME("maximumnum"), SAME("floor"), SAME("ceil"), SAME("trunc"),
    SAME("rint"), SAME("nearbyint"), SAME("round"), SAME("roundeven"), SAME("fptosi.sat"),
    SAME("fptoui.sat"), SAME("ldexp"), SAME("frexp"), SAME("sqrt"), SAME("exp"), SAME("exp2"),
    SAME("exp10"), SAME("log"), SAME("log2"), SAME("log10"), SAME("sin"), SAME("cos"), SAME("pow"),
    SAME("powi"), SAME("expect"), SAME("stepvector"), SAME("vector.insert"), SAME("vector.extract"),
    {.name = "llvm.vector.reduce."},
};
/* clang-format on */

const char *ek_sim_callee_name(LLVMValueRef call)
{
    size_t length;

    return LLVMGetValueName2(LLVMGetCalledValue(call), &length);
}

const ek_sim_intrinsic *ek_sim_intrinsic_of(LLVMValueRef instruction)
{
    if (!LLVMIsAIntrinsicInst(instruction))
        return NULL;

    unsigned id = LLVMGetIntrinsicID(LLVMGetCalledValue(instruction));
    const char *name = ek_sim_callee_name(instruction);

    for (const ek_sim_intrinsic *row = intrinsics; id && row < intrinsics + EK_COUNT(intrinsics);
         row++) {
        size_t length = strlen(row->name);

        if (strncmp(name, row->name, length) == 0 &&
            (row->name[length - 1] == '.' || LLVMLookupIntrinsicID(row->name, length) == id))
            return row;
    }
    return NULL;
}

static bool lower_call(ek_sim_translator *t, LLVMValueRef call)
{
    if (!LLVMIsACallInst(call))
        return true;

    const ek_sim_intrinsic *intrinsic = ek_sim_intrinsic_of(call);

    if (!LLVMIsAFunction(LLVMGetCalledValue(call)))
        return ek_sim_refuse(t, "it has inline assembly or an indirect call");
    if (!intrinsic)
        return ek_sim_refuse(t, "it calls %s", ek_sim_callee_name(call));

    LLVMValueRef value = intrinsic->lower ? intrinsic->lower(t, intrinsic, call) : call;

    if (value != call)
        ek_sim_replace(call, value);
    return true;
}

bool ek_sim_lower_intrinsics(ek_sim_translator *t)
{
    return ek_sim_visit(t, lower_call);
}
