#include "base/diagnostics.h"

#include <glib.h>
#include <unistd.h>

char *km_first_error(const char *log, bool with_place) {
    enum { MOST_BYTES = 400 };
    g_autoptr(GRegex) fault =
        g_regex_new("^.*?(?:error: |(?=undefined reference|multiple definition|cannot find))(.*)$",
                    G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int start, end;
    if (!log || !g_regex_match(fault, log, 0, &match) ||
        !g_match_info_fetch_pos(match, with_place ? 0 : 1, &start, &end))
        return NULL;
    return g_utf8_make_valid(log + start, MIN(end - start, MOST_BYTES));
}

char *km_log_tail(int file, size_t most_bytes) {
    char *text = g_malloc(most_bytes + 1);
    off_t start = lseek(file, 0, SEEK_END) - (off_t)most_bytes;
    ssize_t size = pread(file, text, most_bytes, MAX(start, 0));
    text[MAX(size, 0)] = '\0';
    return text;
}
