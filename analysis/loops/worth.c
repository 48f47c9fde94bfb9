#include "analysis/loops/worth.h"

#include "analysis/loops/weights.h"

#include <math.h>

static const double work_weights[KM_WORK_COUNT] = KM_WORK_WEIGHTS;
static const double pays_weights[3] = KM_PAYS_WEIGHTS;

/* Sizes that are not known are as large as lets the loops around finish in this time. */
static const double longest_run_ns = 2e10;
enum { SMALLEST_SIZE = 16, LARGEST_SIZE = 1 << 27, UNCOUNTED_TRIPS = 16 };
/* Other rounding is accepted only where the gain is beyond doubt. */
enum { REORDERING_CAUTION = 10 };
/* Passes over a copied array: filling and combining, on a few threads. */
enum { COPY_PASSES = 32, LINE_ELEMENTS = 8 };

typedef struct {
    km_survey *survey;
    double size;
    bool guessed;
} sizes;

static double value_of(sizes *at, const km_poly *poly);

static double atom_value(sizes *at, const km_atom *atom) {
    int64_t typical = 0;
    if (atom->variable &&
        km_typical_value(at->survey->usage, atom->variable, at->survey->loop, &typical))
        return (double)typical;
    if (atom->kind == KM_ATOM_FLOOR)
        return value_of(at, atom->left) / (double)atom->divisor;
    if (atom->kind == KM_ATOM_CHOICE && atom->left)
        return fabs(value_of(at, atom->left));
    if (atom->left)
        return (atom->kind == KM_ATOM_LEAST ? fmin : fmax)(value_of(at, atom->left),
                                                           value_of(at, atom->right));
    if (atom->low && atom->high)
        return (value_of(at, atom->low) + value_of(at, atom->high)) / 2;
    at->guessed |= atom->depth == KM_INVARIANT;
    return atom->depth == KM_INVARIANT ? at->size : UNCOUNTED_TRIPS;
}

/* What is subtracted from an unknown size, such as a start, is taken to be half as large. */
static double value_of(sizes *at, const km_poly *poly) {
    double sum = 0;
    for (unsigned i = 0; i < poly->count; i++) {
        sizes own = {at->survey, poly->terms[i].coefficient < 0 ? at->size / 2 : at->size, false};
        double product = (double)poly->terms[i].coefficient;
        for (size_t k = 0; k < KM_MOST_FACTORS && poly->terms[i].factors[k]; k++)
            product *= atom_value(&own, poly->terms[i].factors[k]);
        at->guessed |= own.guessed;
        sum += product;
    }
    return sum;
}

/* How many values the counter passes over; NULL if that is not known. */
static const km_poly *span_of(km_survey *survey, const km_nest *nest) {
    const km_atom *counter = nest->counter;
    km_algebra *algebra = &survey->algebra;
    return counter ? km_poly_affine(algebra, 1,
                                    km_poly_add(algebra, counter->high, -1, counter->low), 1)
                   : NULL;
}

static bool depends_on_data(const km_poly *span) {
    for (unsigned i = 0; span && i < span->count; i++)
        if (span->terms[i].factors[0] && span->terms[i].factors[0]->kind == KM_ATOM_UNKNOWN &&
            km_term_depth(&span->terms[i]) != KM_INVARIANT)
            return true;
    return !span;
}

static double trips_of(sizes *at, const km_nest *nest) {
    const km_poly *span = span_of(at->survey, nest);
    if (depends_on_data(span))
        return UNCOUNTED_TRIPS;
    sizes small = {at->survey, SMALLEST_SIZE, false};
    double stride = nest->stride ? fmax(value_of(&small, nest->stride), 1) : 1;
    return ceil(fmax(value_of(at, span), 0) / stride);
}

/* Returns the nest that takes longest. */
static const km_nest *estimate(sizes *at, km_worth *worth) {
    const km_nest *heaviest = NULL;
    double most = -1;
    *worth = (km_worth){0};
    for (unsigned i = 0; i < at->survey->nests->len; i++) {
        const km_nest *nest = at->survey->nests->pdata[i];
        double turns = trips_of(at, nest), time = 0;
        for (const km_nest *level = nest->outer; level; level = level->outer)
            turns *= trips_of(at, level);
        for (size_t kind = 0; kind < KM_WORK_COUNT; kind++) {
            worth->work[kind] += turns * nest->work[kind];
            time += turns * nest->work[kind] * work_weights[kind];
        }
        worth->time_ns += time;
        if (time > most)
            most = time, heaviest = nest;
    }
    return heaviest;
}

