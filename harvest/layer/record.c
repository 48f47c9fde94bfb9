#include "harvest/layer/record.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t head_size(guint argument_count) {
    return sizeof(km_spooled_launch) + argument_count * sizeof(km_spooled_argument);
}

static const km_set_argument *given(const km_record *record, guint index) {
    return &g_array_index(record->kernel->arguments, km_set_argument, index);
}

/* The first argument that is the same part of the same object. */
static const km_spooled_argument *first_alike(const km_spooled_launch *launch, guint index) {
    const km_spooled_argument *own = &launch->arguments[index], *other = launch->arguments;
    while (other->root != own->root || other->origin != own->origin ||
           other->before.size != own->before.size)
        other++;
    return other;
}

km_record *km_record_new(cl_kernel kernel) {
    km_kernel_state *state = km_kernel_state_of(kernel);
    if (!state)
        return NULL;
    guint count = state->arguments->len;
    km_record *record = g_new0(km_record, 1);
    record->kernel = state;
    record->memory = g_new0(cl_mem, count);
    km_spooled_launch *launch = record->launch = g_malloc0(head_size(count));
    launch->argument_count = count;

    km_spooled_state found = KM_SPOOLED_CONTENTS;
    for (guint i = 0; i < count; i++) {
        km_spooled_argument *argument = &launch->arguments[i];
        argument->size = given(record, i)->size;
        if (given(record, i)->shared_memory)
            found = KM_SPOOLED_SHARED_MEMORY;
        cl_mem memory = km_handle_describe(given(record, i)->value, argument, &found);
        if (memory && first_alike(launch, i) == argument) {
            record->memory[i] = memory;
            launch->memory_bytes += argument->before.size;
        }
    }
    launch->state = found;
    return record;
}

void km_record_free(km_record *record) {
    if (record->mapped_size)
        munmap(record->launch, record->mapped_size);
    else
        g_free(record->launch);
    km_kernel_state_free(record->kernel);
    g_free(record->memory);
    g_free(record->path);
    g_free(record);
}

static km_span take(uint64_t *end, uint64_t size) {
    enum { ALIGNMENT = 128 }; /* that of the widest vector */
    km_span span = {(*end + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT, size};
    *end = span.start + size;
    return span;
}

/* Places every span, and returns the record's size. */
static uint64_t lay_out(km_record *record) {
    km_spooled_launch *launch = record->launch;
    uint64_t end = head_size(launch->argument_count);
    launch->units = take(&end, strlen(record->kernel->units));
    launch->entry = take(&end, strlen(record->kernel->entry));
    for (guint i = 0; launch->state == KM_SPOOLED_CONTENTS && i < launch->argument_count; i++) {
        km_spooled_argument *argument = &launch->arguments[i];
        argument->value = take(&end, given(record, i)->value ? argument->size : 0);
        const km_spooled_argument *first = first_alike(launch, i);
        argument->before = record->memory[i] ? take(&end, argument->before.size) : first->before;
        argument->after = record->memory[i] ? take(&end, argument->after.size) : first->after;
    }
    return end;
}

/* The blocks are reserved first: a full disk must not become a SIGBUS in the program. */
static char *map_new_file(const char *path, size_t size) {
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return NULL;
    void *mapped = posix_fallocate(fd, 0, (off_t)size) == 0
                       ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                       : MAP_FAILED;
    close(fd);
    if (mapped != MAP_FAILED)
        return mapped;
    unlink(path);
    return NULL;
}

bool km_record_create(km_record *record) {
    size_t size = lay_out(record);
    record->path = g_strdup_printf("%s/" KM_SPOOL_LAUNCH_NAME, km_layer_spool,
                                   atomic_fetch_add(&km_layer_ledger->records, 1));
    char *file = map_new_file(record->path, size);
    if (!file)
        return false;

    g_autofree km_spooled_launch *launch = record->launch;
    memcpy(file + launch->units.start, record->kernel->units, launch->units.size);
    memcpy(file + launch->entry.start, record->kernel->entry, launch->entry.size);
    for (guint i = 0; i < launch->argument_count; i++) {
        km_span value = launch->arguments[i].value;
        if (value.size)
            memcpy(file + value.start, g_bytes_get_data(given(record, i)->value, NULL), value.size);
    }
    record->launch = memcpy(file, launch, head_size(launch->argument_count));
    record->mapped_size = size;
    return true;
}
