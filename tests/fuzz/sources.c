/* Code, and what harvest reads around it. Clang is left out: it is not ours, and would take nearly
 * all the time. */
#include "tests/fuzz/targets.h"

#include "analysis/ir/lexeme.h"
#include "analysis/lower/lowerer.h"
#include "formats/traits.h"
#include "harvest/file.h"
#include "harvest/hoist.h"
#include "harvest/literals.h"
#include "harvest/tree/settings.h"
#include "harvest/unit/directives.h"
#include "harvest/unit/expression.h"
#include "harvest/unit/slice.h"

static void fuzz_tokens(km_fuzz_input input) {
    g_autoptr(km_tokens) tokens = km_tokenize(input.text, 1);
    g_assert_cmpint(tokens->at[tokens->count].kind, ==, KM_TOKEN_END);
    g_autoptr(GString) printed = g_string_new(NULL);
    for (const km_token *at = tokens->at; at->kind != KM_TOKEN_END; at++) {
        g_assert_true(*at->text && g_utf8_validate(at->text, -1, NULL));
        km_token_print(printed, at);
        km_is_loop_directive(at);
        km_is_loop_pragma(at);
    }
    g_free(km_hoist_locals(input.text));
    g_autoptr(km_batch) rows = km_batch_new();
    km_traits_add_text(rows, &(km_kernel){.entry = "k", .source = input.text});
}

static bool name_length(const char *name, km_constant *value, void *data G_GNUC_UNUSED) {
    *value = (km_constant){.whole = (int64_t)strlen(name), .real = (double)strlen(name)};
    return g_ascii_isupper(*name);
}

static void fuzz_expression(km_fuzz_input input) {
    g_autoptr(km_tokens) tokens = km_tokenize(input.text, 1);
    km_constant value;
    km_evaluate(tokens->at, tokens->count, NULL, NULL, &value);
    if (km_evaluate(tokens->at, tokens->count, name_length, NULL, &value))
        g_free(km_constant_text(value));
}

static void fuzz_literals(km_fuzz_input input) {
    g_autoptr(km_tokens) tokens = km_tokenize(input.text, 1);
    g_autoptr(GPtrArray) literals = km_literals_find(tokens);
    for (guint i = 0; i < literals->len; i++) {
        const km_literal *literal = literals->pdata[i];
        guint holes = 0;
        for (const char *at = literal->text->str; *at; at++)
            holes += *at == KM_HOLE;
        g_assert_cmpuint(holes, ==, literal->holes->len);
    }
    g_autoptr(GPtrArray) inner = g_ptr_array_new_with_free_func((GDestroyNotify)km_tokens_free);
    km_stringified_find(tokens, inner);
    km_tokens *unwrapped = km_unwrap(tokens);
    if (unwrapped)
        km_tokens_free(unwrapped);
}

static const km_text *include_header(const char *name, const km_text *from G_GNUC_UNUSED,
                                     void *header, GError **error G_GNUC_UNUSED) {
    return g_str_has_suffix(name, ".h") ? header : NULL;
}

/* A form feed parts a source from its header. */
static void fuzz_preprocess(km_fuzz_input input) {
    g_auto(GStrv) parts = g_strsplit(*input.text ? input.text : " ", "\f", 2);
    g_autoptr(km_tokens) source = km_tokenize(parts[0], 1);
    g_autoptr(km_tokens) header = km_tokenize(parts[1] ? parts[1] : "", 1);
    km_text texts[] = {{"/a", source}, {"/b.h", header}};
    for (int is_c = 0; is_c < 2; is_c++) {
        g_autoptr(km_unit) unit = km_unit_new(&(km_unit_input){.text = &texts[0],
                                                               .include = include_header,
                                                               .data = &texts[1],
                                                               .is_c = is_c,
                                                               .lists_serial = is_c});
        for (guint i = 0; i < MIN(unit->entries->len, 4); i++)
            km_slice_free(km_slice_new(unit, &g_array_index(unit->entries, km_entry, i)));
    }
}

/* Takes names in capitals that are not defined for unknown, which sets the search going. */
static bool check_capitals(const km_code *code, GPtrArray *unknown, GError **error) {
    g_autoptr(km_tokens) tokens = km_tokenize(code->source, 1);
    for (const km_token *at = tokens->at; at->kind != KM_TOKEN_END; at++) {
        g_autofree char *defined = g_strconcat("define ", at->text, NULL);
        if (at->kind != KM_TOKEN_NAME || !g_ascii_isupper(*at->text) ||
            strstr(code->source, defined) || strstr(code->options, at->text))
            continue;
        if (unknown)
            g_ptr_array_add(unknown, g_strdup(at->text));
        return km_fail(error, "%s is unknown", at->text);
    }
    return true;
}

