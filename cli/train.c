#include "api/predict/train.h"
#include "cli/command.h"
#include "cli/grid.h"
#include "cli/study.h"
#include "eval/advice/advisor.h"

#include <stdio.h>

enum { MOST_FOLDS = 100 };

static char *output;
static int folds = 4;
static gboolean as_json;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
     "The model file (default: the one that predict takes if none is named)", "FILE"},
    KM_MODEL_OPTIONS("The model to train (default: mill)"),
    KM_QUESTION_OPTIONS,
    {"calibration-folds", 0, 0, G_OPTION_ARG_INT, &folds,
     "Hold out programs N times to calibrate the confidence (default: 4; 0 for none)", "N"},
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print the model's description as JSON", NULL},
    G_OPTION_ENTRY_NULL,
};

static void print_summary(const json_t *about, const char *path) {
    static const km_grid_column columns[] = {
        {"task", "task", NULL},
        {"on", "device", NULL},
        {"cases", "samples", NULL},
        {"accuracy", "accuracy", km_format_share},
        {"regret", "regret", km_format_share},
        {0},
    };
    km_print_safely("Saved %s for %s in %s.\n\n", km_json_get_text(about, "model"),
                    km_json_get_text(about, "platform"), path);
    const json_t *decisions = json_object_get(about, "decisions");
    km_print_grid(decisions, columns, 2);
    puts(
        json_array_size(json_object_get(json_array_get(decisions, 0), "calibration"))
            ? "\nThe scores are on held-out programs, which also calibrate the confidence."
            : "\nToo few cases were held out to calibrate it, so predict will give no confidence.");
}

static bool serves_predict(const km_train_request *request) {
    const km_axis *axis = request->asked.question.axis;
    return !axis->whole_programs && !axis->annotation && !request->candidate->plan.reads_variants;
}

static bool run(char **operands, GError **error) {
    km_train_request request = {.asked = km_evaluate_defaults(operands[0], &km_terminal),
                                .folds = (size_t)folds};
    if (folds == 1 || folds > MOST_FOLDS)
        return km_fail_usage(error, "--calibration-folds takes 0, or 2 to %d", MOST_FOLDS);
    g_autoptr(GPtrArray) candidates =
        km_read_request(&request.asked, error) ? km_read_candidates("mill", error) : NULL;
    if (!candidates)
        return false;
    if (candidates->len > 1)
        return km_fail_usage(error, "a file holds one model; name only one");
    request.candidate = candidates->pdata[0];
    if (!output && !serves_predict(&request))
        return km_fail_usage(error, "predict cannot use such a model, so it cannot replace the "
                                    "default one; name its file with -o");
    g_autofree char *own = km_advisor_own_path(), *folder = g_path_get_dirname(own);
    if (!output && g_mkdir_with_parents(folder, 0700) != 0)
        return km_fail_errno(error, "cannot make %s", folder);
    request.output = output ? output : own;
    request.with_work_groups = !km_given.task && !km_given.work_group;
    g_autoptr(json_t) about = km_train_model(&request, error);
    if (about && as_json)
        km_print_json(json_incref(about));
    else if (about)
        print_summary(about, request.output);
    return about;
}

const km_command km_train_command = {
    .name = "train",
    .operands = "FILE",
    .summary = "Train a model on a labelled dataset, and save it for predict",
    .details = "Without --task, it learns the device, and the work-group size on each device.",
    .options = options,
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
