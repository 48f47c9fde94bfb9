#include "formats/store/source.h"

#include "formats/schema.h"
#include "formats/store/column.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SMALL_FILE = 256 << 10 };

static void free_holding(void *data) {
    km_holding *holding = data;
    g_free(holding->skipped);
    g_free(holding);
}

void km_source_free(km_source *source) {
    if (!source)
        return;
    if (source->medium.fd >= 0)
        close(source->medium.fd);
    g_clear_pointer(&source->medium.image, g_bytes_unref);
    g_hash_table_unref(source->holdings);
    g_free(source->lineage);
    g_free(source->path);
    g_free(source);
}

static bool make_image(km_source *source, GError **error) {
    km_medium *medium = &source->medium;
    if (medium->size <= SMALL_FILE) {
        g_autofree void *bytes = g_malloc(medium->size + 1);
        if (!km_medium_read(medium, 0, medium->size, bytes))
            return km_fail_errno(error, "cannot read %s", source->path);
        medium->image = g_bytes_new_take(g_steal_pointer(&bytes), medium->size);
    } else {
        g_autoptr(GMappedFile) mapping = g_mapped_file_new_from_fd(medium->fd, false, error);
        if (!mapping)
            return false;
        medium->image = g_mapped_file_get_bytes(mapping);
        source->mapped = true;
    }
    close(medium->fd);
    medium->fd = -1;
    return true;
}

km_source *km_source_take(int fd, const char *path, bool immutable, GError **error) {
    g_autoptr(km_source) source = g_new0(km_source, 1);
    source->path = g_strdup(path);
    source->medium.fd = fd;
    source->holdings = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_holding);
    if (fd < 0 || fstat(fd, &source->status) != 0) {
        km_fail_errno(error, "cannot open %s", path);
        return NULL;
    }
    if (!S_ISREG(source->status.st_mode)) {
        km_fail(error, "%s is not a kernelmill dataset: it is not a regular file", path);
        return NULL;
    }
    source->medium.size = (uint64_t)source->status.st_size;
    if ((immutable || source->medium.size <= SMALL_FILE) && !make_image(source, error))
        return NULL;
    return g_steal_pointer(&source);
}

bool km_source_is_hdf5(km_source *source) {
    char signature[4];
    return km_medium_read(&source->medium, 0, sizeof signature, signature) &&
           memcmp(signature, "\211HDF", sizeof signature) == 0;
}

static bool explain_refusal(km_source *source, GError **error) {
    if (source->medium.failure)
        return km_source_damaged(source, "", NULL, error);
    if (km_source_is_hdf5(source))
        return km_fail(error, "%s is truncated or damaged, or another program is writing it",
                       source->path);
    return km_fail(error, "%s is not a kernelmill dataset: it is %s", source->path,
                   source->medium.size ? "not an HDF5 file" : "empty");
}

static bool check_version(const km_source *source, hid_t file, GError **error) {
    if (H5Aexists(file, "format") < 0)
        return km_source_damaged(source, "", NULL, error);
    g_autofree char *format = km_h5_get_text(file, "format");
    if (g_strcmp0(format, KM_FORMAT_NAME) != 0)
        return km_fail(error,
                       "%s is an HDF5 file, but not a kernelmill dataset: its root has no "
                       "attribute format=" KM_FORMAT_NAME,
                       source->path);
    g_auto(km_h5) attribute = H5Aopen(file, "format_version", H5P_DEFAULT);
    g_auto(km_h5) space = H5Aget_space(attribute);
    int version = 0;
    if (H5Sget_simple_extent_npoints(space) != 1 ||
        H5Aread(attribute, H5T_NATIVE_INT, &version) < 0 || version < 1)
        return km_source_refuse(source, "", NULL, "has no number as its attribute format_version",
                                error);
    if (version > KM_FORMAT_VERSION)
        return km_fail(error,
                       "%s has format version %d, and this kernelmill reads up to version %d; "
                       "use a newer one",
                       source->path, version, KM_FORMAT_VERSION);
    return true;
}

