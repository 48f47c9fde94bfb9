/* Finds a file's edits, and applies a choice of them. */
#include "analysis/edits/region.h"

#include "analysis/load.h"
#include "formats/c/tokens.h"
#include "formats/program/program.h"

static unsigned *count_of(GHashTable *words, const char *word) {
    unsigned *count = g_hash_table_lookup(words, word);
    if (!count)
        g_hash_table_insert(words, g_strdup(word), count = g_new0(unsigned, 1));
    return count;
}

static void add_words(GHashTable *words, const km_c_tree *tree) {
    for (unsigned i = 0; i < tree->files->len; i++) {
        g_autoptr(km_tokens) tokens =
            km_tokenize(((const km_c_file *)tree->files->pdata[i])->text, 1);
        for (size_t k = 0; k < tokens->count; k++)
            if (tokens->at[k].kind == KM_TOKEN_NAME)
                ++*count_of(words, tokens->at[k].text);
    }
}

static GHashTable *new_words(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static GHashTable *new_names(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

/* Sorts the names that a file shares with others into those that it uses and that it defines. */
static void add_linked(km_candidates *all, const km_c_tree *tree, GHashTable *wanted,
                       GHashTable *defined) {
    g_autoptr(GPtrArray) names = km_c_find(tree->unit, KM_C_NAME);
    for (unsigned i = 0; i < names->len; i++) {
        const km_c_symbol *symbol = ((const km_c_node *)names->pdata[i])->symbol;
        if (symbol->is_system || symbol->is_extern)
            g_hash_table_add(all->library, g_strdup(symbol->name));
        if (symbol->is_extern && !symbol->is_system && !km_library_kind_of(symbol))
            g_hash_table_add(wanted, g_strdup(symbol->name));
    }
    for (unsigned i = 0; i < tree->symbols->len; i++) {
        const km_c_symbol *symbol = tree->symbols->pdata[i];
        if (!symbol->owner && !symbol->is_extern && !symbol->is_static)
            g_hash_table_add(defined, g_strdup(symbol->name));
    }
}

/* In C++ a call may lie where the tree does not show it, so each use of the name must be one. */
static bool shows_all_uses(const km_candidates *all, const km_c_symbol *symbol) {
    const GPtrArray *calls = km_use_of(all->plan.usage, symbol)->writes;
    const unsigned *count = g_hash_table_lookup(all->words, symbol->name);
    unsigned seen = 0;
    for (size_t i = 0; i < all->tree->unit->count; i++)
        seen += all->tree->unit->children[i]->symbol == symbol;
    for (unsigned i = 0; i < calls->len; i++)
        seen += !((const km_c_node *)calls->pdata[i])->span.begins_in_macro;
    return symbol->kind == KM_C_SYMBOL_FUNCTION && count && *count == seen;
}

/* Learns from the other sources which of this file's names they use, and what they call. */
static void read_others(km_candidates *all, const km_c_source *source, const char *const *others) {
    g_autoptr(GHashTable) wanted = new_names(), defined = new_names(), elsewhere = new_words();
    add_linked(all, all->tree, wanted, defined);
    for (; others && *others; others++) {
        g_autoptr(km_c_tree) tree =
            km_c_lower(&(km_c_source){.path = *others,
                                      .options = source->options,
                                      .is_cplusplus = km_is_cxx_source(*others)},
                       NULL);
        if (!tree)
            return;
        add_linked(all, tree, wanted, defined);
        add_words(elsewhere, tree);
        add_words(all->words, tree);
    }
    g_hash_table_foreach_remove(wanted, km_is_among, defined);
    all->is_whole = g_hash_table_size(wanted) == 0 && (others || !all->tree->is_cplusplus);
    km_usage *usage = all->plan.usage;
    for (unsigned i = 0; others && usage->has_main && i < all->tree->symbols->len; i++) {
        const km_c_symbol *symbol = all->tree->symbols->pdata[i];
        usage->uses[i].is_internal |= (!all->tree->is_cplusplus || shows_all_uses(all, symbol)) &&
                                      !symbol->owner && !symbol->is_extern && !symbol->is_system &&
                                      !g_str_equal(symbol->name, "main") &&
                                      !g_hash_table_contains(elsewhere, symbol->name);
    }
}

static void read_options(km_candidates *all, const char *const *options) {
    for (; options && *options; options++) {
        if (!g_str_has_prefix(*options, "-std=") && !g_str_equal(*options, "-ansi"))
            continue;
        all->is_strict = !g_str_has_prefix(*options, "-std=gnu") && !strstr(*options, "++");
        all->is_c89 = g_regex_match_simple("(ansi|89|90|199409)$", *options, 0, 0);
    }
}

static void clear_action(void *item) {
    g_array_unref(((km_action *)item)->patches);
    g_free(((km_action *)item)->shape);
}

static GPtrArray *parsing_options(const char *const *options, bool *has_openmp) {
    GPtrArray *kept = g_ptr_array_new();
    for (; options && *options; options++) {
        bool enables = g_str_has_prefix(*options, "-fopenmp");
        g_ptr_array_add(kept, enables ? KM_DEFINE_OPENMP : (char *)*options);
        *has_openmp |= enables;
    }
    g_ptr_array_add(kept, NULL);
    return kept;
}

static km_candidates *find(const km_c_source *given, const km_editor_options *options,
                           GError **error) {
    bool has_openmp = false;
    g_autoptr(GPtrArray) arguments = parsing_options(given->options, &has_openmp);
    km_c_source source = *given;
    source.is_cplusplus |= km_is_cxx_source(source.path);
    source.options = (const char *const *)arguments->pdata;
    km_c_tree *tree = km_c_lower(&source, error);
    if (!tree)
        return NULL;
    km_candidates *all = g_new(km_candidates, 1);
    *all = (km_candidates){
        .tree = tree,
        .file = tree->unit->span.file,
        .plan = {.tree = tree, .options = {.exact = true}, .usage = km_usage_new(tree)},
        .one_thread = options->one_thread,
        .words = new_words(),
        .library = new_names(),
        .work = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .hot = g_hash_table_new(NULL, NULL),
        .regions = g_ptr_array_new_with_free_func(km_region_free),
        .graph = km_edit_graph_new(),
        .actions = g_array_new(false, false, sizeof(km_action))};
    g_array_set_clear_func(all->actions, clear_action);
    add_words(all->words, tree);
    /* Such a program would be another one under -fopenmp. */
    all->one_thread |= !has_openmp && (g_hash_table_contains(all->words, "_OPENMP") ||
                                       g_hash_table_contains(all->words, "omp"));
    read_options(all, source.options);
    read_others(all, &source, options->others);
    km_plan_file(&all->plan);
    km_estimate_heat(all);
    km_offer_streams(all);
    km_offer_directives(all);
    km_offer_shapes(all);
    km_offer_hints(all);
    km_offer_restrict(all);
    km_offer_hoisting(all);
    km_offer_narrowing(all);
    km_relate_claims(all);
    km_edit_graph_join_sites(all->graph);
    return all;
}

static const km_edit_graph *graph(const km_candidates *all) {
    return all->graph;
}

/* Lines after a place go in first and in reverse, so that they close what others open, innermost
 * first. */
static void write_endings(const km_candidates *all, const bool *chosen, km_edits *edits) {
    for (unsigned edit = all->graph->count; edit-- > 0;) {
        const GArray *patches = km_action_of(all, edit)->patches;
        for (unsigned i = 0; chosen[edit] && i < patches->len; i++) {
            const km_patch *patch = &g_array_index(patches, km_patch, i);
            if (patch->how == KM_PATCH_LINES_AFTER)
                km_edits_append_lines(edits, patch->end, patch->begin, patch->text);
        }
    }
}

static void write_action(km_edits *edits, const km_action *action, const bool *chosen) {
    for (unsigned i = 0; i < action->patches->len; i++) {
        const km_patch *patch = &g_array_index(action->patches, km_patch, i);
        if (patch->how == KM_PATCH_REPLACE)
            km_edits_replace(edits, patch->begin, patch->end, patch->text);
        else if (patch->how == KM_PATCH_LINES_BEFORE)
            km_edits_insert_lines(edits, patch->begin, patch->text);
    }
    if (!action->plan)
        return;
    km_loop_plan plan = *action->plan;
    if (action->schedule && chosen[action->schedule])
        plan.worth.chunk = plan.worth.chunk ? 0 : 8;
    km_write_openmp(edits, &plan);
}

/* Writes a region if any of its shapes is chosen, with all else that is chosen inside it. */
static void write_region(const km_candidates *all, const km_region *region, const bool *chosen,
                         bool *is_written, km_edits *edits) {
    const km_c_node *root = region->root->node;
    g_autoptr(GPtrArray) shapes = g_ptr_array_new();
    for (unsigned i = 0; i < all->graph->count; i++)
        if (chosen[i] && km_action_of(all, i)->region == root)
            g_ptr_array_add(shapes, km_action_of(all, i)->shape);
    if (!shapes->len)
        return;
    g_autoptr(km_edits) inside = km_edits_new(all->file->text, all->file->size);
    km_write_shapes(region, shapes, inside);
    for (unsigned i = 0; i < all->graph->count; i++) {
        const km_action *action = km_action_of(all, i);
        if (chosen[i] && action->claim && km_c_contains(root, action->node)) {
            write_action(inside, action, chosen);
            is_written[i] = true;
        }
    }
    km_write_guarded(region, inside, edits);
}

static GString *apply(const km_candidates *all, const bool *chosen) {
    static const char *const macros[][2] = {
        {"KM_APART(", km_overlap_macro},
        {"KM_MIN(", "#define KM_MIN(a, b) ((a) < (b) ? (a) : (b))\n\n"},
        {"KM_MAX(", "#define KM_MAX(a, b) ((a) > (b) ? (a) : (b))\n\n"}};
    g_autoptr(km_edits) edits = km_edits_new(all->file->text, all->file->size);
    g_autofree bool *is_written = g_new0(bool, all->graph->count);
    write_endings(all, chosen, edits);
    for (unsigned i = 0; i < all->regions->len; i++)
        write_region(all, all->regions->pdata[i], chosen, is_written, edits);
    for (unsigned i = 0; i < all->graph->count; i++)
        if (chosen[i] && !is_written[i])
            write_action(edits, km_action_of(all, i), chosen);
    g_autoptr(GString) text = km_edits_apply(edits);
    for (size_t i = 0; i < G_N_ELEMENTS(macros); i++) {
        g_autofree char *definition = g_strconcat("#define ", macros[i][0], NULL);
        if (strstr(text->str, macros[i][0]) && !strstr(text->str, definition))
            km_edits_insert_lines(edits, km_first_code(all->file), macros[i][1]);
    }
    return km_edits_apply(edits);
}

static void free_candidates(km_candidates *all) {
    g_array_unref(all->actions);
    g_ptr_array_unref(all->regions);
    km_edit_graph_free(all->graph);
    g_hash_table_unref(all->hot);
    g_hash_table_unref(all->work);
    g_hash_table_unref(all->library);
    g_hash_table_unref(all->words);
    km_file_plan_clear(&all->plan);
    km_c_tree_free(all->tree);
    g_free(all);
}

KM_ANALYSIS_TABLE const km_editor_table km_editor = {find, graph, apply, free_candidates};
