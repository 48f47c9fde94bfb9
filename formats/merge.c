#include "formats/merge.h"

#include "formats/files.h"
#include "formats/provenance.h"
#include "formats/store/fold.h"
#include "formats/store/sink.h"
#include "formats/writer.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool add_input(km_dataset *all, const char *path, GError **error) {
    g_autoptr(km_dataset) input = km_dataset_open(path, error);
    if (!input)
        return false;
    if (strcmp(input->file, all->file) == 0)
        return true;
    /* Chunks are copied unread where they can be, which would pass damage on. */
    for (guint i = 0; i < input->sources->len; i++)
        if (!km_source_verify(input->sources->pdata[i], error))
            return false;
    km_dataset_move_sources(all, input);
    return true;
}

/* From memory rather than as a part, so that a merge that fails leaves nothing behind. */
static bool add_run(km_dataset *all, GError **error) {
    static const char name[] = "this command's record";
    g_autoptr(km_batch) batch = km_batch_new();
    km_provenance_add_run(batch, km_random_id(), g_get_real_time());
    int fd = memfd_create("run", MFD_CLOEXEC);
    if (!km_sink_write_batch(fd, batch, name, error)) {
        close(fd);
        return false;
    }
    km_source *source = km_source_take(fd, name, true, error);
    if (source)
        g_ptr_array_add(all->sources, source);
    return source && km_source_inspect(source, error);
}

bool km_merge(const char *const *inputs, const char *output, bool slim, GError **error) {
    bool exists = access(output, F_OK) == 0;
    if (exists && slim)
        return km_fail(error, "%s exists and would lose its samples; name a new file", output);
    /* Only for the checks that any file gets before it is added to. */
    g_autoptr(km_writer) writer = exists ? km_writer_open(output, error) : NULL;
    if (exists && !writer)
        return false;
    g_autoptr(km_dataset) all = km_dataset_new(output);
    for (const char *const *input = inputs; *input; input++)
        if (!add_input(all, *input, error))
            return false;
    return add_run(all, error) && km_fold_parts(output, all, slim, error);
}
