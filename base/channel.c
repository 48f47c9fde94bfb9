#include "base/channel.h"

#include "base/system.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

bool km_channel_send(int fd, const void *data, size_t size) {
    /* One call for both parts, so that the reader wakes once. */
    uint64_t length = size;
    struct iovec parts[] = {{&length, sizeof length}, {(void *)data, size}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
    while (parts[0].iov_len + parts[1].iov_len > 0) {
        ssize_t sent = sendmsg(fd, &message, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        for (size_t i = 0; i < 2 && sent > 0; i++) {
            size_t used = MIN((size_t)sent, parts[i].iov_len);
            parts[i].iov_base = (char *)parts[i].iov_base + used;
            parts[i].iov_len -= used;
            sent -= (ssize_t)used;
        }
    }
    return true;
}

static bool read_fully(int fd, void *into, size_t size, double deadline, bool *timed_out) {
    for (size_t have = 0; have < size;) {
        double left_ms = CLAMP(ceil((deadline - km_now()) * 1e3), 0, 1e6);
        struct pollfd waiting = {.fd = fd, .events = POLLIN};
        if (poll(&waiting, 1, (int)left_ms) <= 0) {
            *timed_out = km_now() >= deadline;
            if (*timed_out)
                return false;
            continue;
        }
        ssize_t got = recv(fd, (char *)into + have, size - have, 0);
        if (got == 0 || (got < 0 && errno != EINTR))
            return false;
        have += (size_t)MAX(got, 0);
    }
    return true;
}

GBytes *km_channel_receive(int fd, double deadline, size_t limit, bool *timed_out) {
    bool ignored;
    timed_out = timed_out ? timed_out : &ignored;
    *timed_out = false;
    uint64_t length;
    if (!read_fully(fd, &length, sizeof length, deadline, timed_out) || length > limit)
        return NULL;
    g_autofree void *data = g_try_malloc(MAX(length, 1));
    if (!data || !read_fully(fd, data, length, deadline, timed_out))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&data), length);
}

int km_child_reap(pid_t pid) {
    kill(-pid, SIGKILL);
    kill(pid, SIGKILL);
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

char *km_child_describe(int wait_status) {
    if (WIFSIGNALED(wait_status))
        return g_strdup_printf("crashed (%s)", g_strsignal(WTERMSIG(wait_status)));
    return g_strdup_printf("stopped with status %d", WEXITSTATUS(wait_status));
}
