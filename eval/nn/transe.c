#include "eval/nn/transe.h"

#include "base/draw.h"
#include "eval/nn/lanes.h"
#include "formats/code/vocabulary.h"

const km_transe_settings km_transe_published = {.dimensions = 300, .epochs = 1500, .rate = 0.001F};

static const float margin = 1;

enum { HEAD, RELATION, TAIL, PARTS };

/* Ids of entities and of a relation. */
typedef struct {
    uint32_t part[PARTS];
} triple;

typedef struct {
    km_vocabulary *entities, *relations;
    GArray *triples;
    GHashTable *facts; /* the keys of the triples */
    float *vectors;    /* a row for each id of an entity, and then of a relation */
    size_t width;
} learner;

static void *key_of(triple fact) {
    return GSIZE_TO_POINTER(((size_t)fact.part[RELATION] << 42) ^ ((size_t)fact.part[HEAD] << 21) ^
                            fact.part[TAIL]);
}

/* The vocabulary's order makes the result independent of the order of the rows. */
static void read_triples(learner *work, const km_representation *const *rows, size_t count) {
    g_autoptr(km_vocabulary) distinct = km_vocabulary_fit(rows, count, (km_vocabulary_settings){0});
    g_autoptr(GPtrArray) splits = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev),
                         entities = g_ptr_array_new(), relations = g_ptr_array_new();
    for (uint32_t id = KM_FIRST_WORD; id < km_vocabulary_size(distinct); id++) {
        g_auto(GStrv) parts = g_strsplit(km_vocabulary_word(distinct, id), " ", -1);
        if (g_strv_length(parts) != PARTS)
            continue;
        for (size_t p = 0; p < PARTS; p++)
            g_ptr_array_add(p == RELATION ? relations : entities, parts[p]);
        g_ptr_array_add(splits, g_steal_pointer(&parts));
    }
    work->entities = km_vocabulary_of_words((const char **)entities->pdata, entities->len);
    work->relations = km_vocabulary_of_words((const char **)relations->pdata, relations->len);
    for (guint i = 0; i < splits->len; i++) {
        char **parts = splits->pdata[i];
        triple fact = {{km_vocabulary_id(work->entities, parts[HEAD]),
                        km_vocabulary_id(work->relations, parts[RELATION]) +
                            (uint32_t)km_vocabulary_size(work->entities),
                        km_vocabulary_id(work->entities, parts[TAIL])}};
        g_array_append_val(work->triples, fact);
        g_hash_table_add(work->facts, key_of(fact));
    }
}

KM_LANE float *vector_of(const learner *work, triple fact, size_t part) {
    return work->vectors + fact.part[part] * work->width;
}

KM_LANE float distance(const learner *work, triple fact) {
    const float *head = vector_of(work, fact, HEAD), *relation = vector_of(work, fact, RELATION),
                *tail = vector_of(work, fact, TAIL);
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < work->width; i++)
        sum += fabsf(head[i] + relation[i] - tail[i]);
    return sum;
}

/* A step down the gradient of the distance. The head may be the tail. */
KM_LANE void draw_together(const learner *work, triple fact, float rate) {
    float *head = vector_of(work, fact, HEAD), *relation = vector_of(work, fact, RELATION),
          *tail = vector_of(work, fact, TAIL);
#pragma omp simd
    for (size_t i = 0; i < work->width; i++) {
        float step = head[i] + relation[i] > tail[i] ? rate : -rate;
        head[i] -= step;
        relation[i] -= step;
        tail[i] += step;
    }
}

KM_VECTORIZED static void learn(const learner *work, triple fact, triple fiction, float rate) {
    if (distance(work, fact) + margin > distance(work, fiction)) {
        draw_together(work, fact, rate);
        draw_together(work, fiction, -rate);
    }
}

/* Each step sets a triple against one with another head or tail, unless that is a fact too. */
static void train(const learner *work, km_transe_settings settings, GRand *random) {
    size_t entity_count = km_vocabulary_size(work->entities) - KM_FIRST_WORD;
    for (size_t step = 0; step < settings.epochs * work->triples->len; step++) {
        triple fact =
            g_array_index(work->triples, triple, km_draw_below(random, work->triples->len));
        triple fiction = fact;
        uint32_t drawn = km_draw_below(random, 2 * entity_count);
        fiction.part[drawn % 2 ? HEAD : TAIL] = KM_FIRST_WORD + drawn / 2;
        if (!g_hash_table_contains(work->facts, key_of(fiction)))
            learn(work, fact, fiction, settings.rate);
    }
}

km_embedding *km_transe_fit(const km_representation *const *rows, size_t count,
                            km_transe_settings settings) {
    g_autoptr(GArray) triples = g_array_new(false, false, sizeof(triple));
    g_autoptr(GHashTable) facts = g_hash_table_new(NULL, NULL);
    learner work = {.triples = triples, .facts = facts, .width = settings.dimensions};
    read_triples(&work, rows, count);
    g_autoptr(km_vocabulary) entities = work.entities, relations = work.relations;
    size_t ids = km_vocabulary_size(entities) + km_vocabulary_size(relations);
    g_autofree float *vectors = work.vectors = g_new(float, ids *work.width);
    g_autoptr(GRand) random = g_rand_new_with_seed(settings.seed);
    double glorot = sqrt(6.0 / (double)(ids + work.width));
    for (size_t i = 0; i < ids * work.width; i++)
        vectors[i] = (float)g_rand_double_range(random, -glorot, glorot);
    train(&work, settings, random);
    km_embedding *embedding = km_embedding_new(work.width);
    for (uint32_t id = KM_FIRST_WORD; id < km_vocabulary_size(entities); id++)
        km_embedding_add_floats(embedding, km_vocabulary_word(entities, id),
                                vectors + id * work.width);
    return embedding;
}
