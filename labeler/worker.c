#include "labeler/worker.h"

#include "base/channel.h"
#include "base/diagnostics.h"
#include "base/system.h"
#include "formats/variant.h"
#include "labeler/drivers.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    START_SECONDS = 60,
    FILL_SECONDS = 120,
    SPARE_SECONDS = 60,
    MOST_REPLY_BYTES = 128 << 20,
    LEAST_FREE_BYTES = 8 << 20
};

struct km_worker {
    const km_host *host;
    const km_local_device *device;
    km_worker_purpose purpose;
    char *scratch, *reason, *expected;
    GPid pid; /* 0: not running */
    int channel, log;
    size_t allocation_count;
    km_team team;
    GBytes *binary;
    km_worker_usage used;
    double processor_s; /* of this process, as last reported */
};

km_worker *km_worker_new(const km_host *host, const km_local_device *device,
                         km_worker_purpose purpose) {
    km_worker *worker = g_new0(km_worker, 1);
    *worker = (km_worker){.host = host, .device = device, .purpose = purpose};
    return worker;
}

bool km_worker_running(const km_worker *worker) {
    return worker->pid != 0;
}

static int reap(km_worker *worker) {
    int status = km_confined_status(worker->host->confinement, km_child_reap(worker->pid));
    close(worker->channel);
    close(worker->log);
    worker->pid = 0;
    worker->processor_s = 0;
    return status;
}

void km_worker_stop(km_worker *worker) {
    if (worker->pid)
        reap(worker);
}

void km_worker_free(km_worker *worker) {
    if (!worker)
        return;
    km_worker_stop(worker);
    g_free(worker->scratch);
    g_free(worker->reason);
    g_free(worker->expected);
    g_bytes_unref(worker->binary);
    g_free(worker);
}

const char *km_worker_reason(const km_worker *worker) {
    return worker->reason ? worker->reason : "";
}

km_worker_usage km_worker_used(const km_worker *worker) {
    return worker->used;
}

G_GNUC_PRINTF(3, 4)
static km_outcome fail(km_worker *worker, km_outcome outcome, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_free(worker->reason);
    worker->reason = g_utf8_make_valid(reason, -1);
    return outcome;
}

/* The last line that the worker or its sandbox wrote. */
static char *last_words(const km_worker *worker) {
    g_autofree char *text = km_log_tail(worker->log, 255);
    if (!*text)
        return g_strdup("");
    const char *line = strrchr(g_strstrip(text), '\n');
    return g_strconcat(": ", line ? line + 1 : text, NULL);
}

static km_outcome bury(km_worker *worker) {
    /* The channel closes a moment before the sandbox passes on the cause of death. */
    siginfo_t ended = {0};
    for (double until = km_now() + 2; !ended.si_pid && km_now() < until; g_usleep(500))
        waitid(P_PID, (id_t)worker->pid, &ended, WEXITED | WNOHANG | WNOWAIT);
    g_autofree char *words = last_words(worker);
    int status = reap(worker);
    g_autofree char *how = km_child_describe(status);
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (signal == SIGKILL || signal == SIGTERM || signal == SIGINT || signal == SIGHUP)
        return fail(worker, KM_UNKNOWN, "the worker was killed from outside");
    return fail(worker, KM_CRASHED, "%s%s", how, signal && signal != SIGABRT ? "" : words);
}

