/* The worker: answers JSON requests from its parent, one at a time. labeler/worker.c is the other
 * end. It runs strangers' code, so its parent trusts nothing about its answers' form. */
#include "base/channel.h"
#include "base/system.h"
#include "formats/launch/contents.h"
#include "formats/launch/output.h"
#include "labeler/worker/backend.h"
#include "labeler/worker/regions.h"

#include <math.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

static const km_backend *const backends[] = {&km_opencl_backend, &km_openmp_backend,
                                             &km_program_backend};

static struct {
    const km_backend *backend;
    km_launch *launch;
    km_contents *contents;
    km_memory_mode mode;
    GBytes *digest; /* the latest, or the expected one */
    double own_s;   /* time in this request that was not the driver's */
} state;

void km_contents_write(const km_contents *contents, size_t size, void *into) {
    double began = km_now();
    if (contents->blob)
        memcpy(into, g_bytes_get_data(contents->blob, NULL),
               MIN(size, g_bytes_get_size(contents->blob)));
    else
        km_contents_fill(contents->allocation, 0, size, into);
    state.own_s += km_now() - began;
}

static bool do_list(const json_t *request G_GNUC_UNUSED, json_t *reply,
                    GError **error G_GNUC_UNUSED) {
    json_object_set_new(reply, "devices", state.backend->list());
    return true;
}

static bool do_open(const json_t *request, json_t *reply G_GNUC_UNUSED, GError **error) {
    return state.backend->open((unsigned)km_json_get_int(request, "device"), error);
}

static void release_launch(void) {
    if (!state.launch)
        return;
    state.backend->release();
    for (size_t i = 0; i < state.launch->allocation_count; i++)
        g_bytes_unref(state.contents[i].blob);
    g_clear_pointer(&state.contents, g_free);
    g_clear_pointer(&state.launch, km_launch_free);
    g_clear_pointer(&state.digest, g_bytes_unref);
}

static bool do_release(const json_t *request G_GNUC_UNUSED, json_t *reply G_GNUC_UNUSED,
                       GError **error G_GNUC_UNUSED) {
    release_launch();
    return true;
}

static bool do_prepare(const json_t *request, json_t *reply, GError **error) {
    g_autoptr(GBytes) binary = km_json_get_bytes(request, "binary");
    g_autoptr(GBytes) files = km_json_get_bytes(request, "files");
    km_code code = {.entry = km_json_get_text(request, "entry"),
                    .source = km_json_get_text(request, "source"),
                    .options = km_json_get_text(request, "options"),
                    .cache = json_is_true(json_object_get(request, "cache")),
                    .binary = g_bytes_get_size(binary) ? binary : NULL,
                    .recipe = km_json_get_text(request, "recipe"),
                    .files = files};
    km_prepared prepared = {0};
    release_launch();
    if (!state.backend->prepare(&code, &prepared, error))
        return false;
    json_object_set_new(reply, "compile_s", km_json_real(prepared.compile_s));
    if (prepared.binary)
        json_object_set_new(
            reply, "binary",
            km_json_bytes(km_bytes_view(prepared.binary).data, g_bytes_get_size(prepared.binary)));
    return true;
}

static bool do_fill(const json_t *request, json_t *reply G_GNUC_UNUSED, GError **error) {
    release_launch();
    state.launch = km_launch_from_json(json_object_get(request, "launch"), error);
    if (!state.launch)
        return false;
    state.mode = (km_memory_mode)km_json_get_int(request, "mode");
    state.contents = g_new0(km_contents, state.launch->allocation_count);
    for (size_t i = 0; i < state.launch->allocation_count; i++) {
        state.contents[i].allocation = &state.launch->allocations[i];
        if (!km_id_is_none(state.launch->allocations[i].blob))
            state.contents[i].blob = km_channel_receive(KM_CHILD_CHANNEL, INFINITY, SIZE_MAX, NULL);
    }
    if (state.backend->fill(state.launch, state.contents, state.mode, error))
        return true;
    release_launch();
    return false;
}

static bool read_work_group(const json_t *request, km_shape *work_group, GError **error) {
    for (size_t i = 0; i < 3; i++)
        work_group->size[i] =
            (uint64_t)json_integer_value(json_array_get(json_object_get(request, "group"), i));
    return state.launch || km_fail(error, "the worker holds no case");
}

static void digest_output(const void *const *memory, void *data G_GNUC_UNUSED) {
    double began = km_now();
    g_autoptr(GBytes) known = state.digest;
    state.digest = km_output_digest_again(state.launch, memory, known);
    state.own_s += km_now() - began;
}

static json_t *sample_to_json(km_sample sample) {
    return json_pack("[oooo]", km_json_real(sample.time_s), km_json_real(sample.kernel_s),
                     km_json_real(sample.upload_s), km_json_real(sample.download_s));
}

