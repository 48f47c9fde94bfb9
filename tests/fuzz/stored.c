/* What the program wrote itself, and may get back damaged: cached representations, saved models
 * and capture's spool. */
#include "tests/fuzz/targets.h"

#include "eval/advice/advisor.h"
#include "eval/mill/estimate.h"
#include "formats/node_link.h"
#include "formats/sequence.h"
#include "harvest/capture_rows.h"

static void fuzz_cached(km_fuzz_input input) {
    json_decref(km_graph_describe(input.bytes, NULL));
    json_decref(km_sequence_describe(input.bytes, NULL));
    json_decref(km_work_describe(input.bytes, NULL));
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

const km_fuzz_target km_fuzz_stored_targets[] = {
    {"cached", fuzz_cached},
    {"model", fuzz_model},
    {"spool", fuzz_spool},
    {0},
};
