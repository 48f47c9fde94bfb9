/* Hill climbing for run time. Each try costs a build and a run, so it does not start from nothing,
 * but turns the dials of O3: each alone at first, and then at random from the best so far. */
#include "base/draw.h"
#include "labeler/passes/search.h"

#include <string.h>

/* A setting is knobs for O3, or steps to take before it. */
static const char *const dials[][5] = {
    {"@inline-threshold=1000", "@inline-threshold=5000", "@inline-threshold=25"},
    {"@unroll-threshold=1200", "@unroll-threshold=0", "@unroll-threshold=4000"},
    {"@unroll-runtime=0", "@unroll-runtime=1@unroll-runtime-multi-exit=1", "@unroll-count=4",
     "@unroll-max-count=2"},
    {"@enable-loopinterchange=1", "@enable-loopinterchange=1@loop-interchange-threshold=-10"},
    {"@enable-unroll-and-jam=1@allow-unroll-and-jam=1"},
    {"@force-vector-interleave=1", "@force-vector-interleave=8", "@force-vector-interleave=2"},
    {"@vectorize-loops=0", "@force-vector-width=4", "@vectorizer-maximize-bandwidth=1",
     "@force-vector-width=16"},
    {"@slp-threshold=10000", "@slp-threshold=-5"},
    {"@force-ordered-reductions=1"},
    {"@enable-dfa-jump-thread=1"},
    {"@extra-vectorizer-passes=1"},
    {"@enable-loop-distribute=1"},
    {"@force-specialization=1@funcspec-for-literal-constant=1"},
    {"@unswitch-threshold=500", "@unswitch-threshold=0"},
    {"@phi-node-folding-threshold=12@two-entry-phi-node-folding-threshold=16",
     "@phi-node-folding-threshold=0@two-entry-phi-node-folding-threshold=0"},
    {"o3-early o3-globals o3-inline o3-prune ", "O3 ", "Oz ",
     "o3-early o3-globals o3-inline loop-simplify loop-rotate loop-fusion "},
};

enum { DIALS = G_N_ELEMENTS(dials), SETTINGS = G_N_ELEMENTS(dials[0]) };

/* For each dial, 0 or a setting's place from 1. */
typedef struct {
    uint8_t at[DIALS];
} tuning;

typedef struct {
    km_pass_quest *quest;
    GHashTable *tried; /* sequences */
    tuning best;
    double cost;
} tuner;

static char *sequence_of(const tuning *set) {
    GString *text = g_string_new("O3");
    for (size_t i = 0; i < DIALS; i++) {
        const char *setting = set->at[i] ? dials[i][set->at[i] - 1] : "";
        g_string_insert(text, *setting == '@' ? -1 : 0, setting);
    }
    return g_string_free(text, false);
}

/* False if it has been tried before. */
static bool try_tuning(tuner *work, tuning set) {
    /* A smaller gain is likely noise, and would carry a useless setting along. */
    const double least_gain = 0.01;
    char *sequence = sequence_of(&set);
    if (!g_hash_table_add(work->tried, sequence))
        return false;
    double cost = km_pass_quest_try(work->quest, sequence);
    if (cost < (1 - least_gain) * work->cost) {
        work->best = set;
        work->cost = cost;
    }
    return true;
}

static tuning turned_at_random(const tuner *work, size_t turns) {
    GRand *random = km_pass_quest_terms(work->quest)->random;
    tuning set = work->best;
    while (turns--) {
        uint32_t dial = km_draw_below(random, DIALS);
        set.at[dial] = (uint8_t)km_draw_below(random, g_strv_length((char **)dials[dial]) + 1);
    }
    return set;
}

static bool search(km_pass_quest *quest, G_GNUC_UNUSED GError **error) {
    g_autoptr(GHashTable) tried = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    tuner work = {quest, tried, {{0}}, km_pass_quest_terms(quest)->baseline_cost};
    try_tuning(&work, work.best);
    for (size_t setting = 0; setting < SETTINGS; setting++) {
        for (size_t dial = 0; dial < DIALS && !km_pass_quest_over(quest); dial++) {
            tuning set = work.best;
            set.at[dial] = (uint8_t)(setting + 1);
            if (dials[dial][setting])
                try_tuning(&work, set);
        }
    }
    for (size_t turns = 2; !km_pass_quest_over(quest);)
        turns = try_tuning(&work, turned_at_random(&work, turns)) ? 2 : turns + 1;
    return true;
}

const km_pass_search km_tune_search = {"tune", "Hill climbing for time, over O3's knobs",
                                       KM_GRAIN_PARAMETERS, search};
