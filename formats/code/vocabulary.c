#include "formats/code/vocabulary.h"

#include "base/compare.h"

#include <math.h>

typedef struct {
    size_t count, rows; /* how often it occurs, and in how many sequences */
    uint32_t id;
} entry;

struct km_vocabulary {
    GHashTable *entries; /* word -> entry, those that are too rare included */
    GPtrArray *words;    /* by id, from the first word on */
    size_t rows;
    km_vocabulary_settings settings;
};

static km_vocabulary *start(km_vocabulary_settings settings, size_t rows) {
    km_vocabulary *vocabulary = g_new(km_vocabulary, 1);
    *vocabulary = (km_vocabulary){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                                  g_ptr_array_new(), rows, settings};
    return vocabulary;
}

static void tally(km_vocabulary *vocabulary, const char *word, size_t count, size_t rows) {
    entry *known = g_hash_table_lookup(vocabulary->entries, word);
    if (!known) {
        known = g_new(entry, 1);
        *known = (entry){.id = KM_WORD_UNKNOWN};
        g_hash_table_insert(vocabulary->entries, g_strdup(word), known);
    }
    known->count += count;
    known->rows += rows;
}

static km_vocabulary *number_words(km_vocabulary *vocabulary) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, vocabulary->entries);
    for (void *word, *known; g_hash_table_iter_next(&each, &word, &known);)
        if (((entry *)known)->count >= vocabulary->settings.least_count)
            g_ptr_array_add(vocabulary->words, word);
    g_ptr_array_sort(vocabulary->words, km_compare_strings);
    for (guint i = 0; i < vocabulary->words->len; i++)
        ((entry *)g_hash_table_lookup(vocabulary->entries, vocabulary->words->pdata[i]))->id =
            KM_FIRST_WORD + i;
    return vocabulary;
}

static size_t *count_words(const km_sequence *sequence) {
    size_t *counts = g_new0(size_t, sequence->word_count);
    for (size_t i = 0; i < sequence->length; i++)
        counts[sequence->items[i]]++;
    return counts;
}

km_vocabulary *km_vocabulary_fit(const km_representation *const *rows, size_t count,
                                 km_vocabulary_settings settings) {
    g_autoptr(GPtrArray) sequences = km_sequences_distinct(rows, count);
    km_vocabulary *vocabulary = start(settings, sequences->len);
    for (guint i = 0; i < sequences->len; i++) {
        const km_sequence *sequence = sequences->pdata[i];
        g_autofree size_t *counts = count_words(sequence);
        for (size_t word = 0; word < sequence->word_count; word++)
            tally(vocabulary, sequence->words[word], counts[word], 1);
    }
    return number_words(vocabulary);
}

km_vocabulary *km_vocabulary_of_words(const char *const *words, size_t count) {
    km_vocabulary *vocabulary = start((km_vocabulary_settings){0}, 0);
    for (size_t i = 0; i < count; i++)
        tally(vocabulary, words[i], 1, 0);
    return number_words(vocabulary);
}

void km_vocabulary_free(km_vocabulary *vocabulary) {
    if (!vocabulary)
        return;
    g_ptr_array_unref(vocabulary->words);
    g_hash_table_unref(vocabulary->entries);
    g_free(vocabulary);
}

size_t km_vocabulary_size(const km_vocabulary *vocabulary) {
    return KM_FIRST_WORD + vocabulary->words->len;
}

const char *km_vocabulary_word(const km_vocabulary *vocabulary, uint32_t id) {
    if (id < KM_FIRST_WORD)
        return id == KM_WORD_PADDING ? "<pad>" : "<unknown>";
    return vocabulary->words->pdata[id - KM_FIRST_WORD];
}

uint32_t km_vocabulary_id(const km_vocabulary *vocabulary, const char *word) {
    const entry *known = g_hash_table_lookup(vocabulary->entries, word);
    return known ? known->id : KM_WORD_UNKNOWN;
}

