/* IR2Vec (VenkataKeerthy et al., TACO 2020): boosted trees on the program's vector and the sizes.
 * Its vocabulary is learned from the training rows, unless a file gives one. */
#include "base/arrays.h"
#include "eval/nn/transe.h"
#include "eval/trees/boosting.h"
#include "formats/batch.h"

#include <string.h>

static const km_setting settings[] = {
    {"encoding", "How operands count", "flow-aware", "flow-aware symbolic", false},
    {"vocabulary", "A file of entities' vectors, in place of TransE", NULL, NULL, true},
    {0}};

typedef struct {
    km_embedding *vocabulary;
    void *trees;
} fitted_model;

static bool plan(const km_config *config, km_model_plan *made, GError **error) {
    const char *encoding = km_config_get(config, "encoding");
    const char *path = km_config_get(config, "vocabulary");
    g_autoptr(km_embedding) given = path ? km_embedding_read_entities(path, error) : NULL;
    if (path && !given)
        return false;
    made->representations[0] = strcmp(encoding, "symbolic") == 0 ? "ir2vec-symbolic" : "ir2vec";
    made->summary =
        g_strdup_printf("%s, %zu dimensions, %s, 70 trees", encoding,
                        given ? km_embedding_dimensions(given) : km_transe_published.dimensions,
                        given ? "a given vocabulary" : "TransE on the training rows");
    made->one_preset = true;
    return true;
}

/* Inputs like these, whose code is a vector; `rows` holds what they point to. */
static km_model_input *embed(const km_embedding *vocabulary, const km_model_input *inputs,
                             size_t count, km_batch *rows) {
    km_model_input *embedded = g_memdup2(inputs, count * sizeof *inputs);
    g_autoptr(GHashTable) made = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < count; i++) {
        const km_representation *code = inputs[i].code[0];
        if (code && !g_hash_table_contains(made, code)) {
            g_autofree double *vector = km_embedding_apply(vocabulary, code);
            km_representation row = {.version = (int64_t)i,
                                     .values = {vector, km_embedding_dimensions(vocabulary)}};
            g_hash_table_insert(made, (void *)code,
                                (void *)km_batch_add(rows, &km_representations, &row));
        }
        embedded[i].code[0] = g_hash_table_lookup(made, code);
    }
    return embedded;
}

static km_embedding *find_vocabulary(const km_training *training, GError **error) {
    const char *path = km_config_get(&training->config, "vocabulary");
    if (path)
        return km_embedding_read_entities(path, error);
    size_t count = training->task->sample_count;
    g_autofree const km_representation **rows = g_new(const km_representation *, count);
    for (size_t i = 0; i < count; i++)
        rows[i] = training->inputs[i].code[0];
    km_transe_settings transe = km_transe_published;
    transe.seed = training->seed;
    return km_transe_fit(rows, count, transe);
}

static void *assemble(km_embedding **vocabulary, void *trees) {
    return trees ? g_memdup2(&(fitted_model){g_steal_pointer(vocabulary), trees},
                             sizeof(fitted_model))
                 : NULL;
}

static void *fit(const km_training *training, GError **error) {
    g_autoptr(km_embedding) vocabulary = find_vocabulary(training, error);
    if (!vocabulary)
        return NULL;
    g_autoptr(km_batch) rows = km_batch_new();
    g_autofree km_model_input *inputs =
        embed(vocabulary, training->inputs, training->task->sample_count, rows);
    km_training embedded = *training;
    embedded.inputs = inputs;
    return assemble(&vocabulary, km_boosting_fit(&embedded, KM_SIZE_COUNT, error));
}

static bool predict(const void *fitted, const km_model_input *inputs, size_t count, double *scores,
                    GError **error) {
    const fitted_model *model = fitted;
    g_autoptr(km_batch) rows = km_batch_new();
    g_autofree km_model_input *embedded = embed(model->vocabulary, inputs, count, rows);
    return km_boosting_predict(model->trees, embedded, count, scores, error);
}

static void release(void *fitted) {
    fitted_model *model = fitted;
    km_embedding_free(model->vocabulary);
    km_boosting_release(model->trees);
    g_free(model);
}

static GVariant *save(const void *fitted) {
    const fitted_model *model = fitted;
    g_autofree char *text = km_embedding_text(model->vocabulary);
    return g_variant_new("(^ayv)", text, km_boosting_save(model->trees));
}

static void *load(GVariant *saved, size_t choice_count, GError **error) {
    if (!g_variant_is_of_type(saved, G_VARIANT_TYPE("(ayv)")))
        return km_unsound(error);
    const char *text;
    g_autoptr(GVariant) trees = NULL;
    g_variant_get(saved, "(^&ayv)", &text, &trees);
    g_autoptr(km_embedding) vocabulary = km_embedding_parse("the saved vocabulary", text, error);
    return vocabulary ? assemble(&vocabulary, km_boosting_load(trees, choice_count, error)) : NULL;
}

const km_model km_ir2vec_model = {.name = "ir2vec",
                                  .paper = "VenkataKeerthy et al., TACO 2020",
                                  .version = 1,
                                  .settings = settings,
                                  .plan = plan,
                                  .fit = fit,
                                  .predict = predict,
                                  .release = release,
                                  .save = save,
                                  .load = load};
