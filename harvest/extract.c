#include "harvest/extract.h"

#include "formats/traits.h"
#include "harvest/hoist.h"
#include "harvest/missing/guess.h"
#include "harvest/missing/search.h"
#include "harvest/openmp/openmp.h"
#include "harvest/unit/slice.h"

enum { MOST_ROUNDS = 32 };

/* A kernel's name and place, which outlive the unit that they were found in. */
typedef struct {
    char *name;
    const km_text *text;
    unsigned line;
} wanted;

typedef struct {
    km_slice *slice;
    const char *standard; /* the option for a later OpenCL C than 1.2, or NULL */
    char *reason;         /* NULL if it builds */
    char *name;           /* of an outlined loop's function */
    bool is_unsupported, is_nested;
} attempt;

static void clear_attempt(attempt *made) {
    km_slice_free(made->slice);
    g_free(made->reason);
    g_free(made->name);
    *made = (attempt){0};
}

static char *build_options(const km_extraction *job, const attempt *made) {
    const char *parts[] = {job->options, made->standard, made->slice->options};
    GString *options = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (parts[i] && *parts[i])
            g_string_append_printf(options, "%s%s", options->len ? " " : "", parts[i]);
    return g_string_free(options, false);
}

static char *diagnose(const km_extraction *job, const attempt *made, GPtrArray *unknown) {
    g_autofree char *options = build_options(job, made);
    g_autoptr(GError) error = NULL;
    const char *undefined = made->slice->undefined;
    if (!job->frontend->check(&(km_code){.source = made->slice->source, .options = options},
                              unknown, &error))
        return g_strdup(error->message);
    if (undefined && unknown)
        g_ptr_array_add(unknown, g_strdup(undefined));
    return undefined ? g_strdup_printf("the function '%s' has no definition", undefined) : NULL;
}

static void record_files(const km_search *search, km_slice *slice) {
    for (guint i = 0; i < search->supplies->len; i++) {
        const km_supply *supply = search->supplies->pdata[i];
        if (supply->text && strstr(slice->source, supply->name))
            km_slice_record(slice, supply->name, strrchr(supply->text->path, '/') + 1,
                            supply->source);
    }
    if (search->unit->missing_include)
        km_slice_record(slice, search->unit->missing_include, NULL, "missing");
}

/* Keeps the edit only if the kernel then builds. */
static void try_hoisting(const km_extraction *job, attempt *made) {
    char *hoisted = km_hoist_locals(made->slice->source);
    if (!hoisted)
        return;
    char *written = made->slice->source;
    made->slice->source = hoisted;
    g_autofree char *reason = diagnose(job, made, NULL);
    made->slice->source = reason ? written : hoisted;
    g_free(reason ? hoisted : written);
    if (reason)
        return;
    g_clear_pointer(&made->reason, g_free);
    km_slice_record(made->slice, "__local", NULL, "moved");
}

static attempt attempt_kernel(const km_extraction *job, const km_unit *unit, const km_entry *entry,
                              GPtrArray *unknown) {
    attempt made = {.slice = km_slice_new(unit, entry)};
    made.reason = unit->problem ? g_strdup(unit->problem) : diagnose(job, &made, unknown);
    if (made.reason && !unit->problem && !unknown->len)
        try_hoisting(job, &made);
    if (!made.reason && !entry->name[0])
        made.reason = g_strdup("the kernel has no name");
    return made;
}

static attempt attempt_loop(const km_extraction *job, const km_unit *unit, const km_entry *entry,
                            GPtrArray *unknown) {
    km_loop_kernel loop = km_openmp_kernel(job, unit, entry, unknown);
    if (unit->problem) {
        g_free(loop.reason);
        loop.reason = g_strdup(unit->problem);
    }
    return (attempt){.slice = loop.slice,
                     .reason = loop.reason,
                     .name = loop.name,
                     .is_unsupported = loop.outcome == KM_UNSUPPORTED && !unit->problem,
                     .is_nested = loop.outcome == KM_UNKNOWN};
}

static attempt make_attempt(const km_extraction *job, const km_search *search,
                            const km_entry *entry, GPtrArray *unknown) {
    const km_unit *unit = search->unit;
    attempt made = (unit->is_c ? attempt_loop : attempt_kernel)(job, unit, entry, unknown);
    record_files(search, made.slice);
    if (made.reason && unknown->len && unit->missing_include) {
        g_autofree char *plain = made.reason;
        made.reason = g_strdup_printf("%s (the included file %s was not found)", plain,
                                      unit->missing_include);
    }
    return made;
}

