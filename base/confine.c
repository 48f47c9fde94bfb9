#include "base/confine.h"

#include "base/channel.h"
#include "base/pool.h"
#include "base/restrict.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

const char *const km_confinement_names[] = {"none", "bubblewrap", "landlock", NULL};

/* The device files through which drivers reach accelerators. */
static const char accelerator_files[] =
    "/dev/{nvidia*,nvhost*,nvmap,nvgpu,dri,kfd,mali*,dxg,accel,galcore,kgsl*,dma_heap}";

typedef struct {
    const km_confined *program;
    glob_t devices;
} child_plan;

static void enter_child(void *data) {
    const child_plan *plan = data;
    const km_confined *program = plan->program;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setsid();
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    if (program->memory_bytes)
        km_limit_memory(program->memory_bytes);
    bool landlock = program->method == KM_CONFINE_LANDLOCK;
    if ((landlock && !km_restrict_writes(program->scratch, plan->devices.gl_pathv)) ||
        (program->method != KM_CONFINE_NONE && !km_restrict_calls(landlock)))
        _exit(126);
}

static void add_words(GStrvBuilder *words, const char *const *more) {
    g_strv_builder_addv(words, (const char **)more);
}

static GStrv command_line(const child_plan *plan) {
    /* The system call filter closes the network, and leaves bubblewrap no way to set up its own. */
    static const char *const sandbox[] = {"bwrap",       "--unshare-all",
                                          "--share-net", "--die-with-parent",
                                          "--cap-drop",  "ALL",
                                          "--ro-bind",   "/",
                                          "/",           "--dev",
                                          "/dev",        "--proc",
                                          "/proc",       NULL};
    const km_confined *program = plan->program;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    if (program->method == KM_CONFINE_BUBBLEWRAP) {
        add_words(words, sandbox);
        for (char **device = plan->devices.gl_pathv; device && *device; device++)
            g_strv_builder_add_many(words, "--dev-bind", *device, *device, NULL);
        if (program->scratch)
            g_strv_builder_add_many(words, "--bind", program->scratch, program->scratch, NULL);
        g_strv_builder_add_many(words, "--remount-ro", "/dev", "--", NULL);
    }
    add_words(words, program->argv);
    return g_strv_builder_end(words);
}

bool km_confined_start(const km_confined *program, GPid *pid, int *channel, GError **error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return km_fail_errno(error, "cannot make a channel to a worker");
    child_plan plan = {.program = program};
    glob(accelerator_files, GLOB_BRACE, NULL, &plan.devices);
    g_auto(GStrv) words = command_line(&plan);
    const int target = KM_CHILD_CHANNEL;
    bool started = g_spawn_async_with_pipes_and_fds(
        program->scratch, (const char *const *)words, program->environment,
        G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL |
            G_SPAWN_CLOEXEC_PIPES,
        enter_child, &plan, -1, -1, program->log, &ends[1], &target, 1, pid, NULL, NULL, NULL,
        error);
    globfree(&plan.devices);
    close(ends[1]);
    if (started)
        *channel = ends[0];
    else
        close(ends[0]);
    return started;
}

int km_confined_status(km_confinement method, int wait_status) {
    /* Bubblewrap reports a signal as a shell does. */
    if (method == KM_CONFINE_BUBBLEWRAP && WIFEXITED(wait_status) && WEXITSTATUS(wait_status) > 128)
        return WEXITSTATUS(wait_status) - 128;
    return wait_status;
}

static bool works(km_confinement method) {
    int log = open("/dev/null", O_WRONLY | O_CLOEXEC), channel, status = -1;
    km_confined trial = {.method = method, .argv = (const char *[]){"/bin/true", NULL}, .log = log};
    GPid pid;
    if (km_confined_start(&trial, &pid, &channel, NULL)) {
        waitpid(pid, &status, 0);
        close(channel);
    }
    close(log);
    return status == 0;
}

km_confinement km_confinement_find(GError **error) {
    if (works(KM_CONFINE_BUBBLEWRAP))
        return KM_CONFINE_BUBBLEWRAP;
    if (works(KM_CONFINE_LANDLOCK))
        return KM_CONFINE_LANDLOCK;
    km_fail(error, "kernels cannot be confined here: bubblewrap is missing or may not make "
                   "namespaces, and Linux offers no Landlock");
    return KM_CONFINE_NONE;
}
