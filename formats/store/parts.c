#include "formats/store/parts.h"

#include "base/compare.h"
#include "formats/files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* A part outlives only the few folds that began before it was published. */
enum { KEPT_GENERATIONS = 128, GENERATION_DIGITS = 16 };

char *km_parts_folder(const char *file) {
    return g_strconcat(file, ".parts", NULL);
}

static GPtrArray *list_folder(const char *file, const char *suffix, GError **error) {
    g_autofree char *folder = km_parts_folder(file);
    g_autoptr(GError) failure = NULL;
    g_autoptr(GDir) entries = g_dir_open(folder, 0, &failure);
    if (!entries && !g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOENT)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (name[0] != '.' && g_str_has_suffix(name, suffix))
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    g_ptr_array_sort(paths, km_compare_strings);
    return paths;
}

GPtrArray *km_parts_list(const char *file, GError **error) {
    g_autoptr(GPtrArray) first = list_folder(file, ".h5", error);
    if (!first || first->len == 0)
        return g_steal_pointer(&first);
    /* A listing may have a new part and miss the one before it. The next has both. */
    GPtrArray *paths = list_folder(file, ".h5", error);
    while (paths && paths->len &&
           strcmp(paths->pdata[paths->len - 1], first->pdata[first->len - 1]) > 0)
        g_ptr_array_remove_index(paths, paths->len - 1);
    return paths;
}

static const char *last_generation(const char *lineage) {
    const char *space = strrchr(lineage, ' ');
    return space ? space + 1 : lineage;
}

static bool has_generation(const char *lineage, const char *generation) {
    g_auto(GStrv) generations = g_strsplit(lineage, " ", 0);
    return g_strv_contains((const char *const *)generations, generation);
}

char *km_part_name(const char *lineage) {
    static int64_t last;
    last = MAX(last + 1, g_get_real_time());
    return g_strdup_printf("%016" G_GINT64_FORMAT "-%.16s.%s.h5", last, km_hex(km_random_id()).text,
                           last_generation(lineage));
}

bool km_part_belongs(const char *path, const char *lineage) {
    g_auto(GStrv) pieces = g_strsplit(strrchr(path, '/'), ".", 0);
    return g_strv_length(pieces) == 3 && has_generation(lineage, pieces[1]);
}

char *km_lineage_extend(const char *lineage) {
    while (lineage && strlen(lineage) > (size_t)(KEPT_GENERATIONS - 1) * (GENERATION_DIGITS + 1))
        lineage = strchr(lineage, ' ') + 1;
    return g_strdup_printf("%s%s%.*s", lineage ? lineage : "", lineage ? " " : "",
                           GENERATION_DIGITS, km_hex(km_random_id()).text);
}

bool km_lineage_continues(const char *later, const char *earlier) {
    return has_generation(later, last_generation(earlier));
}

/* Not flock, which HDF5's own readers take on the file that a draft becomes. */
static bool lock(int fd, int command) {
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    return TEMP_FAILURE_RETRY(fcntl(fd, command, &whole)) == 0;
}

static bool is_still_named(int fd, const char *path) {
    struct stat held, named;
    return fstat(fd, &held) == 0 && stat(path, &named) == 0 && held.st_dev == named.st_dev &&
           held.st_ino == named.st_ino;
}

/* Those who may write the file may write its parts, whatever the first writer's umask. */
static bool make_folder(const char *folder, const char *file) {
    struct stat status;
    if (mkdir(folder, 0777) != 0)
        return errno == EEXIST;
    if (stat(file, &status) == 0)
        chmod(folder, S_ISGID | S_IRWXU | (status.st_mode & 0066) | (status.st_mode & 0044) >> 2);
    return km_sync_folder_of(folder);
}

bool km_draft_claim(km_draft *draft, const char *file, const char *name, GError **error) {
    g_autofree char *folder = km_parts_folder(file);
    g_autofree char *path = g_strdup_printf("%s/%s.tmp", folder, name);
    /* Others remove the folder when it is empty, and rename or remove a draft before unlocking. */
    for (int missed = 0; missed < 100 && make_folder(folder, file);) {
        int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
        if (fd < 0 && errno == ENOENT) {
            missed++;
            continue;
        }
        if (fd < 0)
            break;
        bool locked = lock(fd, F_OFD_SETLKW);
        if (locked && is_still_named(fd, path)) {
            *draft = (km_draft){g_steal_pointer(&path), fd};
            struct stat like;
            if (stat(file, &like) == 0)
                km_file_imitate(fd, &like);
            return ftruncate(fd, 0) == 0 || km_fail_errno(error, "cannot write %s", draft->path);
        }
        if (!locked)
            km_fail_errno(error, "cannot lock %s", path);
        close(fd);
        if (!locked)
            return false;
    }
    return km_fail_errno(error, "cannot write in %s", folder);
}

bool km_draft_publish(km_draft *draft, const char *path, GError **error) {
    if (!km_file_publish(draft->fd, draft->path, path, error))
        return false;
    close(draft->fd);
    g_clear_pointer(&draft->path, g_free);
    return true;
}

void km_draft_release(km_draft *draft) {
    if (!draft->path)
        return;
    if (is_still_named(draft->fd, draft->path))
        unlink(draft->path);
    close(draft->fd);
    g_clear_pointer(&draft->path, g_free);
}

void km_parts_tidy(const char *file) {
    g_autoptr(GPtrArray) drafts = list_folder(file, ".tmp", NULL);
    for (guint i = 0; drafts && i < drafts->len; i++) {
        int fd = open(drafts->pdata[i], O_RDWR | O_CLOEXEC | O_NOFOLLOW);
        if (fd < 0)
            continue;
        if (lock(fd, F_OFD_SETLK) && is_still_named(fd, drafts->pdata[i]))
            unlink(drafts->pdata[i]);
        close(fd);
    }
    g_autofree char *folder = km_parts_folder(file);
    rmdir(folder);
}
