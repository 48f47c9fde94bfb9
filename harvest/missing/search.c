#include "harvest/missing/search.h"

#include "harvest/missing/guess.h"

enum { MOST_TRIALS = 48, MOST_NAMES = 8, MOST_PROBLEMS = 8, DEEPEST_CONDITION = 3 };

typedef bool (*goal)(const km_unit *trial, const km_unit *before, const char *name);

static void refresh(km_search *search) {
    km_unit_free(search->unit);
    search->unit = km_scope_unit(search->scope, search->text, search->supplies);
}

void km_search_undo(km_search *search, guint count) {
    if (search->supplies->len == count)
        return;
    g_ptr_array_set_size(search->supplies, (gint)count);
    refresh(search);
}

static const km_entry *entry_in(const km_unit *unit, const char *name, unsigned line) {
    for (guint i = 0; i < unit->entries->len; i++) {
        const km_entry *entry = &g_array_index(unit->entries, km_entry, i);
        if ((!line || entry->line == line) && strcmp(entry->name, name) == 0)
            return entry;
    }
    return NULL;
}

const km_entry *km_search_entry(const km_search *search, const char *name, unsigned line) {
    return entry_in(search->unit, name, line);
}

static const km_clue *clue_for(const km_search *search, const char *name) {
    return km_clues_option(search->clues, search->scope, name);
}

static bool has_value(const km_search *search, const char *name) {
    const km_supply *supply = km_supplies_find(search->supplies, name);
    return supply && supply->value;
}

static void supply_clue(km_search *search, const char *name, const km_clue *clue) {
    km_supplies_add(search->supplies, name, clue->value, clue->varies ? "estimated" : "host")
        ->open = clue->varies;
}

/* Where the host chooses among classes of problem, the smallest is mostly a toy. */
static void supply_compared(km_search *search, const km_selector *selector, guint rank) {
    guint count = selector->values->len, first = clue_for(search, selector->name) ? count / 3 : 0;
    g_autofree char *value = g_strdup_printf(
        "%" G_GINT64_FORMAT, g_array_index(selector->values, int64_t, (first + rank) % count));
    km_supplies_add(search->supplies, selector->name, value, "guessed")->open = true;
}

static bool appears_in_code(const km_unit *unit, const char *name) {
    for (guint i = 0; i < unit->expanded->len; i++)
        if (km_token_is(km_token_array(unit->expanded) + i, name))
            return true;
    return false;
}

/* Supplies a selector's `rank`-th value: the host's, those it is compared with, then any. */
static bool supply_selector(km_search *search, const km_selector *selector, guint rank) {
    const km_clue *clue = clue_for(search, selector->name);
    bool host_knows = clue && clue->value && !(clue->varies && selector->values->len);
    if (host_knows && rank == 0) {
        supply_clue(search, selector->name, clue);
        return true;
    }
    rank -= host_knows;
    if (rank < selector->values->len)
        supply_compared(search, selector, rank);
    else if (rank > selector->values->len)
        return false;
    else if (!appears_in_code(search->unit, selector->name) ||
             !km_guess(search->unit, selector->name, clue, 0, search->supplies))
        km_supplies_add(search->supplies, selector->name, "1", "guessed");
    return true;
}

/* Keeps the last supply if it reaches the goal, and drops it otherwise. */
static bool try_last(km_search *search, goal reached, const char *name) {
    km_unit *trial = km_scope_unit(search->scope, search->text, search->supplies);
    bool better =
        trial->problem_count <= search->unit->problem_count && reached(trial, search->unit, name);
    km_unit_free(better ? search->unit : trial);
    if (better)
        search->unit = trial;
    else
        g_ptr_array_set_size(search->supplies, (gint)search->supplies->len - 1);
    return better;
}

/* Tries one more selector at a time, first those that the host is seen to pass. */
static bool try_selectors(km_search *search, goal reached, const char *name) {
    unsigned trials = 0;
    for (int from_host = 1; from_host >= 0; from_host--) {
        for (guint i = 0; i < search->unit->selectors->len; i++) {
            const km_selector *selector = search->unit->selectors->pdata[i];
            if ((clue_for(search, selector->name) != NULL) != from_host ||
                has_value(search, selector->name) || km_unit_defines(search->unit, selector->name))
                continue;
            for (guint rank = 0; trials < MOST_TRIALS && supply_selector(search, selector, rank);
                 rank++, trials++)
                if (try_last(search, reached, name))
                    return true;
        }
    }
    return false;
}

