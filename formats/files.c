#include "formats/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

char *km_resolve_links(const char *path) {
    g_autofree char *at = g_strdup(path);
    for (int links = 0;; links++) {
        g_autofree char *folder = g_path_get_dirname(at), *name = g_path_get_basename(at);
        g_autofree char *target = links < MOST_LINKS ? g_file_read_link(at, NULL) : NULL;
        if (!target) {
            g_autofree char *real = realpath(folder, NULL);
            return g_build_filename(real ? real : folder, name, NULL);
        }
        g_free(at);
        at = g_build_filename(g_path_is_absolute(target) ? "/" : folder, target, NULL);
    }
}

bool km_sync_folder_of(const char *path) {
    g_autofree char *folder = g_path_get_dirname(path);
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return errno == EACCES || errno == ENOENT;
    /* Some file systems cannot sync a folder. */
    bool synced = fsync(fd) == 0 || errno == EINVAL;
    close(fd);
    return synced;
}

void km_file_imitate(int fd, const struct stat *like) {
    /* Only root may give a file away; others can at least keep its group. If they cannot, another
     * group must not get that one's rights. */
    struct stat own;
    bool grouped = fchown(fd, like->st_uid, like->st_gid) == 0 ||
                   fchown(fd, (uid_t)-1, like->st_gid) == 0 ||
                   (fstat(fd, &own) == 0 && own.st_gid == like->st_gid);
    mode_t mode = like->st_mode & 0777;
    fchmod(fd, grouped ? mode : (mode & 0707) | (mode & 0007) << 3);
}

bool km_file_publish(int fd, const char *from, const char *to, GError **error) {
    return (fsync(fd) == 0 && rename(from, to) == 0 && km_sync_folder_of(to)) ||
           km_fail_errno(error, "cannot write %s", to);
}

static bool fill(FILE *stream, const char *path, km_stream_writer write, void *data,
                 GError **error) {
    if (!stream)
        return km_fail_errno(error, "cannot write %s", path);
    return write(stream, data, error) && ((fflush(stream) == 0 && !ferror(stream)) ||
                                          km_fail_errno(error, "cannot write %s", path));
}

bool km_file_write(const char *path, km_stream_writer write, void *data, GError **error) {
    struct stat old;
    bool exists = stat(path, &old) == 0, direct = exists && !S_ISREG(old.st_mode);
    g_autofree char *real = km_resolve_links(path);
    g_autofree char *draft = g_strdup_printf("%s.%.8s.tmp", real, km_hex(km_random_id()).text);
    if (exists && access(path, W_OK) != 0)
        return km_fail_errno(error, "cannot write %s", path);
    FILE *stream = direct ? fopen(path, "we") : fopen(draft, "wxe");
    if (stream && exists && !direct)
        km_file_imitate(fileno(stream), &old);
    bool written = fill(stream, path, write, data, error) &&
                   (direct || km_file_publish(fileno(stream), draft, real, error));
    if (stream)
        (void)fclose(stream);
    if (stream && !written && !direct)
        unlink(draft);
    return written;
}

km_id km_random_id(void) {
    km_id id;
    if (getentropy(id.bytes, sizeof id.bytes) != 0)
        g_error("no random numbers: %s", g_strerror(errno));
    return id;
}

bool km_write_bytes(FILE *stream, void *bytes, G_GNUC_UNUSED GError **error) {
    size_t size = 0;
    const void *data = g_bytes_get_data(bytes, &size);
    if (size)
        (void)fwrite(data, 1, size, stream);
    return true;
}

bool km_is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}
