#include "base/pool.h"

#include "base/channel.h"
#include "base/system.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Results wait in memory for the jobs before them; this bounds how many can. */
enum { MOST_JOBS_AHEAD = 4096, LEAVE_SECONDS = 10 };

typedef struct {
    pid_t pid; /* 0: not running */
    int fd;
    bool busy;
    size_t job;
    double deadline;
} child;

typedef struct {
    const km_pool *pool;
    child *children;
    unsigned count;
    km_job_end ends[MOST_JOBS_AHEAD];
    bool taken[MOST_JOBS_AHEAD]; /* collected ahead of its turn */
    size_t started, ended, collected;
} pool_run;

void km_limit_memory(uint64_t bytes) {
#ifdef __SANITIZE_ADDRESS__
    (void)bytes; /* the sanitizer's shadow memory alone exceeds any cap */
#else
    struct rlimit limit;
    getrlimit(RLIMIT_DATA, &limit);
    limit.rlim_cur = MIN(bytes, limit.rlim_max);
    setrlimit(RLIMIT_DATA, &limit);
#endif
}

static void become_child(uint64_t memory_bytes) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    /* A crash must end the child, whatever handlers the parent had. */
    const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++)
        (void)signal(fatal[i], SIG_DFL);
    if (memory_bytes)
        km_limit_memory(memory_bytes);
}

G_GNUC_NORETURN static void serve(const km_pool *pool, int fd) {
    for (;;) {
        g_autoptr(GBytes) request = km_channel_receive(fd, INFINITY, sizeof(size_t), NULL);
        if (!request)
            break;
        const size_t *job = g_bytes_get_data(request, NULL);
        g_autoptr(GBytes) result = pool->work(*job, pool->data);
        if (!km_channel_send(fd, g_bytes_get_data(result, NULL), g_bytes_get_size(result)))
            break;
    }
    if (pool->leave)
        pool->leave(pool->data);
    _exit(0);
}

/* It returns in both processes, each with its end of the channel. The child's `pid` is 0. */
static bool fork_child(child *slot, uint64_t memory_bytes, GError **error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return km_fail_errno(error, "cannot make a channel to a child process");
    (void)fflush(NULL);
    pid_t pid = fork();
    if (pid < 0) {
        km_fail_errno(error, "cannot start a child process");
        close(ends[0]);
        close(ends[1]);
        return false;
    }
    *slot = (child){.pid = pid, .fd = ends[pid == 0]};
    close(ends[pid != 0]);
    if (pid == 0)
        become_child(memory_bytes);
    return true;
}

static bool start_child(pool_run *run, child *slot, GError **error) {
    if (!fork_child(slot, run->pool->memory_bytes, error))
        return false;
    if (slot->pid)
        return true;
    for (unsigned i = 0; i < run->count; i++)
        if (run->children[i].pid)
            close(run->children[i].fd);
    serve(run->pool, slot->fd);
}

static int stop_child(child *slot) {
    int status = km_child_reap(slot->pid);
    close(slot->fd);
    *slot = (child){0};
    return status;
}

static bool hand_out_jobs(pool_run *run, GError **error) {
    for (unsigned i = 0; i < run->count; i++) {
        child *slot = &run->children[i];
        if (run->started == run->pool->jobs || run->started - run->collected == MOST_JOBS_AHEAD)
            break;
        if (slot->busy)
            continue;
        if (!slot->pid && !start_child(run, slot, error))
            return false;
        slot->busy = true;
        slot->job = run->started++;
        slot->deadline = run->pool->deadline_s > 0 ? km_now() + run->pool->deadline_s : INFINITY;
        /* A child that is gone shows as a closed channel when its answer is awaited. */
        km_channel_send(slot->fd, &slot->job, sizeof slot->job);
    }
    return true;
}

static void end_job(pool_run *run, child *slot) {
    km_job_end *end = &run->ends[slot->job % MOST_JOBS_AHEAD];
    /* A child that has begun to answer gets time to finish, however late the parent is. */
    struct pollfd answer = {.fd = slot->fd, .events = POLLIN};
    double deadline = poll(&answer, 1, 0) > 0 ? km_now() + 60 : slot->deadline;
    end->result = km_channel_receive(slot->fd, deadline, SIZE_MAX, &end->timed_out);
    slot->busy = false;
    if (!end->result) {
        int status = stop_child(slot);
        end->was_killed = !end->timed_out && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
        end->failure = end->timed_out ? g_strdup_printf("took over %g s", run->pool->deadline_s)
                                      : km_child_describe(status);
    }
    km_progress_step(run->pool->progress, run->pool->stage, ++run->ended, run->pool->jobs);
}

