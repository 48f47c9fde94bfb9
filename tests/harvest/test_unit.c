/* The preprocessor against Clang's own, and all the text handling against arbitrary input. */
#include "harvest/hoist.h"
#include "harvest/literals.h"
#include "harvest/unit/slice.h"

#include <glib/gstdio.h>
#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

#define PICK(random, list) (list)[g_rand_int_range(random, 0, G_N_ELEMENTS(list))]

static char *words_of(const km_token *first, size_t count) {
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(text, "%s%c", first[i].text,
                               km_token_is(first + i, ";") ? '\n' : ' ');
    return g_string_free(text, false);
}

static void assert_expands_as_in_clang(const char *source) {
    g_autofree char *path = NULL, *output = NULL;
    close(g_file_open_tmp("kernelmill-XXXXXX", &path, NULL));
    assert_true(g_file_set_contents(path, source, -1, NULL));
    const char *command[] = {KM_CLANG, "-xc", "-std=c11", "-E", "-P", "-w", path, NULL};
    int status;
    assert_true(
        g_spawn_sync(NULL, (char **)command, NULL, 0, NULL, NULL, &output, NULL, &status, NULL));
    g_unlink(path);
    assert_int_equal(status, 0);
    g_autoptr(km_tokens) theirs = km_tokenize(output, 1);
    g_autoptr(km_tokens) tokens = km_tokenize(source, 1);
    g_autoptr(km_unit) unit = km_unit_new(&(km_unit_input){.text = &(km_text){.tokens = tokens}});
    assert_null(unit->problem);
    g_autofree char *expected = words_of(theirs->at, theirs->count);
    g_autofree char *actual = words_of(km_token_array(unit->expanded), unit->expanded->len);
    assert_string_equal(actual, expected);
}

static void append_uses(GString *text, GRand *random, int depth, bool in_macro) {
    static const char *const atoms[] = {"A", "B", "C", "x", "1", "+", "E"};
    static const char *const inside[] = {"p", "q", "p", "q", "A", "y ## 2"};
    for (int count = g_rand_int_range(random, 0, 4); count > 0; count--) {
        if (depth && g_rand_boolean(random)) {
            g_string_append(text, g_rand_boolean(random) ? " F(" : " G (");
            append_uses(text, random, depth - 1, in_macro);
            g_string_append_c(text, ',');
            append_uses(text, random, depth - 1, in_macro);
            g_string_append_c(text, ')');
        } else {
            bool parameter = in_macro && g_rand_boolean(random);
            g_string_append_printf(text, " %s",
                                   parameter ? PICK(random, inside) : PICK(random, atoms));
        }
    }
}

static void random_macros_expand_as_in_clang(void **state G_GNUC_UNUSED) {
    static const char *const heads[] = {"A", "B", "C", "F(p, q)", "G(p, q)"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) source = g_string_new("#define E\n");
    for (int round = 0; round < 300; round++) {
        for (size_t i = 0; i < G_N_ELEMENTS(heads); i++) {
            g_string_append_printf(source, "#undef %c\n#define %s ", heads[i][0], heads[i]);
            append_uses(source, random, 1, heads[i][1] != '\0');
            g_string_append_c(source, '\n');
        }
        append_uses(source, random, 1, false);
        g_string_append(source, ";\n");
    }
    assert_expands_as_in_clang(source->str);
}

static void special_forms_expand_as_in_clang(void **state G_GNUC_UNUSED) {
    assert_expands_as_in_clang("#define JOIN(a, b) a ## b\n#define CAT(a, b) JOIN(a, b)\n"
                               "#define W 4\n#define TEXT(a) #a\n#define LATE JOIN\n"
                               "#define REST(a, ...) a(__VA_ARGS__)\n#define NAMED(a...) [a]\n"
                               "#define NONE() n\n#define THREE(a, b, c) a ## b ## c\n"
                               "CAT(float, W); JOIN(float, W); JOIN(, W); JOIN(W, ); LATE(1, f);\n"
                               "TEXT( a  + \"b\" ); REST(f, 1, (2, 3)); NAMED(1, 2); NONE() NONE;\n"
                               "THREE(a, , c); THREE(, , c); JOIN(+, =); sp\\\nlit /* a\n */;\n"
                               "JOIN(x,\n#ifdef W\n1\n#else\n2\n#endif\n); a ?\?( 1 ?\?);\r\n"
                               "%:define LATE2 7 // no \\\n more\rLATE2 1e+W 0x1p-2f '\"';\n");
}