static void try_later_standard(const km_extraction *job, attempt *made) {
    made->standard = "-cl-std=CL2.0";
    g_autofree char *reason = diagnose(job, made, NULL);
    if (reason)
        made->standard = NULL;
    else
        g_clear_pointer(&made->reason, g_free);
}

/* Supplies what can be found, and guesses too unless `guess` is negative, until the kernel builds
 * or nothing more helps. `made` and `unknown` are those of the last attempt, before and after. */
static bool improve(const km_extraction *job, km_search *search, const wanted *kernel, int guess,
                    attempt *made, GPtrArray *unknown) {
    for (int round = 0; round < MOST_ROUNDS && made->reason && !made->is_unsupported; round++) {
        guint before = search->supplies->len;
        if (!km_search_find(search, unknown) &&
            !(guess >= 0 && km_search_guess(search, unknown, (unsigned)guess)))
            break;
        const km_entry *entry = km_search_entry(search, kernel->name, kernel->line);
        entry = entry ? entry : km_search_entry(search, kernel->name, 0);
        if (!entry || search->unit->problem) {
            km_search_undo(search, before);
            break;
        }
        clear_attempt(made);
        g_ptr_array_set_size(unknown, 0);
        *made = make_attempt(job, search, entry, unknown);
    }
    return !made->reason || made->is_unsupported;
}

/* Guesses that do not help are taken back, so that the reason is the source's own fault. */
static void try_guesses(const km_extraction *job, km_search *search, const wanted *kernel,
                        attempt *made, GPtrArray *unknown) {
    guint trusted = search->supplies->len;
    for (int guess = 0; guess < KM_GUESS_ATTEMPTS; guess++) {
        g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
        for (guint i = 0; i < unknown->len; i++)
            g_ptr_array_add(names, g_strdup(unknown->pdata[i]));
        attempt guessed = {.reason = g_strdup(made->reason)};
        bool builds = improve(job, search, kernel, guess, &guessed, names);
        bool tried = search->supplies->len > trusted;
        clear_attempt(builds ? made : &guessed);
        if (builds)
            *made = guessed;
        else
            km_search_undo(search, trusted);
        if (builds || !tried)
            return;
    }
}

static attempt settle(const km_extraction *job, km_search *search, const wanted *kernel,
                      const km_entry *entry) {
    g_autoptr(GPtrArray) unknown = g_ptr_array_new_with_free_func(g_free);
    attempt made = make_attempt(job, search, entry, unknown);
    if (!job->clues || search->unit->problem || improve(job, search, kernel, -1, &made, unknown))
        return made;
    try_guesses(job, search, kernel, &made, unknown);
    if (made.reason && kernel->name[0] && !search->unit->is_c)
        try_later_standard(job, &made);
    return made;
}

static km_origin add_kernel(km_batch *into, km_kernel *kernel, km_origin origin) {
    origin.kernel = kernel->id = km_kernel_id(kernel);
    origin.id = km_origin_id(&origin);
    km_batch_add(into, &km_kernels, kernel);
    km_batch_add(into, &km_origins, &origin);
    return origin;
}

static km_kernel_kind kind_of(const km_extraction *job) {
    return job->scope->is_c ? KM_KIND_OPENMP : KM_KIND_OPENCL;
}

void km_add_unread(km_batch *into, km_kernel_kind kind, const km_origin *origin, km_outcome outcome,
                   const char *reason) {
    g_autofree char *line =
        origin->line > 0 ? g_strdup_printf(":%" G_GINT64_FORMAT, origin->line) : g_strdup("");
    g_autofree char *source = g_strdup_printf("// %s/%s%s: %s\n", origin->suite, origin->path, line,
                                              km_outcome_names[outcome]);
    km_kernel kernel = {
        .kind = kind, .entry = "", .source = source, .outcome = outcome, .reason = reason};
    km_origin place = *origin;
    place.line = origin->line > 0 ? origin->line : KM_MISSING;
    add_kernel(into, &kernel, place);
}

static char *path_of(const km_extraction *job, const km_text *text) {
    if (!job->root || !text->path)
        return g_strdup(job->origin.path);
    const char *below = km_path_below(text->path, job->root);
    return g_utf8_make_valid(below ? below : strrchr(text->path, '/') + 1, -1);
}

