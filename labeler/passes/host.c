#include "labeler/passes/host.h"

#include "base/channel.h"
#include "base/diagnostics.h"
#include "base/system.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* LLVM keeps the metadata of every copy until its context goes, and a timer keeps every executable,
 * so a host is not kept for ever. */
enum { MOST_COPIES = 20000, LEAVE_SECONDS = 10 };

/* Returns its wait status. A process that was forked from the starter leaves the host to it. */
static int stop(km_pass_host *host) {
    int status = 0;
    if (host->starter == getpid()) {
        /* A timer has scratch folders to remove. */
        if (host->opening == KM_PASS_OPEN_TIMER && shutdown(host->channel, SHUT_WR) == 0)
            g_bytes_unref(km_channel_receive(host->channel, km_now() + LEAVE_SECONDS, 0, NULL));
        status = km_child_reap(host->pid);
    }
    close(host->channel);
    close(host->log);
    host->pid = 0;
    return status;
}

void km_pass_host_clear(km_pass_host *host) {
    if (host->pid)
        stop(host);
    g_free(host->program);
    g_bytes_unref(host->given);
}

/* What LLVM said as it gave up, after a colon; or nothing. */
static char *last_complaint(const km_pass_host *host) {
    static const char mark[] = "LLVM ERROR";
    g_autofree char *text = km_log_tail(host->log, 400);
    const char *start = g_strrstr(text, mark);
    start = start ? start + strlen(mark) : "";
    return g_utf8_make_valid(start, (gssize)strcspn(start, "\n"));
}

static void bury(km_pass_host *host, GError **error) {
    /* It closes its channel before it has said all. */
    waitid(P_PID, (id_t)host->pid, &(siginfo_t){0}, WEXITED | WNOWAIT);
    g_autofree char *complaint = last_complaint(host);
    int status = stop(host);
    g_autofree char *how = km_child_describe(status);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGPROF)
        km_fail(error, "LLVM took over %g s", host->limit_s);
    else
        km_fail(error, "LLVM %s%s", how, complaint);
}

GBytes *km_pass_host_ask(km_pass_host *host, km_pass_request request, km_bytes rest,
                         km_module_size *size, GError **error) {
    if (!request.limit_ms)
        request.limit_ms = (uint32_t)CLAMP(host->limit_s * 1e3, 1, 1e9);
    host->copies += request.verb == KM_PASS_RUN ||
                    (request.verb == KM_PASS_STEP && request.from != request.into);
    g_autoptr(GString) whole = g_string_new_len((const char *)&request, sizeof request);
    g_string_append_len(whole, rest.data, (gssize)rest.size);
    km_channel_send(host->channel, whole->str, whole->len);
    g_autoptr(GBytes) message = km_channel_receive(host->channel, INFINITY, SIZE_MAX, NULL);
    km_pass_reply reply;
    if (!message) {
        bury(host, error);
        return NULL;
    }
    size_t length;
    const char *data = g_bytes_get_data(message, &length);
    memcpy(&reply, data, sizeof reply);
    if (reply.failed) {
        km_fail(error, "%.*s", (int)(length - sizeof reply), data + sizeof reply);
        return NULL;
    }
    if (size)
        *size = reply.size;
    return g_bytes_new_from_bytes(message, sizeof reply, length - sizeof reply);
}

static bool spawn(km_pass_host *host, GError **error) {
    int ends[2], log = memfd_create("llvm", MFD_CLOEXEC);
    if (log < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        km_fail_errno(error, "cannot make a channel to LLVM");
        close(log);
        return false;
    }
    const char *command[] = {host->program, "passes", "--host", NULL};
    bool started = g_spawn_async_with_fds(NULL, (char **)command, NULL, G_SPAWN_DO_NOT_REAP_CHILD,
                                          NULL, NULL, &host->pid, ends[1], log, log, error);
    close(ends[1]);
    if (!started) {
        close(ends[0]);
        close(log);
        return false;
    }
    host->channel = ends[0];
    host->log = log;
    host->starter = getpid();
    host->copies = 0;
    host->life++;
    return true;
}

bool km_pass_host_wake(km_pass_host *host, GError **error) {
    if (host->pid && host->starter == getpid() && host->copies < MOST_COPIES)
        return true;
    if (host->pid)
        stop(host);
    if (!spawn(host, error))
        return false;
    km_bytes given;
    given.data = g_bytes_get_data(host->given, &given.size);
    km_pass_request request = {.verb = host->opening, .limit_ms = KM_PASS_LONG_MS};
    g_autoptr(GBytes) opened = km_pass_host_ask(host, request, given, &host->size, error);
    if (!opened && host->pid)
        stop(host);
    return opened != NULL;
}
