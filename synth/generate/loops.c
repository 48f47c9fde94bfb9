#include "synth/generate/loops.h"

#include "formats/c/tokens.h"

#define DIRECTIVE "#pragma omp parallel for"

enum { INDENT = 4 };

void km_loop_open(km_draft *draft, const char *const counters[3]) {
    GString *head = draft->parts[KM_PART_LOCALS];
    unsigned dimensions = draft->grid.dimensions, collapsed = 1 + km_below(draft, dimensions);
    g_string_append_printf(head, DIRECTIVE "%s schedule(runtime)\n",
                           collapsed > 1 ? km_text_of(draft, " collapse(%u)", collapsed) : "");
    for (unsigned d = dimensions; d--;)
        g_string_append_printf(head, "%*sfor (int %s = 0; %s < %s; %s++)%s\n",
                               INDENT * (int)(dimensions - d), "", counters[d], counters[d],
                               draft->grid.extent[d], counters[d], d ? "" : " {");
}

/* A sum of millions of floats would depend on the number of threads, so sums are wide. */
void km_loop_reduce(km_draft *draft, km_value result) {
    bool adds = km_chance(draft, 75);
    const char *type = adds && draft->element.real ? "double" : draft->type;
    const char *total = km_name(draft, adds ? "total grand_sum" : "largest top_value");
    const char *output = km_output_of(draft, type, km_text_of(draft, "%s_result", total));
    g_string_replace(draft->parts[KM_PART_LOCALS], DIRECTIVE,
                     km_text_of(draft, "    %s %s = *%s;\n" DIRECTIVE " reduction(%s : %s)", type,
                                total, output, adds ? "+" : "max", total),
                     1);
    draft->reduced = total;
    if (adds) {
        km_line(draft, "%s += %s;", total, result.text);
        return;
    }
    km_line(draft, "%s = %s;", total, km_larger(draft, km_renamed(result, total), result).text);
    /* The largest of many values may well be the one that it started with. */
    km_sink_store(draft, result);
}

void km_loop_count(km_draft *draft, const char *counter, const char *amount) {
    g_string_append(draft->parts[KM_PART_BODY], "#pragma omp atomic\n");
    km_line(draft, "%s += %s;", counter, amount);
}

/* OpenCL C's word, C's, and the rest of its definition where that is a macro. */
static const char *const dialect[][3] = {
    {"__constant", "const"},
    {"uchar", "unsigned char"},
    {"ushort", "unsigned short"},
    {"uint", "unsigned"},
    {"ulong", "unsigned long"},
    {"convert_float", "(float)"},
    {"convert_double", "(double)"},
    {"convert_uint", "(unsigned)"},
    {"convert_ulong", "(unsigned long)"},
    {"min", "MIN", "(a, b) ((a) < (b) ? (a) : (b))"},
    {"max", "MAX", "(a, b) ((a) > (b) ? (a) : (b))"},
    {"clamp", "CLAMP", "(a, low, high) ((a) < (low) ? (low) : (a) > (high) ? (high) : (a))"},
    {"mad", "MULTIPLY_ADD", "(a, b, c) ((a) * (b) + (c))"},
    {"mix", "BLEND", "(a, b, share) ((a) + ((b) - (a)) * (share))"},
    {"rsqrt", "INVERSE_ROOT", "(a) (1 / sqrt(a))"},
    {"hadd", "HALF_SUM", "(a, b) (((a) & (b)) + (((a) ^ (b)) >> 1))"},
    {"abs_diff", "DISTANCE", "(a, b) ((a) > (b) ? (a) - (b) : (b) - (a))"},
    {"rotate", "ROTATE", "(a, bits) ((a) << (bits) | (a) >> (8 * sizeof(a) - (bits)))"},
    {"popcount", "FOLD_BYTES", "(a) (((a) ^ (a) >> 8 ^ (a) >> 16) & 31)"},
    {"clz", "LOWEST_BIT", "(a) ((a) & -(a))"}};

static const char math_functions[] = "sqrt exp log sin cos tanh atan pow fabs fma fmax fmin";

/* Appends the text with its words replaced, and notes which of the dialect's it had. */
static void rewrite(GString *into, const char *text, const char *suffix, bool *used) {
    while (*text) {
        size_t length = MAX(strspn(text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"), 1), row = 0;
        g_autofree char *word = g_strndup(text, length);
        while (row < G_N_ELEMENTS(dialect) && strcmp(word, dialect[row][0]) != 0)
            row++;
        text += length;
        bool differs = row < G_N_ELEMENTS(dialect) && (!dialect[row][2] || *text == '(');
        if (differs)
            used[row] = true;
        g_string_append(into, differs ? dialect[row][1] : word);
        if (*text == '(' && km_word_in(word, math_functions))
            g_string_append(into, suffix);
    }
}

/* Until now, the body had the margin that it has in an OpenCL kernel. */
static void close_loops(km_draft *draft) {
    GString *body = draft->parts[KM_PART_BODY];
    int margin = INDENT * (int)draft->grid.dimensions;
    g_auto(GStrv) lines = g_strsplit(body->str, "\n", -1);
    g_string_truncate(body, 0);
    for (char **line = lines; line[1]; line++)
        g_string_append_printf(body, "%*s%s\n", **line == ' ' ? margin : 0, "", *line);
    g_string_append_printf(body, "%*s}\n", margin, "");
    if (draft->reduced)
        km_line(draft, "*%s_result = %s;", draft->reduced, draft->reduced);
}

char *km_loop_source(km_draft *draft, const char *comment, const char *entry) {
    close_loops(draft);
    g_autofree char *source = km_draft_source(draft, comment, entry);
    bool used[G_N_ELEMENTS(dialect)] = {false};
    const char *suffix = draft->element.real ? draft->element.suffix : "";
    g_autoptr(GString) code = g_string_new(NULL);
    rewrite(code, source, suffix, used);
    GString *whole = g_string_new(draft->element.real ? "#include <math.h>\n\n" : "");
    for (size_t row = 0; row < G_N_ELEMENTS(dialect); row++) {
        if (!used[row] || !dialect[row][2])
            continue;
        g_string_append_printf(whole, "#define %s", dialect[row][1]);
        rewrite(whole, dialect[row][2], suffix, used);
        g_string_append_c(whole, '\n');
    }
    if (g_str_has_suffix(whole->str, ")\n") && code->str[0] != '#')
        g_string_append_c(whole, '\n');
    return g_string_free(g_string_append(whole, code->str), false);
}
