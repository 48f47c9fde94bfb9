#include "harvest/openmp/outline.h"

#include "harvest/openmp/bindings.h"

#include <string.h>

enum { LINE_WIDTH = 98, INDENT = 4 };

void km_outline_clear(km_outline *outline) {
    g_free(outline->text);
    g_strfreev(outline->hides);
    g_free(outline->bounds);
}

static bool check_form(const km_region *region, GError **error) {
    km_c_counted counted;
    if (km_c_clause_named(region->directive, "ordered"))
        return km_fail(error, "its iterations are ordered");
    if (!km_c_counted_loop(region->loop, &counted))
        return km_fail(error, "no loop in OpenMP's canonical form follows the directive");
    return !g_ptr_array_find(region->helpers, region->function, NULL) ||
           km_fail(error, "it calls the function that it is in");
}

/* The types and prototypes that the function declares before the loop move to file scope. */
static void append_local_types(GString *text, const km_c_node *statement) {
    bool has_variable = false;
    for (size_t i = 0; i < statement->count; i++)
        has_variable |= km_c_is_variable(statement->children[i]->symbol);
    for (size_t i = 0; i < (has_variable ? statement->count : 1); i++) {
        const km_c_node *part = has_variable ? statement->children[i] : statement;
        g_autofree char *written = km_span_text(part->span);
        if (!has_variable || (!km_c_is_variable(part->symbol) && part->symbol->member_count &&
                              part->symbol->kind != KM_C_SYMBOL_FUNCTION))
            g_string_append_printf(text, "%s%s\n", written,
                                   g_str_has_suffix(written, ";") ? "" : ";");
    }
}

/* What the loop may need of its function besides variables: macros, and then types. */
static void append_surroundings(GString *text, const km_region *region) {
    km_c_span before = region->function->value->span;
    before.end = region->loop->span.begin;
    g_autofree char *head = km_span_text(before);
    g_autoptr(GRegex) directive = g_regex_new("^[ \\t]*#\\s*(define|undef)\\b(.*\\\\\\n)*.*\\n",
                                              G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(directive, head, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *line = g_match_info_fetch(match, 0);
        g_string_append(text, line);
    }
    g_autoptr(GPtrArray) statements = km_c_find(region->function->value, KM_C_DECLARATIONS);
    for (guint i = 0; i < statements->len; i++) {
        const km_c_node *statement = statements->pdata[i];
        if (statement->order < region->loop->order &&
            km_c_contains(statement->parent, region->loop))
            append_local_types(text, statement);
    }
}

static void append_head(GString *text, const km_bindings *bindings, const char *name) {
    g_autofree char *all = g_strconcat(bindings->pieces[KM_PIECE_SCALARS]->str,
                                       bindings->pieces[KM_PIECE_ARRAYS]->str, NULL);
    g_auto(GStrv) parameters = g_strsplit(g_strchomp(all), "\n", -1);
    size_t column = strlen("void (") + strlen(name);
    g_string_append_printf(text, "\nvoid %s(%s", name, *parameters ? "" : "void");
    for (char **parameter = parameters; *parameter; parameter++) {
        bool breaks = column + strlen(*parameter) + 3 > LINE_WIDTH;
        const char *joint = parameter == parameters ? "" : breaks ? ",\n        " : ", ";
        g_string_append_printf(text, "%s%s", joint, *parameter);
        column = (breaks ? (size_t)2 * INDENT : column + 2) + strlen(*parameter);
    }
    g_string_append(text, ")\n{\n");
}

/* A worker sets the schedule and the threads, so the author's clauses for those go. */
static void append_directive(GString *text, const km_bindings *bindings, bool starts_team) {
    const km_region *region = bindings->region;
    const GString *private = bindings->pieces[KM_PIECE_PRIVATE];
    g_string_append_printf(text, "#pragma omp %sfor%s", starts_team ? "parallel " : "",
                           km_c_directive(region->loop, "simd") ? " simd" : "");
    if (region->depth > 1)
        g_string_append_printf(text, " collapse(%u)", region->depth);
    if (private->len)
        g_string_append_printf(text, " private(%s)", private->str + strlen(", "));
    g_string_append_printf(text, "%s schedule(runtime)\n", bindings->pieces[KM_PIECE_CLAUSES]->str);
}

/* The loop's lines move left together, so that it starts one step in. */
static void append_loop(GString *text, const km_bindings *bindings) {
    g_auto(GStrv) lines = g_strsplit(bindings->loop->str, "\n", -1);
    size_t margin = bindings->region->loop->span.column - 1;
    for (char **line = lines; *line; line++)
        g_string_append_printf(text, "%*s%s\n", **line == '#' ? 0 : INDENT, "",
                               *line + MIN(strspn(*line, " "), margin));
}

static void append_function(GString *text, const km_bindings *bindings, const char *name) {
    GString *const *pieces = bindings->pieces;
    bool has_team_block = pieces[KM_PIECE_EACH_THREAD]->len > 0;
    append_head(text, bindings, name);
    g_string_append(text, pieces[KM_PIECE_OPENING]->str);
    if (has_team_block)
        g_string_append_printf(text, "#pragma omp parallel\n    {\n%s",
                               pieces[KM_PIECE_EACH_THREAD]->str);
    append_directive(text, bindings, !has_team_block);
    append_loop(text, bindings);
    g_string_append_printf(text, "%s%s}\n", has_team_block ? "    }\n" : "",
                           pieces[KM_PIECE_CLOSING]->str);
}

bool km_outline_loop(const km_c_tree *tree, const km_c_node *loop, const char *name,
                     const GPtrArray *thread_private, km_outline *outline, GError **error) {
    g_auto(km_region) region = km_region_of(tree, loop, thread_private);
    if (!check_form(&region, error))
        return false;
    g_auto(km_bindings) bindings = km_bindings_of(&region);
    if (bindings.refusal)
        return km_fail(error, "%s", bindings.refusal->message);
    km_c_span old = region.function->value->parent->span;
    km_edits_replace(bindings.edits, old.begin, old.end, "");
    GString *text = g_string_append_c(km_edits_apply(bindings.edits), '\n');
    append_surroundings(text, &region);
    append_function(text, &bindings, name);

    km_c_span head = loop->span;
    head.end = MAX(loop->children[KM_C_FOR_BODY]->span.begin, head.begin);
    g_ptr_array_add(bindings.hides, g_strdup(name));
    g_ptr_array_add(bindings.hides, NULL);
    *outline = (km_outline){.text = g_string_free(text, false),
                            .hides = g_strdupv((char **)bindings.hides->pdata),
                            .bounds = km_region_is_fixed(&region) ? km_span_text(head) : NULL};
    return true;
}
