#include "base/words.h"

#include <string.h>

GStrv km_words_split(const char *line, GError **error) {
    GStrv words = NULL;
    if (!line || !line[strspn(line, " \t\r\n")])
        return g_new0(char *, 1);
    g_shell_parse_argv(line, NULL, &words, error);
    return words;
}

char *km_words_join(const char *const *words) {
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-+=_.,/:@%";
    GString *line = g_string_new(NULL);
    for (const char *const *word = words; *word; word++) {
        g_autofree char *quoted =
            **word && !(*word)[strspn(*word, plain)] ? g_strdup(*word) : g_shell_quote(*word);
        g_string_append_printf(line, "%s%s", word > words ? " " : "", quoted);
    }
    return g_string_free(line, false);
}