static void await_jobs(pool_run *run) {
    g_autofree struct pollfd *waiting = g_new0(struct pollfd, run->count);
    double soonest = INFINITY;
    for (unsigned i = 0; i < run->count; i++) {
        const child *slot = &run->children[i];
        waiting[i] = (struct pollfd){.fd = slot->busy ? slot->fd : -1, .events = POLLIN};
        soonest = slot->busy ? MIN(soonest, slot->deadline) : soonest;
    }
    poll(waiting, run->count, (int)CLAMP(ceil((soonest - km_now()) * 1e3), 0, 1e6));
    for (unsigned i = 0; i < run->count; i++) {
        child *slot = &run->children[i];
        if (slot->busy && (waiting[i].revents || km_now() >= slot->deadline))
            end_job(run, slot);
    }
}

static void clear_end(km_job_end *end) {
    g_bytes_unref(end->result);
    g_free(end->failure);
    *end = (km_job_end){0};
}

static bool collect_jobs(pool_run *run, GError **error) {
    for (size_t job = run->collected; job < run->started; job++) {
        km_job_end *end = &run->ends[job % MOST_JOBS_AHEAD];
        bool ended = end->result || end->failure;
        if (!ended && !run->pool->any_order)
            break;
        if (ended && !run->pool->collect(job, end, run->pool->data, error))
            return false;
        run->taken[job % MOST_JOBS_AHEAD] |= ended;
        clear_end(end);
    }
    while (run->taken[run->collected % MOST_JOBS_AHEAD])
        run->taken[run->collected++ % MOST_JOBS_AHEAD] = false;
    return true;
}

static void dismiss_children(pool_run *run) {
    for (unsigned i = 0; i < run->count; i++)
        if (run->children[i].pid)
            shutdown(run->children[i].fd, SHUT_WR);
    for (unsigned i = 0; i < run->count; i++) {
        child *slot = &run->children[i];
        if (slot->pid && !slot->busy)
            g_bytes_unref(km_channel_receive(slot->fd, km_now() + LEAVE_SECONDS, 0, NULL));
        if (slot->pid)
            stop_child(slot);
    }
}

bool km_pool_run(const km_pool *pool, GError **error) {
    g_autofree pool_run *run = g_new0(pool_run, 1);
    run->pool = pool;
    run->count = pool->processes ? pool->processes : km_processor_count();
    run->children = g_new0(child, run->count);
    bool ok = hand_out_jobs(run, error);
    while (ok && run->collected < pool->jobs) {
        await_jobs(run);
        /* Children get their next jobs before the parent turns to the results. */
        ok = hand_out_jobs(run, error) && collect_jobs(run, error) && hand_out_jobs(run, error);
    }
    dismiss_children(run);
    for (size_t i = 0; i < MOST_JOBS_AHEAD; i++)
        clear_end(&run->ends[i]);
    g_free(run->children);
    return ok;
}

struct km_aide {
    const char *name;
    km_answer answer;
    void *data;
    uint64_t memory_bytes;
    child process;
};

km_aide *km_aide_new(const char *name, km_answer answer, void *data, uint64_t memory_bytes) {
    return g_memdup2(&(km_aide){name, answer, data, memory_bytes, {0}}, sizeof(km_aide));
}

void km_aide_free(km_aide *aide) {
    if (aide && aide->process.pid)
        stop_child(&aide->process);
    g_free(aide);
}

/* Each reply is two messages: an error's text, which may be empty, and the answer. */
G_GNUC_NORETURN static void answer_requests(const km_aide *aide) {
    for (int fd = aide->process.fd;;) {
        g_autoptr(GBytes) request = km_channel_receive(fd, INFINITY, SIZE_MAX, NULL);
        if (!request)
            _exit(0);
        g_autoptr(GError) error = NULL;
        g_autoptr(GBytes) answer = aide->answer(request, aide->data, &error);
        size_t size = 0;
        const void *bytes = answer ? g_bytes_get_data(answer, &size) : NULL;
        km_channel_send(fd, error ? error->message : "", error ? strlen(error->message) + 1 : 0);
        km_channel_send(fd, bytes, size);
    }
}

GBytes *km_aide_ask(km_aide *aide, const void *request, size_t size, double timeout_s,
                    GError **error) {
    child *process = &aide->process;
    if (!process->pid && !fork_child(process, aide->memory_bytes, error))
        return NULL;
    if (!process->pid)
        answer_requests(aide);
    km_channel_send(process->fd, request, size);
    bool late;
    double deadline = km_now() + timeout_s;
    g_autoptr(GBytes) fault = km_channel_receive(process->fd, deadline, SIZE_MAX, &late);
    g_autoptr(GBytes) answer =
        fault ? km_channel_receive(process->fd, deadline, SIZE_MAX, &late) : NULL;
    if (answer && !g_bytes_get_size(fault))
        return g_steal_pointer(&answer);
    g_autofree char *death = answer ? NULL : km_child_describe(stop_child(process));
    if (answer)
        km_fail(error, "%s", (const char *)g_bytes_get_data(fault, NULL));
    else if (late)
        km_fail(error, "%s took over %.3g s", aide->name, timeout_s);
    else
        km_fail(error, "%s %s", aide->name, death);
    return NULL;
}
