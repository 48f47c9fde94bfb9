#include "formats/code/sequence.h"

#include <string.h>

/* The bytes are this header, the items, the links, and the words, each ended by a zero. */
typedef struct {
    char magic[4];
    uint32_t word_count, length, link_count;
} header;

static const char magic[4] = {'K', 'M', 'S', '1'};

struct km_sequence_builder {
    GHashTable *indices; /* word -> its index + 1 */
    GString *words;
    GArray *items, *links;
};

km_sequence_builder *km_sequence_builder_new(void) {
    km_sequence_builder *builder = g_new(km_sequence_builder, 1);
    *builder = (km_sequence_builder){
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), g_string_new(NULL),
        g_array_new(false, false, sizeof(uint32_t)), g_array_new(false, false, sizeof(km_link))};
    return builder;
}

void km_sequence_builder_free(km_sequence_builder *builder) {
    if (!builder)
        return;
    g_hash_table_unref(builder->indices);
    g_string_free(builder->words, true);
    g_array_unref(builder->items);
    g_array_unref(builder->links);
    g_free(builder);
}

uint32_t km_sequence_add(km_sequence_builder *builder, const char *word) {
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(builder->indices, word));
    if (!number) {
        number = g_hash_table_size(builder->indices) + 1;
        g_hash_table_insert(builder->indices, g_strdup(word), GUINT_TO_POINTER(number));
        g_autofree char *valid = g_utf8_make_valid(word, -1);
        g_string_append_len(builder->words, valid, (gssize)strlen(valid) + 1);
    }
    number--;
    return g_array_append_val(builder->items, number)->len - 1;
}

void km_sequence_link(km_sequence_builder *builder, km_link link) {
    g_array_append_val(builder->links, link);
}

static void put(GByteArray *data, const void *bytes, size_t size) {
    if (size)
        g_byte_array_append(data, bytes, (guint)size);
}

void km_sequence_write(const km_sequence_builder *builder, GByteArray *data) {
    header head = {.word_count = g_hash_table_size(builder->indices),
                   .length = builder->items->len,
                   .link_count = builder->links->len};
    memcpy(head.magic, magic, sizeof magic);
    put(data, &head, sizeof head);
    put(data, builder->items->data, head.length * sizeof(uint32_t));
    put(data, builder->links->data, head.link_count * sizeof(km_link));
    put(data, builder->words->str, builder->words->len);
}

void km_sequence_free(km_sequence *sequence) {
    if (!sequence)
        return;
    g_free(sequence->words);
    g_free(sequence->items);
    g_free(sequence->links);
    g_free(sequence);
}

static bool find_words(km_sequence *sequence, const char *at, const char *end) {
    for (size_t i = 0; i < sequence->word_count; i++) {
        const char *zero = memchr(at, 0, (size_t)(end - at));
        if (!zero || !g_utf8_validate(at, zero - at, NULL))
            return false;
        sequence->words[i] = at;
        at = zero + 1;
    }
    return at == end;
}

static bool is_consistent(const km_sequence *sequence) {
    for (size_t i = 0; i < sequence->length; i++)
        if (sequence->items[i] >= sequence->word_count)
            return false;
    for (size_t i = 0; i < sequence->link_count; i++) {
        km_link link = sequence->links[i];
        if (link.position >= sequence->length ||
            MAX(link.from, link.to) >= 2 * sequence->link_count)
            return false;
    }
    return true;
}

static km_sequence *unpack(km_bytes data) {
    header head;
    if (data.size < sizeof head)
        return NULL;
    memcpy(&head, data.data, sizeof head);
    size_t items = head.length * sizeof(uint32_t), links = head.link_count * sizeof(km_link);
    if (memcmp(head.magic, magic, sizeof magic) != 0 ||
        sizeof head + items + links + head.word_count > data.size)
        return NULL;
    const char *body = (const char *)data.data + sizeof head;
    g_autoptr(km_sequence) sequence = g_new(km_sequence, 1);
    *sequence = (km_sequence){.word_count = head.word_count,
                              .length = head.length,
                              .link_count = head.link_count,
                              .words = g_new(const char *, head.word_count),
                              .items = g_memdup2(body, items),
                              .links = g_memdup2(body + items, links)};
    bool valid = find_words(sequence, body + items + links, (const char *)data.data + data.size) &&
                 is_consistent(sequence);
    return valid ? g_steal_pointer(&sequence) : NULL;
}

km_sequence *km_sequence_read(km_bytes data, GError **error) {
    km_sequence *sequence = unpack(data);
    if (!sequence)
        km_fail(error, "the data is not a sequence");
    return sequence;
}

GPtrArray *km_sequences_distinct(const km_representation *const *rows, size_t count) {
    GPtrArray *sequences = g_ptr_array_new_with_free_func((GDestroyNotify)km_sequence_free);
    g_autoptr(GHashTable) seen_rows = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) seen_data =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    for (size_t i = 0; i < count; i++) {
        if (!rows[i] || !g_hash_table_add(seen_rows, (void *)rows[i]))
            continue;
        km_bytes data = rows[i]->data;
        km_sequence *sequence =
            g_hash_table_add(seen_data, g_bytes_new_static(data.data, data.size)) ? unpack(data)
                                                                                  : NULL;
        if (sequence)
            g_ptr_array_add(sequences, sequence);
    }
    return sequences;
}

json_t *km_sequence_describe(km_bytes data, GError **error) {
    g_autoptr(km_sequence) sequence = km_sequence_read(data, error);
    if (!sequence)
        return NULL;
    g_autoptr(json_t) words = json_array();
    for (size_t i = 0; i < sequence->word_count; i++)
        json_array_append_new(words, json_string(sequence->words[i]));
    json_t *tokens = json_array(), *links = json_array();
    for (size_t i = 0; i < sequence->length; i++)
        json_array_append(tokens, json_array_get(words, sequence->items[i]));
    for (size_t i = 0; i < sequence->link_count; i++) {
        km_link link = sequence->links[i];
        json_array_append_new(links, json_pack("[III]", (json_int_t)link.from, (json_int_t)link.to,
                                               (json_int_t)link.position));
    }
    json_t *result = json_pack("{soso}", "tokens", tokens, "links", links);
    if (!sequence->link_count)
        json_object_del(result, "links");
    return result;
}
