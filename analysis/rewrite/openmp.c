/* A chosen loop's directive, and the edits that put it in place. */
#include "analysis/rewrite/plan.h"

#include <inttypes.h>

enum { LONGEST_LINE = 90 };

const char km_overlap_macro[] = "/* Whether two ranges of memory have no byte in common. */\n"
                                "#define KM_APART(a, a_end, b, b_end) \\\n"
                                "    ((__UINTPTR_TYPE__)(a_end) <= (__UINTPTR_TYPE__)(b) || \\\n"
                                "     (__UINTPTR_TYPE__)(b_end) <= (__UINTPTR_TYPE__)(a))\n\n";

static void append_clauses(GString *text, km_verdict *verdict, km_sharing_kind kind) {
    static const char *const names[] = {"private", "firstprivate", "lastprivate", "linear",
                                        "reduction"};
    const km_sharing *previous = NULL;
    for (unsigned i = 0; i < verdict->sharing->len; i++) {
        const km_sharing *sharing = &g_array_index(verdict->sharing, km_sharing, i);
        if (sharing->kind != kind)
            continue;
        if (previous && kind != KM_LINEAR && previous->operation == sharing->operation) {
            text->str[text->len - 1] = ',';
            g_string_append_c(text, ' ');
        } else {
            g_string_append_printf(text, " %s(", names[kind]);
            if (kind == KM_REDUCTION)
                g_string_append_printf(text, "%s:", sharing->operation);
        }
        g_string_append(text, sharing->variable->name);
        if (kind == KM_LINEAR)
            g_string_append_printf(text, ":%" PRId64, sharing->step);
        if (sharing->count)
            g_string_append_printf(text, "[%s:%s]", km_poly_text(&verdict->survey, sharing->low),
                                   km_poly_text(&verdict->survey, sharing->count));
        g_string_append_c(text, ')');
        previous = sharing;
    }
}

char *km_directive_for(const km_loop_plan *plan) {
    GString *text = g_string_new("omp parallel for");
    for (km_sharing_kind kind = KM_PRIVATE; kind <= KM_REDUCTION; kind++)
        append_clauses(text, plan->verdict, kind);
    /* Under a dynamic schedule a compiler may assume that turns are independent, guard or not. */
    if (plan->worth.chunk)
        g_string_append_printf(text, " schedule(static, %u)", plan->worth.chunk);
    return g_string_free(text, false);
}

char *km_condition_for(const km_loop_plan *plan, const char *joint) {
    GString *text = g_string_new(plan->worth.condition);
    size_t line = 0;
    for (unsigned i = 0; i < plan->verdict->guards->len; i++) {
        const char *guard = plan->verdict->guards->pdata[i];
        bool breaks = text->len - line + strlen(guard) > LONGEST_LINE;
        if (text->len)
            g_string_append_printf(text, " &&%s", breaks ? joint : " ");
        line = breaks ? text->len : line;
        g_string_append(text, guard);
    }
    return g_string_free(text, text->len == 0);
}

size_t km_first_code(const km_c_file *file) {
    size_t mark = g_str_has_prefix(file->text, "\xEF\xBB\xBF") ? 3 : 0;
    return (size_t)(km_c_skip_blanks(file->text + mark) - file->text);
}

char *km_margin_of(const km_c_span *span) {
    const char *line = span->file->text + span->begin;
    while (line > span->file->text && line[-1] != '\n' && line[-1] != '\r')
        line--;
    return g_strndup(line, strspn(line, " \t"));
}

char *km_copy_of(const km_c_span *span) {
    g_autofree char *margin = km_margin_of(span), *newline = g_strconcat("\n", margin, NULL);
    GString *copy = g_string_new_len(span->file->text + span->begin, span->end - span->begin);
    g_string_replace(copy, "\r\n", "\n", 0);
    g_strdelimit(copy->str, "\r", '\n');
    g_string_replace(copy, "\\\n", "", 0); /* indenting a continued line would change it */
    g_string_replace(copy, newline, "\n", 0);
    return g_string_free(copy, false);
}

/* Appends the lines that go before the loop to `before`, and those that open its body to `inside`.
 */
static void declare_workspaces(km_verdict *verdict, GString *before, GString *inside) {
    km_survey *survey = &verdict->survey;
    const km_nest *own = km_own_nest(survey);
    const char *last = km_poly_text(survey, own->rises ? own->counter->high : own->counter->low);
    for (unsigned i = 0; i < verdict->sharing->len; i++) {
        const km_sharing *sharing = &g_array_index(verdict->sharing, km_sharing, i);
        if (sharing->kind != KM_WORKSPACE)
            continue;
        const char *name = sharing->variable->name, *type = sharing->variable->type->element->name;
        g_string_append_printf(before, "void *const km_shared_%s = %s;\n", name, name);
        g_string_append_printf(inside, "%s km_own_%s[%s];\n", type, name,
                               km_poly_text(survey, sharing->count));
        g_string_append_printf(inside, "%s *const %s = %s == %s ? km_shared_%s : km_own_%s", type,
                               name, survey->counted.counter->name, last, name, name);
        if (sharing->low->count)
            g_string_append_printf(inside, " - (%s)", km_poly_text(survey, sharing->low));
        g_string_append(inside, ";\n");
    }
}

void km_write_openmp(km_edits *edits, const km_loop_plan *plan) {
    const km_c_span *span = &plan->loop->span;
    bool twice = plan->verdict->needs_original;
    g_autofree char *directive = km_directive_for(plan);
    g_autofree char *condition = km_condition_for(plan, twice ? "\n    " : " \\\n       ");
    g_autoptr(GString) lines = g_string_new(NULL);
    if (twice)
        g_string_append_printf(lines, "if (%s) {\n", condition);
    g_autoptr(GString) opening = g_string_new("{\n");
    declare_workspaces(plan->verdict, lines, opening);
    bool wrapped = opening->len > strlen("{\n");
    g_string_append_printf(lines, "#pragma %s", directive);
    if (condition && !twice)
        g_string_append_printf(lines, "%sif(%s)",
                               lines->len + strlen(condition) > LONGEST_LINE ? " \\\n    " : " ",
                               condition);
    km_edits_insert_lines(edits, span->begin, lines->str);
    if (wrapped)
        km_edits_insert_lines(edits, plan->loop->children[KM_C_FOR_BODY]->span.begin, opening->str);
    if (twice) {
        g_autofree char *copy = km_copy_of(span),
                        *rest = g_strconcat(wrapped ? "}\n" : "", "} else {\n", copy, "\n}", NULL);
        km_edits_append_lines(edits, span->end, span->begin, rest);
    }
}
