#include "eval/question.h"

#include "formats/variant.h"
#include "formats/views/catalog.h"
#include "formats/views/ranking.h"

#include <string.h>

static km_cost exact(double value) {
    return km_cost_of(value, NAN, NAN);
}

km_cost km_cost_scaled(km_cost cost, double factor) {
    return (km_cost){cost.value * factor, cost.low * factor, cost.high * factor};
}

/* The share of the time that remains when the transfers are paid once for all launches. */
static double amortized_share(const km_measurement *measured, int64_t launches) {
    double transfers = measured->upload_s + measured->download_s;
    if (isnan(transfers) && measured->transfer_bytes != 0)
        return NAN;
    /* The parts are medians of their own, so they need not add up. */
    double launch = fmax(measured->time_s - fmax(transfers, 0), fmax(measured->kernel_time_s, 0));
    double share = fmin(launch / measured->time_s, 1);
    return share + (1 - share) / (double)launches;
}

static km_cost time_cost(const km_measurement *measured, const km_question *question) {
    km_cost cost = km_measured_time(measured);
    return question->launches == 1 || measured->outcome == KM_TIMEOUT
               ? cost
               : km_cost_scaled(cost, amortized_share(measured, question->launches));
}

static km_cost kernel_time_cost(const km_measurement *measured, const km_question *question) {
    (void)question;
    return measured->outcome == KM_TIMEOUT
               ? km_measured_time(measured)
               : km_cost_of(measured->kernel_time_s, measured->kernel_time_low_s,
                            measured->kernel_time_high_s);
}

static km_cost energy_cost(const km_measurement *measured, const km_question *question) {
    (void)question;
    return exact(measured->outcome == KM_OK ? measured->energy_j : NAN);
}

static km_cost energy_delay_cost(const km_measurement *measured, const km_question *question) {
    return km_cost_scaled(time_cost(measured, question), energy_cost(measured, question).value);
}

static km_cost peak_power_cost(const km_measurement *measured, const km_question *question) {
    (void)question;
    return exact(measured->outcome == KM_OK ? measured->peak_power_w : NAN);
}

static km_cost memory_cost(const km_measurement *measured, const km_question *question) {
    (void)question;
    return exact(measured->outcome == KM_OK ? (double)measured->memory_bytes : NAN);
}

static km_cost instructions_cost(const km_measurement *measured, const km_question *question) {
    (void)question;
    return exact(measured->outcome == KM_OK ? (double)measured->instructions : NAN);
}

static km_cost text_cost(const km_measurement *measured, const km_question *question) {
    (void)question;
    return exact(measured->outcome == KM_OK ? (double)measured->text_bytes : NAN);
}

#define NO_SIZE "'kernelmill sequences' measures it, with the same --objective"
#define NO_METER "energy is measured only where a meter is readable; see 'kernelmill devices'"
#define NOT_IMPORTED "imported data may lack it"

static const km_objective total_time = {"time", "upload_s download_s transfer_bytes kernel_time_s",
                                        "--launches needs the upload and download times apart",
                                        time_cost};
static const km_objective energy = {"energy", "energy_j", NO_METER, energy_cost};

const km_objective *const km_objectives[] = {
    &total_time,
    &(const km_objective){"kernel-time", "kernel_time_s kernel_time_low_s kernel_time_high_s",
                          NOT_IMPORTED, kernel_time_cost},
    &energy,
    &(const km_objective){"edp", "energy_j", NO_METER, energy_delay_cost},
    &(const km_objective){"peak-power", "peak_power_w", NO_METER, peak_power_cost},
    &(const km_objective){"memory", "memory_bytes", NOT_IMPORTED, memory_cost},
    &(const km_objective){"size", "instructions", NO_SIZE, instructions_cost},
    &(const km_objective){"text", "text_bytes", NO_SIZE, text_cost},
    NULL,
};

int64_t km_choice_items(const km_choice *choice) {
    return choice->local_x <= 0
               ? choice->local_x
               : choice->local_x * MAX(choice->local_y, 1) * MAX(choice->local_z, 1);
}

