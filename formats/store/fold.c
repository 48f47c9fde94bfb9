#include "formats/store/fold.h"

#include "formats/files.h"
#include "formats/store/keyed.h"
#include "formats/store/parts.h"
#include "formats/store/sink.h"
#include "formats/store/unknown.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    km_dataset *dataset;
    bool slim;
    km_medium medium;
    hid_t file;
} fold;

typedef struct {
    km_table_sink *sink;
    km_columns columns;
    const km_medium *medium;
} copying;

static bool copy_row(const void *row, void *data, GError **error G_GNUC_UNUSED) {
    const copying *copy = data;
    km_table_sink_add(copy->sink, copy->columns, row);
    return !copy->medium->failure;
}

static bool is_left_out(const fold *job, const km_table *table, const km_column *column) {
    return job->slim && table == &km_measurements && column->type == KM_COLUMN_REALS;
}

static bool copy_holder(km_source *source, const km_table *table, copying copy, bool first,
                        GError **error) {
    const km_holding *holding = km_source_holding(source, table);
    if (first && !holding->skipped) {
        g_auto(km_h5) file = km_medium_open(&source->medium);
        g_auto(km_h5) group = H5Gopen2(file, table->name, H5P_DEFAULT);
        copy.columns = km_table_sink_start_from(copy.sink, group, holding->rows);
    }
    return km_source_scan(source, table, copy.columns, copy_row, &copy, error);
}

static bool rewrite_table(fold *job, const km_table *table, GPtrArray *holders, GError **error) {
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autofree km_column *columns = g_new(km_column, table->column_count);
    km_table written = {table->name, table->row_size, table->key_columns, 0, columns};
    for (size_t i = 0; i < table->column_count; i++) {
        km_column column = table->columns[i];
        if (column.type == KM_COLUMN_ENUM) {
            char **names = km_unknown_enum_names(holders, table, &column, error);
            if (!names)
                return false;
            g_ptr_array_add(owned, names);
            column.names = (const char *const *)names;
        }
        if (!is_left_out(job, table, &column))
            columns[written.column_count++] = column;
    }
    copying copy = {km_table_sink_new(job->file, &written), KM_ALL_COLUMNS, &job->medium};
    bool copied = true;
    for (guint i = 0; copied && i < holders->len; i++)
        copied = copy_holder(holders->pdata[i], &written, copy, i == 0, error);
    return km_table_sink_close(copy.sink) && copied &&
           km_unknown_carry_columns(holders, table, job->file, error);
}

/* Those of version 0 were imported, and cannot be made again. */
static bool skip_cached_representations(km_source *source, GError **error) {
    const km_table *table = &km_representations;
    km_holding *holding = km_source_holding(source, table);
    if (!holding->skipped)
        holding->skipped = g_new0(bool, holding->rows);
    g_autoptr(km_cursor) cursor = km_cursor_open(source, table, km_key_columns(table), error);
    for (uint64_t i = 0; cursor && i < holding->rows; i++) {
        const km_representation *row = km_cursor_read(cursor, i, error);
        if (!row)
            return false;
        holding->skipped[i] = holding->skipped[i] || row->version != 0;
    }
    return cursor != NULL;
}

static bool write_table(fold *job, const km_table *table, GError **error) {
    g_autoptr(GPtrArray) holders = km_dataset_holders(job->dataset, table, error);
    if (!holders || holders->len == 0)
        return holders != NULL;
    for (guint i = 0; job->slim && table == &km_representations && i < holders->len; i++)
        if (!skip_cached_representations(holders->pdata[i], error))
            return false;
    if (holders->len > 1 || job->slim)
        return rewrite_table(job, table, holders, error);
    km_source *source = holders->pdata[0];
    g_auto(km_h5) file = km_medium_open(&source->medium);
    return H5Ocopy(file, table->name, job->file, table->name, H5P_DEFAULT, H5P_DEFAULT) >= 0 ||
           km_source_damaged(source, table->name, NULL, error);
}

static bool write_file(fold *job, const char *lineage, const char *path, GError **error) {
    job->file = km_sink_file_begin(&job->medium, lineage);
    bool written = job->file >= 0;
    for (const km_table *const *table = km_tables; written && *table; table++)
        written = write_table(job, *table, error) && !job->medium.failure;
    g_autoptr(GPtrArray) others = km_keyed_tables_find(job->dataset->sources);
    for (guint i = 0; written && i < others->len; i++)
        written = write_table(job, others->pdata[i], error) && !job->medium.failure;
    written = written && km_unknown_carry_root(job->dataset->sources, job->file, error);
    return km_sink_file_end(&job->medium, job->file, written, path, error);
}

static bool fold_locked(const char *path, km_draft *draft, km_dataset *added, bool slim,
                        GError **error) {
    bool exists = access(path, F_OK) == 0 || errno != ENOENT;
    g_autoptr(km_dataset) dataset = exists ? km_dataset_open(path, error) : km_dataset_new(path);
    if (!dataset)
        return false;
    guint own = dataset->sources->len;
    if (own == 1 && !added)
        return true;
    km_source *old = exists ? dataset->sources->pdata[0] : NULL;
    if (added)
        km_dataset_move_sources(dataset, added);
    g_autofree char *lineage = km_lineage_extend(old ? old->lineage : NULL);
    fold job = {.dataset = dataset, .slim = slim, .medium = {.fd = draft->fd}};
    if (!write_file(&job, lineage, path, error))
        return false;
    if (old && !km_source_is_current(old, dataset->file))
        return km_fail(error, "another program changed %s while it was being rewritten", path);
    if (!km_draft_publish(draft, dataset->file, error))
        return false;
    for (guint i = 1; i < own; i++)
        unlink(((km_source *)dataset->sources->pdata[i])->path);
    return true;
}

bool km_fold_parts(const char *path, km_dataset *added, bool slim, GError **error) {
    g_autofree char *file = km_resolve_links(path);
    /* The new file is its own lock, which so ends when the file takes its place. */
    km_draft draft = {0};
    bool folded = km_draft_claim(&draft, file, "fold", error) &&
                  fold_locked(path, &draft, added, slim, error);
    km_draft_release(&draft);
    km_parts_tidy(file);
    return folded;
}
