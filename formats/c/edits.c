#include "formats/c/edits.h"

#include <string.h>

enum { CONTEXT_LINES = 3 };

typedef struct {
    size_t begin, end;
    char *text;
} edit;

struct km_edits {
    const char *text;
    size_t size;
    GArray *list; /* of edit, by place */
};

static void clear_edit(void *item) {
    g_free(((edit *)item)->text);
}

km_edits *km_edits_new(const char *text, size_t size) {
    km_edits *edits = g_new(km_edits, 1);
    *edits = (km_edits){text, size, g_array_new(false, false, sizeof(edit))};
    g_array_set_clear_func(edits->list, clear_edit);
    return edits;
}

void km_edits_free(km_edits *edits) {
    if (edits)
        g_array_unref(edits->list);
    g_free(edits);
}

static const edit *edit_at(const km_edits *edits, size_t index) {
    return &g_array_index(edits->list, edit, index);
}

static size_t line_start(const km_edits *edits, size_t offset) {
    const char *newline = memrchr(edits->text, '\n', offset);
    return newline ? (size_t)(newline - edits->text) + 1 : 0;
}

static size_t next_line(const km_edits *edits, size_t offset) {
    const char *newline = memchr(edits->text + offset, '\n', edits->size - offset);
    return newline ? (size_t)(newline - edits->text) + 1 : edits->size;
}

/* That of the line, or of the one before if it has none. */
static const char *line_end(const km_edits *edits, size_t offset) {
    size_t after = line_start(edits, next_line(edits, offset));
    if (!after)
        return memchr(edits->text, '\r', edits->size) ? "\r" : "\n";
    return after > 1 && edits->text[after - 2] == '\r' ? "\r\n" : "\n";
}

bool km_edits_replace(km_edits *edits, size_t begin, size_t end, const char *text) {
    unsigned place = edits->list->len;
    while (place && edit_at(edits, place - 1)->end > begin)
        place--;
    if (place < edits->list->len && edit_at(edits, place)->begin < end)
        return false;
    GString *converted = g_string_new(text);
    g_string_replace(converted, "\n", line_end(edits, begin), 0);
    edit change = {begin, end, g_string_free(converted, false)};
    g_array_insert_val(edits->list, place, change);
    return true;
}

/* For a compiler, unlike for `patch`, a carriage return alone ends a line too. */
static size_t source_line_start(const km_edits *edits, size_t offset) {
    size_t start = line_start(edits, offset);
    const char *lone_return = memrchr(edits->text + start, '\r', offset - start);
    return lone_return ? (size_t)(lone_return - edits->text) + 1 : start;
}

/* Where the line's text starts, after a byte order mark and `indentation`. */
static size_t indented_start(const km_edits *edits, size_t offset, char **indentation) {
    size_t start = source_line_start(edits, offset);
    if (start == 0 && offset >= 3 && memcmp(edits->text, "\xEF\xBB\xBF", 3) == 0)
        start = 3;
    size_t end = start;
    while (end < offset && (edits->text[end] == ' ' || edits->text[end] == '\t'))
        end++;
    *indentation = g_strndup(edits->text + start, end - start);
    return end;
}

/* Each line is put after a newline and the indentation. */
static GString *on_new_lines(const char *lines, const char *indentation) {
    g_auto(GStrv) each = g_strsplit(lines, "\n", -1);
    GString *text = g_string_new(NULL);
    for (char **line = each; *line && (line[1] || **line); line++)
        g_string_append_printf(text, "\n%s%s", **line ? indentation : "", *line);
    return text;
}

bool km_edits_insert_lines(km_edits *edits, size_t offset, const char *lines) {
    g_autofree char *indentation = NULL;
    size_t start = indented_start(edits, offset, &indentation);
    g_autoptr(GString) text = on_new_lines(lines, indentation);
    g_string_append_printf(text, "\n%s", indentation);
    size_t line = source_line_start(edits, offset);
    bool continued = line > 1 && (edits->text[line - 2] == '\\' ||
                                  (line > 2 && !memcmp(edits->text + line - 3, "\\\r", 2)));
    bool breaks = start < offset || continued;
    size_t skipped = breaks ? 0 : 1 + strspn(text->str + 1, " \t");
    return km_edits_replace(edits, offset, offset, text->str + skipped);
}

bool km_edits_append_lines(km_edits *edits, size_t offset, size_t like, const char *lines) {
    g_autofree char *indentation = NULL;
    indented_start(edits, like, &indentation);
    g_autoptr(GString) text = on_new_lines(lines, indentation);
    for (size_t i = offset, end = next_line(edits, offset); i < end && edits->text[i] != '\r'; i++)
        if (!g_ascii_isspace(edits->text[i])) {
            g_string_append_printf(text, "\n%s", indentation);
            break;
        }
    return km_edits_replace(edits, offset, offset, text->str);
}

