#include "formats/text/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Stops at the end, or one byte past the limit. `room` is a guess at the size. */
static GBytes *read_up_to(int fd, size_t room, size_t limit) {
    g_autofree char *data = g_malloc(room += 1);
    size_t size = 0;
    for (ssize_t got = 1; got && size <= limit;) {
        if (size == room)
            data = g_realloc(data, room = MIN(2 * room + 4096, limit + 1));
        got = read(fd, data + size, room - size);
        if (got < 0 && errno != EINTR)
            return NULL;
        size += (size_t)MAX(got, 0);
    }
    return g_bytes_new_take(g_steal_pointer(&data), size);
}

static GBytes *read_open(int fd, const char *path, size_t limit, GError **error) {
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || fcntl(fd, F_SETFL, 0) != 0) {
        km_fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    if (!S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode)) {
        km_fail(error, "%s is not a regular file or a pipe", path);
        return NULL;
    }
    bool fits = (size_t)status.st_size <= limit;
    g_autoptr(GBytes) contents = fits ? read_up_to(fd, (size_t)status.st_size, limit) : NULL;
    if (contents && g_bytes_get_size(contents) <= limit)
        return g_steal_pointer(&contents);
    if (fits && !contents)
        km_fail_errno(error, "cannot read %s", path);
    else
        km_fail(error, "%s is larger than the limit of %zu MiB", path, limit >> 20);
    return NULL;
}

GBytes *km_read_file(const char *path, unsigned most_mebibytes, GError **error) {
    /* Without O_NONBLOCK, a named pipe that nothing writes to would be waited on for ever. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    GBytes *contents = read_open(fd, path, (size_t)most_mebibytes << 20, error);
    if (fd >= 0)
        close(fd);
    return contents;
}

static GString *unmarked(const char *data, size_t size) {
    GString *text = g_string_sized_new(size + 1);
    for (size_t i = size >= 3 && memcmp(data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0; i < size; i++)
        if (data[i] != '\r' || i + 1 == size || data[i + 1] != '\n')
            g_string_append_c(text, data[i] == '\r' ? '\n' : data[i]);
    return text;
}

char *km_plain_lines(const char *data, size_t size) {
    return g_string_free(g_string_append_c(unmarked(data, size), '\n'), false);
}

char *km_plain_text(const char *name, GBytes *contents, GError **error) {
    size_t size;
    const char *data = g_bytes_get_data(contents, &size);
    if (size && memchr(data, 0, size)) {
        km_fail(error, "%s is not UTF-8 text: it has zero bytes, as UTF-16 and binary files do",
                name);
        return NULL;
    }
    return g_string_free(unmarked(data, size), false);
}