static void append_condition(GString *text, GRand *random, int depth) {
    static const char *const atoms[] = {"0", "1", "7",   "0x10",       "010",      "3u",
                                        "N", "U", "'S'", "defined(N)", "defined U"};
    static const char *const signs[] = {"+",  "-",  "*",  "&",  "|",  "^",  "<",      ">",
                                        "<=", ">=", "==", "!=", "&&", "||", "? N : ", "/ 3 +"};
    static const char *const prefixes[] = {"(", "(", "!(", "-(", "~("};
    if (!depth) {
        g_string_append(text, PICK(random, atoms));
        return;
    }
    g_string_append(text, PICK(random, prefixes));
    for (int terms = 3; terms-- > 0;) {
        append_condition(text, random, g_rand_int_range(random, 0, depth));
        g_string_append_printf(text, " %s ", terms ? PICK(random, signs) : ")");
    }
}

static void random_conditions_hold_as_in_clang(void **state G_GNUC_UNUSED) {
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autoptr(GString) source = g_string_new("#define N (2 - 5)\n");
    for (int i = 0; i < 1000; i++) {
        g_string_append(source, "#if ");
        append_condition(source, random, 2);
        g_string_append_printf(source, "\nfirst %d;\n#elif ", i);
        append_condition(source, random, 1);
        g_string_append_printf(source, "\nsecond %d;\n#else\nneither;\n#endif\n", i);
    }
    assert_expands_as_in_clang(source->str);
}

static void assert_holds_no_include(const char *source) {
    g_autoptr(km_tokens) tokens = km_tokenize(source, 1);
    assert_null(strstr(source, "\n#include"));
    for (const km_token *at = tokens->at; at->kind != KM_TOKEN_END; at++)
        if (km_token_is_directive(at))
            assert_true(km_token_in(at + 1, "define undef pragma"));
}

static void any_text_is_safe_and_never_prints_an_include(void **state G_GNUC_UNUSED) {
    static const char *const pieces[] = {"\n",
                                         "\n",
                                         " ",
                                         "(",
                                         ")",
                                         "{",
                                         "}",
                                         "[",
                                         "]",
                                         ";",
                                         ",",
                                         "#",
                                         "##",
                                         "\\",
                                         "\\\n",
                                         "?",
                                         "=",
                                         "%:",
                                         "\"",
                                         "'",
                                         "/*",
                                         "*/",
                                         "//",
                                         "A",
                                         "B",
                                         "1",
                                         "...",
                                         "*",
                                         "+",
                                         "<<",
                                         "\"%d\"",
                                         "printf",
                                         "include",
                                         "\n#define A",
                                         "\n#define B(",
                                         "\n#undef ",
                                         "\n#if ",
                                         "\n#else",
                                         "\n#endif",
                                         "\n#pragma unroll",
                                         "\n#pragma OPENCL ",
                                         "\n#include ",
                                         "defined",
                                         " struct ",
                                         " enum ",
                                         " __local ",
                                         "__attribute__",
                                         "R\"(\n#include <x>\n)\"",
                                         "?\\\n?=include <x>",
                                         "\n__kernel void k(",
                                         "\nkernel void k() {\n",
                                         "\nkernel void j() {{"};
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    unsigned kernels = 0;
    for (int round = 0; round < 20000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int count = g_rand_int_range(random, 0, 40); count > 0; count--)
            g_string_append(text, PICK(random, pieces));
        g_autoptr(km_tokens) tokens = km_tokenize(text->str, 1);
        g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func((GDestroyNotify)km_tokens_free);
        g_ptr_array_add(found, km_unwrap(tokens));
        km_stringified_find(tokens, found);
        g_ptr_array_unref(km_literals_find(tokens));
        g_autoptr(km_unit) unit =
            km_unit_new(&(km_unit_input){.text = &(km_text){.tokens = tokens}});
        for (guint i = 0; i < unit->entries->len; i++, kernels++) {
            g_autoptr(km_slice) slice =
                km_slice_new(unit, &g_array_index(unit->entries, km_entry, i));
            g_autofree char *hoisted = km_hoist_locals(slice->source);
            assert_holds_no_include(slice->source);
            assert_holds_no_include(hoisted ? hoisted : "");
        }
    }
    assert_true(kernels > 5000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_macros_expand_as_in_clang),
        cmocka_unit_test(special_forms_expand_as_in_clang),
        cmocka_unit_test(random_conditions_hold_as_in_clang),
        cmocka_unit_test(any_text_is_safe_and_never_prints_an_include),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
