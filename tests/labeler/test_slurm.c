/* Job arrays on a real slurmctld and slurmd, which this test runs on loopback. */
#include "labeler/slurm.h"

#include "base/json.h"
#include "base/system.h"

#include <gio/gio.h>
#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cmocka.h>

static const char *const daemon_paths[] = {"/usr/sbin/slurmctld", "/usr/sbin/slurmd"};
static GSubprocess *daemons[2];
static char *folder;

static unsigned free_port(void) {
    g_autoptr(GSocket) socket = g_socket_new(G_SOCKET_FAMILY_IPV4, G_SOCKET_TYPE_STREAM, 0, NULL);
    g_autoptr(GSocketAddress) any = g_inet_socket_address_new_from_string("127.0.0.1", 0);
    g_assert_true(g_socket_bind(socket, any, FALSE, NULL));
    g_autoptr(GSocketAddress) bound = g_socket_get_local_address(socket, NULL);
    return g_inet_socket_address_get_port(G_INET_SOCKET_ADDRESS(bound));
}

static void write_configuration(void) {
    const char *user = g_get_user_name();
    g_autofree char *text = g_strdup_printf(
        "ClusterName=test\nSlurmctldHost=localhost(127.0.0.1)\nSlurmctldPort=%u\nSlurmdPort=%u\n"
        "CommunicationParameters=NoInAddrAny,NoCtldInAddrAny\nAuthType=auth/none\n"
        "CredType=cred/none\nProctrackType=proctrack/linuxproc\nTaskPlugin=task/none\n"
        "MpiDefault=none\nSlurmUser=%s\nSlurmdUser=%s\nStateSaveLocation=%s\nSlurmdSpoolDir=%s\n"
        "SlurmctldPidFile=%s/control.pid\nSlurmdPidFile=%s/node.pid\nReturnToService=2\n"
        "SchedulerParameters=batch_sched_delay=0,sched_min_interval=0\n"
        "NodeName=localhost NodeAddr=127.0.0.1 CPUs=1\n"
        "PartitionName=all Nodes=localhost Default=YES\n",
        free_port(), free_port(), user, user, folder, folder, folder, folder);
    g_autofree char *path = g_build_filename(folder, "slurm.conf", NULL);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
    g_setenv("SLURM_CONF", path, TRUE);
}

static void die_with_parent(void *data G_GNUC_UNUSED) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static int start_cluster(void **state G_GNUC_UNUSED) {
    for (int i = 0; i < 2; i++)
        if (access(daemon_paths[i], X_OK) != 0)
            return 0;
    folder = g_dir_make_tmp("kernelmill-slurm-XXXXXX", NULL);
    write_configuration();
    g_autoptr(GSubprocessLauncher) launcher = g_subprocess_launcher_new(
        G_SUBPROCESS_FLAGS_STDOUT_SILENCE | G_SUBPROCESS_FLAGS_STDERR_SILENCE);
    g_subprocess_launcher_set_child_setup(launcher, die_with_parent, NULL, NULL);
    daemons[0] = g_subprocess_launcher_spawn(launcher, NULL, daemon_paths[0], "-D", NULL);
    daemons[1] =
        g_subprocess_launcher_spawn(launcher, NULL, daemon_paths[1], "-D", "-Nlocalhost", NULL);
    return !daemons[0] || !daemons[1];
}

static int stop_cluster(void **state G_GNUC_UNUSED) {
    for (int i = 0; i < 2 && folder; i++) {
        g_subprocess_force_exit(daemons[i]);
        g_subprocess_wait(daemons[i], NULL, NULL);
        g_object_unref(daemons[i]);
    }
    if (folder)
        km_remove_tree(folder);
    g_free(folder);
    return 0;
}

static void need_cluster(void) {
    if (!folder) {
        print_message("slurmctld and slurmd are not installed\n");
        skip();
    }
}

static bool run(const char *script, const char *word, const char *option, GError **error) {
    need_cluster();
    g_autofree char *beside = g_build_filename(folder, "it's 100%j $(data).h5", NULL);
    return km_slurm_run(
        &(km_job_array){.command = (const char *[]){"/bin/sh", "-c", script, folder, word, NULL},
                        .shards = 2,
                        .options = (const char *[]){option, NULL},
                        .beside = beside},
        error);
}

static size_t kept_logs(void) {
    g_autofree char *pattern = g_build_filename(folder, "*.slurm-*", "*.log", NULL);
    glob_t found = {0};
    (void)glob(pattern, 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void each_shard_gets_the_words_as_they_are(void **state G_GNUC_UNUSED) {
    const char *word = "a 'b' \"c\" $HOME `id` ; * \\\n#SBATCH --array=1-9\n%j";
    g_autoptr(GError) error = NULL;
    if (!run("printf '%s|' \"$@\" $SLURM_JOB_NAME >\"$0/got-$SLURM_ARRAY_TASK_ID\"", word,
             "--job-name=mine", &error))
        fail_msg("%s", error->message);
    for (int shard = 1; shard <= 2; shard++) {
        g_autofree char *name = g_strdup_printf("got-%d", shard);
        g_autofree char *got = km_read_attribute(folder, name);
        g_autofree char *expected = g_strdup_printf("%s|--shard|%d/2|mine|", word, shard);
        assert_string_equal(got, expected);
    }
    assert_int_equal(kept_logs(), 0);
}

static void a_refused_job_gives_slurms_reason(void **state G_GNUC_UNUSED) {
    g_autoptr(GError) error = NULL;
    assert_false(run("true", "", "--partition=absent", &error));
    assert_non_null(strstr(error->message, "invalid partition"));
    assert_int_equal(kept_logs(), 0);
}

static void failed_shards_are_named(void **state G_GNUC_UNUSED) {
    g_autoptr(GError) error = NULL;
    assert_false(run("[ $3 = 1/2 ] || exit 7", "", NULL, &error));
    assert_non_null(strstr(error->message, "1 of 2 shards failed"));
    assert_non_null(strstr(error->message, "shard 2 ended with status 7"));
    assert_int_equal(kept_logs(), 2);
}

static void label_folds_its_shards(void **state G_GNUC_UNUSED) {
    need_cluster();
    static const char script[] =
        "for n in 2 3 4 5; do"
        "  echo \"kernel void k$n(global int *a) { a[get_global_id(0)] *= $n; }\"; "
        "done >four.cl && export XDG_CACHE_HOME=\"$PWD\" && \"$0\" harvest four.cl -o four.h5 >&2 "
        "&&"
        "\"$0\" label four.h5 --sizes 16K --work-groups first --devices 0 --slurm 2 >&2 &&"
        "test ! -e four.h5.parts && \"$0\" info four.h5 --json";
    g_autofree char *program = km_resource_path("kernelmill"), *output = NULL, *messages = NULL;
    int status = -1;
    g_spawn_sync(folder, (char *[]){"/bin/sh", "-c", (char *)script, program, NULL}, NULL, 0, NULL,
                 NULL, &output, &messages, &status, NULL);
    if (status != 0)
        fail_msg("%s", messages);
    g_autoptr(json_t) info = json_loads(output, 0, NULL);
    assert_int_equal(km_json_get_int(info, "measurements"), 4);
}

int main(void) {
    /* A node that never comes up would leave sbatch waiting for ever. */
    alarm(300);
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_shard_gets_the_words_as_they_are),
                                       cmocka_unit_test(a_refused_job_gives_slurms_reason),
                                       cmocka_unit_test(failed_shards_are_named),
                                       cmocka_unit_test(label_folds_its_shards)};
    return cmocka_run_group_tests(tests, start_cluster, stop_cluster);
}
