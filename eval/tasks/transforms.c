/* Which family of source edits to make to a whole program, each at its best number of threads. */
#include "eval/question.h"
#include "formats/program/program.h"

#include <string.h>

#define PREFIX KM_TRANSFORM_RECIPE " "
#define UNCHANGED "none"

static bool offers(const km_option *option) {
    return !*option->variant || g_str_has_prefix(option->variant, PREFIX);
}

static char *label(const km_option *option) {
    return *option->variant ? km_recipe_name(option->variant + strlen(PREFIX))
                            : g_strdup(UNCHANGED);
}

/* The program as it is comes first, and so wins among equals. */
static int compare(const km_option *a, const km_option *b) {
    g_autofree char *first = km_recipe_name(a->variant), *second = km_recipe_name(b->variant);
    return strcmp(first, second);
}

static const char *baseline(G_GNUC_UNUSED const km_question *question) {
    return UNCHANGED;
}

const km_axis km_transforms_axis = {.name = "transforms",
                                    .one_device = true,
                                    .compare = compare,
                                    .label = label,
                                    .offers = offers,
                                    .whole_programs = true,
                                    .baseline = baseline};
