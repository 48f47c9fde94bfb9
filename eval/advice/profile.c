#include "eval/advice/profile.h"

#include "formats/launch/contents.h"

#include <string.h>

static void free_profile(void *item) {
    g_ptr_array_unref(((km_profile *)item)->launches);
    g_free(item);
}

bool km_code_for_advisor(const km_batch *rows, const km_advisor *advisor, km_id owner,
                         const km_representation **code, GError **error) {
    size_t r;
    const json_t *wanted;
    json_array_foreach(json_object_get(advisor->about, "representations"), r, wanted) {
        km_representation key = {.build = owner,
                                 .name = km_json_get_text(wanted, "name"),
                                 .version = km_cached_version(km_json_get_int(wanted, "version"))};
        code[r] = km_batch_find(rows, &km_representations, km_row_key(&km_representations, &key));
        if (!code[r])
            return km_fail(error,
                           "the model was trained on another version of the representation '%s' "
                           "than this kernelmill makes; train it again",
                           key.name);
    }
    return true;
}

static void find_launches(const km_batch *rows, km_profile *profile, km_id kernel) {
    for (size_t i = 0; i < km_batch_count(rows, &km_plans); i++) {
        const km_plan *plan = km_batch_row(rows, &km_plans, i);
        if (!km_id_same(plan->kernel, kernel))
            continue;
        const km_case *planned = km_batch_find(rows, &km_cases, plan->case_id);
        km_launch *launch = planned ? km_launch_parse(planned->launch, NULL) : NULL;
        if (launch)
            g_ptr_array_add(profile->launches, launch);
        else
            profile->unplanned = plan->reason;
    }
}

GPtrArray *km_profiles_read(const km_batch *rows, const km_advisor *advisor, GError **error) {
    g_autoptr(GPtrArray) profiles = g_ptr_array_new_with_free_func(free_profile);
    for (size_t i = 0; i < km_batch_count(rows, &km_kernels); i++) {
        const km_kernel *kernel = km_batch_row(rows, &km_kernels, i);
        km_profile *profile = g_new(km_profile, 1);
        *profile = (km_profile){.name = kernel->entry,
                                .failure = kernel->outcome == KM_OK ? NULL : kernel->reason,
                                .launches =
                                    g_ptr_array_new_with_free_func((GDestroyNotify)km_launch_free)};
        g_ptr_array_add(profiles, profile);
        if (!profile->failure &&
            !km_code_for_advisor(rows, advisor, kernel->id, profile->code, error))
            return NULL;
        find_launches(rows, profile, kernel->id);
    }
    return g_steal_pointer(&profiles);
}

/* `along` is 0 at the first and 1 at the second, and may lie outside. */
static double between(double first, double second, double along) {
    if (first == second || first <= 0 || second <= 0)
        return along < 0.5 ? first : second;
    return MIN(first * pow(second / first, along), 0x1p60);
}

static uint64_t count_between(uint64_t first, uint64_t second, double along) {
    return (uint64_t)MAX(round(between((double)first, (double)second, along)), first > 0);
}

/* A struct's bytes are taken for 32-bit integers. */
static void blend_value(km_argument *argument, const km_argument *next, double along) {
    km_scalar type = argument->type == KM_U8 ? KM_I32 : argument->type;
    size_t size, each = km_scalar_size(type);
    if (!next->value || g_bytes_equal(argument->value, next->value) ||
        g_bytes_get_size(argument->value) != g_bytes_get_size(next->value))
        return;
    uint8_t *bytes = g_bytes_unref_to_data(argument->value, &size);
    const uint8_t *other = g_bytes_get_data(next->value, NULL);
    for (size_t at = 0; at + each <= size; at += each) {
        double value =
            between(km_scalar_load(type, bytes + at), km_scalar_load(type, other + at), along);
        double most = exp2(8 * (double)each - 1) - 1;
        km_scalar_store(type, km_scalar_is_real(type) ? value : MIN(round(value), most),
                        bytes + at);
    }
    argument->value = g_bytes_new_take(bytes, size);
}

static void blend_allocation(km_allocation *allocation, const km_allocation *next, double along) {
    allocation->bytes = count_between(allocation->bytes, next->bytes, along);
    for (size_t f = 0; f < MIN(allocation->field_count, next->field_count); f++) {
        km_field *field = &allocation->fields[f];
        field->low = between(field->low, next->fields[f].low, along);
        field->high = between(field->high, next->fields[f].high, along);
        field->step = between(field->step, next->fields[f].step, along);
    }
}

/* A size that is only estimated need not be a multiple of a work-group's, and keeps one at least.
 */
static void resize(km_launch *launch, km_shape global, bool is_exact) {
    launch->global = global;
    size_t kept = 0;
    for (size_t g = 0; g < launch->work_group_count; g++) {
        const uint64_t *size = launch->work_groups[g].size;
        if (is_exact ? km_shape_divides(launch->work_groups[g], global)
                     : size[0] <= global.size[0] && size[1] <= global.size[1] &&
                           size[2] <= global.size[2])
            launch->work_groups[kept++] = launch->work_groups[g];
    }
    launch->work_group_count = MAX(kept, !is_exact);
    launch->dimensions =
        MAX(launch->dimensions, global.size[2] > 1 ? 3U : 1U + (global.size[1] > 1));
}

static km_launch *blend(const km_launch *first, const km_launch *second, double along) {
    km_launch *launch = km_launch_copy(first);
    km_shape global;
    for (size_t d = 0; d < 3; d++)
        global.size[d] =
            MIN(count_between(first->global.size[d], second->global.size[d], along), UINT32_MAX);
    resize(launch, global, false);
    for (size_t a = 0; a < MIN(first->argument_count, second->argument_count); a++) {
        km_argument *argument = &launch->arguments[a];
        if (argument->value)
            blend_value(argument, &second->arguments[a], along);
        for (size_t d = 0; d < 3; d++)
            argument->image.size[d] =
                count_between(argument->image.size[d], second->arguments[a].image.size[d], along);
    }
    for (size_t a = 0; a < MIN(first->allocation_count, second->allocation_count); a++)
        blend_allocation(&launch->allocations[a], &second->allocations[a], along);
    return launch;
}

static double measure(const km_launch *launch, bool by_payload) {
    return (double)(by_payload ? km_launch_payload(launch) : km_shape_items(launch->global));
}

static km_launch *scale(const km_profile *profile, double payload, double items) {
    km_launch *const *launches = (km_launch *const *)profile->launches->pdata;
    size_t count = profile->launches->len, low = 0;
    if (count < 2)
        return count ? km_launch_copy(launches[0]) : NULL;
    bool by_payload = payload > 0;
    double wanted = by_payload ? payload : items;
    while (low + 2 < count && measure(launches[low + 1], by_payload) <= wanted)
        low++;
    double first = measure(launches[low], by_payload);
    double growth = log(measure(launches[low + 1], by_payload) / first);
    double along = growth > 0 ? log(wanted / first) / growth : 0;
    /* It is made from the nearer one, whose work-group sizes it keeps. */
    return along < 0.5 ? blend(launches[low], launches[low + 1], along)
                       : blend(launches[low + 1], launches[low], 1 - along);
}

km_launch *km_profile_launch(const km_profile *profile, double payload, km_shape global) {
    km_launch *launch = scale(profile, payload, (double)km_shape_items(global));
    if (launch && global.size[0])
        resize(launch, global, true);
    return launch;
}
