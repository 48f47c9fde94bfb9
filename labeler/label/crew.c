#include "labeler/label/crew.h"

#include "base/system.h"
#include "formats/launch/output.h"
#include "formats/program/program.h"

#include <stdatomic.h>
#include <string.h>

/* Each lane holds a context on the device, which costs a GPU some hundreds of megabytes. */
enum { MOST_LANES = 8, SMALL_DEVICE_GIBIBYTES_PER_LANE = 2 };

struct km_crew {
    const GPtrArray *devices;
    size_t lanes, count;
    km_worker **workers; /* lane by lane */
    /* A worker dies with the thread that started it, so the threads are the pool's for good. */
    GThreadPool *threads;
    GAsyncQueue *finished;
    double overlap_s;
};

typedef struct {
    void (*job)(size_t index, void *data);
    size_t index;
    void *data;
} call;

static void run_call(void *item, void *data) {
    const call *wanted = item;
    const km_crew *crew = data;
    wanted->job(wanted->index, wanted->data);
    g_async_queue_push(crew->finished, item);
}

km_crew *km_crew_new(const km_host *host, const GPtrArray *devices) {
    km_crew *crew = g_new0(km_crew, 1);
    crew->devices = devices;
    crew->lanes = MIN((km_processor_count() + devices->len - 1) / devices->len, MOST_LANES);
    for (guint i = 0; i < devices->len; i++) {
        const km_local_device *device = devices->pdata[i];
        size_t room = (size_t)(device->row->memory_bytes >> 30) / SMALL_DEVICE_GIBIBYTES_PER_LANE;
        if (device->row->type != KM_DEVICE_CPU)
            crew->lanes = CLAMP(room, 1, crew->lanes);
    }
    crew->count = crew->lanes * devices->len;
    crew->workers = g_new(km_worker *, crew->count);
    for (size_t i = 0; i < crew->count; i++)
        crew->workers[i] =
            km_worker_new(host, devices->pdata[i % devices->len], KM_WORKER_MEASURING);
    crew->finished = g_async_queue_new();
    return crew;
}

void km_crew_free(km_crew *crew) {
    for (size_t i = 0; i < crew->count; i++)
        km_worker_free(crew->workers[i]);
    if (crew->threads)
        g_thread_pool_free(crew->threads, false, true);
    g_async_queue_unref(crew->finished);
    g_free((void *)crew->workers);
    g_free(crew);
}

size_t km_crew_lanes(const km_crew *crew) {
    return crew->lanes;
}

km_worker *km_crew_worker(const km_crew *crew, size_t device) {
    return crew->workers[device];
}

km_worker_usage km_crew_used(const km_crew *crew) {
    km_worker_usage total = {.driver_s = -crew->overlap_s};
    for (size_t i = 0; i < crew->count; i++) {
        total.processor_s += km_worker_used(crew->workers[i]).processor_s;
        total.driver_s += km_worker_used(crew->workers[i]).driver_s;
    }
    return total;
}

void km_crew_parallel(km_crew *crew, size_t count, void (*job)(size_t index, void *data),
                      void *data) {
    if (count == 1) {
        job(0, data);
        return;
    }
    if (!crew->threads)
        crew->threads = g_thread_pool_new(run_call, crew, (int)crew->count, true, NULL);
    g_autofree double *before = g_new(double, crew->count);
    for (size_t i = 0; i < crew->count; i++)
        before[i] = km_worker_used(crew->workers[i]).driver_s;
    g_autofree call *calls = g_new(call, count);
    for (size_t i = 0; i < count; i++) {
        calls[i] = (call){job, i, data};
        g_thread_pool_push(crew->threads, &calls[i], NULL);
    }
    for (size_t i = 0; i < count; i++)
        g_async_queue_pop(crew->finished);
    double longest = 0;
    for (size_t i = 0; i < crew->count; i++) {
        double spent = km_worker_used(crew->workers[i]).driver_s - before[i];
        crew->overlap_s += spent;
        longest = MAX(longest, spent);
    }
    crew->overlap_s -= longest;
}

static void free_executable(void *data) {
    km_executable *executable = data;
    g_free(executable->reason);
    g_bytes_unref(executable->binary);
    g_free(executable);
}

km_assignment *km_assignment_new(const km_crew *crew, GPtrArray *trials) {
    km_assignment *assignment = g_new(km_assignment, 1);
    *assignment =
        (km_assignment){trials, crew->devices->len, g_new0(km_seat, crew->devices->len),
                        g_hash_table_new_full(km_id_hash, km_id_equal, g_free, free_executable)};
    for (size_t i = 0; i < assignment->seat_count; i++)
        assignment->seats[i].device = crew->devices->pdata[i];
    return assignment;
}

void km_assignment_free(km_assignment *assignment) {
    for (size_t i = 0; i < assignment->seat_count; i++)
        g_free(assignment->seats[i].reason);
    g_free(assignment->seats);
    g_ptr_array_unref(assignment->trials);
    g_hash_table_unref(assignment->executables);
    g_free(assignment);
}

typedef struct {
    km_crew *crew;
    GPtrArray *assignments;
    const km_label_options *options;
    double share_end, deadline;
    atomic_uint *next; /* for each device */
} compilation;

/* What a driver may generate separate code for. PoCL does for each work-group size, with and
 * without an offset, and for grids below and above 65,535 work-items a side. */
