/* The bench that compiles candidates and runs them on a real device. */
#ifndef EK_BACKEND_TUNING_BENCH_H
#define EK_BACKEND_TUNING_BENCH_H

#include "passes/tuning/bench.h"

/* For ek_tuner's `bench_for`. `options` are a copy, in whose arena the bench lives. */
ek_bench *ek_bench_for(const ek_target *target, void *options);

#endif
