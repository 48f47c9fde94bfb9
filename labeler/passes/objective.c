#include "labeler/passes/objective.h"

/* CompilerGym starts from what -O1 emits. At -Oz, Clang asks the code generator for small code. */
const km_pass_goal km_pass_goals[KM_PASS_OBJECTIVE_COUNT] = {
    [KM_PASS_TIME] = {"time", "s", "O3", NULL},
    [KM_PASS_SIZE] = {"size", "instructions", "Oz", "-O1"},
    [KM_PASS_TEXT] = {"text", "bytes", "Oz", "-Oz"},
};

bool km_pass_objective_parse(const char *name, km_pass_objective *objective, GError **error) {
    for (*objective = 0; *objective < KM_PASS_OBJECTIVE_COUNT; ++*objective)
        if (g_ascii_strcasecmp(name, km_pass_goals[*objective].name) == 0)
            return true;
    return km_fail_usage(error, "there is no objective '%s'; there are time, size, text", name);
}