/* Bytes [begin, end) with the edits [first, last), which lie in them. */
static GString *apply_part(const km_edits *edits, size_t begin, size_t end, size_t first,
                           size_t last) {
    GString *text = g_string_sized_new(end - begin);
    for (size_t i = first; i < last; i++) {
        const edit *change = edit_at(edits, i);
        g_string_append_len(text, edits->text + begin, (gssize)(change->begin - begin));
        g_string_append(text, change->text);
        begin = change->end;
    }
    return g_string_append_len(text, edits->text + begin, (gssize)(end - begin));
}

GString *km_edits_apply(const km_edits *edits) {
    return apply_part(edits, 0, edits->size, 0, edits->list->len);
}

typedef struct {
    GString *text;
    size_t old_lines, new_lines;
} hunk;

static void add_lines(hunk *to, char sign, const char *text, size_t size) {
    for (const char *end = text + size; text < end;) {
        const char *newline = memchr(text, '\n', (size_t)(end - text));
        const char *next = newline ? newline + 1 : end;
        g_string_append_c(to->text, sign);
        g_string_append_len(to->text, text, next - text);
        if (!newline)
            g_string_append(to->text, "\n\\ No newline at end of file\n");
        to->old_lines += sign != '+';
        to->new_lines += sign != '-';
        text = next;
    }
}

/* The edits as replacements of whole lines. Lines that are only added take nothing away. */
static GArray *by_lines(const km_edits *edits) {
    GArray *changes = g_array_new(false, false, sizeof(edit));
    g_array_set_clear_func(changes, clear_edit);
    for (size_t index = 0; index < edits->list->len;) {
        size_t first = index;
        edit change = {.begin = line_start(edits, edit_at(edits, first)->begin)};
        do
            change.end = next_line(edits, edit_at(edits, index++)->end);
        while (index < edits->list->len &&
               line_start(edits, edit_at(edits, index)->begin) < change.end);
        GString *text = apply_part(edits, change.begin, change.end, first, index);
        size_t size = change.end - change.begin, added = text->len - size;
        if (text->len > size && text->str[added - 1] == '\n' &&
            memcmp(text->str + added, edits->text + change.begin, size) == 0) {
            g_string_truncate(text, added);
            change.end = change.begin;
        } else if (size && text->len > size && edits->text[change.end - 1] == '\n' &&
                   memcmp(text->str, edits->text + change.begin, size) == 0) {
            g_string_erase(text, 0, (gssize)size);
            change.begin = change.end;
        }
        change.text = g_string_free(text, false);
        g_array_append_val(changes, change);
    }
    return changes;
}

static size_t lines_later(const km_edits *edits, size_t offset, unsigned lines) {
    while (lines--)
        offset = next_line(edits, offset);
    return offset;
}

GString *km_edits_diff(const km_edits *edits, const char *path) {
    GString *diff = g_string_new(NULL);
    if (edits->list->len)
        g_string_printf(diff, "--- %s\t(original)\n+++ %s\t(rewritten)\n", path, path);
    size_t counted = 0, old_line = 1, new_line = 1;
    g_autoptr(GArray) changes = by_lines(edits);
    for (size_t index = 0; index < changes->len;) {
        size_t at = g_array_index(changes, edit, index).begin;
        for (unsigned i = 0; i < CONTEXT_LINES && at; i++)
            at = line_start(edits, at - 1);
        for (; counted < at; counted = next_line(edits, counted))
            old_line++, new_line++;
        g_autoptr(GString) body = g_string_new(NULL);
        hunk part = {.text = body};
        do {
            const edit *change = &g_array_index(changes, edit, index++);
            add_lines(&part, ' ', edits->text + at, change->begin - at);
            add_lines(&part, '-', edits->text + change->begin, change->end - change->begin);
            add_lines(&part, '+', change->text, strlen(change->text));
            at = change->end;
        } while (index < changes->len && g_array_index(changes, edit, index).begin <=
                                             lines_later(edits, at, 2 * CONTEXT_LINES));
        counted = lines_later(edits, at, CONTEXT_LINES);
        add_lines(&part, ' ', edits->text + at, counted - at);
        g_string_append_printf(diff, "@@ -%zu,%zu +%zu,%zu @@\n", old_line - !part.old_lines,
                               part.old_lines, new_line - !part.new_lines, part.new_lines);
        g_string_append_len(diff, body->str, (gssize)body->len);
        old_line += part.old_lines;
        new_line += part.new_lines;
    }
    return diff;
}
