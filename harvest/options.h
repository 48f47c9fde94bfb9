/* Reads the words of clBuildProgram's options. */
#ifndef KM_HARVEST_OPTIONS_H
#define KM_HARVEST_OPTIONS_H

#include "base/words.h"

/* The value of an option that is given as -Xvalue or as -X value, or NULL for another option. */
static inline const char *km_option_take(char ***word, const char *option) {
    if (!g_str_has_prefix(**word, option))
        return NULL;
    return (**word)[2] || !(*word)[1] ? **word + 2 : *++*word;
}

#endif
