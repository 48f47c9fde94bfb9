#include "harvest/unit/directives.h"

bool km_mentions_openmp(const char *text) {
    return strstr(text, "omp") &&
           g_regex_match_simple("[Pp]ragma[\\s(\"]*omp\\s", text, G_REGEX_RAW, 0);
}

static bool names_loop(const km_token *word) {
    if (!km_token_is(word, "omp"))
        return false;
    do
        word++;
    while (!word->breaks && km_token_in(word, "target teams parallel master masked"));
    return !word->breaks && km_token_in(word, "for simd distribute loop taskloop");
}

bool km_is_loop_directive(const km_token *hash) {
    return km_token_is_directive(hash) && km_token_is(hash + 1, "pragma") && names_loop(hash + 2);
}

bool km_is_loop_pragma(const km_token *string) {
    if (string->kind != KM_TOKEN_STRING)
        return false;
    g_autofree char *inside = g_strdelimit(g_strdup(string->text), "\"", ' ');
    g_autoptr(km_tokens) words = km_tokenize(inside, 1);
    return names_loop(words->at);
}

bool km_is_system_header(const char *name) {
    return km_word_in(name, "assert.h complex.h ctype.h errno.h fcntl.h float.h inttypes.h "
                            "iso646.h limits.h math.h omp.h pthread.h setjmp.h signal.h stdalign.h "
                            "stdarg.h stdbool.h stddef.h stdint.h stdio.h stdlib.h string.h "
                            "strings.h sys/param.h sys/resource.h sys/stat.h sys/time.h "
                            "sys/types.h tgmath.h time.h unistd.h");
}
