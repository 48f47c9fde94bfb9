#include "labeler/plan/kernel.h"

#include "labeler/plan/confirm.h"
#include "labeler/plan/guesses.h"
#include "labeler/plan/search.h"

#include <inttypes.h>

void km_plan_refuse(km_id kernel, const GArray *sizes, km_outcome outcome, const char *reason,
                    km_batch *rows) {
    g_autoptr(GArray) defaults = km_default_sizes();
    sizes = sizes ? sizes : defaults;
    for (unsigned i = 0; i < sizes->len; i++) {
        km_plan row = {.kernel = kernel,
                       .size = g_array_index(sizes, int64_t, i),
                       .outcome = outcome,
                       .reason = reason};
        km_batch_add(rows, &km_plans, &row);
    }
}

static void log_plan(km_subject *subject, const km_plan *row, const km_probe *probe) {
    if (row->outcome != KM_OK)
        km_subject_log(subject, "%" PRId64 " bytes: %s", row->size, row->reason);
    else
        km_subject_log(subject,
                       "%" PRId64 " bytes: a case of %" PRIu64 " bytes, %" PRIu64
                       " items, %.2g steps, %zu work-group sizes",
                       row->size, km_launch_payload(probe->launch),
                       km_shape_items(probe->launch->global), probe->steps,
                       probe->launch->work_group_count);
}

/* What casts doubt on the larger cases too, which are not traced whole. */
static bool condemns(const km_probe *probe) {
    return probe->outcome != KM_OK && probe->outcome != KM_DEGENERATE;
}

static bool confirm_rungs(km_ladder *ladder, const GArray *sizes, km_confirmer *confirmer,
                          GError **error) {
    g_autoptr(GArray) rungs = km_ladder_climb(ladder, sizes);
    const km_probe *condemned = NULL;
    for (unsigned i = 0; i < rungs->len; i++) {
        const km_rung *rung = &g_array_index(rungs, km_rung, i);
        g_autoptr(km_probe) excuse = rung->found ? NULL : km_ladder_excuse(ladder, rung);
        const km_probe *probe = excuse ? excuse : condemned;
        km_plan row = {.kernel = ladder->subject->kernel->id, .size = rung->size};
        if (!probe) {
            row.case_id = km_confirm(confirmer, ladder->levels[rung->level], rung->size);
            probe = ladder->levels[rung->level];
            condemned = condemns(probe) ? probe : NULL;
        }
        if (probe->outcome == KM_UNKNOWN)
            return km_fail(error, "%s", probe->reason);
        row.outcome = probe->outcome;
        row.reason = probe->reason;
        log_plan(ladder->subject, &row, probe);
        km_batch_add(confirmer->rows, &km_plans, &row);
    }
    return true;
}

bool km_plan_kernel(km_subject *subject, const km_launch *captured, const GArray *sizes,
                    km_worker *worker, km_batch *rows, GError **error) {
    km_id kernel = subject->kernel->id;
    const km_variant *variant = km_subject_variant(subject, subject->build->options);
    if (!variant->signature) {
        km_subject_log(subject, "%s", variant->reason);
        km_plan_refuse(kernel, sizes, variant->outcome, variant->reason, rows);
        return true;
    }
    g_auto(km_space) space = km_space_guess(subject, variant->signature, captured);
    g_autoptr(km_probe) failure = NULL;
    g_autoptr(km_ladder) ladder = km_search(subject, &space, &failure);
    if (!ladder) {
        km_plan_refuse(kernel, sizes, failure->outcome, failure->reason, rows);
        return true;
    }
    g_autofree char *rule = km_rule_describe(&space, ladder->rule);
    km_subject_log(subject, "chosen: %s", rule);
    km_confirmer confirmer = {.subject = subject, .worker = worker, .rows = rows};
    bool ok = confirm_rungs(ladder, sizes, &confirmer, error);
    km_worker_release(worker);
    return ok;
}