static km_outcome read_reply(km_worker *worker, double timeout_s, json_t **reply) {
    bool late;
    g_autoptr(GBytes) message =
        km_channel_receive(worker->channel, km_now() + timeout_s, MOST_REPLY_BYTES, &late);
    if (!message && !late)
        return bury(worker);
    if (!message) {
        reap(worker);
        return fail(worker, KM_TIMEOUT, "took over %.3g s", timeout_s);
    }
    *reply = json_loadb(g_bytes_get_data(message, NULL), g_bytes_get_size(message), 0, NULL);
    int64_t outcome = km_json_get_int(*reply, "outcome");
    if (!*reply || outcome < 0 || outcome >= KM_OUTCOME_COUNT) {
        reap(worker);
        return fail(worker, KM_CRASHED, "the worker's answer was garbled");
    }
    double processor_s = fmax(km_json_get_real(*reply, "processor_s"), worker->processor_s);
    worker->used.processor_s += processor_s - worker->processor_s;
    worker->processor_s = processor_s;
    worker->used.driver_s += fmax(km_json_get_real(*reply, "driver_s"), 0);
    if (outcome == KM_OK)
        return KM_OK;
    /* After these, neither the process's memory nor the driver's context can be trusted. */
    if (outcome == KM_OUT_OF_BOUNDS || outcome == KM_DRIVER_ERROR)
        reap(worker);
    return fail(worker, (km_outcome)outcome, "%s", km_json_get_text(*reply, "reason"));
}

/* Takes the request. A worker that is gone shows when its reply is read. */
static void send_request(km_worker *worker, json_t *request) {
    g_autofree char *text = km_json_text(request);
    json_decref(request);
    km_channel_send(worker->channel, text, strlen(text));
}

static km_outcome await_reply(km_worker *worker, double timeout_s, json_t **reply) {
    g_autoptr(json_t) unused = NULL;
    km_outcome outcome = read_reply(worker, timeout_s, reply ? reply : &unused);
    /* Compilers fail in many ways on a full disk, and none is the kernel's fault. */
    struct statvfs disk;
    if (outcome != KM_OK && statvfs(worker->scratch, &disk) == 0 &&
        disk.f_bavail * disk.f_frsize < LEAST_FREE_BYTES)
        return fail(worker, KM_UNKNOWN, "the disk that holds %s is full", worker->scratch);
    return outcome;
}

/* A worker that runs whole programs ends them at the deadline itself, and so lives on. It needs
 * time beside that, for their files. */
static double set_limit(const km_worker *worker, json_t *request, double timeout_s) {
    if (!km_device_is_for_programs(worker->device))
        return 0;
    json_object_set_new(request, "limit_s", km_json_real(timeout_s));
    return SPARE_SECONDS;
}

static km_outcome ask(km_worker *worker, json_t *request, double timeout_s, json_t **reply) {
    if (!worker->pid) {
        json_decref(request);
        return fail(worker, KM_UNKNOWN, "the worker is not prepared");
    }
    send_request(worker, request);
    return await_reply(worker, timeout_s, reply);
}

/* Compiled kernels stay in the user's cache; a user who has none gets a folder of their own. So do
 * whole programs, whose files should not be timed on a network's disk. */
static char *make_scratch(const km_worker *worker) {
    const km_device *row = worker->device->row;
    g_autofree char *name =
        g_strconcat(row ? km_hex(row->id).text : "listing",
                    worker->purpose == KM_WORKER_PLANNING ? "-planning" : "", NULL);
    g_autofree char *cached = g_build_filename(g_get_user_cache_dir(), "kernelmill", name, NULL);
    if (!km_device_is_for_programs(worker->device) && g_mkdir_with_parents(cached, 0700) == 0 &&
        access(cached, W_OK) == 0)
        return realpath(cached, NULL);
    g_autofree char *own = g_strdup_printf("%s/kernelmill-%u", g_get_tmp_dir(), getuid());
    g_autofree char *spare = g_build_filename(own, name, NULL);
    struct stat status;
    mkdir(own, 0700);
    if (lstat(own, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == getuid() &&
        g_mkdir_with_parents(spare, 0700) == 0)
        return realpath(spare, NULL);
    return NULL;
}

static km_outcome spawn(km_worker *worker) {
    if (!worker->scratch)
        worker->scratch = make_scratch(worker);
    if (!worker->scratch)
        return fail(worker, KM_UNKNOWN, "cannot make a folder in %s", g_get_user_cache_dir());
    g_autofree char *program = km_resource_path("kernelmill-worker");
    g_auto(GStrv) environment = km_driver_environment(worker->device->library, worker->scratch,
                                                      worker->purpose == KM_WORKER_PLANNING);
    worker->log = memfd_create("worker-log", MFD_CLOEXEC);
    const char *backend = km_device_is_for_programs(worker->device) ? "program"
                          : km_device_is_openmp(worker->device)     ? "openmp"
                                                                    : "opencl";
    km_confined confined = {.method = worker->host->confinement,
                            .argv = (const char *[]){program, backend, NULL},
                            .environment = (const char *const *)environment,
                            .scratch = worker->scratch,
                            .memory_bytes = km_worker_memory_cap(),
                            .log = worker->log};
    g_autoptr(GError) error = NULL;
    if (km_confined_start(&confined, &worker->pid, &worker->channel, &error))
        return KM_OK;
    close(worker->log);
    return fail(worker, KM_UNKNOWN, "%s", error->message);
}

uint64_t km_worker_memory_cap(void) {
    return (uint64_t)(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)) / 4 * 3;
}

