/* Indented lines that stand in for a loop, in the manner of its own, and with all its comments. */
#include "analysis/edits/region.h"

km_lines km_lines_for(const km_part *loop) {
    char *margin = km_margin_of(&loop->node->span);
    g_autofree char *inner = km_margin_of(&((const km_part *)loop->parts->pdata[0])->node->span);
    const char *more = g_str_has_prefix(inner, margin) ? inner + strlen(margin) : "";
    return (km_lines){.span = &loop->node->span,
                      .text = g_string_new(NULL),
                      .margin = margin,
                      .unit = g_strdup(*more                ? more
                                       : strlen(margin) % 4 ? "  "
                                                            : "    "),
                      .read = loop->node->span.begin};
}

static void write_text(km_lines *lines, const char *text) {
    g_auto(GStrv) each = g_strsplit(text, "\n", -1);
    for (char **line = each; *line; line++) {
        g_string_append_printf(lines->text, "\n%s", **line ? lines->margin : "");
        for (unsigned i = 0; **line && i < lines->depth; i++)
            g_string_append(lines->text, lines->unit);
        g_string_append(lines->text, *line);
    }
}

void km_write_line(km_lines *lines, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    write_text(lines, text);
}

void km_open_lines(km_lines *lines, bool with_brace, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *head = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!*head && lines->depth && !(lines->braces & 1)) {
        g_string_append(lines->text, " {");
        lines->braces |= 1;
        return;
    }
    km_write_line(lines, "%s%s", head, !with_brace ? "" : *head ? " {" : "{");
    lines->braces = lines->braces << 1 | with_brace;
    lines->depth++;
}

void km_close_lines(km_lines *lines, unsigned depth) {
    for (; lines->depth > depth; lines->braces >>= 1) {
        lines->depth--;
        if (lines->braces & 1)
            write_text(lines, "}");
    }
}

void km_write_else(km_lines *lines) {
    lines->depth--;
    write_text(lines, "} else {");
    lines->depth++;
}

/* The next comment before an offset, which only braces and blanks precede; or NULL. */
static char *take_comment(km_lines *lines, uint32_t limit, const char *skipped) {
    const char *text = lines->span->file->text, *begin = text + lines->read;
    begin += strspn(begin, skipped);
    if (begin >= text + limit || *begin != '/')
        return NULL;
    const char *end =
        begin[1] == '*' ? strstr(begin + 2, "*/") + 2 : begin + strcspn(begin, "\r\n");
    lines->read = (uint32_t)(end - text);
    return km_copy_of(&(km_c_span){
        .file = lines->span->file, .begin = (uint32_t)(begin - text), .end = lines->read});
}

static void write_comments_before(km_lines *lines, uint32_t limit) {
    for (char *comment; (comment = take_comment(lines, limit, " \t\r\n\f\v{}")); g_free(comment))
        write_text(lines, comment);
}

void km_write_comments(km_lines *lines, const km_part *part) {
    write_comments_before(lines, part->node->span.begin);
    lines->read = MAX(lines->read, part->parts ? part->head_end : part->node->span.end);
}

void km_write_head(km_lines *lines, const km_part *loop, bool with_brace) {
    km_c_span span = loop->node->span;
    span.end = loop->head_end;
    g_autofree char *head = km_copy_of(&span);
    km_open_lines(lines, with_brace, "%s", head);
}

void km_write_statement(km_lines *lines, const km_part *statement, const km_edits *edits) {
    const km_c_span *span = &statement->node->span;
    km_write_comments(lines, statement);
    g_autofree char *text = edits ? km_edited_copy(edits, span) : km_copy_of(span);
    g_autofree char *comment =
        lines->read == span->end ? take_comment(lines, lines->span->end, " \t") : NULL;
    km_write_line(lines, "%s%s%s", text, comment ? " " : "", comment ? comment : "");
}

void km_lines_finish(km_lines *lines, km_edits *edits) {
    const km_c_span *span = lines->span;
    size_t size = lines->text->len, margin = strlen(lines->margin);
    write_comments_before(lines, span->end);
    if (lines->text->len > size)
        g_string_append_printf(lines->text, "\n%s", lines->margin);
    bool starts_line = span->column == margin + 1;
    km_edits_replace(edits, span->begin, span->end,
                     lines->text->str + (starts_line ? 1 + margin : 0));
    g_string_free(lines->text, true);
    g_free(lines->margin);
    g_free(lines->unit);
}
