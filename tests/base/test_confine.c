/* Each attempt runs unconfined too, where it must succeed; so a failure is the sandbox's doing. */
#include "base/confine.h"
#include "base/system.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

static char *folder;

static bool succeeds(km_confinement method, const char *code) {
    g_autofree char *scratch = g_build_filename(folder, "scratch", NULL);
    g_autofree char *program = g_strconcat("import os, socket\n", code, NULL);
    g_mkdir_with_parents(scratch, 0700);
    km_confined confined = {.method = method,
                            .argv = (const char *[]){"/usr/bin/python3", "-Sc", program, NULL},
                            .scratch = scratch,
                            .log = open("/dev/null", O_WRONLY | O_CLOEXEC)};
    GPid pid;
    int channel, status;
    assert_true(km_confined_start(&confined, &pid, &channel, NULL));
    waitpid(pid, &status, 0);
    close(channel);
    close(confined.log);
    return status == 0;
}

static int listener(const void *address, socklen_t size, int type) {
    int fd = socket(((const struct sockaddr *)address)->sa_family, type | SOCK_CLOEXEC, 0);
    assert_int_equal(bind(fd, address, size), 0);
    if (type == SOCK_STREAM)
        listen(fd, 8);
    return fd;
}

static int local_listener(const char *name, int type) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "%s/%s", folder, name);
    unlink(address.sun_path);
    return listener(&address, sizeof address, type);
}

static bool is_offered(km_confinement method) {
    int status = -1;
    if (method == KM_CONFINE_LANDLOCK)
        return syscall(SYS_landlock_create_ruleset, NULL, 0, 1) > 0;
    g_spawn_command_line_sync("bwrap --unshare-all --ro-bind / / --proc /proc true", NULL, NULL,
                              &status, NULL);
    return status == 0;
}

static void only_the_scratch_folder_is_open(void **state) {
    km_confinement method = *(km_confinement *)*state;
    if (!is_offered(method))
        skip();
    struct sockaddr_in loopback = {.sin_family = AF_INET,
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fds[] = {listener(&loopback, sizeof loopback, SOCK_STREAM),
                 local_listener("stream", SOCK_STREAM), local_listener("datagram", SOCK_DGRAM)};
    getsockname(fds[0], (struct sockaddr *)&loopback, &(socklen_t){sizeof loopback});
    g_autofree char *over_tcp =
        g_strdup_printf("socket.socket().connect(('127.0.0.1', %d))", ntohs(loopback.sin_port));
    const char *const forbidden[] = {
        "open('../outside', 'w')",
        "open('../outside', 'a').write('x')",
        "os.truncate('../outside', 0)",
        "os.chmod('../outside', 0o600)",
        "os.remove('../outside')",
        over_tcp,
        "socket.socket(socket.AF_UNIX).connect('../stream')",
        "socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b'x', '../datagram')"};
    assert_true(succeeds(method, "open('inside', 'w').write('x'); os.rename('inside', 'moved')"));
    for (size_t i = 0; i < G_N_ELEMENTS(forbidden); i++) {
        assert_false(succeeds(method, forbidden[i]));
        assert_true(succeeds(KM_CONFINE_NONE, forbidden[i]));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(fds); i++)
        close(fds[i]);
}

int main(void) {
    folder = g_dir_make_tmp("confine-XXXXXX", NULL);
    km_confinement methods[] = {KM_CONFINE_BUBBLEWRAP, KM_CONFINE_LANDLOCK};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(only_the_scratch_folder_is_open, &methods[0]),
        cmocka_unit_test_prestate(only_the_scratch_folder_is_open, &methods[1])};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    km_remove_tree(folder);
    return failures;
}
