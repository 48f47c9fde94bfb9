#include "analysis/load.h"
#include "analysis/lower.h"
#include "base/system.h"
#include "formats/c/edits.h"
#include "formats/c/print.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static km_c_tree *try_lowering(const char *text, bool tolerant, GError **error) {
    const km_lowering_table *table = km_analysis_load("km_lowering", NULL);
    const char *options[] = {"-DCHUNK=4", NULL};
    return table->lower(
        &(km_c_source){.path = "t.c", .text = text, .options = options, .tolerant = tolerant},
        error);
}

static km_c_tree *lower(const char *text) {
    g_autoptr(GError) error = NULL;
    km_c_tree *tree = try_lowering(text, false, &error);
    assert_string_equal(error ? error->message : "", "");
    return tree;
}

static const km_c_node *nth(const km_c_tree *tree, km_c_kind kind, unsigned index) {
    g_autoptr(GPtrArray) found = km_c_find(tree->unit, kind);
    assert_true(index < found->len);
    return found->pdata[index];
}

static void assert_covers(km_c_span span, const char *expected) {
    g_autofree char *text = g_strndup(span.file->text + span.begin, span.end - span.begin);
    assert_string_equal(text, expected);
}

/* What a shell command prints, in a folder that holds the text as `a`. */
static char *output_with(const char *text, const char *other, const char *command) {
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *a = g_build_filename(folder, "a", NULL),
                    *b = g_build_filename(folder, "b", NULL);
    assert_true(g_file_set_contents(a, text, -1, NULL) && g_file_set_contents(b, other, -1, NULL));
    char *output = NULL;
    int status = 0;
    assert_true(g_spawn_sync(folder, (char *[]){"/bin/sh", "-c", (char *)command, NULL}, NULL, 0,
                             NULL, NULL, &output, NULL, &status, NULL));
    km_remove_tree(folder);
    assert_int_equal(status, 0);
    return output;
}

static const char program[] =
    "#include <stdio.h>\n#include <stddef.h>\n#include <stdbool.h>\n"
    "#define MIN(a, b) ((a) < (b) ? (a) : (b))\n#define FOREVER for (;;)\n"
    "#define UNTIL(c) for (; !(c);)\n"
    "typedef struct { int x : 3; union { float f; unsigned u; }; char s[4]; } thing;\n"
    "struct node { struct node *next; const double (*row)[3]; };\n"
    "enum colour { RED = -2, GREEN = 5 };\nstatic const int table[] = {[2] = 7, 1};\n"
    "extern int late;\nint old(a, b) int a; char *b; { return a - -*b; }\n"
    "static double corner(int n, int m, double a[n][m]) { return (a + 1)[0][m - 1] + sizeof *a; }\n"
    "int main(void) {\n int i = 0, n = 2, (*f)() = old; bool yes = true;\n"
    " thing t = {.x = -1, .s = \"a\\n\"}, *p = &t; p->u = 3u;\n"
    " double m[n][n + 1]; struct node link = {&link, 0};\n"
    " for (int r = 0, c; r < n; r++) for (c = 0; c <= n;) m[r][c] = r * .1f + c / 3., ++c;\n"
    " FOREVER { if (++i > 3) break; else continue; } UNTIL(i > 6) i++;\n"
    " for (/* ; */; ; i += 2) if (i > 9) goto out;\n"
    "out: switch (i) { case 1 ... 20: i <<= 1; default: i = MIN(i, 99) - (1 - RED); }\n"
    " do i--; while (i & 1 == 1 || !(i % 4));\n"
    " printf(\"%d %g %d %d %zu %s %c\\n\", i, corner(n, n + 1, m), 2[table], f(GREEN, t.s),\n"
    "  offsetof(thing, s), __func__, 'q');\n"
    " printf(\"%d %u %d %d %lu %d\\n\", ({ int k = t.x; k * 2; }), t.u, ((int[]){4, 5})[yes],\n"
    "  link.next == &link, ~0UL >> 1, late);\n}\nint late = 8;\n";

static void printed_program_behaves_as_the_original(G_GNUC_UNUSED void **state) {
    g_autoptr(km_c_tree) tree = lower(program);
    g_autoptr(GString) text = g_string_new("#include <stdio.h>\n");
    km_c_printer printer = {.text = text};
    km_c_print(&printer, tree->unit);
    assert_null(printer.unprintable);
    const char *command = KM_CLANG " -w -xc a && ./a.out";
    g_autofree char *expected = output_with(program, "", command);
    g_autofree char *actual = output_with(text->str, "", command);
    assert_non_null(strstr(expected, "main q"));
    assert_string_equal(actual, expected);
}

static void long_doubles_keep_every_digit(G_GNUC_UNUSED void **state) {
    g_autoptr(km_c_tree) tree = lower("#define PI 3.14159265358979323846L\n#define WIDE(x) x##L\n"
                                      "long double x = 1.000000000000000001L + PI + WIDE(1e-400);");
    g_autofree char *text = km_c_text(nth(tree, KM_C_BINARY, 0));
    assert_string_equal(text, "1.000000000000000001L + 3.14159265358979323846L + 1e-400L");
}

