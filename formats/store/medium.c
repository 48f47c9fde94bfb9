#include "formats/store/medium.h"

#include "formats/store/objects.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#if H5_VERSION_GE(1, 13, 0)
#include <H5FDdevelop.h>
#endif

/* An HDF5 virtual file driver. */
typedef struct {
    H5FD_t common;
    km_medium *medium;
    haddr_t allocated;
} driver_file;

bool km_medium_read(km_medium *medium, uint64_t at, size_t size, void *into) {
    size_t there = at < medium->size ? MIN(size, medium->size - at) : 0, done = 0;
    if (medium->image && there) {
        memcpy(into, (const char *)g_bytes_get_data(medium->image, NULL) + at, there);
        done = there;
    }
    while (done < there) {
        ssize_t got = pread(medium->fd, (char *)into + done, there - done, (off_t)(at + done));
        if (got == 0)
            break;
        if (got > 0) {
            done += (size_t)got;
        } else if (errno != EINTR) {
            medium->failure = errno;
            return false;
        }
    }
    memset((char *)into + done, 0, size - done);
    return true;
}

static H5FD_t *driver_open(const char *name G_GNUC_UNUSED, unsigned flags G_GNUC_UNUSED,
                           hid_t access, haddr_t limit G_GNUC_UNUSED) {
    driver_file *file = g_new0(driver_file, 1);
    file->medium = *(km_medium *const *)H5Pget_driver_info(access);
    return &file->common;
}

static herr_t driver_close(H5FD_t *file) {
    g_free(file);
    return 0;
}

static herr_t driver_query(const H5FD_t *file G_GNUC_UNUSED, unsigned long *features) {
    *features = H5FD_FEAT_ACCUMULATE_METADATA | H5FD_FEAT_DATA_SIEVE;
    return 0;
}

static haddr_t driver_get_allocated(const H5FD_t *file, H5FD_mem_t type G_GNUC_UNUSED) {
    return ((const driver_file *)file)->allocated;
}

static herr_t driver_set_allocated(H5FD_t *file, H5FD_mem_t type G_GNUC_UNUSED, haddr_t end) {
    ((driver_file *)file)->allocated = end;
    return 0;
}

static haddr_t driver_get_size(const H5FD_t *file, H5FD_mem_t type G_GNUC_UNUSED) {
    return ((const driver_file *)file)->medium->size;
}

static herr_t driver_read(H5FD_t *file, H5FD_mem_t type G_GNUC_UNUSED, hid_t transfer G_GNUC_UNUSED,
                          haddr_t at, size_t size, void *into) {
    return km_medium_read(((driver_file *)file)->medium, at, size, into) ? 0 : -1;
}

static herr_t driver_write(H5FD_t *file, H5FD_mem_t type G_GNUC_UNUSED,
                           hid_t transfer G_GNUC_UNUSED, haddr_t at, size_t size,
                           const void *from) {
    km_medium *medium = ((driver_file *)file)->medium;
    medium->size = MAX(medium->size, at + size);
    for (size_t done = 0; done < size && !medium->failure;) {
        ssize_t put =
            pwrite(medium->fd, (const char *)from + done, size - done, (off_t)(at + done));
        if (put >= 0)
            done += (size_t)put;
        else if (errno != EINTR)
            medium->failure = errno;
    }
    return 0;
}

static herr_t driver_truncate(H5FD_t *common, hid_t transfer G_GNUC_UNUSED,
                              hbool_t closing G_GNUC_UNUSED) {
    driver_file *file = (driver_file *)common;
    km_medium *medium = file->medium;
    if (medium->size != file->allocated && !medium->failure &&
        ftruncate(medium->fd, (off_t)file->allocated) != 0)
        medium->failure = errno;
    medium->size = file->allocated;
    return 0;
}

static const H5FD_class_t driver = {
#if H5_VERSION_GE(1, 13, 0)
    .version = H5FD_CLASS_VERSION,
    .value = H5_VFD_RESERVED,
#endif
    .name = "kernelmill",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_WEAK,
    .fapl_size = sizeof(km_medium *),
    .open = driver_open,
    .close = driver_close,
    .query = driver_query,
    .get_eoa = driver_get_allocated,
    .set_eoa = driver_set_allocated,
    .get_eof = driver_get_size,
    .read = driver_read,
    .write = driver_write,
    .truncate = driver_truncate,
    .fl_map = H5FD_FLMAP_DICHOTOMY,
};

static hid_t access_through(km_medium *medium) {
    static hid_t registered;
    if (!registered) {
        /* A forked child that exits must not close its parent's files. */
        H5dont_atexit();
        registered = H5FDregister(&driver);
    }
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_driver(access, registered, &medium);
    return access;
}

hid_t km_medium_open(km_medium *medium) {
    g_auto(km_h5) access = access_through(medium);
    return H5Fopen("dataset", H5F_ACC_RDONLY, access);
}

hid_t km_medium_create(km_medium *medium) {
    g_auto(km_h5) access = access_through(medium);
    g_auto(km_h5) creation = km_h5_compact(H5P_FILE_CREATE);
    /* 1.10's structures are checksummed, and index a single chunk at no cost in space. */
    H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
    return H5Fcreate("dataset", H5F_ACC_TRUNC, creation, access);
}
