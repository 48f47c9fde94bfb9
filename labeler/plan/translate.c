#include "labeler/plan/translate.h"

#include "formats/launch/output.h"
#include "formats/variant.h"
#include "labeler/native.h"

#include <string.h>

enum { SAMPLED_GROUPS = 3 };

static bool check(km_subject *subject, const km_probe *probe, const char *source, GBytes *reference,
                  GError **error) {
    const km_tracer *tracer = subject->tracer;
    km_outcome outcome;
    km_traced_kernel *kernel = tracer->load(source, probe->variant->build.options,
                                            subject->kernel->entry, &outcome, error);
    if (!kernel)
        return false;
    g_autoptr(km_launch) launch = km_variant_launch(KM_TRANSLATION_RECIPE, probe->launch);
    km_trace_options options = {.work_group = launch->work_groups[0],
                                .group_limit = probe->whole ? 0 : SAMPLED_GROUPS,
                                .step_limit = (uint64_t)(64 * probe->steps) + 10000000,
                                .races = true,
                                .digest = probe->whole};
    km_trace *trace = tracer->run(kernel, launch, &options);
    bool ok = trace->outcome == KM_OK || km_fail(error, "%s", trace->reason);
    if (ok && trace->digest &&
        km_output_error(km_bytes_view(trace->digest), km_bytes_view(reference)) >
            km_probe_tolerance(probe))
        ok = km_fail(error, "it would give another output");
    tracer->release(trace);
    tracer->unload(kernel);
    return ok;
}

bool km_plan_translation(km_subject *subject, const km_probe *probe, GBytes *reference,
                         km_batch *rows, GError **error) {
    const km_build *build = &probe->variant->build;
    if (probe->launch->most_threads)
        return km_fail(error, "it has memory for each thread");
    if (strstr(build->options, KM_WRAP_OPTION))
        return km_fail(error, "its signed integers overflow");
    g_autofree char *source = subject->translator->kernel_to_opencl(
        subject->kernel->source, build->options, subject->kernel->entry, error);
    if (!source || !check(subject, probe, source, reference, error))
        return false;
    km_build translation = {.id = km_variant_id(build, KM_TRANSLATION_RECIPE),
                            .kernel = build->kernel,
                            .recipe = KM_TRANSLATION_RECIPE,
                            .options = build->options,
                            .source = source};
    km_batch_add(rows, &km_builds, &translation);
    return true;
}
