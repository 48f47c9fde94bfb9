/* Hill climbing for size, on several lines at once. A line is a list of moves, each a few steps,
 * with the module after each. It is changed by adding a move at its end, or by changing one inside
 * it and replaying the rest. The better lines get more turns, and moves that gained are drawn more
 * often. */
#include "base/draw.h"
#include "labeler/passes/search.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define COMBINE "instcombine "
#define FOLD                                                                                       \
    "simplifycfg<no-keep-loops;hoist-common-insts;sink-common-insts;bonus-inst-threshold=8>"
#define PROMOTE "inferattrs lower-expect sroa early-cse<memssa> simplifycfg"
#define GLOBALS "ipsccp<no-func-spec> globalopt deadargelim function-attrs"
#define PRUNE "elim-avail-extern globalopt globaldce"

/* Oz, but for what adds instructions to save time. */
#define LEAN                                                                                       \
    "Oz@indvars-widen-indvars=0@disable-lftr=1@enable-pre=0@enable-noalias-to-md-conversion=0"

/* Inlining cannot be undone, so the lines start with different amounts of it. */
static const char *const openings[][8] = {
    {"elim-avail-extern", LEAN, "gvn<no-pre> " COMBINE FOLD},
    {PROMOTE, GLOBALS, "inline@inline-threshold=25", PRUNE, ("sroa gvn<no-pre> " COMBINE FOLD)},
    {"elim-avail-extern", LEAN "@inline-threshold=40", "gvn<no-pre> " COMBINE FOLD},
    {PROMOTE, GLOBALS, (COMBINE FOLD), "inline@inline-threshold=0", PRUNE,
     ("sroa gvn " COMBINE FOLD)},
    {"Oz", "gvn<no-pre> " COMBINE FOLD},
};

/* What brings out the gain of a step that at first adds instructions. */
static const char *const cleanings[] = {
    COMBINE FOLD,
    "sroa early-cse<memssa> " COMBINE FOLD,
    "sroa gvn " COMBINE "simplifycfg",
    "sroa gvn<no-pre> " FOLD " instsimplify adce",
    "sroa simplifycfg instsimplify",
};

/* What most often gains after an opening. These are drawn sooner than the grain's actions. */
static const char *const favourites[] = {
    "Oz",
    LEAN,
    LEAN "@inline-threshold=40",
    LEAN "@inline-threshold=400",
    GLOBALS " argpromotion " PRUNE,
    "attributor-light " PRUNE,
    "inline@inline-threshold=25 " PRUNE,
    "inline " PRUNE,
    "inline@inline-threshold=1000 " PRUNE,
    "iroutliner mergefunc",
    "loop-rotate@rotation-max-header-size=2",
    "loop-rotate@rotation-max-header-size=3 jump-threading",
    "loop-rotate " FOLD,
    "loop-rotate sink " FOLD,
    "loop-rotate licm gvn",
    "loop-rotate indvars loop-idiom loop-deletion",
    "loop-rotate loop-unroll-full@unroll-threshold=40",
    "indvars@indvars-widen-indvars=0@disable-lftr=1",
    "indvars",
    "licm gvn",
    "load-store-vectorizer",
    "slp-vectorizer vector-combine",
    "slp-vectorizer@slp-threshold=-2@slp-min-reg-size=16@slp-min-tree-size=1",
    "slp-vectorizer@slp-threshold=-8@slp-min-reg-size=16",
    "slp-vectorizer@slp-threshold=-20",
    "reg2mem gvn-hoist " FOLD " sroa",
    "reassociate early-cse<memssa> instcombine",
    "memcpyopt dse",
    "slsr",
    "gvn-hoist",
    "gvn-sink",
    "gvn",
    "gvn<no-pre>",
    "sink " FOLD,
    "correlated-propagation jump-threading",
    "jump-threading@jump-threading-threshold=0",
    FOLD "@phi-node-folding-threshold=30@two-entry-phi-node-folding-threshold=30",
};

enum {
    LINES = G_N_ELEMENTS(openings),
    PATIENCE = 200, /* turns without a gain, after which a line is stuck */
    GUESSED_TRIES = 5,
    LONGEST_KICK = 4,
};

/* The gains that are guessed in those tries. */
static const double favourite_gains = 1, action_gains = 0.08;
/* A step that multiplies the cost by more is not worth a cleaning. */
static const double most_growth = 1.5;

typedef struct {
    char *steps;
    km_pass_env *after;
} move;

typedef struct {
    GArray *moves;
    double cost;
    unsigned idle;     /* turns since it last gained */
    GHashTable *spent; /* the candidates that were tried at its end as it now is */
} line;

typedef struct {
    const char *steps;
    double tries, gains; /* they start at a guess */
} candidate;

typedef struct {
    km_pass_quest *quest;
    GRand *random;
    km_pass_env *start;
    GArray *candidates;
    GRegex *thresholds;
    line lines[LINES]; /* the cheapest first */
} climb;

