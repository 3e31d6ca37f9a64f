/* Applies one of glibc's 113-bit functions to arrays, for checks/accuracy.py.
 * Results keep 64 bits: a two-thousandth of a double's last place. */
#include <stddef.h>

typedef _Float128 quad;

void apply_x(quad (*f)(quad), size_t count, const double *x, const double *y, long double *out) {
    for (size_t i = 0; i < count; i++) out[i] = f(x[i]);
}

void apply_xy(quad (*f)(quad, quad), size_t count, const double *x, const double *y, long double *out) {
    for (size_t i = 0; i < count; i++) out[i] = f(x[i], y[i]);
}

void apply_xn(quad (*f)(quad, long long), size_t count, const double *x, const double *y, long double *out) {
    for (size_t i = 0; i < count; i++) out[i] = f(x[i], (long long)y[i]);
}