static int compare_numbers(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

/* CPUs come first, so that DevMap's labels are 0 for the CPU and 1 for the GPU. */
static int compare_devices(const km_option *a, const km_option *b) {
    int order = compare_numbers(a->device->type, b->device->type);
    order = order ? order : strcmp(a->device->name, b->device->name);
    return order ? order : memcmp(&a->device->id, &b->device->id, sizeof(km_id));
}

static char *device_label(const km_option *option) {
    return g_strdup(option->device->name);
}

static int compare_work_groups(const km_option *a, const km_option *b) {
    int order = compare_numbers(km_choice_items(a->choice), km_choice_items(b->choice));
    order = order ? order : compare_numbers(b->choice->local_x, a->choice->local_x);
    return order ? order : compare_numbers(MAX(b->choice->local_y, 1), MAX(a->choice->local_y, 1));
}

static char *work_group_label(const km_option *option) {
    return g_strdup(km_choice_work_group(option->choice).text);
}

/* A translation to OpenCL is how the code runs on such a device. */
static bool is_whole_code(const km_option *option) {
    return !*option->variant || strcmp(option->variant, KM_TRANSLATION_RECIPE) == 0;
}

static bool has_work_group(const km_option *option) {
    return is_whole_code(option) && option->choice->local_x != KM_MISSING;
}

static const km_axis km_device_axis = {.name = "device",
                                       .compare = compare_devices,
                                       .label = device_label,
                                       .offers = is_whole_code,
                                       .published = KM_PUBLISHED_DEVMAP};
static const km_axis km_work_group_axis = {.name = "work-group",
                                           .one_device = true,
                                           .compare = compare_work_groups,
                                           .label = work_group_label,
                                           .offers = has_work_group};

/* Each of these is a file in tasks/ that defines km_NAME_axis. */
/* clang-format off */
#define AXES(X) \
    X(coarsening) \
    X(threads) \
    X(schedule) \
    X(parallelism) \
    X(safety) \
    X(transforms) \
    X(dataflow) \
    X(passes) \
    /* a new one goes above */
/* clang-format on */
#define DECLARE(name) extern const km_axis km_##name##_axis;
#define ADDRESS(name) &km_##name##_axis,
AXES(DECLARE)

const km_axis *const km_axes[] = {&km_device_axis, &km_work_group_axis, AXES(ADDRESS) NULL};

enum { USUAL_STEPS = 30, MOST_STEPS = 1000 };

km_question km_question_default(void) {
    return (km_question){.axis = km_axes[0],
                         .objective = km_objectives[0],
                         .work_group = KM_MISSING,
                         .launches = 1,
                         .deadline_s = NAN,
                         .steps = USUAL_STEPS};
}

static bool check_steps(const km_question *question, GError **error) {
    if (!question->axis->labels_nodes)
        return question->steps == USUAL_STEPS ||
               km_fail_usage(error, "--steps goes with --task dataflow");
    if (question->objective != &total_time || question->work_group != KM_MISSING ||
        question->launches != 1)
        return km_fail_usage(error,
                             "the %s task measures nothing, and takes no --objective, --work-group "
                             "or --launches",
                             question->axis->name);
    return (question->steps >= 1 && question->steps <= MOST_STEPS) ||
           km_fail_usage(error, "--steps takes a number from 1 to %d", MOST_STEPS);
}

bool km_question_check(const km_question *question, GError **error) {
    if (!check_steps(question, error))
        return false;
    if (question->device && !question->axis->one_device)
        return km_fail_usage(error,
                             "--device goes with --task work-group, or another on one device");
    if (question->work_group != KM_MISSING && question->axis->one_device)
        return km_fail_usage(error, "--work-group goes with --task device");
    if (question->launches < 1)
        return km_fail_usage(error, "--launches must be at least 1");
    if (question->launches > 1 && question->objective != &total_time)
        return km_fail_usage(error, "--launches goes with --objective time");
    if (question->deadline_s <= 0)
        return km_fail_usage(error, "--deadline must be a positive number of seconds");
    if (!isnan(question->deadline_s) && question->objective != &energy)
        return km_fail_usage(error, "--deadline goes with --objective energy");
    return true;
}

bool km_question_has_cases(const km_question *question, GError **error) {
    return !question->axis->labels_nodes ||
           km_fail_usage(error, "the %s task has no cases to run or advise on; 'eval' scores it",
                         question->axis->name);
}
