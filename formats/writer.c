#include "formats/writer.h"

#include "base/system.h"
#include "formats/files.h"
#include "formats/provenance.h"
#include "formats/store/fold.h"
#include "formats/store/parts.h"
#include "formats/store/sink.h"

#include <errno.h>
#include <unistd.h>

enum {
    CHECKPOINT_SECONDS = 2,
    CHECKPOINT_BYTES = 64 << 20,
    /* A long run folds on its way, so that opening the dataset stays quick. */
    MOST_PARTS = 1024,
    PARTS_BETWEEN_COUNTS = 64,
    /* A file up to this size is read through for damage before anything is added to it. */
    VERIFIED_BYTES = 16 << 20
};

struct km_writer {
    char *path;
    km_source *file; /* as it was last seen */
    km_batch *held;
    km_id run;
    int64_t started;
    bool has_run_row;
    double flushed;
    unsigned parts, counted;
};

static bool is_absent(const char *path) {
    return access(path, F_OK) != 0 && errno == ENOENT;
}

km_writer *km_writer_open(const char *path, GError **error) {
    if (is_absent(path) && !km_fold_parts(path, NULL, false, error))
        return NULL;
    g_autoptr(km_source) file = km_source_open(path, error);
    if (!file || (file->medium.size <= VERIFIED_BYTES && !km_source_verify(file, error)))
        return NULL;
    if (access(path, W_OK) != 0) {
        km_fail_errno(error, "cannot write %s", path);
        return NULL;
    }
    km_writer *writer = g_new(km_writer, 1);
    *writer = (km_writer){.path = km_resolve_links(path),
                          .file = g_steal_pointer(&file),
                          .held = km_batch_new(),
                          .run = km_random_id(),
                          .started = g_get_real_time(),
                          .flushed = km_now()};
    return writer;
}

bool km_writer_check(const char *path, GError **error) {
    if (is_absent(path)) {
        g_autofree char *file = km_resolve_links(path), *folder = g_path_get_dirname(file);
        return access(folder, W_OK | X_OK) == 0 || km_fail_errno(error, "cannot write %s", path);
    }
    g_autoptr(km_writer) writer = km_writer_open(path, error);
    return writer;
}

void km_writer_free(km_writer *writer) {
    if (!writer)
        return;
    km_batch_free(writer->held);
    km_source_free(writer->file);
    g_free(writer->path);
    g_free(writer);
}

km_id km_writer_run(const km_writer *writer) {
    return writer->run;
}

void km_writer_add(km_writer *writer, const km_table *table, const void *row) {
    km_batch_add(writer->held, table, row);
}

void km_writer_add_batch(km_writer *writer, const km_batch *batch) {
    km_batch_add_all(writer->held, batch);
}

/* Keeps up with folds, and refuses to go on if another dataset has taken the file's place. */
static bool follow_file(km_writer *writer, GError **error) {
    if (km_source_is_current(writer->file, writer->path))
        return true;
    g_autoptr(km_source) file = km_source_open(writer->path, error);
    if (!file)
        return false;
    if (!km_lineage_continues(file->lineage, writer->file->lineage))
        return km_fail(error, "%s was replaced by another dataset while this command ran",
                       file->path);
    km_source_free(writer->file);
    writer->file = g_steal_pointer(&file);
    return true;
}

bool km_writer_flush(km_writer *writer, GError **error) {
    if (km_batch_bytes(writer->held) == 0)
        return true;
    if (!follow_file(writer, error))
        return false;
    if (!writer->has_run_row)
        km_provenance_add_run(writer->held, writer->run, writer->started);
    g_autofree char *name = km_part_name(writer->file->lineage);
    g_autofree char *folder = km_parts_folder(writer->path);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_auto(km_draft) draft = {0};
    if (!km_draft_claim(&draft, writer->path, name, error) ||
        !km_sink_write_batch(draft.fd, writer->held, writer->file->path, error) ||
        !km_draft_publish(&draft, path, error))
        return false;
    km_batch_free(writer->held);
    writer->held = km_batch_new();
    writer->flushed = km_now();
    writer->has_run_row = true;
    writer->parts++;
    return true;
}

bool km_writer_next_run(km_writer *writer, GError **error) {
    if (!km_writer_flush(writer, error))
        return false;
    writer->run = km_random_id();
    writer->started = MAX(g_get_real_time(), writer->started + 1);
    writer->has_run_row = false;
    return true;
}

static bool has_many_parts(km_writer *writer) {
    if (writer->parts < writer->counted + PARTS_BETWEEN_COUNTS)
        return false;
    writer->counted = writer->parts;
    g_autoptr(GPtrArray) paths = km_parts_list(writer->path, NULL);
    return paths && paths->len >= MOST_PARTS;
}

bool km_writer_checkpoint(km_writer *writer, GError **error) {
    if (km_now() - writer->flushed < CHECKPOINT_SECONDS &&
        km_batch_bytes(writer->held) < CHECKPOINT_BYTES)
        return true;
    return km_writer_flush(writer, error) &&
           (!has_many_parts(writer) || km_writer_finish(writer, error));
}

bool km_writer_finish(km_writer *writer, GError **error) {
    if (!km_writer_flush(writer, error) || !follow_file(writer, error))
        return false;
    if (km_fold_parts(writer->path, NULL, false, error))
        return true;
    if (writer->parts)
        g_prefix_error(
            error, "the new rows are safe in %s.parts, but folding them in failed: ", writer->path);
    return false;
}
