#include "formats/code/embedding.h"

#include "formats/text/text.h"

#include <math.h>
#include <string.h>

enum { MOST_MEBIBYTES = 256, MOST_DIMENSIONS = 4096 };

struct km_embedding {
    size_t dimensions;
    GPtrArray *names;
    GHashTable *vectors;
};

km_embedding *km_embedding_new(size_t dimensions) {
    km_embedding *embedding = g_new(km_embedding, 1);
    *embedding = (km_embedding){dimensions, g_ptr_array_new_with_free_func(g_free),
                                g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free)};
    return embedding;
}

void km_embedding_free(km_embedding *embedding) {
    if (!embedding)
        return;
    g_hash_table_unref(embedding->vectors);
    g_ptr_array_unref(embedding->names);
    g_free(embedding);
}

size_t km_embedding_dimensions(const km_embedding *embedding) {
    return embedding->dimensions;
}

const GPtrArray *km_embedding_names(const km_embedding *embedding) {
    return embedding->names;
}

const double *km_embedding_find(const km_embedding *embedding, const char *name) {
    return g_hash_table_lookup(embedding->vectors, name);
}

static double *add(km_embedding *embedding, const char *name) {
    char *copy = g_strdup(name);
    double *vector = g_new0(double, embedding->dimensions);
    g_ptr_array_add(embedding->names, copy);
    g_hash_table_insert(embedding->vectors, copy, vector);
    return vector;
}

void km_embedding_add_floats(km_embedding *embedding, const char *name, const float *vector) {
    double *copy = add(embedding, name);
    for (size_t i = 0; i < embedding->dimensions; i++)
        copy[i] = vector[i];
}

static const char *past_blanks(const char *at) {
    return at + strspn(at, " \t");
}

/* From just after the opening bracket to the end of the line. */
static bool parse_numbers(const char *at, GArray *numbers) {
    for (char *end;; at++) {
        double number = g_ascii_strtod(at, &end);
        if (end == at || !isfinite(number))
            return false;
        g_array_append_val(numbers, number);
        at = past_blanks(end);
        if (*at != ',')
            break;
    }
    return *at == ']' && !at[1 + strspn(at + 1, ", \t")];
}

/* A name may hold colons and brackets itself, as statements do. */
static bool parse_line(km_embedding *embedding, char *line, GError **error) {
    char *bracket = strrchr(line, '['), *colon = strrchr(line, ':');
    g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(double));
    if (!colon || past_blanks(colon + 1) != bracket || !parse_numbers(bracket + 1, numbers))
        return km_fail(error, "it is not of the form NAME:[NUMBER, NUMBER, ...]");
    if (numbers->len > MOST_DIMENSIONS)
        return km_fail(error, "it has over %d numbers", MOST_DIMENSIONS);
    if (!embedding->names->len)
        embedding->dimensions = numbers->len;
    if (numbers->len != embedding->dimensions)
        return km_fail(error, "it has %u numbers, and the lines above have %zu", numbers->len,
                       embedding->dimensions);
    *colon = '\0';
    if (km_embedding_find(embedding, g_strstrip(line)))
        return km_fail(error, "'%s' is given twice", line);
    memcpy(add(embedding, line), numbers->data, numbers->len * sizeof(double));
    return true;
}

km_embedding *km_embedding_parse(const char *origin, const char *text, GError **error) {
    g_autoptr(km_embedding) embedding = km_embedding_new(0);
    for (size_t number = 1; *text; number++) {
        size_t length = strcspn(text, "\n");
        g_autofree char *line = g_strndup(text, length);
        text += length + (text[length] == '\n');
        if (*past_blanks(line) && !parse_line(embedding, line, error)) {
            g_prefix_error(error, "%s, line %zu: ", origin, number);
            return NULL;
        }
    }
    return g_steal_pointer(&embedding);
}

km_embedding *km_embedding_read(const char *path, GError **error) {
    g_autoptr(GBytes) contents = km_read_file(path, MOST_MEBIBYTES, error);
    g_autofree char *text = contents ? km_plain_text(path, contents, error) : NULL;
    return text ? km_embedding_parse(path, text, error) : NULL;
}

km_embedding *km_embedding_read_entities(const char *path, GError **error) {
    g_autoptr(km_embedding) embedding = km_embedding_read(path, error);
    if (!embedding || km_embedding_find(embedding, "voidTy"))
        return g_steal_pointer(&embedding);
    km_fail(error, "%s is not a vocabulary of IR2Vec: it has no vector for voidTy", path);
    return NULL;
}

char *km_embedding_text(const km_embedding *embedding) {
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < embedding->names->len; i++) {
        const char *name = embedding->names->pdata[i];
        const double *vector = km_embedding_find(embedding, name);
        g_string_append_printf(text, "%s:[", name);
        for (size_t d = 0; d < embedding->dimensions; d++) {
            char number[G_ASCII_DTOSTR_BUF_SIZE];
            g_string_append(text, d ? ", " : "");
            g_string_append(text, g_ascii_dtostr(number, sizeof number, vector[d]));
        }
        g_string_append(text, i + 1 < embedding->names->len ? "],\n" : "]\n");
    }
    return g_string_free(text, false);
}

double *km_embedding_apply(const km_embedding *embedding, const km_representation *row) {
    double *sum = g_new0(double, embedding->dimensions);
    g_auto(GStrv) labels = g_strsplit(row->labels, " ", -1);
    for (size_t i = 0; i < row->values.count && labels[i]; i++) {
        double weight = row->values.values[i];
        const double *vector = weight != 0 ? km_embedding_find(embedding, labels[i]) : NULL;
        for (size_t d = 0; vector && d < embedding->dimensions; d++)
            sum[d] += weight * vector[d];
    }
    return sum;
}
