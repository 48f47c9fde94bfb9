#include "labeler/plan/macros.h"

#include "base/words.h"

#include <string.h>

/* The options' words, with each "-D NAME" joined into one. */
static GPtrArray *split_options(const char *options) {
    GPtrArray *joined = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) words = km_words_split(options, NULL);
    for (char **word = words; word && *word; word++) {
        bool apart = strcmp(*word, "-D") == 0 && word[1];
        g_ptr_array_add(joined, g_strconcat(word[0], apart ? word[1] : NULL, NULL));
        word += apart;
    }
    return joined;
}

char *km_macro_get(const char *options, const char *name) {
    g_autoptr(GPtrArray) words = split_options(options);
    g_autofree char *prefix = g_strdup_printf("-D%s=", name);
    for (unsigned i = words->len; i-- > 0;)
        if (g_str_has_prefix(words->pdata[i], prefix))
            return g_strdup((char *)words->pdata[i] + strlen(prefix));
    return g_strdup("");
}

char *km_macro_set(const char *options, const char *name, const char *value) {
    g_autoptr(GPtrArray) words = split_options(options);
    g_autofree char *prefix = g_strdup_printf("-D%s=", name);
    GString *changed = g_string_new(NULL);
    for (unsigned i = 0; i < words->len; i++) {
        g_autofree char *word = g_str_has_prefix(words->pdata[i], prefix)
                                    ? g_strconcat(prefix, value, NULL)
                                    : g_strdup(words->pdata[i]);
        g_autofree char *quoted =
            strpbrk(word, " \t\n'\"\\#") ? g_shell_quote(word) : g_strdup(word);
        g_string_append_printf(changed, "%s%s", i ? " " : "", quoted);
    }
    return g_string_free(changed, false);
}