static void spans_cover_whole_uses_of_macros(G_GNUC_UNUSED void **state) {
    g_autoptr(km_c_tree) tree =
        lower("#define SECOND(x, y) y\n#define N SECOND(9, n)\n"
              "void f(int n, int *a) {\n"
              "  for (int i = 0; i < N; i++) a[i] = SECOND(1, i) /**/ ;\n}");
    const km_c_node *loop = nth(tree, KM_C_FOR, 0);
    assert_covers(loop->span, "for (int i = 0; i < N; i++) a[i] = SECOND(1, i) /**/ ;");
    assert_false(loop->span.begins_in_macro || loop->span.ends_in_macro);
    km_c_counted counted;
    assert_true(km_c_counted_loop(loop, &counted));
    assert_covers(counted.limit->span, "N");
    assert_true(counted.limit->span.begins_in_macro);
    assert_covers(nth(tree, KM_C_ASSIGN, 0)->span, "a[i] = SECOND(1, i)");
}

static void directives_reach_their_statements(G_GNUC_UNUSED void **state) {
    g_autoptr(km_c_tree) tree = lower(
        "#define PRAGMA(x) _Pragma(#x)\n#define MINE j, s\nint g;\n#pragma omp threadprivate(g)\n"
        "void f(int n, int *a) { int j, s;\n#if 0\n#pragma omp single\n#endif\n"
        "#pragma omp parallel for private(MINE) /* c */ \\\r\n"
        "  schedule(static, CHUNK), reduction(+ : a[0:n]) // d\n"
        "  for (int i = 0; i < n; i++) {\n _Pragma(\"omp critical(k)\") s++;\n"
        "#pragma omp barrier\n PRAGMA(omp atomic update) j++;\n#pragma omp flush\n }\n}");
    const km_c_node *loop = nth(tree, KM_C_FOR, 0), *body = loop->children[KM_C_FOR_BODY];
    assert_int_equal(loop->pragma_count, 1);
    const km_c_pragma *pragma = km_c_directive(loop, "for");
    assert_string_equal(pragma->directive, "parallel for");
    assert_ptr_equal(km_c_clause_named(pragma, "private")->symbols[1], km_c_lookup(loop, "s"));
    assert_string_equal(km_c_clause_named(pragma, "schedule")->items[1], "4");
    const km_c_clause *reduction = km_c_clause_named(pragma, "reduction");
    assert_string_equal(reduction->modifier, "+");
    assert_string_equal(reduction->items[0], "a[0:n]");
    assert_int_equal(reduction->symbols[0]->kind, KM_C_SYMBOL_PARAMETER);
    assert_true(km_c_lookup(loop, "g")->is_threadprivate);
    const char *expected[] = {"critical", "barrier", "atomic", "flush"};
    assert_int_equal(body->count, G_N_ELEMENTS(expected));
    for (size_t i = 0; i < body->count; i++)
        assert_non_null(km_c_directive(body->children[i], expected[i]));
}

static void errors_are_reported_or_tolerated(G_GNUC_UNUSED void **state) {
    const char *text = "void f(void) { missing = 1; }\nint g(int a[restrict 3]) { return *a; }";
    g_autoptr(GError) error = NULL;
    assert_null(try_lowering(text, false, &error));
    assert_string_equal(error->message, "t.c:1:16: error: use of undeclared identifier 'missing'");
    g_autoptr(km_c_tree) tree = try_lowering(text, true, NULL);
    assert_int_equal(((km_c_error *)tree->errors->pdata[0])->span.begin, 15);
    assert_true(km_c_lookup(tree->unit, "g")->members[0]->type->is_restrict);
}

/* `patch` is the judge of the diff. */
static void diffs_of_random_edits_apply(G_GNUC_UNUSED void **state) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 60; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int line = 0; line < 30; line++)
            g_string_append_printf(text, "%s\tline %d",
                                   !line       ? ""
                                   : round % 2 ? "\r\n"
                                               : "\n",
                                   line);
        g_string_append(text, round % 3 ? "\n" : "");
        g_autoptr(km_edits) edits = km_edits_new(text->str, text->len);
        for (int i = 0; i < 5; i++) {
            size_t at = (size_t)g_rand_int_range(random, 0, (int)text->len);
            if (i % 3 == 0)
                km_edits_replace(edits, at, MIN(at + (size_t)round % 15, text->len), "x\ny");
            else if (i % 3 == 1)
                km_edits_insert_lines(edits, at, "a\nb\n");
            else
                km_edits_append_lines(edits, at, at, "c\n");
        }
        g_autoptr(GString) edited = km_edits_apply(edits), diff = km_edits_diff(edits, "a");
        g_autofree char *patched =
            output_with(text->str, diff->str, "patch -s -F0 --binary a b && cat a");
        assert_string_equal(patched, edited->str);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(printed_program_behaves_as_the_original),
        cmocka_unit_test(long_doubles_keep_every_digit),
        cmocka_unit_test(spans_cover_whole_uses_of_macros),
        cmocka_unit_test(directives_reach_their_statements),
        cmocka_unit_test(errors_are_reported_or_tolerated),
        cmocka_unit_test(diffs_of_random_edits_apply),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
