/* Always the choice that was right most often in training. */
#include "base/arrays.h"
#include "eval/model.h"
#include "eval/scores/metrics.h"

#include <string.h>

typedef struct {
    size_t choice_count;
    double *times_right;
} tally;

static void *fit(const km_training *training, GError **error) {
    (void)error;
    tally *fitted = g_new(tally, 1);
    *fitted = (tally){training->task->choice_count, km_times_right(training->task)};
    return fitted;
}

static bool predict(const void *fitted, const km_model_input *inputs, size_t count, double *scores,
                    GError **error) {
    (void)inputs, (void)error;
    const tally *counts = fitted;
    for (size_t i = 0; i < count; i++)
        memcpy(scores + i * counts->choice_count, counts->times_right,
               counts->choice_count * sizeof *scores);
    return true;
}

static void release(void *fitted) {
    g_free(((tally *)fitted)->times_right);
    g_free(fitted);
}

static GVariant *save(const void *fitted) {
    const tally *counts = fitted;
    return g_variant_new("(@ad)", km_reals_save(counts->times_right, counts->choice_count));
}

static void *load(GVariant *saved, size_t choice_count, GError **error) {
    double *times_right = g_variant_is_of_type(saved, G_VARIANT_TYPE("(ad)"))
                              ? km_array_copy(saved, 0, choice_count, sizeof(double))
                              : NULL;
    return times_right ? g_memdup2(&(tally){choice_count, times_right}, sizeof(tally))
                       : km_unsound(error);
}

const km_model km_static_model = {.name = "static",
                                  .version = 1,
                                  .fit = fit,
                                  .predict = predict,
                                  .release = release,
                                  .save = save,
                                  .load = load};
