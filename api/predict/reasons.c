#include "api/predict/reasons.h"

#include "eval/mill/mill.h"
#include "reports/units.h"

/* Other sizes are tried at steps of this ratio, so many each way. */
static const double size_step = G_SQRT2;
enum { SIZE_STEPS = 24, LEAST_SIZE = 256 };

static const char *const cost_names[KM_COST_KIND_COUNT] = {"launching", "copies", "arithmetic",
                                                           "memory", "waiting"};
static const char *const cost_phrases[KM_COST_KIND_COUNT] = {
    "the fixed cost of a launch", "the bytes to be moved", "arithmetic", "memory accesses",
    "waiting for the longest work-item"};

static G_GNUC_PRINTF(2, 3) void say(json_t *sentences, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_array_append_new(sentences, km_json_string(text));
}

static json_t *shape_json(km_shape shape, unsigned dimensions) {
    json_t *sizes = shape.size[0] ? json_array() : json_null();
    for (unsigned d = 0; shape.size[0] && d < dimensions; d++)
        json_array_append_new(sizes, json_integer((json_int_t)shape.size[d]));
    return sizes;
}

static void explain_work(const km_workload *work, json_t *answer, json_t *reasons) {
    const double *traffic = work->traffic;
    double bytes = traffic[KM_TRAFFIC_BYTES_READ] + traffic[KM_TRAFFIC_BYTES_WRITTEN];
    double apart = traffic[KM_TRAFFIC_STRIDED] + traffic[KM_TRAFFIC_SCATTERED];
    double share =
        apart / MAX(apart + traffic[KM_TRAFFIC_SHARED] + traffic[KM_TRAFFIC_ADJACENT], 1e-9);
    json_t *operations = json_object();
    for (km_operation o = 0; o < KM_OPERATION_COUNT; o++)
        if (work->operations[o] > 0)
            json_object_set_new(operations, km_operation_name(o),
                                km_json_real(work->operations[o]));
    json_object_set_new(answer, "work_item",
                        json_pack("{sosososo}", "operations", km_json_real(work->total), "bytes",
                                  km_json_real(bytes), "uncoalesced_share", km_json_real(share),
                                  "kinds", operations));
    say(reasons,
        "%.0f work-items each do about %.0f operations and touch %.0f bytes of global memory, "
        "%.0f%% of the accesses being strided or scattered.",
        work->items, work->total, bytes, 100 * share);
    if (work->operations[KM_DO_BARRIER] >= 0.5)
        say(reasons, "Barriers for each work-item: about %.0f.", work->operations[KM_DO_BARRIER]);
    if (work->span > 2 * work->total)
        say(reasons, "They diverge: the longest path is %.1f times the average.",
            work->span / work->total);
    if (work->has_launch && work->unsure > work->total / 2)
        say(reasons, "Most of the work is in loops whose length depends on data, and is a guess.");
}

static size_t largest_share(const km_mill_cost *cost) {
    size_t largest = 0;
    for (size_t k = 1; k < KM_COST_KIND_COUNT; k++)
        largest = cost->shares[k] > cost->shares[largest] ? k : largest;
    return largest;
}

static void explain_costs(const km_decision *decision, const km_model_input *input, size_t pick,
                          json_t *choices, json_t *reasons) {
    g_autofree km_mill_cost *costs = g_new(km_mill_cost, decision->choice_count);
    if (!km_mill_explain(decision->fitted, input, costs)) {
        say(reasons,
            "Such work explained the training costs poorly, so the answer is mostly that of "
            "kernels with similar code and sizes.");
        return;
    }
    size_t next = pick;
    for (size_t c = 0; c < decision->choice_count; c++) {
        json_t *shares = json_object(), *choice = json_array_get(choices, c);
        for (size_t k = 0; k < KM_COST_KIND_COUNT; k++)
            json_object_set_new(shares, cost_names[k], km_json_real(costs[c].shares[k]));
        json_object_set_new(choice, "estimated_cost", km_json_real(costs[c].cost));
        json_object_set_new(choice, "cost_shares", shares);
        next = c != pick && (next == pick || costs[c].cost < costs[next].cost) ? c : next;
    }
    size_t own = largest_share(&costs[pick]), other = largest_share(&costs[next]);
    say(reasons, "On %s, %.0f%% of the cost is %s.", decision->choices[pick].name,
        100 * costs[pick].shares[own], cost_phrases[own]);
    if (next != pick)
        say(reasons, "The next best, %s, would cost %.1f times as much; %.0f%% of that is %s.",
            decision->choices[next].name, costs[next].cost / costs[pick].cost,
            100 * costs[next].shares[other], cost_phrases[other]);
}