static km_outcome start(km_worker *worker) {
    if (worker->pid)
        return KM_OK;
    if (spawn(worker) == KM_OK &&
        ask(worker, json_pack("{ss si}", "do", "open", "device", (int)worker->device->index),
            START_SECONDS, NULL) == KM_OK)
        return KM_OK;
    km_worker_stop(worker);
    return fail(worker, KM_UNKNOWN, "the worker did not start: %s", worker->reason);
}

json_t *km_worker_list(km_worker *worker) {
    g_autoptr(json_t) reply = NULL;
    km_worker_stop(worker);
    if (spawn(worker) != KM_OK ||
        ask(worker, json_pack("{ss}", "do", "list"), START_SECONDS, &reply) != KM_OK)
        return NULL;
    return json_incref(json_object_get(reply, "devices"));
}

km_outcome km_worker_prepare(km_worker *worker, const km_kernel *kernel, const km_build *build,
                             double timeout_s, km_prepared *prepared) {
    if (start(worker) != KM_OK)
        return KM_UNKNOWN;
    g_autoptr(json_t) reply = NULL;
    json_t *request =
        json_pack("{ss so so so so so sb}", "do", "prepare", "entry", km_json_string(kernel->entry),
                  "source", km_json_string(km_build_source(build, kernel)), "options",
                  km_json_string(build->options), "recipe", km_json_string(build->recipe), "files",
                  km_json_bytes(kernel->files.data, kernel->files.size), "cache",
                  !km_driver_caches(worker->device->library));
    if (build->binary.size)
        json_object_set_new(request, "binary",
                            km_json_bytes(build->binary.data, build->binary.size));
    km_outcome outcome =
        ask(worker, request, timeout_s + set_limit(worker, request, timeout_s), &reply);
    g_bytes_unref(worker->binary);
    worker->binary = json_object_get(reply, "binary") ? km_json_get_bytes(reply, "binary") : NULL;
    if (outcome == KM_TIMEOUT)
        return fail(worker, KM_BUILD_FAILED, "the build %s", worker->reason);
    *prepared =
        (km_prepared){.compile_s = km_json_get_real(reply, "compile_s"), .binary = worker->binary};
    return outcome;
}

void km_worker_expect(km_worker *worker, km_bytes reference) {
    g_free(worker->expected);
    worker->expected = g_base64_encode(reference.data, reference.size);
}

