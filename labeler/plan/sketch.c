#include "labeler/plan/sketch.h"

#include "formats/launch/output.h"
#include "labeler/plan/guesses.h"
#include "labeler/plan/search.h"

#include <string.h>

/* Work-group sizes are compared on the largest launch of at most these steps; if even the smallest
 * takes over `most_steps`, only its own size is listed. */
static const double easy_steps = 1e5, most_steps = 1e6;

static km_trace *trace_whole(km_subject *subject, const km_probe *probe, km_shape group) {
    km_trace_options options = {.work_group = group,
                                .step_limit = (uint64_t)(16 * probe->steps) + 100000,
                                .unbounded_locals = true,
                                .races = true,
                                .digest = true};
    return km_subject_trace(subject, probe->variant, probe->launch, &options);
}

static bool gives_output(km_subject *subject, const km_probe *probe, km_shape group,
                         GBytes *wanted) {
    km_trace *trace = trace_whole(subject, probe, group);
    uint64_t local_bytes = trace->static_local_bytes;
    for (size_t a = 0; trace->digest && a < probe->launch->argument_count; a++)
        local_bytes += trace->local_extents[a];
    bool same = trace->outcome == KM_OK && trace->digest && local_bytes <= KM_MOST_LOCAL_BYTES &&
                km_output_error(km_bytes_view(trace->digest), km_bytes_view(wanted)) <=
                    km_probe_tolerance(probe);
    subject->tracer->release(trace);
    return same;
}

/* A bit for each of the ordinary sizes that gives the output of the rule's own. */
static unsigned find_legal_groups(km_ladder *ladder) {
    const km_probe *probe = ladder->levels[ladder->start];
    const km_signature *signature = probe->variant->signature;
    if (probe->launch->is_loop)
        return 0;
    if (signature->required.size[0] || !signature->uses_groups)
        return signature->required.size[0] ? 0 : UINT_MAX;
    for (unsigned level = ladder->start; level < KM_LEVELS; level++) {
        const km_probe *larger = ladder->levels[level];
        if (larger && larger->outcome == KM_OK && larger->whole && larger->steps <= easy_steps)
            probe = larger;
    }
    if (!probe->whole || probe->steps > most_steps)
        return 0;
    km_subject *subject = ladder->subject;
    km_trace *own = trace_whole(subject, probe, probe->launch->work_groups[0]);
    const km_shape *ordinary = km_ordinary_groups(probe->launch->dimensions);
    unsigned legal = 0;
    for (unsigned i = 0; own->digest && ordinary[i].size[0]; i++)
        if (km_shape_divides(ordinary[i], probe->launch->global) &&
            memcmp(&ordinary[i], probe->launch->work_groups, sizeof *ordinary) != 0 &&
            gives_output(subject, probe, ordinary[i], own->digest))
            legal |= 1U << i;
    subject->tracer->release(own);
    return legal;
}

static void add_launch(km_id kernel, int64_t size, km_launch *launch, unsigned legal,
                       km_batch *into) {
    const km_shape *ordinary = km_ordinary_groups(launch->dimensions);
    for (unsigned i = 0; ordinary[i].size[0]; i++) {
        if (!(legal >> i & 1) || !km_shape_divides(ordinary[i], launch->global) ||
            memcmp(&ordinary[i], launch->work_groups, sizeof *ordinary) == 0)
            continue;
        launch->work_groups = g_renew(km_shape, launch->work_groups, launch->work_group_count + 1);
        launch->work_groups[launch->work_group_count++] = ordinary[i];
    }
    g_autofree char *text = km_launch_to_text(launch);
    km_case row = {.kernel = kernel, .build = kernel, .launch = text};
    row.id = km_case_id(&row);
    km_batch_add(into, &km_cases, &row);
    km_batch_add(into, &km_plans, &(km_plan){kernel, size, row.id, KM_OK, ""});
}

static km_probe *take_rule(km_ladder *ladder, void *into) {
    g_autoptr(GArray) rungs = km_ladder_climb(ladder, NULL);
    unsigned legal = find_legal_groups(ladder);
    for (unsigned i = 0; i < rungs->len; i++) {
        const km_rung *rung = &g_array_index(rungs, km_rung, i);
        if (rung->probe)
            add_launch(ladder->subject->kernel->id, rung->size, rung->probe->launch, legal, into);
    }
    return NULL;
}

void km_sketch_kernel(km_subject *subject, km_batch *into) {
    const km_variant *variant = km_subject_variant(subject, subject->build->options);
    km_plan refusal = {subject->kernel->id, 0, {{0}}, variant->outcome, variant->reason};
    size_t before = km_batch_count(into, &km_plans);
    g_autoptr(km_probe) failure = NULL;
    if (variant->signature) {
        g_auto(km_space) space = km_space_guess(subject, variant->signature);
        failure = km_search(subject, &space, take_rule, into);
        refusal.outcome = failure ? failure->outcome : KM_DEGENERATE;
        refusal.reason = failure ? failure->reason : "no launch grows with its size";
    }
    if (km_batch_count(into, &km_plans) == before)
        km_batch_add(into, &km_plans, &refusal);
}