/* Names the nearest size in one direction at which the answer is another. */
static bool find_turn(const km_query *query, const km_advice *advice, double step,
                      json_t *reasons) {
    double size = query->payload;
    for (int i = 0; i < SIZE_STEPS && (size *= step) >= LEAST_SIZE; i++) {
        g_autoptr(km_launch) launch = km_profile_launch(query->profile, size, (km_shape){{0}});
        km_advice other;
        if (!km_advise(&(km_query){query->advisor, query->profile, launch, size}, &other, NULL) ||
            other.choice == advice->choice)
            continue;
        g_autofree char *text = km_format_bytes(size);
        say(reasons, "At about %s, the answer changes to %s.", text, other.choice->name);
        return true;
    }
    return false;
}

static json_t *list_warnings(const km_query *query, const km_advice *advice) {
    json_t *warnings = json_array();
    const json_t *about = query->advisor->decisions->about;
    if (!query->launch)
        say(warnings,
            "No valid launch was found (%s). The work is guessed from the size, and no work-group "
            "size is known to be safe.",
            query->profile->unplanned);
    else if (!advice->work_group.size[0])
        say(warnings, "No work-group size that is known to be safe divides this global size.");
    double least = km_json_get_real(about, "least_bytes"),
           most = km_json_get_real(about, "most_bytes");
    if (query->payload < least || query->payload > most) {
        g_autofree char *from = km_format_bytes(least), *to = km_format_bytes(most);
        say(warnings,
            "The model was trained on sizes from %s to %s; its confidence holds for those.", from,
            to);
    }
    return warnings;
}

static json_t *describe(const km_query *query, const km_advice *advice) {
    const km_launch *launch = query->launch;
    unsigned dimensions = launch ? launch->dimensions : 0;
    const json_t *about = query->advisor->about;
    return json_pack(
        "{so sI ss ss ss ss so so so so ss ss ss}", "kernel", km_json_string(query->profile->name),
        "size", (json_int_t)query->payload, "task", query->advisor->decisions->task, "choice",
        advice->choice->name, "device", advice->choice->device, "device_type",
        advice->choice->device_type, "confidence", km_json_real(advice->confidence), "work_group",
        shape_json(advice->work_group, launch && launch->is_loop ? 0 : dimensions),
        "work_group_confidence", km_json_real(advice->work_group_confidence), "global",
        shape_json(launch ? launch->global : (km_shape){{0}}, dimensions), "model",
        km_json_get_text(about, "model"), "platform", km_json_get_text(about, "platform"),
        "objective", km_json_get_text(about, "objective"));
}

json_t *km_advice_explain(const km_query *query, GError **error) {
    const km_decision *decision = query->advisor->decisions;
    km_model_input input = km_query_input(query, decision);
    g_autofree double *scores = g_new0(double, decision->choice_count);
    km_advice advice;
    if (!km_advise(query, &advice, error) ||
        !query->advisor->model->predict(decision->fitted, &input, 1, scores, error))
        return NULL;
    json_t *answer = describe(query, &advice), *choices = json_array(), *reasons = json_array();
    for (size_t c = 0; c < decision->choice_count; c++)
        json_array_append_new(choices, json_pack("{ssso}", "name", decision->choices[c].name,
                                                 "score", km_json_real(scores[c])));
    if (query->advisor->model == &km_mill_model) {
        km_workload work = km_estimate_work(&input);
        explain_work(&work, answer, reasons);
        if (!decision->choices->work_group.size[0])
            explain_costs(decision, &input, (size_t)(advice.choice - decision->choices), choices,
                          reasons);
    }
    bool turns_below = find_turn(query, &advice, 1 / size_step, reasons);
    if (!find_turn(query, &advice, size_step, reasons) && !turns_below)
        say(reasons, "The answer is the same at much smaller and much larger sizes.");
    json_object_set_new(answer, "choices", choices);
    json_object_set_new(answer, "reasons", reasons);
    json_object_set_new(answer, "warnings", list_warnings(query, &advice));
    return answer;
}
