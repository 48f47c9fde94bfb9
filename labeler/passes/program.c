#include "labeler/passes/program.h"

#include "base/scratch.h"
#include "formats/program/bitcode.h"

char *km_pass_recipe(const km_build *own, km_pass_objective objective, const char *sequence) {
    const char *level = km_pass_goals[objective].level;
    if (level && g_regex_match_simple("(^|\\s)-O", own->options, G_REGEX_RAW, 0))
        level = NULL;
    return g_strconcat(KM_PASSES_RECIPE " ", sequence, level ? " -- " : NULL, level, NULL);
}

GStrv km_pass_arguments(const km_build *own, km_pass_objective objective, GError **error) {
    g_autofree char *recipe = km_pass_recipe(own, objective, "");
    return km_program_arguments(&(km_build){.recipe = recipe, .options = own->options}, false,
                                error);
}

static bool check_harmless(char **arguments, GError **error) {
    for (unsigned count; *arguments; arguments += count) {
        count = km_harmless_words(arguments);
        if (!count)
            return km_fail(error, "the option %.80s is not taken from a dataset", *arguments);
    }
    return true;
}

km_pass_env *km_pass_env_of_program(const km_program *program, km_pass_objective objective,
                                    bool own_options, GError **error) {
    g_auto(GStrv) arguments = km_pass_arguments(program->build, objective, error);
    if (!arguments || (!own_options && !check_harmless(arguments, error)))
        return NULL;
    g_autoptr(km_scratch) folder = km_scratch_new(error);
    if (!folder)
        return NULL;
    g_autoptr(GBytes) bitcode =
        km_program_unpack(program->kernel, program->build, folder, error)
            ? km_bitcode_of_file(folder, km_program_main_file(program->kernel), arguments, error)
            : NULL;
    return bitcode ? km_pass_env_open(bitcode, NULL, error) : NULL;
}