static bool has_fewer_problems(const km_unit *trial, const km_unit *before,
                               G_GNUC_UNUSED const char *name) {
    return trial->problem_count < before->problem_count;
}

static bool defines(const km_unit *trial, const km_unit *before, const char *name) {
    return km_unit_defines(trial, name) && trial->entries->len >= MIN(before->entries->len, 1);
}

static bool shows_kernel(const km_unit *trial, G_GNUC_UNUSED const km_unit *before,
                         const char *name) {
    return entry_in(trial, name, 0) != NULL;
}

/* Flags are left out: hosts list some for every device and precision, and pass only a few. */
static void supply_parameters(km_search *search) {
    guint before = search->supplies->len;
    for (guint i = 0; i < search->unit->selectors->len; i++) {
        const km_selector *selector = search->unit->selectors->pdata[i];
        const km_clue *clue = clue_for(search, selector->name);
        if (!clue || !clue->is_parameter || km_supplies_find(search->supplies, selector->name))
            continue;
        if (!clue->varies)
            supply_clue(search, selector->name, clue);
        else if (km_unit_defines(search->unit, selector->name))
            km_supplies_add(search->supplies, selector->name, NULL, "default")->open = true;
        else if (selector->values->len > 1)
            supply_compared(search, selector, 0);
    }
    if (search->supplies->len > before)
        refresh(search);
}

void km_search_begin(km_search *search) {
    refresh(search);
    if (!search->clues || !search->unit->macros->budget ||
        !(search->unit->entries->len + search->unit->hidden->len))
        return;
    supply_parameters(search);
    for (int i = 0; i < MOST_PROBLEMS && search->unit->problem; i++)
        if (!try_selectors(search, has_fewer_problems, NULL))
            break;
}

/* A file that is already put first cannot help by being put first again. */
static bool supply_definition(km_search *search, const char *name) {
    const km_text *first = NULL;
    for (guint i = 0; i < search->supplies->len; i++) {
        const km_supply *supply = search->supplies->pdata[i];
        first = supply->text ? supply->text : first;
    }
    guint count = search->supplies->len;
    if (!km_clues_supply_definition(search->clues, search->scope, search->text, name,
                                    search->supplies))
        return false;
    if (first && ((km_supply *)search->supplies->pdata[count])->text == first) {
        g_ptr_array_set_size(search->supplies, (gint)count);
        return false;
    }
    refresh(search);
    return true;
}

bool km_search_find(km_search *search, const GPtrArray *unknown) {
    guint before = search->supplies->len;
    for (guint i = 0; i < unknown->len; i++) {
        const km_clue *clue = clue_for(search, unknown->pdata[i]);
        if (clue && clue->value && !has_value(search, unknown->pdata[i]))
            supply_clue(search, unknown->pdata[i], clue);
    }
    if (search->supplies->len > before) {
        refresh(search);
        return true;
    }
    for (guint i = 0; i < MIN(unknown->len, MOST_NAMES); i++) {
        const char *name = unknown->pdata[i];
        if (clue_for(search, name) || has_value(search, name))
            continue;
        if (g_hash_table_contains(search->unit->skipped, name) &&
            !km_unit_defines(search->unit, name) && try_selectors(search, defines, name))
            return true;
        if (supply_definition(search, name))
            return true;
    }
    return false;
}

bool km_search_guess(km_search *search, const GPtrArray *unknown, unsigned attempt) {
    bool guessed = false;
    for (guint i = 0; i < unknown->len; i++) {
        const char *name = unknown->pdata[i];
        if (!km_unit_defines(search->unit, name))
            guessed |=
                km_guess(search->unit, name, clue_for(search, name), attempt, search->supplies);
    }
    if (guessed)
        refresh(search);
    return guessed;
}

/* The selector that was supplied has left the list, so a list as long has a new one. */
static bool shows_selector(const km_unit *trial, const km_unit *before,
                           G_GNUC_UNUSED const char *name) {
    return trial->selectors->len >= before->selectors->len;
}

bool km_search_reveal(km_search *search, const char *kernel) {
    guint before = search->supplies->len;
    for (int depth = 0; depth < DEEPEST_CONDITION; depth++) {
        if (try_selectors(search, shows_kernel, kernel))
            return true;
        if (!try_selectors(search, shows_selector, NULL))
            break;
    }
    km_search_undo(search, before);
    return false;
}
