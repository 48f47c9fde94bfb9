#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

double km_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static double used_by(int whom) {
    struct rusage used;
    getrusage(whom, &used);
    return (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
           (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) * 1e-6;
}

double km_processor_time(void) {
    return used_by(RUSAGE_SELF) + used_by(RUSAGE_CHILDREN);
}

unsigned km_processor_count(void) {
    /* GLib's count ignores the affinity mask that a batch system sets. */
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return g_get_num_processors();
    return (unsigned)CPU_COUNT(&allowed);
}

char *km_resource_path(const char *name) {
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(program ? program : ".");
    return g_build_filename(folder, name, NULL);
}

char *km_cache_path(const char *name, GError **error) {
    g_autofree char *cache = g_build_filename(g_get_user_cache_dir(), "kernelmill", NULL);
    if (g_mkdir_with_parents(cache, 0700) == 0)
        return g_build_filename(cache, name, NULL);
    km_fail_errno(error, "cannot make %s", cache);
    return NULL;
}

char *km_read_attribute(const char *folder, const char *name) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    char text[4096];
    ssize_t size = read(fd, text, sizeof text);
    int cause = errno;
    close(fd);
    errno = cause;
    return size < 0 ? NULL : g_strstrip(g_strndup(text, (gsize)size));
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int type G_GNUC_UNUSED, struct FTW *walk G_GNUC_UNUSED) {
    (void)remove(path);
    return 0;
}

void km_remove_tree(const char *path) {
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
