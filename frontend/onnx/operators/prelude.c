/* Functions that the language lacks. They take f32 or f64, and keep their accuracy near 0. */
#include "frontend/onnx/operator.h"

const char ek_onnx_prelude[] =
    /* The quotient undoes the rounding of the sum. */
    "op log1p(x) -> (y) {"
    "  u = 1 + x;"
    "  y = select(u == 1 or u == inf, x, log(u) * (x / (u - 1)));"
    "}"
    "op expm1(x) -> (y) { y = tanh(0.5 * x) * (exp(x) + 1); }"
    "op softplus(x) -> (y) { y = maximum(x, 0) + log1p(exp(-abs(x))); }"

    /* Halving the exponent puts off the overflow until the result's own. */
    "op cosh(x) -> (y) { h = exp(0.5 * abs(x)); y = h * (0.5 * h) + 0.5 / (h * h); }"

    /* A guess within 0.005, and then the series for the angle that is left. */
    "op atan(x) -> (y) {"
    "  t = minimum(abs(x), 1 / abs(x));"
    "  guess = t / (1 + 0.28 * t * t);"
    "  d = (t * cos(guess) - sin(guess)) / (cos(guess) + t * sin(guess));"
    "  angle = guess + d * (1 - d * d * (1.0 / 3 - d * d * 0.2));"
    "  y = sign(x) * select(abs(x) > 1, 1.5707963267948966 - angle, angle);"
    "}"

    /* Integer division that rounds towards zero, and its remainder. */
    "op quotient(a, b) -> (y) {"
    "  y = select((a < 0) != (b < 0) and a % b != 0, a // b + 1, a // b);"
    "}"
    "op remainder(a, b) -> (y) {"
    "  y = select((a < 0) != (b < 0) and a % b != 0, a % b - b, a % b);"
    "}"

    /* Positions count from the end when they are negative. */
    "op wrapped(i; extent: dim) -> (y) { y = select(i < 0, i64(i) + extent, i64(i)); }"

    /* The weight of a sample at a distance, in cubic interpolation. */
    "op cubic(distance; a: float) -> (y) {"
    "  d = abs(distance);"
    "  y = select(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1,"
    "             select(d < 2, a * (((d - 5) * d + 8) * d - 4), 0));"
    "}";
