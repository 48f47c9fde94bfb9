/* Where a program is likely to spend its time, from trip counts alone. No proof rests on this. */
#include "analysis/edits/candidates.h"

#include "base/compare.h"

#include <math.h>

enum { UNKNOWN_TRIPS = 500, DEEPEST_CALLER = 4, MOST_HOT_LOOPS = 32 };
/* Against a node of arithmetic. */
enum { CALL_WORK = 20, STREAM_WORK = 400 };
/* Where all sizes are known, a loop with a smaller share is left alone. */
static const double least_share = 2e-4;

double km_usual_trips(const km_candidates *all, const km_c_node *loop) {
    int64_t trips = 0;
    return km_typical_trips(all->plan.usage, loop, &trips) ? fmax((double)trips, 1) : UNKNOWN_TRIPS;
}

typedef struct {
    const km_c_node *loop;
    double work;
} own_work;

static double times_reached(const km_candidates *all, const km_c_node *node, unsigned depth,
                            bool *is_guess) {
    double times = 1, calls = 0;
    for (const km_c_node *outer = node; outer; outer = outer->parent)
        if (km_c_is_loop(outer)) {
            times *= km_usual_trips(all, outer);
            *is_guess |= !km_typical_trips(all->plan.usage, outer, &(int64_t){0});
        }
    const km_c_symbol *function = km_c_function_of(node);
    const GPtrArray *callers = function ? km_use_of(all->plan.usage, function)->writes : NULL;
    for (unsigned i = 0; callers && depth < DEEPEST_CALLER && i < MIN(callers->len, 8); i++) {
        bool recursive = km_c_function_of(callers->pdata[i]) == function;
        *is_guess |= recursive;
        calls +=
            recursive ? UNKNOWN_TRIPS : times_reached(all, callers->pdata[i], depth + 1, is_guess);
    }
    *is_guess |= !function || function->address_taken;
    return fmin(times * fmax(calls, 1), 1e30);
}

/* Without the loops inside. */
static double work_in(const km_c_node *node) {
    if (!node || km_c_is_loop(node))
        return 0;
    double work = 1;
    if (node->kind == KM_C_CALL)
        work = km_library_kind_of(node->symbol) == KM_LIBRARY_STREAMS ? STREAM_WORK : CALL_WORK;
    else if (node->kind == KM_C_OPAQUE && node->type->record && strstr(node->type->name, "stream"))
        work = STREAM_WORK / 2.0;
    for (size_t i = 0; i < node->count; i++)
        work += work_in(node->children[i]);
    return work;
}

static int heaviest_first(const void *a, const void *b) {
    return km_compare_doubles(&((const own_work *)b)->work, &((const own_work *)a)->work);
}

static void add_share(km_candidates *all, const km_c_node *node, double share) {
    double *sum = g_hash_table_lookup(all->work, node);
    if (!sum)
        g_hash_table_insert(all->work, (void *)node, sum = g_new0(double, 1));
    *sum += share;
}

void km_estimate_heat(km_candidates *all) {
    g_autoptr(GArray) loops = g_array_new(false, false, sizeof(own_work));
    double total = 0;
    bool is_guess = false;
    for (unsigned i = 0; i < all->plan.loops->len; i++) {
        own_work own = {.loop = ((const km_loop_plan *)all->plan.loops->pdata[i])->loop};
        for (size_t k = 0; k < own.loop->count; k++)
            own.work += work_in(own.loop->children[k]);
        own.work *= times_reached(all, own.loop, 0, &is_guess);
        total += own.work;
        g_array_append_val(loops, own);
    }
    g_array_sort(loops, heaviest_first);
    for (unsigned i = 0; i < loops->len; i++) {
        const own_work *own = &g_array_index(loops, own_work, i);
        double share = own->work / fmax(total, 1);
        for (const km_c_node *node = own->loop; node; node = node->parent) {
            if (!km_c_is_loop(node) && node->kind != KM_C_DECLARE)
                continue;
            add_share(all, node, share);
            if (i < MOST_HOT_LOOPS && (is_guess || share >= least_share))
                g_hash_table_add(all->hot, (void *)node);
        }
    }
}

double km_weight_of(const km_candidates *all, const km_c_node *node) {
    for (const km_c_node *outer = node; outer; outer = outer->parent) {
        const double *share = g_hash_table_lookup(all->work, outer);
        if (share && (outer == node || km_c_is_loop(outer)))
            return fmin(*share, 1);
    }
    return 0;
}

bool km_is_hot(const km_candidates *all, const km_c_node *loop) {
    return g_hash_table_contains(all->hot, loop);
}
