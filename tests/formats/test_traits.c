#include "formats/traits.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static bool share(const km_batch *batch, const char *kind) {
    size_t count = km_batch_count(batch, &km_traits);
    for (size_t i = 0; i < count * count; i++) {
        const km_trait *a = km_batch_row(batch, &km_traits, i / count);
        const km_trait *b = km_batch_row(batch, &km_traits, i % count);
        if (a != b && km_id_same(a->trait, b->trait) && strcmp(a->kind, kind) == 0)
            return true;
    }
    return false;
}

static bool texts_share(const char *kind, const char *a, const char *b) {
    g_autoptr(km_batch) batch = km_batch_new();
    km_traits_add_text(batch, &(km_kernel){.id = km_id_of("a", NULL), .entry = "k", .source = a});
    km_traits_add_text(batch, &(km_kernel){.id = km_id_of("b", NULL), .entry = "k", .source = b});
    return share(batch, kind);
}

static void names_constants_and_layout_do_not_count(void **state G_GNUC_UNUSED) {
    const char *first = "__kernel void k(__global float *a, __global float *b, int n) {\n"
                        "    int i = get_global_id(0);\n    if (i < n) a[i] = 2 * sin(b[i]);\n}\n";
    assert_true(texts_share("tokens", first,
                            "kernel void other(global double*x,const global double*y,int m)\r\n"
                            "{/* copy */int j=get_global_id(0);if(j<m){x[j]=3.5*sin(y[j]);}}"));
    const char *const changes[][2] = {{"sin", "cos"}, {"2 *", "2 +"}, {"(b[i])", "(a[i])"}};
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        g_autoptr(GString) changed = g_string_new(first);
        g_string_replace(changed, changes[i][0], changes[i][1], 1);
        assert_false(texts_share("tokens", first, changed->str));
    }
}

/* 40 random statements after a helper that all share; one of them is left out unless `skip` < 0. */
static char *random_kernel(guint32 seed, int skip) {
    static const char *const terms[] = {"a[i]", "x", "sqrt(x)", "a[i + 1]", "(x - 1)", "a[i * n]"};
    static const char *const starts[] = {"x =", "a[i] +=", "if (i < n) x *=", "float y ="};
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    GString *text = g_string_new("float helper(float x) {");
    for (int i = 0; i < 100; i++)
        g_string_append(text, i % 2 ? "x = x * x + 1;" : "x -= exp(x) / 2;");
    g_string_append(text, "return x;}\nkernel void k(global float *a, int n) {");
    for (int i = 0; i < 40; i++) {
        size_t start = text->len;
        g_string_append(text, starts[g_rand_int_range(random, 0, G_N_ELEMENTS(starts))]);
        for (int term = 3; term-- > 0;) {
            g_string_append(text, terms[g_rand_int_range(random, 0, G_N_ELEMENTS(terms))]);
            g_string_append_c(text, term ? "+-*/"[g_rand_int_range(random, 0, 4)] : ';');
        }
        g_string_truncate(text, i == skip ? start : text->len);
    }
    return g_string_free(g_string_append_c(text, '}'), false);
}

static void small_edits_join_and_shared_helpers_do_not(void **state G_GNUC_UNUSED) {
    for (guint32 seed = 0; seed < 40; seed++) {
        g_autofree char *kernel = random_kernel(seed, -1), *edited = random_kernel(seed, (int)seed);
        g_autofree char *other = random_kernel(seed + 1, -1);
        assert_false(texts_share("tokens", kernel, edited));
        assert_true(texts_share("near", kernel, edited));
        assert_false(texts_share("near", kernel, other));
    }
}

static bool are_twins(const char *program, const char *a, const char *b) {
    g_autoptr(km_batch) batch = km_batch_new();
    km_traits_add_twin(batch,
                       &(km_origin){.kernel = km_id_of("a", NULL), .program = "p", .name = a});
    km_traits_add_twin(batch,
                       &(km_origin){.kernel = km_id_of("b", NULL), .program = program, .name = b});
    return share(batch, "twin");
}

static void twins_differ_by_a_variant_word_within_a_program(void **state G_GNUC_UNUSED) {
    assert_true(are_twins("p", "solve_cpu", "solve_GPU"));
    assert_true(are_twins("p", "solve", "solveFast"));
    assert_true(are_twins("p", "solve", "solve"));
    assert_false(are_twins("q", "solve", "solve"));
    assert_false(are_twins("p", "solve1", "solve2"));
    assert_false(are_twins("p", "price", "price_option"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_constants_and_layout_do_not_count),
        cmocka_unit_test(small_edits_join_and_shared_helpers_do_not),
        cmocka_unit_test(twins_differ_by_a_variant_word_within_a_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
