/* Printed by utils/math/fit.py; change that, not this. */
#include "backend/codegen/math/coefficients.h"

/* clang-format off */

const ek_polynomial ek_exp_tail[2] = {
    /* f32: within 3.1e-9 */
    {5, {
        0x1.00000051d876fp-1, 0x1.55548eaff9e98p-3, 0x1.55545dc74bc86p-5,
        0x1.123b815473523p-7, 0x1.6db44292bd2e4p-10,
    }},
    /* f64: within 3.5e-18 */
    {10, {
        0x1.000000000000cp-1, 0x1.555555555555fp-3, 0x1.555555554ff87p-5,
        0x1.111111110dee4p-7, 0x1.6c16c185c65f6p-10, 0x1.a01a01b827476p-13,
        0x1.a0199648e87cep-16, 0x1.71dde59160ca7p-19, 0x1.28b088b26c996p-22,
        0x1.af7cc9e4c0a4cp-26,
    }},
};

const ek_polynomial ek_log_tail[2] = {
    /* f32: within 1.7e-11 */
    {3, {
        0x1.9999ffe0ef27bp-2, 0x1.245288ed36e80p-2, 0x1.df9fe127340c6p-3,
    }},
    /* f64: within 2.2e-20 */
    {7, {
        0x1.9999999999b31p-2, 0x1.2492492457b01p-2, 0x1.c71c722d9c70cp-3,
        0x1.745ce9d053342p-3, 0x1.3b1eef9194fa5p-3, 0x1.0f7f9530953c4p-3,
        0x1.0e45d0a2181cbp-3,
    }},
};

const ek_polynomial ek_sin_tail[2] = {
    /* f32: within 4.2e-9 */
    {3, {
        -0x1.555543c3fffefp-3, 0x1.1106a37f2c01bp-7, -0x1.990de7d9bd9ddp-13,
    }},
    /* f64: within 4.4e-18 */
    {6, {
        -0x1.5555555555546p-3, 0x1.111111110f38ap-7, -0x1.a01a019b6ee1fp-13,
        0x1.71de34e7471adp-19, -0x1.ae5df2fb90cc9p-26, 0x1.5d71131808edcp-33,
    }},
};

const ek_polynomial ek_cos_tail[2] = {
    /* f32: within 6.4e-11 */
    {4, {
        -0x1.ffffffc94aac6p-2, 0x1.55553b5a8adeep-5, -0x1.6c0768b1070d7p-10,
        0x1.98f26859f5f80p-16,
    }},
    /* f64: within 4.4e-20 */
    {7, {
        -0x1.0000000000000p-1, 0x1.5555555555535p-5, -0x1.6c16c16c13602p-10,
        0x1.a01a019ab2380p-16, -0x1.27e4f6d7e165ap-22, 0x1.1ee935d50ff45p-29,
        -0x1.8f5954f113f3cp-37,
    }},
};

const ek_polynomial ek_erf_near[2] = {
    /* f32: within 1.2e-9 */
    {7, {
        0x1.06eba7f8b1aa6p-3, -0x1.81273eca75931p-2, 0x1.ce2d1f8e576cep-4,
        -0x1.b7fbb3cc6a5e3p-6, 0x1.5419f089676f9p-8, -0x1.a485cc108af99p-11,
        0x1.4ae479decb695p-14,
    }},
    /* f64: within 7.1e-18 */
    {12, {
        0x1.06eba8214db68p-3, -0x1.812746b0379c2p-2, 0x1.ce2f21a041016p-4,
        -0x1.b82ce31206269p-6, 0x1.565bccfa99f18p-8, -0x1.c02db072e17cep-11,
        0x1.f9a2bf727751cp-14, -0x1.f4ca9485bf51cp-17, 0x1.b9827a767e514p-20,
        -0x1.5c16dfc5bf786p-23, 0x1.d784802be6a5dp-27, -0x1.acdfc8cf0a487p-31,
    }},
};

const ek_polynomial ek_erf_far[2] = {
    /* f32: within 1.0e-9 */
    {7, {
        -0x1.d97fbf43ceaa2p+0, -0x1.51c9aa257588dp+1, -0x1.afad349e207e9p-1,
        -0x1.53f957e4c331cp-5, 0x1.441b8b4c4f7b5p-7, -0x1.debc6c81dd638p-10,
        0x1.85379df1d98a3p-13,
    }},
    /* f64: within 6.5e-18 */
    {18, {
        -0x1.d97fbf27aa2a1p+0, -0x1.51c9b0006c219p+1, -0x1.afabc11a2b0c2p-1,
        -0x1.5477f099a7ca3p-5, 0x1.48c9d37dc098bp-7, -0x1.033f59e9c0706p-9,
        0x1.f1b041e04d987p-13, 0x1.b92e7bd06e4b8p-16, -0x1.c853bb046f807p-16,
        0x1.448707c00a3e4p-17, -0x1.1e2e2b8c21002p-19, 0x1.b839ee64acc74p-23,
        0x1.f18378e33397cp-25, -0x1.1e8863356a0ccp-25, 0x1.246506cddee68p-27,
        -0x1.6a2a1fbf07bc4p-30, 0x1.060bd6322bd2fp-33, -0x1.55d13a07524abp-38,
    }},
};

const double ek_turns_per_radian[EK_TURN_PIECES] = {
    0x1.45f306dc9c883p+197, -0x1.6b01ec5417056p+143, -0x1.6447e493ad4cep+89,
    0x1.e21c820ff28b2p+35, -0x1.508510ea79237p-20, 0x1.b8e909374b802p-76,
    -0x1.b6d115f62e6dep-130, -0x1.80f10a71a76b3p-185, 0x1.cfba208d7d4bbp-240,
    -0x1.2edec598e3f65p-296, -0x1.741037d8cdc54p-351, 0x1.cc1a99cfa4e42p-405,
    0x1.7e2ef7e4a0ec8p-460, -0x1.da00087e99fc0p-520, -0x1.0d0ee74a5f593p-574,
    0x1.f6d367ecf27cbp-630, 0x1.36e9e8c7ecd3dp-687, -0x1.00ae9456c229cp-741,
    -0x1.41a0e84c2f8c6p-798, -0x1.0eb5ada2b2809p-855, -0x1.0277039517bd5p-909,
    0x1.98237e3db5d60p-969, -0x0.f3043df650bcap-1022,
};
