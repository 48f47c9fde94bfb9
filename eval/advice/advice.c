#include "eval/advice/advice.h"

#include <string.h>

bool km_advisor_check(const km_advisor *advisor, km_kernel_kind kind, GError **error) {
    if (json_is_true(json_object_get(advisor->about, "reads_variants")))
        return km_fail(error, "the model '%s' reads a kernel's variants, which only a dataset has",
                       advisor->model->name);
    const char *learnt = km_json_get_text(advisor->about, "kind");
    if (kind != KM_KIND_PROGRAM && strcmp(learnt, km_kernel_kind_names[KM_KIND_PROGRAM]) == 0)
        return km_fail(error, "the model was trained on whole programs, and cannot judge kernels");
    return strcmp(learnt, km_kernel_kind_names[kind]) == 0 ||
           km_fail(error, "the model was trained on %s",
                   kind == KM_KIND_OPENCL ? "C code, and cannot judge OpenCL kernels"
                                          : "OpenCL kernels, and cannot judge C code");
}

static km_shape first_group(const km_launch *launch) {
    return launch && launch->work_group_count ? launch->work_groups[0] : (km_shape){{0}};
}

km_model_input km_query_input(const km_query *query, const km_decision *decision) {
    const km_launch *launch = query->launch;
    double fixed = km_json_get_real(query->advisor->about, "work_group");
    km_model_input input = {
        .sizes = {[KM_SIZE_TRANSFER] = launch ? (double)km_launch_transfer(launch) : query->payload,
                  [KM_SIZE_WORK_GROUP] = !isnan(fixed) || !launch
                                             ? fixed
                                             : (double)km_shape_items(first_group(launch)),
                  [KM_SIZE_PAYLOAD] = query->payload,
                  [KM_SIZE_WORK_ITEMS] = launch ? (double)km_shape_items(launch->global) : NAN},
        .launch = decision->has_launch ? launch : NULL};
    for (size_t s = 0; s < KM_SIZE_COUNT; s++)
        input.sizes[s] = decision->has_size[s] ? input.sizes[s] : NAN;
    memcpy((void *)input.code, (const void *)query->profile->code, sizeof input.code);
    return input;
}

static bool allows(const km_launch *launch, km_shape group) {
    for (size_t g = 0; launch && g < launch->work_group_count; g++)
        if (memcmp(&launch->work_groups[g], &group, sizeof group) == 0)
            return true;
    return false;
}

static bool chooses_work_group(const km_decision *decision) {
    return strcmp(decision->task, "work-group") == 0;
}

/* Leaves `choice` alone if the kernel allows none of them. */
static bool decide(const km_query *query, const km_decision *decision,
                   const km_advised_choice **choice, double *confidence, GError **error) {
    km_model_input input = km_query_input(query, decision);
    g_autofree double *scores = g_new0(double, decision->choice_count);
    if (!query->advisor->model->predict(decision->fitted, &input, 1, scores, error))
        return false;
    size_t allowed = 0;
    for (size_t c = 0; c < decision->choice_count; c++) {
        if (chooses_work_group(decision) && !allows(query->launch, decision->choices[c].work_group))
            scores[c] = NAN;
        allowed += isnan(scores[c]) ? 0 : 1;
    }
    double lead;
    size_t pick = km_pick_with_lead(scores, decision->choice_count, &lead);
    if (allowed > 0)
        *choice = &decision->choices[pick];
    if (allowed > 1)
        *confidence = km_confidence(query->launch ? &decision->planned : &decision->guessed, lead);
    return true;
}

bool km_advise(const km_query *query, km_advice *advice, GError **error) {
    const km_advisor *advisor = query->advisor;
    *advice = (km_advice){advisor->decisions->choices, NAN, NAN, first_group(query->launch)};
    if (!chooses_work_group(advisor->decisions) &&
        !decide(query, advisor->decisions, &advice->choice, &advice->confidence, error))
        return false;
    for (size_t i = 0; i < advisor->decision_count; i++) {
        const km_decision *decision = &advisor->decisions[i];
        const km_advised_choice *group = NULL;
        if (!chooses_work_group(decision) || strcmp(decision->device, advice->choice->device) != 0)
            continue;
        if (!decide(query, decision, &group, &advice->work_group_confidence, error))
            return false;
        advice->work_group = group ? group->work_group : advice->work_group;
        advice->choice = group && i == 0 ? group : advice->choice;
    }
    return true;
}
