/* Edited programs are compiled, run, and compared with the original. */
#include "analysis/editor.h"
#include "analysis/load.h"
#include "base/system.h"
#include "formats/c/tokens.h"
#include "tests/support/random_nests.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static const km_editor_table *editor;
static char *folder;

static km_candidates *find(const char *path, const char *text) {
    g_autoptr(GError) error = NULL;
    km_candidates *all =
        editor->find(&(km_c_source){.path = path, .text = text},
                     &(km_editor_options){.others = (const char *[]){NULL}}, &error);
    assert_string_equal(error ? error->message : "", "");
    return all;
}

/* What it prints on both streams, each on its own. The file is kept if anything fails. */
static char *output_of(const char *name, const char *text, const char *options) {
    g_autofree char *path = g_build_filename(folder, name, NULL), *errors = NULL;
    assert_true(g_file_set_contents(path, text, -1, NULL));
    g_autofree char *command = g_strdup_printf(
        "%s %s -w -fopenmp %s %s -lm -o program && echo 57 ab | OMP_NUM_THREADS=3 "
        "OMP_WAIT_POLICY=passive ./program 2>errors && cat errors",
        KM_CLANG, g_str_has_suffix(name, ".c") ? "" : "--driver-mode=g++", options, name);
    char *output = NULL;
    int status = 0;
    assert_true(g_spawn_sync(folder, (char *[]){"/bin/sh", "-c", command, NULL}, NULL, 0, NULL,
                             NULL, &output, &errors, &status, NULL));
    if (status)
        fail_msg("%s fails with status %d: %s", path, status, errors);
    return output;
}

static bool is_valid(const km_edit_graph *graph, const bool *chosen) {
    bool valid = true;
    for (unsigned i = 0; i < graph->count; i++) {
        const km_edit *edit = &graph->edits[i];
        for (unsigned k = 0; chosen[i] && k < edit->needs->len; k++)
            valid &= chosen[g_array_index(edit->needs, unsigned, k)];
        for (unsigned k = 0; chosen[i] && k < edit->conflicts->len; k++)
            valid &= !chosen[g_array_index(edit->conflicts, unsigned, k)];
    }
    return valid;
}

/* Draw 0 is the model's own choice. Later ones prefer the edits that have not been taken yet, and
 * only one prefers hints, which conflict with all else. */
static GString *draw(const km_candidates *all, unsigned number, GRand *random, bool *taken) {
    const km_edit_graph *graph = editor->graph(all);
    g_autofree bool *chosen = g_new(bool, graph->count);
    g_autofree double *chances = g_new(double, graph->count);
    for (unsigned i = 0; i < graph->count; i++) {
        chosen[i] = number ? g_rand_double(random) < 0.7 : graph->edits[i].prior > 0.5;
        bool is_hint = km_word_in(graph->edits[i].kind, "unroll vectorize");
        chances[i] = g_rand_double(random) + taken[i] + is_hint * (number == 2 ? -1 : 1);
    }
    km_edit_graph_repair(graph, chances, chosen);
    assert_true(is_valid(graph, chosen));
    for (unsigned i = 0; i < graph->count; i++)
        taken[i] |= chosen[i];
    return editor->apply(all, chosen);
}

/* Adds the kinds that were tried to a set. */
static void compare_draws(const char *name, const char *text, const char *options, unsigned draws,
                          unsigned comments, GHashTable *kinds) {
    km_candidates *all = find(name, text);
    const km_edit_graph *graph = editor->graph(all);
    g_autofree char *original = g_strconcat("original_", name, NULL),
                    *expected = output_of(original, text, options);
    g_autofree bool *taken = g_new0(bool, graph->count);
    g_autoptr(GRand) random = g_rand_new_with_seed(g_str_hash(text));
    for (unsigned number = 0; number < draws; number++) {
        g_autoptr(GString) edited = draw(all, number, random, taken);
        g_autofree char *output = output_of(name, edited->str, options);
        if (!g_str_equal(output, expected))
            fail_msg("%s/%s does not print what %s does", folder, name, original);
        for (unsigned i = 0; i < comments; i++) {
            g_autofree char *comment = g_strdup_printf("note %u.", i);
            if (!strstr(edited->str, comment))
                fail_msg("%s/%s lost %s", folder, name, comment);
        }
    }
    for (unsigned i = 0; i < graph->count; i++)
        if (taken[i])
            g_hash_table_add(kinds, (void *)graph->edits[i].kind);
    editor->free(all);
}