static void add_rows(const km_extraction *job, const wanted *found, const attempt *made) {
    /* The mark keeps a kernel that fails apart from the same text where it has what it needs. */
    g_autofree char *source = g_strconcat(made->reason ? "// Does not build.\n" : "",
                                          made->slice ? made->slice->source : "", NULL);
    g_autofree char *reason = made->reason ? g_utf8_make_valid(made->reason, -1) : NULL;
    g_autofree char *macros = made->slice ? km_json_text(made->slice->macros) : NULL;
    g_autofree char *path = path_of(job, found->text);
    km_kernel kernel = {.kind = kind_of(job),
                        .entry = made->name ? made->name : found->name,
                        .source = source,
                        .outcome = made->is_unsupported ? KM_UNSUPPORTED
                                   : reason             ? KM_BUILD_FAILED
                                                        : KM_OK,
                        .reason = reason};
    km_origin origin = job->origin;
    origin.name = kernel.entry;
    origin.path = path;
    origin.line = found->line;
    origin.macros = macros;
    origin = add_kernel(job->into, &kernel, origin);
    if (reason || !made->slice)
        return;
    g_autofree char *options = build_options(job, made);
    km_build build = {
        .kernel = kernel.id, .options = options, .open_macros = made->slice->open_macros};
    build.id = km_build_id(&build);
    km_batch_add(job->into, &km_builds, &build);
    km_traits_add_text(job->into, &kernel);
    km_traits_add_twin(job->into, &origin);
}

static void clear_wanted(void *data) {
    g_free(((wanted *)data)->name);
}

/* Lists the kernels that are not listed yet. Of hidden ones, the first of each name will do. */
static void list_kernels(const km_extraction *job, const GArray *entries, GArray *list,
                         GHashTable *listed) {
    guint known = list->len;
    for (guint i = 0; i < entries->len; i++) {
        const km_entry *entry = &g_array_index(entries, km_entry, i);
        void *index;
        bool repeats = g_hash_table_lookup_extended(listed, entry->name, NULL, &index) &&
                       (!entry->item || GPOINTER_TO_UINT(index) < known);
        if (repeats || (job->entry && !job->scope->is_c && strcmp(job->entry, entry->name) != 0))
            continue;
        wanted kernel = {g_strdup(entry->name), entry->text, entry->line};
        g_hash_table_insert(listed, kernel.name, GUINT_TO_POINTER(list->len));
        g_array_append_val(list, kernel);
    }
}

static const km_entry *locate(km_search *search, const wanted *kernel, guint *settled) {
    const km_entry *entry = km_search_entry(search, kernel->name, kernel->line);
    entry = entry ? entry : km_search_entry(search, kernel->name, 0);
    if (entry || !search->clues)
        return entry;
    /* A selector that showed one hidden kernel must not change the next. */
    *settled = MIN(*settled, search->supplies->len);
    km_search_undo(search, *settled);
    km_search_reveal(search, kernel->name);
    return km_search_entry(search, kernel->name, 0);
}

void km_extract(const km_extraction *job, const km_text *text) {
    guint given = job->supplies->len, settled = G_MAXUINT;
    km_search search = {job->scope, text, job->clues, job->supplies, NULL};
    km_search_begin(&search);
    g_autoptr(GArray) list = g_array_new(false, false, sizeof(wanted));
    g_array_set_clear_func(list, clear_wanted);
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    list_kernels(job, search.unit->entries, list, listed);
    if (job->clues)
        list_kernels(job, search.unit->hidden, list, listed);
    if (!list->len && !search.unit->macros->budget)
        km_add_unread(job->into, kind_of(job), &job->origin, KM_UNREADABLE, search.unit->problem);
    for (guint i = 0; i < list->len; i++) {
        wanted kernel = g_array_index(list, wanted, i);
        const km_entry *entry = locate(&search, &kernel, &settled);
        kernel.line = entry ? entry->line : kernel.line;
        attempt made = entry
                           ? settle(job, &search, &kernel, entry)
                           : (attempt){.reason = g_strdup("no macro was found that opens its #if")};
        if (!entry && search.unit->is_c)
            made.name = g_strdup_printf("%s_%u", job->origin.program, kernel.line);
        if (!made.is_nested && !(job->entry && made.name && strcmp(job->entry, made.name) != 0))
            add_rows(job, &kernel, &made);
        clear_attempt(&made);
    }
    km_unit_free(search.unit);
    g_ptr_array_set_size(job->supplies, (gint)given);
}

bool km_supply_option(GPtrArray *supplies, const char *definition, const char *source) {
    g_autofree char *valid = g_utf8_make_valid(definition, -1);
    g_auto(GStrv) parts = g_strsplit(valid, "=", 2);
    if (!parts[0] ||
        !g_regex_match_simple("^[A-Za-z_]\\w*(\\([\\w, .]*\\))?$", g_strstrip(parts[0]), 0, 0))
        return false;
    km_supplies_add(supplies, parts[0], parts[1] ? parts[1] : "1", source);
    return true;
}