static bool do_check(const json_t *request, json_t *reply, GError **error) {
    km_shape work_group;
    km_sample sample;
    if (!read_work_group(request, &work_group, error) ||
        !state.backend->run(work_group, true, &sample, error))
        return false;
    json_object_set_new(reply, "sample", sample_to_json(sample));
    if (state.mode == KM_MEMORY_OBSERVED) {
        json_t *extents = json_array();
        for (size_t i = 0; i < state.launch->allocation_count; i++)
            json_array_append_new(extents, json_integer((json_int_t)km_region_extent(i)));
        json_object_set_new(reply, "extents", extents);
        return true;
    }
    if (!state.digest)
        state.digest = km_json_get_bytes(request, "expected");
    g_autoptr(GBytes) behaviour = state.backend->behaviour ? state.backend->behaviour() : NULL;
    if (!behaviour && !state.backend->read(digest_output, NULL, error))
        return false;
    km_bytes digest = km_bytes_view(behaviour ? behaviour : state.digest);
    json_object_set_new(reply, "output", km_json_bytes(digest.data, digest.size));
    return true;
}

static bool do_sample(const json_t *request, json_t *reply, GError **error) {
    km_shape work_group;
    km_sample sample;
    if (!read_work_group(request, &work_group, error))
        return false;
    double warm_up_s = km_json_get_real(request, "warm_up_s"), until = km_now() + warm_up_s;
    for (bool warming = warm_up_s > 0; warming; warming = km_now() < until)
        if (!state.backend->run(work_group, false, &sample, error))
            return false;
    json_t *samples = json_array();
    json_object_set_new(reply, "samples", samples);
    for (int64_t left = km_json_get_int(request, "count"); left > 0; left--) {
        if (!state.backend->run(work_group, false, &sample, error))
            return false;
        json_array_append_new(samples, sample_to_json(sample));
    }
    return true;
}

static const struct {
    const char *name;
    bool (*run)(const json_t *request, json_t *reply, GError **error);
} operations[] = {{"list", do_list},      {"open", do_open},   {"prepare", do_prepare},
                  {"fill", do_fill},      {"check", do_check}, {"sample", do_sample},
                  {"release", do_release}};

/* Whether the request has a team, which then stands by. */
static bool gather(const json_t *request) {
    km_team team = {(int)km_json_get_int(request, "threads"),
                    {(km_schedule_kind)km_json_get_int(request, "schedule"),
                     (int)km_json_get_int(request, "chunk")}};
    if (!team.threads || !state.backend->gather)
        return false;
    state.backend->gather(team);
    return true;
}

static bool answer(GBytes *message) {
    g_autoptr(json_t) request =
        json_loadb(g_bytes_get_data(message, NULL), g_bytes_get_size(message), 0, NULL);
    g_autoptr(json_t) reply = json_object();
    g_autoptr(GError) error = NULL;
    km_outcome outcome = KM_UNKNOWN;
    state.own_s = 0;
    double began = km_now();
    bool gathered = gather(request);
    if (state.backend->limit)
        state.backend->limit(km_json_get_real(request, "limit_s"));
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++)
        if (strcmp(operations[i].name, km_json_get_text(request, "do")) == 0 &&
            operations[i].run(request, reply, &error))
            outcome = KM_OK;
    if (gathered && state.backend->dismiss)
        state.backend->dismiss();
    if (error) {
        outcome = error->domain == KM_OUTCOME_ERROR ? (km_outcome)error->code : KM_UNKNOWN;
        json_object_set_new(reply, "reason", km_json_string(error->message));
    }
    json_object_set_new(reply, "outcome", json_integer(outcome));
    json_object_set_new(reply, "driver_s", json_real(km_now() - began - state.own_s));
    json_object_set_new(reply, "processor_s", json_real(km_processor_time()));
    g_autofree char *text = km_json_text(reply);
    return km_channel_send(KM_CHILD_CHANNEL, text, strlen(text));
}

/* A parent that is killed while the sandbox is being set up leaves no signal behind, and a kernel
 * may never return. */
static void *leave_with_parent(void *data G_GNUC_UNUSED) {
    struct pollfd channel = {.fd = KM_CHILD_CHANNEL, .events = POLLRDHUP};
    while (poll(&channel, 1, -1) <= 0)
        continue;
    _exit(0);
}

int main(int argc, char **argv) {
    for (size_t i = 0; argc == 2 && i < G_N_ELEMENTS(backends); i++)
        if (strcmp(backends[i]->name, argv[1]) == 0)
            state.backend = backends[i];
    if (!state.backend)
        return 2;
    g_thread_unref(g_thread_new("watch", leave_with_parent, NULL));
    for (;;) {
        g_autoptr(GBytes) message = km_channel_receive(KM_CHILD_CHANNEL, INFINITY, SIZE_MAX, NULL);
        /* Drivers' exit handlers can hang or crash, and have nothing to save. */
        if (!message || !answer(message))
            _exit(0);
    }
}