static void assert_kinds(GHashTable *kinds, const char *expected) {
    g_auto(GStrv) each = g_strsplit(expected, " ", -1);
    for (char **kind = each; *kind; kind++)
        if (!g_hash_table_contains(kinds, g_intern_string(*kind)))
            fail_msg("no %s edit was tried", *kind);
}

/* KERNELMILL_TEST_SEEDS=FIRST,END tries other programs. */
static void random_nests_keep_their_output(G_GNUC_UNUSED void **state) {
    const char *range = g_getenv("KERNELMILL_TEST_SEEDS");
    char *rest = NULL;
    unsigned first = (unsigned)g_ascii_strtoull(range ? range : "0,6", &rest, 10);
    g_autoptr(GHashTable) kinds = g_hash_table_new(NULL, NULL);
    for (unsigned seed = first; seed < g_ascii_strtoull(rest + 1, NULL, 10); seed++) {
        unsigned comments = 0;
        g_autofree char *text = km_random_nests(seed, &comments);
        compare_draws("nests.c", text, "-O0", 4, comments, kinds);
    }
    assert_kinds(kinds, "parallel schedule distribute interchange tile pack jam expand accumulate");
}

static void compare_file(const char *name, const char *expected_kinds) {
    g_autofree char *path = g_strdup_printf("tests/analysis/edits/%s.txt", name), *text = NULL;
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    g_autoptr(GHashTable) kinds = g_hash_table_new(NULL, NULL);
    compare_draws(name, text, "-O2 -march=native", 3, 0, kinds);
    assert_kinds(kinds, expected_kinds);
}

static void reals_keep_every_bit_under_the_optimizer(G_GNUC_UNUSED void **state) {
    compare_file("reals.c", "jam tile interchange expand restrict hoist narrow buffer unlocked");
}

static void a_cplusplus_program_keeps_its_output(G_GNUC_UNUSED void **state) {
    compare_file("streams.cpp", "newline untie unsync parallel expand restrict hoist unroll");
}

/* Each case is "// NAME +KIND -KIND...", and then code that follows the file's first lines. */
static void check_case(const char *prelude, const char *text) {
    g_autofree char *heading = g_strndup(text, strcspn(text, "\n"));
    g_autofree char *source = g_strconcat(prelude, text + strlen(heading), NULL);
    km_candidates *all = find(strstr(heading, "C++") ? "case.cpp" : "case.c", source);
    const km_edit_graph *graph = editor->graph(all);
    g_auto(GStrv) words = g_strsplit(heading, " ", -1);
    for (char **word = words; *word; word++) {
        bool is_offered = false;
        for (unsigned i = 0; i < graph->count; i++)
            is_offered |= g_str_equal(graph->edits[i].kind, *word + 1);
        if (**word == (is_offered ? '-' : '+'))
            fail_msg("%s: %s is %soffered", heading, *word + 1, is_offered ? "" : "not ");
    }
    editor->free(all);
}

static void illegal_edits_are_refused_and_their_legal_twins_offered(G_GNUC_UNUSED void **state) {
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents("tests/analysis/edits/cases.txt", &text, NULL, NULL));
    g_auto(GStrv) cases = g_strsplit(text, "\n// ", -1);
    assert_true(g_strv_length(cases) > 40);
    for (char **each = cases + 1; *each; each++)
        check_case(cases[0], *each);
}