static char *variety_of(const km_trial *trial, km_shape work_group) {
    const uint64_t *global = trial->launch->global.size, *offset = trial->launch->global_offset;
    return g_strdup_printf("%s %lu %lu %lu %d %d", km_hex(trial->build->id).text,
                           work_group.size[0], work_group.size[1], work_group.size[2],
                           MAX(global[0], MAX(global[1], global[2])) >= 65535,
                           offset[0] || offset[1] || offset[2]);
}

/* Launches each variety once, on the smallest case that has it. */
static void warm_up(const compilation *work, const km_trial *trial, size_t device,
                    km_worker *worker, GHashTable *warm) {
    bool filled = false;
    for (const km_entrant *each = trial->entrants; each < trial->entrants + trial->count; each++) {
        if (each->device != device || each->build ||
            !g_hash_table_add(warm, variety_of(trial, each->work_group)))
            continue;
        double left_s = MIN(work->options->compile_timeout_s, work->deadline - km_now());
        km_prepared prepared;
        km_visit once = {.count = 1};
        if (!filled &&
            (left_s <= 0 || km_trial_load(trial, each, work->crew->devices->pdata[device], worker,
                                          NULL, left_s, &prepared) != KM_OK))
            return;
        filled = true;
        /* Native code needs no first launch. */
        if (left_s > 0 && !each->team.threads)
            km_worker_sample(worker, each->work_group, left_s, &once);
    }
}

static void compile_in_lane(size_t index, void *data) {
    const compilation *work = data;
    km_worker *worker = work->crew->workers[index];
    size_t device = index % work->crew->devices->len;
    for (guint next; (next = atomic_fetch_add(&work->next[device], 1)) < work->assignments->len;) {
        km_assignment *assignment = work->assignments->pdata[next];
        assignment->seats[device].worker = worker;
        g_autoptr(GHashTable) warm = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        for (guint i = 0; i < assignment->trials->len && (i == 0 || km_now() < work->share_end);
             i++)
            warm_up(work, assignment->trials->pdata[i], device, worker, warm);
        km_worker_release(worker);
    }
}

void km_crew_compile(km_crew *crew, GPtrArray *assignments, const km_label_options *options,
                     double share_end, double deadline) {
    compilation work = {crew,      assignments, options,
                        share_end, deadline,    g_new0(atomic_uint, crew->devices->len)};
    km_crew_parallel(crew, MIN(crew->lanes, assignments->len) * crew->devices->len, compile_in_lane,
                     &work);
    g_free(work.next);
}

typedef struct {
    const km_crew *crew;
    const km_trial *trial;
    GPtrArray *entrants; /* one for each executable to make */
    double timeout_s, deadline;
    atomic_uint next;
} construction;

/* A failed build can come from something else on the machine, so it has to happen twice. */
static void build(const construction *work, const km_entrant *entrant, km_worker *worker) {
    km_executable *made = (km_executable *)entrant->executable;
    km_prepared prepared = {0};
    for (int tries = 0; tries < 2 && made->outcome != KM_OK; tries++) {
        double left_s = MIN(work->timeout_s, work->deadline - km_now());
        made->outcome = left_s > 0 ? km_worker_prepare(worker, work->trial->kernel, entrant->build,
                                                       left_s, &prepared)
                                   : KM_UNKNOWN;
    }
    if (made->outcome == KM_OK && prepared.binary) {
        km_bytes binary = km_bytes_view(prepared.binary);
        made->binary = g_bytes_ref(prepared.binary);
        made->code = km_id_of_bytes(binary.data, binary.size);
        made->compile_s = prepared.compile_s;
        return;
    }
    if (made->outcome == KM_OK || km_now() >= work->deadline)
        made->outcome = KM_UNKNOWN;
    g_free(made->reason);
    made->reason = g_strdup(km_worker_reason(worker));
}

static void build_in_lane(size_t lane, void *data) {
    construction *work = data;
    size_t device = work->trial->entrants->device;
    km_worker *worker = work->crew->workers[lane * work->crew->devices->len + device];
    for (guint next; (next = atomic_fetch_add(&work->next, 1)) < work->entrants->len;)
        build(work, work->entrants->pdata[next], worker);
}

bool km_crew_build(km_crew *crew, km_assignment *assignment, km_trial *trial, double timeout_s,
                   double deadline, GError **error) {
    g_autoptr(GPtrArray) entrants = g_ptr_array_new();
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (km_entrant *each = trial->entrants; each < trial->entrants + trial->count; each++) {
        km_id id = km_program_work(each->build);
        if (!g_hash_table_contains(assignment->executables, &id))
            g_hash_table_insert(assignment->executables, g_memdup2(&id, sizeof id),
                                g_new0(km_executable, 1));
        each->executable = g_hash_table_lookup(assignment->executables, &id);
        if (each->executable->outcome == KM_UNKNOWN &&
            g_hash_table_add(listed, (km_executable *)each->executable))
            g_ptr_array_add(entrants, each);
    }
    construction work = {crew, trial, entrants, timeout_s, deadline, 0};
    if (entrants->len)
        km_crew_parallel(crew, MIN(crew->lanes, entrants->len), build_in_lane, &work);
    for (guint i = 0; i < entrants->len; i++) {
        const km_executable *made = ((km_entrant *)entrants->pdata[i])->executable;
        if (made->outcome == KM_UNKNOWN)
            return km_fail(error, "a program could not be built: %s", made->reason);
    }
    return true;
}