/* Form feeds part the files of one tree. */
static km_tree *plant_tree(const char *text) {
    static const char *const names[] = {"a.cl", "host.cpp", "b.h", "Makefile", "LICENSE"};
    g_auto(GStrv) parts = g_strsplit(text, "\f", G_N_ELEMENTS(names));
    for (guint i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *part = i < g_strv_length(parts) ? parts[i] : "";
        g_free(km_fuzz_file(names[i], part, strlen(part)));
    }
    km_tree *tree = km_tree_new();
    g_assert_true(km_tree_add(tree, km_fuzz_folder(), NULL, NULL));
    return tree;
}

static void check_texts(const km_batch *rows, const km_table *table) {
    for (size_t i = 0; i < km_batch_count(rows, table); i++) {
        for (size_t c = 0; c < table->column_count; c++) {
            km_bytes cell = km_cell_get(&table->columns[c], km_batch_row(rows, table, i));
            g_assert_true(table->columns[c].type != KM_COLUMN_TEXT ||
                          g_utf8_validate_len(cell.data, cell.size, NULL));
        }
    }
}

static void fuzz_harvest(km_fuzz_input input) {
    g_autoptr(km_tree) tree = plant_tree(input.text);
    g_autofree char *catalogue = km_fuzz_file("catalogue", "\n", 1);
    g_autoptr(km_layout) layout = km_layout_new(catalogue, NULL);
    g_autoptr(km_library) library = km_library_new(tree);
    g_autoptr(GHashTable) licences = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    km_harvester harvester = {.frontend = &(km_frontend_table){check_capitals},
                              .tree = tree,
                              .layout = layout,
                              .library = library,
                              .clues = km_clues_new(),
                              .licences = licences,
                              .takes_opencl = true};
    for (guint i = 0; i < tree->sources->len; i++) {
        g_autoptr(km_batch) rows = km_batch_new();
        km_harvest_file(&harvester, tree->sources->pdata[i], rows, NULL);
        for (const km_table *const *table = km_tables; *table; table++)
            check_texts(rows, *table);
    }
    km_clues_free(harvester.clues);
}

static void fuzz_settings(km_fuzz_input input) {
    g_autofree char *path = km_fuzz_file("kernelmill.ini", input.bytes.data, input.bytes.size);
    g_autofree char *source = km_fuzz_file("a.cl", "", 0);
    g_autoptr(km_tree) tree = km_tree_new();
    g_assert_true(km_tree_add(tree, source, NULL, NULL));
    g_auto(km_settings) settings = {0};
    g_autoptr(GError) error = NULL;
    g_assert_true(km_settings_read(&settings, tree, tree->sources->pdata[0], &error) == !error);
    (void)remove(path);
}

static void fuzz_pragma(km_fuzz_input input) {
    g_autoptr(km_c_tree) tree = km_c_tree_new();
    km_c_pragma pragma = {.text = input.text};
    km_lower_parse_directive(&(km_lowerer){.tree = tree}, &pragma);
    km_lower_stands_alone(&pragma);
    for (size_t i = 0; i < pragma.clause_count; i++)
        for (size_t k = 0; k < pragma.clauses[i].count; k++)
            g_assert_nonnull(pragma.clauses[i].items[k]);
}

static void fuzz_ir(km_fuzz_input input) {
    for (km_lexeme at = km_lexeme_first(input.text); at.kind; at = km_lexeme_next(at)) {
        g_assert_cmpuint(at.length, >, 0);
        km_lexeme_next_plain(at);
        if (at.kind == KM_LEXEME_LOCAL || at.kind == KM_LEXEME_GLOBAL)
            g_free(km_lexeme_name(at));
    }
}

const km_fuzz_target km_fuzz_source_targets[] = {
    {"tokens", fuzz_tokens},
    {"expression", fuzz_expression},
    {"literals", fuzz_literals},
    {"preprocess", fuzz_preprocess},
    {"harvest", fuzz_harvest},
    {"settings", fuzz_settings},
    {"pragma", fuzz_pragma},
    {"ir", fuzz_ir},
    {0},
};
