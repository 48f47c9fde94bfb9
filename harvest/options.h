/* Reads the words of clBuildProgram's options. */
#ifndef KM_HARVEST_OPTIONS_H
#define KM_HARVEST_OPTIONS_H

#include "base/error.h"

#include <string.h>

/* NULL if a quotation is not closed. */
static inline GStrv km_option_words(const char *options, GError **error) {
    GStrv words = NULL;
    if (!options[strspn(options, " \t\r\n")])
        return g_new0(char *, 1);
    g_shell_parse_argv(options, NULL, &words, error);
    return words;
}

/* The value of an option that is given as -Xvalue or as -X value, or NULL for another option. */
static inline const char *km_option_take(char ***word, const char *option) {
    if (!g_str_has_prefix(**word, option))
        return NULL;
    return (**word)[2] || !(*word)[1] ? **word + 2 : *++*word;
}

#endif
