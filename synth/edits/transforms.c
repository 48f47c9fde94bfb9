#include "synth/edits/transforms.h"

#include "formats/c/tokens.h"
#include "formats/program/programs.h"
#include "formats/writer.h"
#include "synth/edits/distribution.h"
#include "synth/edits/editing.h"

enum { FIND_SECONDS = 120 };

/* An edit of a family is made where the editor is for it, or where it bears on this much time. */
#define LEAST_WEIGHT 0.1

typedef struct {
    const char *name;
    const char *kinds; /* NULL: the editor's best guess */
    bool with_threads;
} family;

static const family families[] = {{"hints", KM_HINT_EDITS, false},
                                  {"memory", KM_MEMORY_EDITS, false},
                                  {"streams", KM_STREAM_EDITS, false},
                                  {"interchange", "interchange", false},
                                  {"jam", "jam", false},
                                  {"tile", "tile", false},
                                  {"parallel", "parallel", true},
                                  {"serial", NULL, false},
                                  {"all", NULL, true}};

/* An edit that needs one of another family would bring that along. Edits of no family, such as the
 * splitting of a loop, only prepare for others. */
static bool stands_alone(const km_edit_graph *graph, const km_edit *edit, const family *of) {
    for (unsigned i = 0; i < edit->needs->len; i++) {
        const km_edit *needed = &graph->edits[g_array_index(edit->needs, unsigned, i)];
        for (const family *other = families; other->kinds; other++)
            if (other != of && km_word_in(needed->kind, other->kinds))
                return false;
    }
    return true;
}

/* Of rival edits, the likeliest is taken. */
static bool *choice_of(const km_edit_graph *graph, const family *of) {
    if (!of->kinds)
        return km_best_guess(graph, of->with_threads);
    bool *choice = g_new(bool, graph->count);
    g_autofree double *ranks = g_new(double, graph->count);
    for (unsigned i = 0; i < graph->count; i++) {
        const km_edit *edit = &graph->edits[i];
        choice[i] = km_word_in(edit->kind, of->kinds) && stands_alone(graph, edit, of) &&
                    (edit->prior > 0.5 || edit->weight >= LEAST_WEIGHT);
        ranks[i] = 1 - edit->prior;
    }
    km_edit_graph_repair(graph, ranks, choice);
    return choice;
}

static bool add_variants(km_program *program, km_writer *writer, km_transform_summary *summary,
                         GError **error) {
    g_autoptr(km_editing) editing = km_editing_open(program, false, FIND_SECONDS, error);
    for (size_t i = 0; editing && i < G_N_ELEMENTS(families); i++) {
        g_autofree bool *choice = choice_of(km_editing_graph(editing), &families[i]);
        g_autofree char *name = g_strconcat(KM_TRANSFORM_RECIPE " ", families[i].name, NULL);
        const km_build *variant = km_editing_variant(editing, choice, name, error);
        if (!variant)
            return false;
        km_writer_add(writer, &km_builds, variant);
        summary->variants++;
        summary->unchanged += !*variant->source;
    }
    summary->programs += editing != NULL;
    return editing != NULL;
}

bool km_transform_dataset(const char *path, const char *const *names, const km_progress *progress,
                          km_transform_summary *summary, GError **error) {
    *summary = (km_transform_summary){0};
    g_autoptr(km_dataset) dataset = km_dataset_open(path, error);
    g_autoptr(GPtrArray) programs = dataset ? km_programs_load(dataset, names, error) : NULL;
    if (programs && !programs->len)
        return km_fail(
            error,
            "%s has no whole program with a case; 'kernelmill harvest --kind program' adds some",
            path);
    g_autoptr(km_writer) writer = programs ? km_writer_open(path, error) : NULL;
    for (guint i = 0; writer && i < programs->len; i++) {
        km_program *program = programs->pdata[i];
        g_autoptr(GError) why = NULL;
        if (!add_variants(program, writer, summary, &why))
            km_progress_note(progress, "%s gets no variants: %s",
                             km_program_main_file(program->kernel), why->message);
        km_progress_step(progress, "transforming", i + 1, programs->len);
        if (!km_writer_checkpoint(writer, error))
            return false;
    }
    return writer && km_writer_finish(writer, error);
}