km_outcome km_worker_fill(km_worker *worker, const km_launch *launch, const km_batch *blobs,
                          km_memory_mode mode) {
    if (!worker->pid)
        return fail(worker, KM_UNKNOWN, "the worker is not prepared");
    g_autoptr(GPtrArray) contents = g_ptr_array_new();
    for (size_t i = 0; i < launch->allocation_count; i++) {
        const km_allocation *allocation = &launch->allocations[i];
        if (km_id_is_none(allocation->blob))
            continue;
        const km_blob *blob = blobs ? km_batch_find(blobs, &km_blobs, allocation->blob) : NULL;
        if (!blob || blob->data.size != allocation->bytes)
            return fail(worker, KM_UNREADABLE, "the dataset lacks the captured contents");
        g_ptr_array_add(contents, (void *)blob);
    }
    g_clear_pointer(&worker->expected, g_free);
    worker->allocation_count = launch->allocation_count;
    send_request(worker, json_pack("{ss si so}", "do", "fill", "mode", (int)mode, "launch",
                                   km_launch_to_json(launch)));
    for (guint i = 0; i < contents->len; i++) {
        const km_blob *blob = contents->pdata[i];
        km_channel_send(worker->channel, blob->data.data, blob->data.size);
    }
    km_outcome outcome = await_reply(worker, FILL_SECONDS, NULL);
    return outcome == KM_TIMEOUT
               ? fail(worker, KM_TOO_LARGE, "filling its memory %s", worker->reason)
               : outcome;
}

void km_worker_set_team(km_worker *worker, km_team team) {
    worker->team = team;
}

void km_worker_release(km_worker *worker) {
    if (worker->pid)
        ask(worker, json_pack("{ss}", "do", "release"), FILL_SECONDS, NULL);
}

static json_t *launch_request(const km_worker *worker, const char *operation, km_shape work_group) {
    return json_pack("{ss si si si s[III]}", "do", operation, "threads", worker->team.threads,
                     "schedule", (int)worker->team.schedule.kind, "chunk",
                     worker->team.schedule.chunk, "group", (json_int_t)work_group.size[0],
                     (json_int_t)work_group.size[1], (json_int_t)work_group.size[2]);
}

static double number_at(const json_t *array, size_t index) {
    const json_t *value = json_array_get(array, index);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static km_sample read_sample(const json_t *parts) {
    return (km_sample){number_at(parts, 0), number_at(parts, 1), number_at(parts, 2),
                       number_at(parts, 3)};
}

km_outcome km_worker_check(km_worker *worker, km_shape work_group, double timeout_s,
                           km_checked *checked) {
    g_autoptr(json_t) reply = NULL;
    json_t *request = launch_request(worker, "check", work_group);
    if (worker->expected)
        json_object_set_new(request, "expected", json_string(worker->expected));
    checked->output = NULL;
    km_outcome outcome =
        ask(worker, request, timeout_s + set_limit(worker, request, timeout_s), &reply);
    if (outcome != KM_OK)
        return outcome;
    checked->sample = read_sample(json_object_get(reply, "sample"));
    const json_t *extents = json_object_get(reply, "extents");
    for (size_t i = 0; checked->extents && i < worker->allocation_count; i++)
        checked->extents[i] = (uint64_t)json_integer_value(json_array_get(extents, i));
    if (!extents)
        checked->output = km_json_get_bytes(reply, "output");
    return KM_OK;
}

km_outcome km_worker_sample(km_worker *worker, km_shape work_group, double timeout_s,
                            km_visit *visit) {
    g_autoptr(json_t) reply = NULL;
    json_t *request = launch_request(worker, "sample", work_group);
    json_object_set_new(request, "warm_up_s", json_real(visit->warm_up_s));
    json_object_set_new(request, "count", json_integer((json_int_t)visit->count));
    double launches = (double)visit->count + (visit->warm_up_s > 0);
    double spare_s = set_limit(worker, request, timeout_s);
    km_outcome outcome =
        ask(worker, request, visit->warm_up_s + timeout_s * launches + spare_s, &reply);
    for (size_t i = 0; outcome == KM_OK && i < visit->count; i++) {
        visit->samples[i] = read_sample(json_array_get(json_object_get(reply, "samples"), i));
        if (!(visit->samples[i].time_s > 0))
            return fail(worker, KM_CRASHED, "the worker's answer was garbled");
    }
    return outcome;
}
