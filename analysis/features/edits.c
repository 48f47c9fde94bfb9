/* What could be done to a whole program: for each kind of source edit, the largest share of the run
 * time that one bears on, by the editor's estimate; and the same for those that the editor is for.
 */
#include "analysis/editor.h"
#include "analysis/ir/compile.h"
#include "analysis/ir/subject.h"
#include "analysis/load.h"
#include "formats/c/tokens.h"
#include "formats/program/program.h"

#include <math.h>

extern const km_editor_table km_editor;

static const struct {
    const char *label, *kinds;
} groups[] = {{"any", NULL},
              {"parallel", "parallel"},
              {"interchange", "interchange"},
              {"jam", "jam"},
              {"tile", "tile"},
              {"pack", "pack"},
              {"hints", KM_HINT_EDITS},
              {"memory", KM_MEMORY_EDITS},
              {"streams", KM_STREAM_EDITS}};

static void add_group(const km_edit_graph *graph, size_t group, km_form *form) {
    double weights[2] = {0};
    for (const km_edit *edit = graph->edits; edit < graph->edits + graph->count; edit++) {
        if (groups[group].kinds && !km_word_in(edit->kind, groups[group].kinds))
            continue;
        weights[0] = fmax(weights[0], edit->weight);
        weights[1] = fmax(weights[1], edit->prior > 0.5 ? edit->weight : 0);
    }
    g_array_append_vals(form->values, weights, G_N_ELEMENTS(weights));
    g_string_append_printf(form->labels, "%s%s %s-favoured", group ? " " : "", groups[group].label,
                           groups[group].label);
}

static bool extract(km_subject *subject, km_form *form, GError **error) {
    const km_code *code = km_subject_code(subject);
    if (code->kind != KM_KIND_PROGRAM)
        return km_fail(error, "only whole programs have edits");
    g_autoptr(GPtrArray) options = km_clang_arguments(code, error);
    if (!options)
        return false;
    g_ptr_array_add(options, NULL);
    km_c_source source = {.path = code->is_cpp ? "main.cpp" : "main.c",
                          .text = code->source,
                          .options = (const char *const *)options->pdata};
    km_candidates *candidates =
        km_editor.find(&source, &(km_editor_options){.others = (const char *[]){NULL}}, error);
    if (!candidates)
        return false;
    for (size_t group = 0; group < G_N_ELEMENTS(groups); group++)
        add_group(km_editor.graph(candidates), group, form);
    km_editor.free(candidates);
    return true;
}

KM_ANALYSIS_TABLE const km_extractor km_extract_edits = {extract, .source_only = true};
