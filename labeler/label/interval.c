#include "labeler/label/interval.h"

#include "base/compare.h"

#include <glib.h>

/* Two runs differ by more than the visits of one do: other pages, other neighbours. The fewer the
 * visits, the less their range says, and the wider the allowance. */
static const double allowances[] = {1.6, 1.2, 1.08, 1.06, 1.04};

/* The chance, on each side, that the median lies outside the visits that bound it. */
#define TAIL 0.05

static double *sorted_numbers(const double *values, size_t *count) {
    double *sorted = g_new(double, *count);
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++)
        if (!isnan(values[i]))
            sorted[kept++] = values[i];
    if (kept)
        qsort(sorted, kept, sizeof *sorted, km_compare_doubles);
    *count = kept;
    return sorted;
}

static double middle(const double *sorted, size_t count) {
    return count ? (sorted[(count - 1) / 2] + sorted[count / 2]) / 2 : NAN;
}

double km_median(const double *values, size_t count) {
    g_autofree double *sorted = sorted_numbers(values, &count);
    return middle(sorted, count);
}

/* How many visits may be ignored at each end: the sign test, which assumes no distribution. The
 * terms are kept as logarithms, because the first ones underflow beyond 1,074 visits. */
static size_t outliers(size_t count) {
    double log_term = -(double)count, tail = exp2(log_term);
    for (size_t ignored = 0;; ignored++) {
        log_term += log2((double)(count - ignored) / (double)(ignored + 1));
        tail += exp2(log_term);
        if (tail > TAIL)
            return ignored;
    }
}

km_cost km_cost_from_visits(const double *visits, size_t count) {
    g_autofree double *sorted = sorted_numbers(visits, &count);
    if (!count)
        return (km_cost){NAN, NAN, NAN};
    size_t ignored = outliers(count);
    double allowance = allowances[MIN(count, G_N_ELEMENTS(allowances)) - 1];
    return (km_cost){middle(sorted, count), sorted[ignored] / allowance,
                     sorted[count - 1 - ignored] * allowance};
}