static void clear_move(void *data) {
    move *own = data;
    g_free(own->steps);
    km_pass_env_free(own->after);
}

static GArray *new_moves(void) {
    GArray *moves = g_array_new(false, false, sizeof(move));
    g_array_set_clear_func(moves, clear_move);
    return moves;
}

static km_pass_env *before(const climb *work, const GArray *moves, guint index) {
    return index ? g_array_index(moves, move, index - 1).after : work->start;
}

static km_pass_env *end_of(const climb *work, const GArray *moves) {
    return before(work, moves, moves->len);
}

static bool same_shape(const km_pass_env *a, const km_pass_env *b) {
    return km_pass_env_shape(a) == km_pass_env_shape(b);
}

static bool add_move(climb *work, GArray *moves, const char *steps) {
    g_autoptr(km_pass_env) env = km_pass_env_fork(end_of(work, moves));
    if (km_pass_quest_over(work->quest) || !km_pass_quest_step(work->quest, env, steps))
        return false;
    g_array_append_vals(moves, &(move){g_strdup(steps), g_steal_pointer(&env)}, 1);
    return true;
}

/* Adds steps to the last move. */
static bool prolong(climb *work, GArray *moves, const char *steps) {
    move *last = &g_array_index(moves, move, moves->len - 1);
    if (!km_pass_quest_step(work->quest, last->after, steps))
        return false;
    g_autofree char *shorter = last->steps;
    last->steps = g_strjoin(" ", shorter, steps, NULL);
    return true;
}

static GArray *first_moves(const GArray *moves, guint count) {
    GArray *copy = new_moves();
    for (guint i = 0; i < count; i++) {
        const move *each = &g_array_index(moves, move, i);
        g_array_append_vals(copy, &(move){g_strdup(each->steps), km_pass_env_fork(each->after)}, 1);
    }
    return copy;
}

static bool happens(const climb *work, double chance) {
    return g_rand_double(work->random) < chance;
}

static gboolean vary_number(const GMatchInfo *match, GString *result, void *random) {
    g_autofree char *number = g_match_info_fetch(match, 0);
    double value = g_ascii_strtod(number, NULL);
    value = (value != 0 ? value : 5) * exp(g_rand_double_range(random, -1, 1));
    g_string_append_printf(result, "%ld", lround(CLAMP(value, -1000, 1000)));
    return false;
}

/* The same steps with other thresholds, each within a factor of e. */
static char *varied(const climb *work, const char *steps) {
    return g_regex_replace_eval(work->thresholds, steps, -1, 0, 0, vary_number, work->random, NULL);
}

static double chance_of(const candidate *each) {
    return each->gains / each->tries;
}

/* NULL if all are among `spent`, which may be NULL. */
static candidate *draw_candidate(const climb *work, GHashTable *spent) {
    candidate *drawn = NULL;
    double total = 0;
    for (guint i = 0; i < work->candidates->len; i++) {
        candidate *each = &g_array_index(work->candidates, candidate, i);
        if (spent && g_hash_table_contains(spent, each))
            continue;
        total += chance_of(each);
        if (g_rand_double(work->random) * total <= chance_of(each))
            drawn = each;
    }
    return drawn;
}

static const char *draw_cleaning(const climb *work) {
    return cleanings[km_draw_below(work->random, G_N_ELEMENTS(cleanings))];
}

/* The line takes the moves if they are cheaper, or as cheap and shorter. Returns the cost. */
static double offer(climb *work, line *own, GArray *moves) {
    km_pass_env *end = end_of(work, moves);
    double cost = km_pass_quest_cost(work->quest, end);
    bool shorter =
        strlen(km_pass_env_sequence(end)) < strlen(km_pass_env_sequence(end_of(work, own->moves)));
    if (cost > own->cost || (cost == own->cost && !shorter))
        return cost;
    if (cost < own->cost) {
        g_hash_table_remove_all(own->spent);
        own->idle = 0;
    }
    g_array_unref(own->moves);
    own->moves = first_moves(moves, moves->len);
    own->cost = cost;
    return cost;
}

/* Adds a candidate at the end, alone or else with a cleaning. */
static void extend(climb *work, line *own, candidate *drawn) {
    g_autoptr(GArray) moves = first_moves(own->moves, own->moves->len);
    g_autofree char *steps =
        happens(work, 0.4) ? varied(work, drawn->steps) : g_strdup(drawn->steps);
    if (strcmp(steps, drawn->steps) == 0)
        g_hash_table_add(own->spent, drawn);
    drawn->tries++;
    if (!add_move(work, moves, steps) || same_shape(end_of(work, own->moves), end_of(work, moves)))
        return;
    double cost = own->cost, reached = offer(work, own, moves);
    if (reached >= cost && reached < most_growth * cost &&
        prolong(work, moves, draw_cleaning(work)))
        offer(work, own, moves);
    drawn->gains += own->cost < cost;
}