uint32_t *km_vocabulary_ids(const km_vocabulary *vocabulary, const km_sequence *sequence) {
    uint32_t *ids = g_new(uint32_t, sequence->word_count);
    for (size_t i = 0; i < sequence->word_count; i++)
        ids[i] = km_vocabulary_id(vocabulary, sequence->words[i]);
    return ids;
}

/* Gives the words that score too little the id of padding. */
static void filter(const km_vocabulary *vocabulary, const km_sequence *sequence, uint32_t *ids) {
    g_autofree size_t *counts = count_words(sequence);
    g_autofree double *scores = g_new(double, sequence->word_count);
    double squares = 0;
    for (size_t i = 0; i < sequence->word_count; i++) {
        const entry *known = g_hash_table_lookup(vocabulary->entries, sequence->words[i]);
        double rarity =
            (1.0 + (double)vocabulary->rows) / (1.0 + (known ? (double)known->rows : 0));
        scores[i] = (double)counts[i] * (log(rarity) + 1);
        squares += scores[i] * scores[i];
    }
    for (size_t i = 0; i < sequence->word_count; i++)
        if (scores[i] < vocabulary->settings.least_tf_idf * sqrt(squares))
            ids[i] = KM_WORD_PADDING;
}

GArray *km_vocabulary_encode(const km_vocabulary *vocabulary, const km_representation *row) {
    GArray *encoded = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(km_sequence) sequence = row ? km_sequence_read(row->data, NULL) : NULL;
    if (!sequence)
        return encoded;
    g_autofree uint32_t *ids = km_vocabulary_ids(vocabulary, sequence);
    if (vocabulary->settings.least_tf_idf > 0)
        filter(vocabulary, sequence, ids);
    g_array_set_size(encoded, (guint)sequence->length);
    guint kept = 0;
    for (size_t i = 0; i < sequence->length; i++)
        if (ids[sequence->items[i]] != KM_WORD_PADDING)
            g_array_index(encoded, uint32_t, kept++) = ids[sequence->items[i]];
    return g_array_set_size(encoded, kept);
}

json_t *km_vocabulary_save(const km_vocabulary *vocabulary) {
    guint count;
    g_autofree void **words = g_hash_table_get_keys_as_array(vocabulary->entries, &count);
    qsort(words, count, sizeof *words, km_compare_strings);
    json_t *list = json_array();
    for (guint i = 0; i < count; i++) {
        const entry *known = g_hash_table_lookup(vocabulary->entries, words[i]);
        json_array_append_new(list, json_pack("[oII]", km_json_string(words[i]),
                                              (json_int_t)known->count, (json_int_t)known->rows));
    }
    return json_pack("{sIsIsfso}", "rows", (json_int_t)vocabulary->rows, "least_count",
                     (json_int_t)vocabulary->settings.least_count, "least_tf_idf",
                     vocabulary->settings.least_tf_idf, "words", list);
}

km_vocabulary *km_vocabulary_load(const json_t *saved, GError **error) {
    json_int_t rows = 0, least_count = 0;
    double least_tf_idf = 0;
    json_t *list = NULL;
    bool valid = json_unpack((json_t *)saved, "{sIsIsFso}", "rows", &rows, "least_count",
                             &least_count, "least_tf_idf", &least_tf_idf, "words", &list) == 0 &&
                 json_is_array(list) && rows >= 0 && least_count >= 0;
    g_autoptr(km_vocabulary) vocabulary =
        start((km_vocabulary_settings){(size_t)least_count, least_tf_idf}, (size_t)rows);
    for (size_t i = 0; valid && i < json_array_size(list); i++) {
        const char *word;
        json_int_t count, holders;
        valid = json_unpack(json_array_get(list, i), "[sII!]", &word, &count, &holders) == 0 &&
                count >= 0 && holders >= 0 && holders <= rows;
        if (valid)
            tally(vocabulary, word, (size_t)count, (size_t)holders);
    }
    if (valid)
        return number_words(g_steal_pointer(&vocabulary));
    km_fail(error, "the saved vocabulary is damaged");
    return NULL;
}
