#include "base/restrict.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/landlock.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Debian 12's header ends at Landlock's second version. */
enum { ACCESS_TRUNCATE = 1 << 14, SCOPE_SIGNALS = 1 << 1 };
typedef struct {
    uint64_t files, network, scopes;
} ruleset;

static void allow(int rules, const char *path, uint64_t access) {
    struct landlock_path_beneath_attr rule = {.allowed_access = access,
                                              .parent_fd = open(path, O_PATH | O_CLOEXEC)};
    if (rule.parent_fd < 0)
        return;
    syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
    close(rule.parent_fd);
}

bool km_restrict_writes(const char *scratch, char *const *devices) {
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    uint64_t write = LANDLOCK_ACCESS_FS_WRITE_FILE | (version >= 3 ? ACCESS_TRUNCATE : 0);
    uint64_t change = LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |
                      LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG |
                      LANDLOCK_ACCESS_FS_MAKE_SOCK | LANDLOCK_ACCESS_FS_MAKE_FIFO |
                      LANDLOCK_ACCESS_FS_MAKE_SYM | (version >= 2 ? LANDLOCK_ACCESS_FS_REFER : 0);
    ruleset handled = {.files = write | change | LANDLOCK_ACCESS_FS_MAKE_CHAR |
                                LANDLOCK_ACCESS_FS_MAKE_BLOCK,
                       .scopes = version >= 6 ? SCOPE_SIGNALS : 0};
    int rules = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (rules < 0)
        return false;
    if (scratch)
        allow(rules, scratch, write | change);
    allow(rules, "/dev/null", write);
    /* NVIDIA's driver names its threads there, and does not start if it cannot. */
    allow(rules, "/proc/self/task", write);
    for (char *const *device = devices; device && *device; device++)
        allow(rules, *device, write);
    bool done = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                syscall(SYS_landlock_restrict_self, rules, 0) == 0;
    close(rules);
    return done;
}

static bool deny(scmp_filter_ctx filter, const char *const *calls, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), seccomp_syscall_resolve_name(calls[i]),
                             0) != 0)
            return false;
    return true;
}

bool km_restrict_calls(bool metadata) {
    static const char *const reaching[] = {"connect", "io_uring_setup", "ptrace",
                                           "process_vm_writev", "pidfd_getfd"};
    static const char *const changing[] = {
        "chmod",    "fchmod",    "fchmodat",  "chown",       "fchown",       "lchown",
        "fchownat", "truncate",  "utime",     "utimes",      "futimesat",    "utimensat",
        "setxattr", "lsetxattr", "fsetxattr", "removexattr", "lremovexattr", "fremovexattr"};
    /* fchmodat2, setxattrat and removexattrat, which are newer than Debian 12's libseccomp. */
    static const int newer[] = {452, 463, 466};
    const uint32_t refuse = SCMP_ACT_ERRNO(EPERM);
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    /* Drivers make local stream sockets of their own. Datagrams would need no connection. */
    const struct scmp_arg_cmp datagram = SCMP_A1(SCMP_CMP_MASKED_EQ, 0xe, SOCK_DGRAM);
    bool done =
        filter && deny(filter, reaching, G_N_ELEMENTS(reaching)) &&
        seccomp_rule_add(filter, refuse, SCMP_SYS(socket), 1, SCMP_A0(SCMP_CMP_NE, AF_UNIX)) == 0 &&
        seccomp_rule_add(filter, refuse, SCMP_SYS(socket), 1, datagram) == 0 &&
        seccomp_rule_add(filter, refuse, SCMP_SYS(socketpair), 1, datagram) == 0 &&
        (!metadata || deny(filter, changing, G_N_ELEMENTS(changing)));
    for (size_t i = 0; done && metadata && i < G_N_ELEMENTS(newer); i++)
        done = seccomp_rule_add(filter, refuse, newer[i], 0) == 0;
    done = done && seccomp_load(filter) == 0;
    seccomp_release(filter);
    return done;
}