/* The first column of a table is never ragged, and its length is the table's. */
bool km_source_count_rows(km_source *source, hid_t file, const km_table *table, GError **error) {
    htri_t there = H5Lexists(file, table->name, H5P_DEFAULT);
    if (there == 0)
        return true;
    g_auto(km_h5) group = H5Gopen2(file, table->name, H5P_DEFAULT);
    const char *name = table->columns[0].name;
    g_auto(km_h5) first = H5Dopen2(group, name, H5P_DEFAULT);
    km_extent extent = km_h5_extent(first);
    g_auto(km_h5) array = group < 0 ? H5Dopen2(file, table->name, H5P_DEFAULT) : H5I_INVALID_HID;
    if (array >= 0)
        return km_source_refuse(source, table->name, NULL, "is not a group of columns", error);
    if (extent.rank < 1)
        return km_source_refuse(source, table->name, name,
                                H5Lexists(group, name, H5P_DEFAULT) ? NULL : "is missing", error);
    if (km_claims_too_much(first, MIN(H5Dget_storage_size(first), source->medium.size)))
        return km_source_refuse(source, table->name, name, "claims rows that it does not hold",
                                error);
    if (extent.size[0] > 0) {
        km_holding holding = {.rows = extent.size[0]};
        g_hash_table_insert(source->holdings, (char *)table->name,
                            g_memdup2(&holding, sizeof holding));
    }
    return true;
}

bool km_source_inspect(km_source *source, GError **error) {
    g_auto(km_h5) file = km_medium_open(&source->medium);
    if (file < 0)
        return explain_refusal(source, error);
    if (!check_version(source, file, error))
        return false;
    source->lineage = km_h5_get_text(file, "lineage");
    /* Generations become part of file names. */
    if (!source->lineage || !g_regex_match_simple("^[0-9a-f]{1,32}( [0-9a-f]{1,32})*\\z",
                                                  source->lineage, G_REGEX_RAW, 0)) {
        g_free(source->lineage);
        source->lineage = g_strdup("0");
    }
    for (const km_table *const *table = km_tables; *table; table++)
        if (!km_source_count_rows(source, file, *table, error))
            return false;
    km_source_rest(source);
    return true;
}

km_source *km_source_open(const char *path, GError **error) {
    /* Without O_NONBLOCK, opening a named pipe would wait for ever. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    g_autoptr(km_source) source = km_source_take(fd, path, false, error);
    return source && km_source_inspect(source, error) ? g_steal_pointer(&source) : NULL;
}

km_holding *km_source_holding(const km_source *source, const km_table *table) {
    return g_hash_table_lookup(source->holdings, table->name);
}

void km_source_rest(km_source *source) {
    if (source->mapped)
        madvise((void *)g_bytes_get_data(source->medium.image, NULL), source->medium.size,
                MADV_DONTNEED);
}

bool km_source_is_current(const km_source *source, const char *path) {
    const struct stat *then = &source->status;
    struct stat now;
    return stat(path, &now) == 0 && now.st_dev == then->st_dev && now.st_ino == then->st_ino &&
           now.st_size == then->st_size && now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

bool km_source_refuse(const km_source *source, const char *table, const char *column,
                      const char *fault, GError **error) {
    if (source->medium.failure)
        return km_fail(error, "cannot read %s: %s", source->path,
                       g_strerror(source->medium.failure));
    g_autofree char *path = g_strconcat("/", table, column ? "/" : NULL, column, NULL);
    km_medium medium = source->medium;
    g_auto(km_h5) file = fault ? H5I_INVALID_HID : km_medium_open(&medium);
    g_autofree char *filter = km_lacking_filter(file, path);
    if (filter)
        return km_fail(error,
                       "cannot read %s: %s needs the filter %s, which this HDF5 lacks; write it "
                       "with gzip",
                       source->path, path, filter);
    return km_fail(error, "%s is damaged: %s %s", source->path, path,
                   fault ? fault : "cannot be read");
}

bool km_source_damaged(const km_source *source, const char *table, const char *column,
                       GError **error) {
    return km_source_refuse(source, table, column, NULL, error);
}
