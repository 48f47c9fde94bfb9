/* What the program wrote itself, and may get back damaged: cached representations, saved models,
 * capture's spool and whole programs. */
#include "tests/fuzz/targets.h"

#include "base/system.h"
#include "base/words.h"
#include "eval/advice/advisor.h"
#include "eval/mill/estimate.h"
#include "formats/code/node_labels.h"
#include "formats/code/sequence.h"
#include "formats/export/node_link.h"
#include "formats/program/behaviour.h"
#include "formats/program/program.h"
#include "harvest/capture/rows.h"

static void fuzz_cached(km_fuzz_input input) {
    json_decref(km_graph_describe(input.bytes, NULL));
    json_decref(km_sequence_describe(input.bytes, NULL));
    json_decref(km_work_describe(input.bytes, NULL));
    g_autoptr(km_node_labels) labels = km_node_labels_unpack(input.bytes, NULL);
    for (guint i = 0; labels && labels->node_count < 4096 && i < labels->examples->len; i++) {
        g_autofree bool *positive = g_new(bool, labels->node_count);
        km_node_labels_expand(labels, i, positive);
    }
    km_representation row = {.name = "work", .labels = "", .reason = "", .data = input.bytes};
    km_estimate_work(&(km_model_input){.sizes = {4096, NAN, 4096, NAN}, .code = {&row}});
}

/* The bytes are a model file's body, so that no checksum stands in the way. */
static void fuzz_model(km_fuzz_input input) {
    g_autoptr(GBytes) bytes = g_bytes_new(input.bytes.data, input.bytes.size);
    g_autoptr(GVariant) body =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE("(sav)"), bytes, false));
    const char *text;
    g_autoptr(GVariant) fitted = NULL;
    g_variant_get(body, "(&s@av)", &text, &fitted);
    g_autoptr(json_t) about = json_loads(text, 0, NULL);
    g_autofree char *path = km_fuzz_file("model", "", 0);
    g_autoptr(km_advisor) advisor =
        about && km_advisor_write(path, about, fitted, NULL) ? km_advisor_read(path, NULL) : NULL;
    for (size_t i = 0; advisor && i < advisor->decision_count; i++) {
        const km_decision *decision = &advisor->decisions[i];
        g_autofree double *scores = g_new0(double, decision->choice_count);
        advisor->model->predict(decision->fitted, &(km_model_input){.sizes = {4096, 64, 4096, NAN}},
                                1, scores, NULL);
    }
}

static void fuzz_spool(km_fuzz_input input) {
    g_free(km_fuzz_file("launch-0", input.bytes.data, input.bytes.size));
    g_autoptr(km_capture_record) record = km_capture_record_open(km_fuzz_folder(), 0);
    if (!record || record->launch->state != KM_SPOOLED_CONTENTS)
        return;
    size_t count = record->launch->argument_count;
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(km_piece));
    g_autofree km_parameter *parameters = g_new0(km_parameter, count);
    for (size_t i = 0; i < count; i++)
        parameters[i] = (km_parameter){
            .kind = (km_argument_kind)((record->launch->memory_bytes >> i % 16 * 4) % 16 % 5),
            .name = "p",
            .size = 4,
            .pieces = pieces};
    g_autoptr(km_capture_input) launch = km_capture_input_new(
        record, &(km_signature){.parameter_count = count, .parameters = parameters}, NULL);
    if (launch)
        g_free(km_launch_to_text(launch->launch));
}

/* The text is a build's options and a run's behaviour, and what follows it the program's files. */
static void fuzz_program(km_fuzz_input input) {
    size_t start = input.bytes.size ? strnlen(input.bytes.data, input.bytes.size - 1) + 1 : 0;
    km_kernel kernel = {.source = ""};
    if (start)
        kernel.files = (km_bytes){(const char *)input.bytes.data + start, input.bytes.size - start};
    km_build build = {.recipe = input.text, .options = input.text, .source = ""};
    g_autofree char *folder = g_build_filename(km_fuzz_folder(), "program", NULL);
    g_strfreev(km_program_unpack_headers(&kernel, input.text, folder));
    km_remove_tree(folder);
    g_strfreev(km_program_sources(&kernel, &build));
    g_auto(GStrv) words = km_program_arguments(&build, false, NULL);
    g_autofree char *line = words ? km_words_join((const char *const *)words) : NULL;
    g_auto(GStrv) again = km_words_split(line, NULL);
    g_assert_true(!words || g_strv_equal((const char *const *)words, (const char *const *)again));
    g_free(km_behaviour_difference(input.bytes, (km_bytes){"{}", 2}));
}

const km_fuzz_target km_fuzz_stored_targets[] = {
    {"cached", fuzz_cached},
    {"model", fuzz_model},
    {"spool", fuzz_spool},
    {"program", fuzz_program},
    {0},
};
