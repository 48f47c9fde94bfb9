/* A trained model as a file: one decision for each question that it answers, such as the device and
 * then the work-group size on each device. docs/predict.md describes the file. */
#ifndef KM_EVAL_ADVICE_ADVISOR_H
#define KM_EVAL_ADVICE_ADVISOR_H

#include "eval/advice/calibration.h"
#include "eval/model.h"

/* Text points into the advisor's `about`. */
typedef struct {
    const char *name, *device, *device_type;
    km_shape work_group; /* zeros unless the choice fixes it */
} km_advised_choice;

typedef struct {
    const json_t *about;
    const char *task, *device; /* the device that all choices are on, or "" */
    size_t choice_count;
    km_advised_choice *choices;
    /* Training had these inputs. The model gets no others, which it would not know. */
    bool has_size[KM_SIZE_COUNT], has_launch;
    km_calibration planned, guessed; /* for inputs with their launch, and without */
    void *fitted;
} km_decision;

typedef struct {
    json_t *about;
    const km_model *model;
    size_t decision_count;
    km_decision *decisions; /* the first is the main one */
} km_advisor;

/* `fitted` is an array of variants, what the model saved for each of `about`'s decisions. */
bool km_advisor_write(const char *path, const json_t *about, GVariant *fitted, GError **error);

/* The reverse, whatever the file describes. The caller releases `about`, which may be NULL. */
GVariant *km_model_file_read(const char *path, json_t **about, GError **error);

km_advisor *km_advisor_read(const char *path, GError **error);
void km_advisor_free(km_advisor *advisor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_advisor, km_advisor_free)

/* The representations that it reads, with commas between. */
char *km_advisor_representations(const km_advisor *advisor);

/* Where `train` saves a model if no file is named. */
char *km_advisor_own_path(void);

/* The model to take if none is named: that of KERNELMILL_MODEL, the user's own, or else the
 * released one under the program's folder, and then `released` is set. */
char *km_advisor_default_path(const char *program_folder, bool *released);

#endif