static double repetitions(const sizes *at) {
    double count = 1;
    for (const km_c_node *node = at->survey->loop->parent; node; node = node->parent) {
        int64_t trips = 0;
        if (node->kind == KM_C_FOR)
            count *= km_typical_trips(at->survey->usage, node, &trips) ? (double)trips : at->size;
    }
    return count;
}

static double break_even_ns(const km_verdict *verdict, sizes *at) {
    bool reduces = false;
    double copied = 0;
    for (unsigned i = 0; i < verdict->sharing->len; i++) {
        const km_sharing *sharing = &g_array_index(verdict->sharing, km_sharing, i);
        reduces |= sharing->kind == KM_REDUCTION;
        if (sharing->kind != KM_PRIVATE && sharing->kind != KM_WORKSPACE)
            copied += sharing->count ? fmin(value_of(at, sharing->count), KM_LARGEST_COPY / 8.0)
                                     : (double)sharing->variable->type->size / 8;
    }
    double start = exp(-(pays_weights[0] + reduces * pays_weights[2]) / pays_weights[1]);
    return start * (verdict->reorders_reals ? REORDERING_CAUTION : 1) +
           copied * COPY_PASSES * work_weights[KM_WORK_ADJACENT];
}

/* The time is taken to grow with the trip counts of the longest nest. */
static const char *condition_for(sizes *at, const km_nest *heaviest, double share_needed) {
    km_survey *survey = at->survey;
    g_autoptr(GString) product = g_string_new(NULL);
    g_autoptr(GPtrArray) ignored = g_ptr_array_new();
    double needed = share_needed;
    for (const km_nest *nest = heaviest; nest; nest = nest->outer) {
        const km_poly *span = km_bound(survey, span_of(survey, nest), true, NULL, ignored);
        const char *text = km_poly_text(survey, span);
        /* A load that an inner loop's bounds make may be invalid if this one has no turn. */
        if (!text || km_poly_is_constant(span, &(int64_t){0}) || (nest->depth && strchr(text, '[')))
            continue;
        bool plain = km_poly_atom(span);
        g_autofree char *factor =
            g_strconcat(plain ? "" : "(", text, plain ? "" : ")", product->len ? " * " : "", NULL);
        g_string_prepend(product, factor);
        needed *= fmax(value_of(at, span), 1);
    }
    if (!product->len)
        return NULL;
    double unit = pow(10, fmax(floor(log10(needed)) - 1, 0));
    return km_algebra_keep(&survey->algebra,
                           g_strdup_printf("%s%s > %.0f",
                                           strchr(product->str, '*') ? "(double)" : "",
                                           product->str, ceil(needed / unit) * unit));
}

/* Threads that are dealt neighbouring elements would fight over cache lines. */
static bool writes_neighbours(const km_survey *survey) {
    for (unsigned i = 0; i < survey->bases->len; i++) {
        const km_base *base = survey->bases->pdata[i];
        for (unsigned k = 0; k < base->accesses->len; k++) {
            const km_access *access = base->accesses->pdata[k];
            const km_place *place = &access->place;
            if (access->writes && place->count && place->at[place->count - 1].index->depth == 0)
                return true;
        }
    }
    return false;
}

static unsigned chunk_for(sizes *at) {
    km_survey *survey = at->survey;
    bool uneven = false;
    for (unsigned i = 1; i < survey->nests->len; i++) {
        const km_poly *span = span_of(survey, survey->nests->pdata[i]);
        uneven |= !span || (span->depth == 0 && !depends_on_data(span) &&
                            span->terms[0].factors[0]->kind == KM_ATOM_COUNTER);
    }
    bool many = trips_of(at, km_own_nest(survey)) >= 16 * LINE_ELEMENTS;
    return !uneven ? 0 : many && writes_neighbours(survey) ? LINE_ELEMENTS : 1;
}

km_worth km_weigh(km_verdict *verdict, double caution) {
    sizes at = {&verdict->survey, LARGEST_SIZE, false};
    km_worth worth;
    const km_nest *heaviest = estimate(&at, &worth);
    while (at.guessed && at.size > SMALLEST_SIZE &&
           !(worth.time_ns * repetitions(&at) <= longest_run_ns)) {
        at.size /= 2;
        heaviest = estimate(&at, &worth);
    }
    worth.is_guess = at.guessed;
    double needed = caution * break_even_ns(verdict, &at);
    worth.turns = trips_of(&at, km_own_nest(&verdict->survey));
    worth.pays = worth.time_ns > needed && worth.turns >= 2;
    worth.condition = worth.pays ? condition_for(&at, heaviest, needed / worth.time_ns) : NULL;
    worth.chunk = chunk_for(&at);
    return worth;
}
