/* A model learns from training samples with their costs, and then rates choices from inputs alone.
 * It runs in a child process, on one thread, and must repeat exactly for a seed. */
#ifndef KM_EVAL_MODEL_H
#define KM_EVAL_MODEL_H

#include "eval/task.h"
#include "formats/launch/launch.h"

enum { KM_MOST_REPRESENTATIONS = 8 };

typedef enum { KM_PRESET_QUICK, KM_PRESET_PAPER } km_preset;

/* Ends with NULL. */
extern const char *const km_preset_names[];

/* What users may set: `--model NAME:SETTING=VALUE`, or `--set SETTING=VALUE`. */
typedef struct {
    const char *name, *summary;
    const char *fallback; /* may be NULL */
    const char *values;   /* those allowed, with spaces between; NULL allows any */
    bool is_file;         /* cached folds then depend on its contents, and not on its path */
} km_setting;

/* How a model is to run. All zeros is the default. */
typedef struct {
    km_preset preset;
    bool without_sizes;  /* every size is then NaN, and every launch NULL */
    char **settings;     /* NAME=VALUE, as g_environ_setenv makes them; fallbacks are filled in */
    const void *context; /* for a model that the caller made, and that is in no registry */
} km_config;

/* NULL if it is not set. */
const char *km_config_get(const km_config *config, const char *name);

/* What a model will read and do under one configuration. */
typedef struct {
    /* In the order of an input's `code`; the first NULL ends them. Static or interned text. */
    const char *representations[KM_MOST_REPRESENTATIONS];
    bool reads_launch, reads_variants;
    /* The settings that will run, such as "LSTM 2x64, 1024 tokens, 50 epochs". It is printed, and
     * cached folds depend on it. The caller frees it. May be NULL. */
    char *summary;
    bool after_paper; /* some of the authors' settings are unknown, and ours stand in */
    bool one_preset;  /* both presets run the same, and so share their cached folds */
    bool uncached;    /* its answers depend on something that no key can cover */
    bool alone;       /* its folds run one at a time, and may use every processor */
} km_model_plan;

/* What is known of a case before it runs. */
typedef struct km_model_input km_model_input;
struct km_model_input {
    double sizes[KM_SIZE_COUNT]; /* NaN where unknown */
    /* One for each of the plan's representations; NULL where it could not be made. Inputs with the
     * same build hold the same pointers. */
    const km_representation *code[KM_MOST_REPRESENTATIONS];
    const km_launch *launch; /* if the plan reads it; imported cases have none */
    /* If the plan reads them: for each choice, an input whose `code` is that of the variant which
     * the choice would run, or NULL if there is no such variant. */
    const km_model_input *const *variants;
    /* In a task that labels nodes, code[0] is the graph of one function, whatever the plan says. */
    size_t node_count, root;
};

typedef struct km_training km_training;
struct km_training {
    const km_task *task; /* the training samples only; its `choices` describe each choice */
    const km_model_input *inputs; /* one for each */
    uint32_t seed;
    km_config config;
    /* Further samples, for choosing an epoch or a setting; NULL unless the protocol has them. */
    const km_training *validation;
};

/* Some of the samples, with no validation samples. It points into `whole`. */
km_training *km_training_subset(const km_training *whole, const size_t *samples, size_t count);

/* Deals the samples to `parts` parts by program, or by family if there is one program. The result's
 * validation samples are the given part, and it trains on the others that share no family with
 * them. NULL if that leaves either side empty. It points into `whole`. */
km_training *km_training_carve(const km_training *whole, size_t part, size_t parts);

/* For what those two return. */
void km_training_free(km_training *training);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_training, km_training_free)

struct km_design;

/* The tasks that a model serves: those that choose for a case, or those that label nodes. */
typedef enum { KM_ABOUT_CASES, KM_ABOUT_NODES, KM_ABOUT_EITHER } km_subject_matter;

typedef struct {
    const char *name;
    const char *paper; /* such as "Cummins et al., PACT 2017"; NULL for the project's own */
    /* Raise it with every change that can alter a prediction: cached folds and saved models of
     * other versions are not used. */
    int version;
    const km_setting *settings; /* ends with one that has no name; may be NULL */
    km_subject_matter subject;
    /* Fills a zeroed plan, or refuses the configuration. NULL: it reads sizes only, in one way. */
    bool (*plan)(const km_config *config, km_model_plan *plan, GError **error);
    /* `training` stays valid until `release`, or until `save` has returned. */
    void *(*fit)(const km_training *training, GError **error);
    /* Fills a zeroed row of `scores` for each input, or each node of each, one for each choice; the
     * highest legal one is taken. They are probabilities if the model has any. A fold's inputs come
     * in one call. */
    bool (*predict)(const void *fitted, const km_model_input *inputs, size_t count, double *scores,
                    GError **error);
    void (*release)(void *fitted);
    /* All that `predict` needs, vocabularies included, as a floating value. `load` must refuse any
     * value that `save` could not have made for that many choices. Both may be NULL. */
    GVariant *(*save)(const void *fitted);
    void *(*load)(GVariant *saved, size_t choice_count, GError **error);
    /* Of a model made by eval/nn/neural.h, whose encoder others can borrow; else NULL. */
    bool (*design)(const km_config *config, struct km_design *design, GError **error);
} km_model;

extern const km_model km_static_model, km_blind_model, km_grewe_model, km_boosted_model;
extern const km_model km_ggnn_model, km_node_blind_model;

/* All of them, and the quick ones that run when none is named. Both end with NULL. */
extern const km_model *const km_models[], *const km_default_models[];

/* Those that run when none is named, in a task that labels nodes. */
extern const km_model *const km_node_models[];

/* NULL if there is none. */
const km_model *km_model_find(const char *name);

/* A model with its configuration checked and its plan made. */
typedef struct {
    const km_model *model;
    km_config config;
    km_model_plan plan;
    char *name; /* the model's, then `:SETTING=VALUE` for each that differs from its fallback */
    km_id key;  /* of all here that can change a prediction */
} km_candidate;

/* Of `config`'s settings it takes those that the model has; `config` may be NULL. */
km_candidate *km_candidate_new(const km_model *model, const km_config *config, GError **error);

/* From `NAME[:SETTING=VALUE]...`, whose settings prevail over those of `config`. In
 * `NAME:VALUE`, the value is that of the model's first setting. */
km_candidate *km_candidate_parse(const char *text, const km_config *config, GError **error);

/* The name of the preset that it runs; NULL if it has only one, and follows no paper. */
const char *km_candidate_preset(const km_candidate *candidate);

/* Its name, marked so that runs that differ in preset or sizes have names of their own. */
char *km_candidate_label(const km_candidate *candidate);

void km_candidate_free(km_candidate *candidate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_candidate, km_candidate_free)

#endif
