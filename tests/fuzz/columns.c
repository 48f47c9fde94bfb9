/* A dataset's columns. HDF5's own parser is not the subject, so the bytes only choose what a sound
 * file holds. */
#include "tests/fuzz/targets.h"

#include "formats/dataset.h"
#include "formats/store/fold.h"
#include "formats/store/sink.h"

#include <sys/mman.h>
#include <unistd.h>

static uint8_t take(km_bytes *choices) {
    if (!choices->size)
        return 0;
    const uint8_t *first = choices->data;
    *choices = (km_bytes){first + 1, choices->size - 1};
    return *first;
}

static hid_t choose_type(km_bytes *choices) {
    const hid_t numbers[] = {H5T_STD_U8LE,  H5T_STD_I64LE, H5T_IEEE_F64LE, H5T_STD_I8LE,
                             H5T_STD_U16BE, H5T_STD_I32BE, H5T_STD_U64LE,  H5T_IEEE_F32BE};
    uint8_t choice = take(choices) % 12;
    if (choice < G_N_ELEMENTS(numbers))
        return H5Tcopy(numbers[choice]);
    if (choice < 10) {
        hid_t text = H5Tcopy(H5T_C_S1);
        H5Tset_size(text, choice == 8 ? H5T_VARIABLE : 1 + take(choices) % 32U);
        return text;
    }
    hid_t names = H5Tenum_create(choice == 10 ? H5T_STD_U8LE : H5T_STD_I16BE);
    H5Tenum_insert(names, "ok", &(uint16_t){0});
    H5Tenum_insert(names, "other", &(uint16_t){1});
    return names;
}

static void make_array(hid_t group, const char *name, hsize_t length, km_bytes *choices) {
    g_auto(km_h5) type = choose_type(choices);
    uint8_t shape = take(choices);
    hsize_t size[] = {shape & 1 ? take(choices) : length, shape & 2 ? take(choices) % 20U : 16};
    g_auto(km_h5) space = H5Screate_simple(shape & 4 ? 2 : 1, size, NULL);
    g_auto(km_h5) array = H5Dcreate2(group, name, type, space, 0, 0, 0);
    size_t count = (size_t)H5Sget_simple_extent_npoints(space), width = H5Tget_size(type);
    g_autofree uint8_t *values = g_malloc0(count * width + 1);
    for (size_t i = 0; i < count && H5Tis_variable_str(type) > 0; i++)
        ((const char **)(void *)values)[i] =
            (const char *[]){"ok", "", "\xff", NULL}[take(choices) % 4];
    for (size_t i = 0; i < count && H5Tis_variable_str(type) <= 0; i++)
        values[i * width + (shape & 8 ? width - 1 : 0)] = shape & 16 ? take(choices) : (uint8_t)i;
    H5Dwrite(array, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
}

static void make_column(hid_t table, const char *name, hsize_t rows, km_bytes *choices) {
    uint8_t layout = take(choices) % 3;
    if (layout == 1)
        make_array(table, name, rows, choices);
    if (layout == 2) {
        g_auto(km_h5) group = km_h5_create_group(table, name);
        make_array(group, "data", rows, choices);
        make_array(group, "offsets", rows + 1, choices);
    }
}

static char *make_dataset(const char *name, const km_table *table, km_bytes *choices) {
    km_medium medium = {.fd = memfd_create("dataset", MFD_CLOEXEC)};
    hid_t file = km_sink_file_begin(&medium, NULL), group = km_h5_create_group(file, table->name);
    hsize_t rows = take(choices) % 5;
    for (size_t i = 0; i <= table->column_count; i++)
        make_column(group, i < table->column_count ? table->columns[i].name : "own", rows, choices);
    km_h5_close(group);
    g_assert_true(km_sink_file_end(&medium, file, true, name, NULL));
    g_autoptr(GMappedFile) bytes = g_mapped_file_new_from_fd(medium.fd, false, NULL);
    close(medium.fd);
    return km_fuzz_file(name, g_mapped_file_get_contents(bytes), medium.size);
}

static km_dataset *open_readable(const char *path, const km_table *table, km_batch *rows) {
    g_autoptr(km_dataset) dataset = km_dataset_open(path, NULL);
    return dataset && km_dataset_load(dataset, table, NULL, rows, NULL) ? g_steal_pointer(&dataset)
                                                                        : NULL;
}

/* Rows that can be read must be the same after a merge. */
static void fuzz_columns(km_fuzz_input input) {
    const km_table *const tables[] = {&km_kernels, &km_plans, &km_representations, &km_results};
    const km_table *table = tables[take(&input.bytes) % G_N_ELEMENTS(tables)];
    g_autoptr(km_batch) before = km_batch_new(), after = km_batch_new();
    g_autofree char *path = make_dataset("first.h5", table, &input.bytes);
    g_autoptr(km_dataset) first = open_readable(path, table, before);
    g_autofree char *other = first ? make_dataset("second.h5", table, &input.bytes) : NULL;
    g_autoptr(km_dataset) second = other ? open_readable(other, table, before) : NULL;
    if (!second || !km_fold_parts(path, second, false, NULL))
        return;
    g_autoptr(km_dataset) merged = open_readable(path, table, after);
    g_assert_nonnull(merged);
    g_autoptr(GBytes) expected = km_batch_pack(before), got = km_batch_pack(after);
    g_assert_true(g_bytes_equal(expected, got));
}

const km_fuzz_target km_fuzz_column_targets[] = {{"columns", fuzz_columns}, {0}};
