/* Command lines as a shell would split them. */
#ifndef KM_BASE_WORDS_H
#define KM_BASE_WORDS_H

#include "base/error.h"

/* No words for NULL or blanks; NULL if a quotation is not closed. */
GStrv km_words_split(const char *line, GError **error);

/* The reverse, with quotes only where they are needed. */
char *km_words_join(const char *const *words);

#endif
