/* Sequences, and the vocabularies that are fitted on them. */
#include "formats/code/vocabulary.h"
#include "tests/support/sequences.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static void assert_encoded(const km_vocabulary *vocabulary, const km_representation *row,
                           const char *expected) {
    g_autoptr(json_t) saved = km_vocabulary_save(vocabulary);
    g_autoptr(km_vocabulary) loaded = km_vocabulary_load(saved, NULL);
    const km_vocabulary *both[] = {vocabulary, loaded};
    for (size_t v = 0; v < G_N_ELEMENTS(both); v++) {
        g_autoptr(GArray) ids = km_vocabulary_encode(both[v], row);
        g_autoptr(GString) text = g_string_new(NULL);
        for (guint i = 0; i < ids->len; i++)
            g_string_append(text, km_vocabulary_word(vocabulary, g_array_index(ids, uint32_t, i)));
        assert_string_equal(text->str, expected);
    }
}

static void only_training_words_are_known(void **state G_GNUC_UNUSED) {
    g_autoptr(km_batch) rows = km_batch_new();
    const km_representation *training[] = {km_test_sequence(rows, "b,a,b", NULL), NULL,
                                           km_test_sequence(rows, "b,a,b", NULL)};
    const km_representation *test = km_test_sequence(rows, "a,c,b", NULL);
    g_autoptr(km_vocabulary) all = km_vocabulary_fit(training, 3, (km_vocabulary_settings){0});
    assert_int_equal(km_vocabulary_size(all), KM_FIRST_WORD + 2);
    assert_int_equal(km_vocabulary_id(all, "a"), KM_FIRST_WORD);
    assert_encoded(all, test, "a<unknown>b");
    assert_encoded(all, NULL, "");
    /* The copy of the first row does not make "a" common. */
    g_autoptr(km_vocabulary) common =
        km_vocabulary_fit(training, 3, (km_vocabulary_settings){.least_count = 2});
    assert_encoded(common, test, "<unknown><unknown>b");
}

/* scikit-learn's TfidfTransformer gives the first row 0.91893 for "a" and 0.39443 for "b". */
static void the_filter_cuts_at_the_tf_idf_score(void **state G_GNUC_UNUSED) {
    g_autoptr(km_batch) rows = km_batch_new();
    const km_representation *training[] = {km_test_sequence(rows, "a,a,b,a", NULL),
                                           km_test_sequence(rows, "a,c", NULL),
                                           km_test_sequence(rows, "a,b,c,c", NULL)};
    const struct {
        double least;
        const char *kept;
    } cuts[] = {{0.3944, "aaba"}, {0.3945, "aaa"}, {0.9189, "aaa"}, {0.9190, ""}};
    for (size_t i = 0; i < G_N_ELEMENTS(cuts); i++) {
        g_autoptr(km_vocabulary) vocabulary =
            km_vocabulary_fit(training, 3, (km_vocabulary_settings){.least_tf_idf = cuts[i].least});
        assert_encoded(vocabulary, training[0], cuts[i].kept);
    }
}

static void damaged_bytes_are_refused_or_sound(void **state G_GNUC_UNUSED) {
    g_autoptr(km_batch) rows = km_batch_new();
    km_bytes whole = km_test_sequence(rows, "load,add,load,store", NULL)->data;
    for (size_t at = 0; at < whole.size; at++) {
        g_autofree uint8_t *cut = g_memdup2(whole.data, at);
        assert_null(km_sequence_read((km_bytes){cut, at}, NULL));
        for (unsigned bit = 0; bit < 8; bit++) {
            g_autofree uint8_t *copy = g_memdup2(whole.data, whole.size);
            copy[at] ^= (uint8_t)(1 << bit);
            g_autoptr(json_t) read = km_sequence_describe((km_bytes){copy, whole.size}, NULL);
            assert_true(!read || json_array_size(json_object_get(read, "tokens")) == 4);
        }
    }
    g_autoptr(json_t) wrong = json_pack("{sisisis[[si]]}", "rows", 1, "least_count", 0,
                                        "least_tf_idf", 0, "words", "a", 1);
    assert_null(km_vocabulary_load(wrong, NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_training_words_are_known),
        cmocka_unit_test(the_filter_cuts_at_the_tf_idf_score),
        cmocka_unit_test(damaged_bytes_are_refused_or_sound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
