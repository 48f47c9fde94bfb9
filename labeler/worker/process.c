#include "labeler/worker/process.h"

#include "base/channel.h"
#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_FILE_MEBIBYTES = 1024, MOST_LIMIT_S = 1000000 };

/* What the child leaves for its parent, just before it becomes the program. */
typedef struct {
    double began;
    int failure; /* an errno */
} note;

typedef struct {
    pid_t pid;
    double limit_s;
    GAsyncQueue *ended;
} watchdog;

int km_sealed_file(km_bytes contents, GError **error) {
    int file = memfd_create("program", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file >= 0 && write(file, contents.data, contents.size) == (ssize_t)contents.size &&
        fcntl(file, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) == 0)
        return file;
    km_fail_errno(error, "cannot keep a file in memory");
    close(file);
    return -1;
}

static G_NORETURN void become(const km_process *process, const int streams[3], note *left) {
    const rlim_t most = (rlim_t)MOST_FILE_MEBIBYTES << 20;
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){most, most});
    close(KM_CHILD_CHANNEL);
    for (int i = 0; i < 3; i++)
        dup2(streams[i], i);
    if (chdir(process->folder) == 0) {
        left->began = km_now();
        execve(process->path, process->arguments, process->environment);
    }
    left->failure = errno;
    _exit(127);
}

/* Returns NULL unless it had to end the child. */
static void *keep_watch(void *data) {
    watchdog *dog = data;
    if (g_async_queue_timeout_pop(dog->ended, (guint64)(dog->limit_s * G_USEC_PER_SEC)))
        return NULL;
    kill(dog->pid, SIGKILL);
    return dog;
}

/* Returns when the child ended, or NaN if it was late. It is left to be reaped, so that its number
 * stays its own. */
static double await(pid_t pid, double limit_s) {
    g_autoptr(GAsyncQueue) ended = g_async_queue_new();
    watchdog dog = {pid, fmax(fmin(limit_s, MOST_LIMIT_S), 0), ended};
    GThread *thread = g_thread_new("limit", keep_watch, &dog);
    siginfo_t how;
    while (waitid(P_PID, (id_t)pid, &how, WEXITED | WNOWAIT) != 0 && errno == EINTR)
        continue;
    double now = km_now();
    g_async_queue_push(ended, &dog);
    return g_thread_join(thread) ? NAN : now;
}

static GBytes *contents_of(int file) {
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(file, false, NULL);
    return mapped ? g_mapped_file_get_bytes(mapped) : g_bytes_new(NULL, 0);
}

static bool supervise(const km_process *process, const int streams[3], note *left,
                      km_process_end *end, GError **error) {
    lseek(streams[0], 0, SEEK_SET);
    pid_t pid = fork();
    if (pid == 0)
        become(process, streams, left);
    if (pid < 0)
        return km_fail_errno(error, "cannot start a process");
    double ended = await(pid, process->limit_s);
    end->status = km_child_reap(pid);
    end->seconds = ended - left->began;
    end->output = contents_of(streams[1]);
    end->errors = contents_of(streams[2]);
    if (left->failure)
        return km_fail(error, "cannot start %s: %s", *process->arguments,
                       g_strerror(left->failure));
    if (isnan(ended))
        return km_fail_as(error, KM_TIMEOUT, "took over %.3g s", process->limit_s);
    return !WIFSIGNALED(end->status) || WTERMSIG(end->status) != SIGXFSZ ||
           km_fail_as(error, KM_TOO_LARGE, "wrote over %d MiB to a file or stream",
                      MOST_FILE_MEBIBYTES);
}

bool km_process_run(const km_process *process, km_process_end *end, GError **error) {
    const int streams[] = {process->input, memfd_create("output", MFD_CLOEXEC),
                           memfd_create("errors", MFD_CLOEXEC)};
    note *left =
        mmap(NULL, sizeof *left, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    bool ran = streams[1] >= 0 && streams[2] >= 0 && left != MAP_FAILED
                   ? supervise(process, streams, left, end, error)
                   : km_fail_errno(error, "cannot make room for a process's output");
    munmap(left, sizeof *left);
    close(streams[1]);
    close(streams[2]);
    return ran;
}

void km_process_end_clear(km_process_end *end) {
    g_clear_pointer(&end->output, g_bytes_unref);
    g_clear_pointer(&end->errors, g_bytes_unref);
}
