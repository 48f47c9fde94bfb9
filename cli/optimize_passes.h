/* `optimize --passes`. */
#ifndef KM_CLI_OPTIMIZE_PASSES_H
#define KM_CLI_OPTIMIZE_PASSES_H

#include "api/optimize/tuning.h"

typedef struct {
    char *objective, *search, *grain, *model, *sequence;
    gint tries;
    gboolean wanted, processor_time, internalize, unchecked;
} km_pass_settings;

extern km_pass_settings km_pass_options;

/* clang-format off */
#define KM_PASS_ENTRIES                                                                            \
    {"passes", 0, 0, G_OPTION_ARG_NONE, &km_pass_options.wanted,                                   \
     "Search for a sequence of LLVM's passes, and leave the source alone", NULL},                  \
    {"objective", 0, 0, G_OPTION_ARG_STRING, &km_pass_options.objective,                           \
     "What the passes cut: run time, IR instructions or bytes of code", "time|size|text"},         \
    {"search", 0, 0, G_OPTION_ARG_STRING, &km_pass_options.search,                                 \
     "How they are searched for (default: tune for time, else climb)", "SEARCH"},                  \
    {"grain", 0, 0, G_OPTION_ARG_STRING, &km_pass_options.grain,                                   \
     "The search's actions", "slices|passes|parameters"},                                          \
    {"model", 0, 0, G_OPTION_ARG_FILENAME, &km_pass_options.model,                                 \
     "A trained model, for the searches that take one", "PATH"},                                   \
    {"sequence", 0, 0, G_OPTION_ARG_STRING, &km_pass_options.sequence,                             \
     "Apply and check these passes, with no search", "STEPS"},                                     \
    {"tries", 0, 0, G_OPTION_ARG_INT, &km_pass_options.tries,                                      \
     "Stop after so many sequences; without --budget, only then", "N"},                            \
    {"processor-time", 0, 0, G_OPTION_ARG_NONE, &km_pass_options.processor_time,                   \
     "A search for size or text spends its budget in processor time", NULL},                       \
    {"internalize", 0, 0, G_OPTION_ARG_NONE, &km_pass_options.internalize,                         \
     "Let the passes assume that other files use nothing of this one but main", NULL},             \
    {"unchecked", 0, 0, G_OPTION_ARG_NONE, &km_pass_options.unchecked,                             \
     "Never run the program, and so miss a pass that miscompiles it", NULL}
/* clang-format on */

/* Refuses the other options without --passes. */
bool km_pass_options_check(GError **error);

/* The request's budget is 0 if none was given. `output` may be NULL. */
bool km_run_passes_command(km_tuning_request request, const char *output, bool as_json,
                           GError **error);

#endif