static void line_ends_and_tabs_are_kept(G_GNUC_UNUSED void **state) {
    static const char text[] =
        "\xEF\xBB\xBF/* Licence */\r\ndouble a[900][900];\r\nvoid f(void) {\r\n"
        "\tfor (int j = 0; j < 900; j++) // columns\r\n"
        "\t\tfor (int i = 1; i < 900; i++) {\r\n\t\t\ta[i][j] += a[i - 1][j]; /* above "
        "*/\r\n\t\t}\r\n}\r\n";
    km_candidates *all = find("t.c", text);
    const km_edit_graph *graph = editor->graph(all);
    g_autofree bool *chosen = g_new0(bool, graph->count);
    g_autoptr(GString) same = editor->apply(all, chosen);
    assert_string_equal(same->str, text);
    for (unsigned i = 0; i < graph->count; i++)
        chosen[i] = g_str_equal(graph->edits[i].kind, "interchange");
    g_autoptr(GString) edited = editor->apply(all, chosen);
    assert_string_equal(
        edited->str,
        "\xEF\xBB\xBF/* Licence */\r\ndouble a[900][900];\r\nvoid f(void) {\r\n\t// columns\r\n"
        "\tfor (int i = 1; i < 900; i++)\r\n"
        "\t\tfor (int j = 0; j < 900; j++) {\r\n\t\t\ta[i][j] += a[i - 1][j]; /* above "
        "*/\r\n\t\t}\r\n}\r\n");
    editor->free(all);
}

static void repair_is_valid_keeps_the_rarest_and_then_changes_nothing(G_GNUC_UNUSED void **state) {
    g_autofree char *text = km_random_nests(1, &(unsigned){0});
    km_candidates *all = find("nests.c", text);
    g_autoptr(json_t) json = km_edit_graph_json(editor->graph(all));
    g_autoptr(km_edit_graph) graph = km_edit_graph_from_json(json);
    g_autoptr(json_t) again = km_edit_graph_json(graph);
    assert_true(graph->count > 20 && json_equal(json, again));
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree bool *chosen = g_new(bool, graph->count);
    g_autofree double *chances = g_new(double, graph->count);
    for (unsigned rarest = 0; rarest < graph->count; rarest++) {
        for (unsigned i = 0; i < graph->count; i++) {
            chosen[i] = i == rarest || g_rand_boolean(random);
            chances[i] = i == rarest ? 0 : 1 + g_rand_double(random);
        }
        km_edit_graph_repair(graph, chances, chosen);
        assert_true(chosen[rarest] && is_valid(editor->graph(all), chosen));
        g_autofree bool *twice = g_memdup2(chosen, graph->count);
        km_edit_graph_repair(graph, NULL, twice);
        assert_memory_equal(chosen, twice, graph->count);
        const GArray *conflicts = graph->edits[rarest].conflicts;
        for (unsigned i = 0; i < conflicts->len; i++)
            assert_int_equal(graph->edits[g_array_index(conflicts, unsigned, i)].site,
                             graph->edits[rarest].site);
    }
    editor->free(all);
}

int main(void) {
    editor = km_analysis_load("km_editor", NULL);
    folder = g_dir_make_tmp("kernelmill-edits-XXXXXX", NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(repair_is_valid_keeps_the_rarest_and_then_changes_nothing),
        cmocka_unit_test(line_ends_and_tabs_are_kept),
        cmocka_unit_test(illegal_edits_are_refused_and_their_legal_twins_offered),
        cmocka_unit_test(reals_keep_every_bit_under_the_optimizer),
        cmocka_unit_test(a_cplusplus_program_keeps_its_output),
        cmocka_unit_test(random_nests_keep_their_output),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    if (!failures)
        km_remove_tree(folder);
    g_free(folder);
    return failures;
}
