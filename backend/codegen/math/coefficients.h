/* The numbers behind the math functions. utils/math/fit.py computes them. */
#ifndef EK_BACKEND_COEFFICIENTS_H
#define EK_BACKEND_COEFFICIENTS_H

enum { EK_MAX_TERMS = 18 };

/* Lowest power first. Each function has one for f32, then one for f64. */
typedef struct ek_polynomial {
    int count;
    double terms[EK_MAX_TERMS];
} ek_polynomial;

extern const ek_polynomial ek_exp_tail[2]; /* exp(r) = 1 + r + r^2 P(r), for |r| <= log(2) / 2 */
extern const ek_polynomial ek_log_tail[2]; /* 2 atanh(s) = 2 s + 2/3 s^3 + s^5 P(s^2) */
extern const ek_polynomial ek_sin_tail[2]; /* sin(r) = r + r^3 P(r^2), for |r| <= 0.8 */
extern const ek_polynomial ek_cos_tail[2]; /* cos(r) = 1 + r^2 P(r^2), likewise */
extern const ek_polynomial ek_erf_near[2]; /* erf(x) = x + x P(x^2), for |x| <= 1 */
extern const ek_polynomial ek_erf_far[2];  /* erf(x) = 1 - exp(P(x - 1)), for 1 <= x <= 6 */

/* Their sum is 2^EK_TURN_SCALE / (2 pi). The scale keeps the last ones from underflowing. */
enum { EK_TURN_SCALE = 200, EK_TURN_PIECES = 23 };
extern const double ek_turns_per_radian[EK_TURN_PIECES];

#endif
