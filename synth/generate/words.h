/* Names from the fields that kernels are written for. Each list is separated by spaces. */
#ifndef KM_SYNTH_GENERATE_WORDS_H
#define KM_SYNTH_GENERATE_WORDS_H

#include "base/error.h"

typedef struct {
    const char *subjects, *inputs, *outputs, *variables, *coefficients, *helpers;
} km_theme;

enum { KM_REAL_THEMES = 6, KM_INTEGER_THEMES = 2 };
extern const km_theme km_real_themes[KM_REAL_THEMES], km_integer_themes[KM_INTEGER_THEMES];

#endif