/* Several steps with no regard to their cost, and a cleaning. */
static void kick(climb *work, line *own) {
    g_autoptr(GArray) moves = first_moves(own->moves, own->moves->len);
    if (!add_move(work, moves, draw_candidate(work, NULL)->steps))
        return;
    for (uint32_t more = 1 + km_draw_below(work->random, LONGEST_KICK - 1); more; more--)
        if (!prolong(work, moves, draw_candidate(work, NULL)->steps))
            return;
    if (!same_shape(end_of(work, own->moves), end_of(work, moves)) &&
        offer(work, own, moves) > own->cost && prolong(work, moves, draw_cleaning(work)))
        offer(work, own, moves);
}

/* A move of any line, which has gained there; or a candidate. */
static const char *draw_steps(const climb *work) {
    const GArray *moves = work->lines[km_draw_below(work->random, LINES)].moves;
    return moves->len && happens(work, 0.4)
               ? g_array_index(moves, move, km_draw_below(work->random, moves->len)).steps
               : draw_candidate(work, NULL)->steps;
}

static void edit(climb *work, line *own) {
    enum { DELETE, REPLACE, VARY, INSERT };
    g_autoptr(GArray) old = g_array_ref(own->moves);
    guint at = km_draw_below(work->random, old->len);
    const char *former = g_array_index(old, move, at).steps;
    uint32_t kind = km_draw_below(work->random, INSERT + 2);
    if (kind > INSERT || (kind == VARY && !g_regex_match(work->thresholds, former, 0, NULL)))
        kind = INSERT;
    g_autofree char *steps = kind == VARY ? varied(work, former) : g_strdup(draw_steps(work));
    g_autoptr(GArray) moves = first_moves(old, at);
    if (kind != DELETE && !add_move(work, moves, steps))
        return;
    for (guint next = at + (kind != INSERT); next < old->len; next++) {
        /* Once it is back on the old track, only a deletion has anything to gain. */
        if (kind != DELETE && same_shape(end_of(work, moves), before(work, old, next)))
            return;
        if (!add_move(work, moves, g_array_index(old, move, next).steps))
            return;
    }
    offer(work, own, moves);
}

static int cheaper_line_first(const void *first, const void *second) {
    const line *a = first, *b = second;
    return (a->cost > b->cost) - (a->cost < b->cost);
}

static void open_line(climb *work, line *own, const char *const *opening) {
    *own = (line){new_moves(), INFINITY, 0, g_hash_table_new(NULL, NULL)};
    g_autoptr(GArray) moves = new_moves();
    while (*opening && add_move(work, moves, *opening))
        opening++;
    if (moves->len)
        offer(work, own, moves);
}

static void close_line(line *own) {
    g_array_unref(own->moves);
    g_hash_table_unref(own->spent);
}

static void take_turn(climb *work) {
    qsort(work->lines, LINES, sizeof(line), cheaper_line_first);
    /* The best line is kept when it is stuck, but mostly rests. The others start again. */
    size_t rank = work->lines[0].idle > PATIENCE && happens(work, 0.7);
    while (rank + 1 < LINES && happens(work, 0.35))
        rank++;
    line *own = &work->lines[rank];
    if (++own->idle > PATIENCE && rank) {
        close_line(own);
        open_line(work, own, openings[km_draw_below(work->random, LINES)]);
    }
    candidate *drawn = draw_candidate(work, own->spent);
    if (drawn && happens(work, 0.45))
        extend(work, own, drawn);
    else if (!own->moves->len || happens(work, 0.3))
        kick(work, own);
    else
        edit(work, own);
}

static void add_candidates(GArray *candidates, const char *const *steps, size_t count,
                           double gains) {
    for (size_t i = 0; i < count; i++)
        g_array_append_vals(candidates, &(candidate){steps[i], GUESSED_TRIES, gains}, 1);
}

static bool search(km_pass_quest *quest, G_GNUC_UNUSED GError **error) {
    const km_pass_terms *terms = km_pass_quest_terms(quest);
    g_autoptr(km_pass_env) start = km_pass_quest_start(quest);
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(candidate));
    add_candidates(candidates, terms->actions, terms->action_count, action_gains);
    add_candidates(candidates, favourites, G_N_ELEMENTS(favourites), favourite_gains);
    g_autoptr(GRegex) thresholds = g_regex_new("(?<=threshold=|header-size=)-?\\d+", 0, 0, NULL);
    climb work = {quest, terms->random, start, candidates, thresholds, {{0}}};
    for (size_t i = 0; i < LINES; i++)
        open_line(&work, &work.lines[i], openings[i]);
    while (!km_pass_quest_over(quest))
        take_turn(&work);
    for (size_t i = 0; i < LINES; i++)
        close_line(&work.lines[i]);
    return true;
}

const km_pass_search km_climb_search = {"climb", "Hill climbing for size, from several openings",
                                        KM_GRAIN_PARAMETERS, search};
