/* Seeded random rows of every table go through batches, parts, folds and merges, and must come back
 * as a plain list of first occurrences says they should. */
#include "base/system.h"
#include "formats/dataset.h"
#include "formats/merge.h"
#include "formats/writer.h"

#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

static char *folder, *path, *parts;

static int set_up(void **state G_GNUC_UNUSED) {
    folder = g_dir_make_tmp("store-XXXXXX", NULL);
    path = g_build_filename(folder, "data.h5", NULL);
    parts = g_strconcat(path, ".parts", NULL);
    return 0;
}

static int tear_down(void **state G_GNUC_UNUSED) {
    km_remove_tree(folder);
    g_free(folder);
    g_free(path);
    g_free(parts);
    return 0;
}

static km_id numbered(int64_t number) {
    return km_id_of_bytes(&number, sizeof number);
}

static size_t random_length(GRand *random) {
    int kind = g_rand_int_range(random, 0, 200);
    return (size_t)g_rand_int_range(random, 0, kind == 0 ? 40000 : kind < 50 ? 1 : 20);
}

/* Keys come from a small range, so that they repeat. */
static void randomize(GRand *random, const km_column *column, bool key, void *row,
                      GPtrArray *owned) {
    static const double specials[] = {NAN, INFINITY, -0.0, 5e-324};
    void *cell = (char *)row + column->offset;
    int64_t number = key ? g_rand_int_range(random, 0, 60) : (int64_t)g_rand_int(random) << 31;
    size_t length = key ? (size_t)number % 2 : random_length(random);
    double *values = g_new0(double, length + 1);
    g_ptr_array_add(owned, values);
    for (size_t i = 0; i < length; i++)
        values[i] = g_rand_double(random);
    if (column->type == KM_COLUMN_ID) {
        *(km_id *)cell = numbered(number);
    } else if (column->type == KM_COLUMN_ENUM) {
        *(int *)cell = g_rand_int_range(random, 0, (int)g_strv_length((char **)column->names));
    } else if (column->type == KM_COLUMN_INT) {
        *(int64_t *)cell = key ? number % 2 : -number;
    } else if (column->type == KM_COLUMN_REAL) {
        *(double *)cell = length ? values[0] : specials[g_rand_int(random) % 4];
    } else {
        for (size_t i = 0; column->type == KM_COLUMN_TEXT && i <= length; i++)
            memcpy((char *)values + 2 * i, i == length ? "\0" : key || i % 3 ? "é" : "\n\"", 2);
        km_cell_set(column, row, (km_bytes){values, length * sizeof *values});
    }
}

static bool same_cells(const km_table *table, size_t columns, const void *a, const void *b) {
    for (size_t i = 0; i < columns; i++) {
        km_bytes x = km_cell_get(&table->columns[i], a), y = km_cell_get(&table->columns[i], b);
        if (x.size != y.size || (x.size && memcmp(x.data, y.data, x.size) != 0))
            return false;
    }
    return true;
}

/* The oracle: for each table, the first row of each key, found by comparing cells. */
typedef struct {
    GRand *random;
    GPtrArray *owned, *rows[32];
} model;

static model new_model(guint32 seed) {
    model made = {g_rand_new_with_seed(seed), g_ptr_array_new_with_free_func(g_free), {0}};
    for (size_t t = 0; km_tables[t]; t++)
        made.rows[t] = g_ptr_array_new();
    return made;
}

static void free_model(model *expected) {
    for (size_t t = 0; km_tables[t]; t++)
        g_ptr_array_unref(expected->rows[t]);
    g_ptr_array_unref(expected->owned);
    g_rand_free(expected->random);
}

static km_batch *random_batch(model *expected) {
    km_batch *batch = km_batch_new();
    for (size_t t = 0; km_tables[t]; t++) {
        const km_table *table = km_tables[t];
        int count = table == &km_runs ? 0 : g_rand_int_range(expected->random, -20, 40);
        for (; count > 0; count--) {
            void *row = g_malloc0(table->row_size);
            g_ptr_array_add(expected->owned, row);
            for (size_t i = 0; i < table->column_count; i++)
                randomize(expected->random, &table->columns[i], i < table->key_columns, row,
                          expected->owned);
            km_batch_add(batch, table, row);
            bool known = false;
            for (guint i = 0; i < expected->rows[t]->len; i++)
                known |= same_cells(table, table->key_columns, row, expected->rows[t]->pdata[i]);
            if (!known)
                g_ptr_array_add(expected->rows[t], row);
        }
    }
    return batch;
}

typedef struct {
    const km_table *table;
    GPtrArray *rows;
    guint next;
} comparison;

static bool compare_row(const void *row, void *data, GError **error G_GNUC_UNUSED) {
    comparison *with = data;
    assert_true(with->next < with->rows->len);
    assert_true(
        same_cells(with->table, with->table->column_count, row, with->rows->pdata[with->next++]));
    return true;
}

static km_dataset *open_dataset(const char *file) {
    g_autoptr(GError) error = NULL;
    km_dataset *dataset = km_dataset_open(file, &error);
    g_assert_no_error(error);
    return dataset;
}

static void assert_holds(const char *file, const model *expected) {
    g_autoptr(km_dataset) dataset = open_dataset(file);
    g_autoptr(km_batch) fetched = km_batch_new();
    for (size_t t = 0; km_tables[t] != &km_runs; t++) {
        comparison with = {km_tables[t], expected->rows[t], 0};
        assert_true(km_dataset_scan(dataset, with.table, NULL, compare_row, &with, NULL));
        assert_int_equal(with.next, with.rows->len);
        for (guint i = with.rows->len; i > 7; i -= 7) {
            const void *row = with.rows->pdata[i - 1];
            const void *got =
                km_dataset_fetch(dataset, with.table, km_row_key(with.table, row), fetched, NULL);
            assert_true(got && same_cells(with.table, with.table->column_count, row, got));
        }
    }
}

static void write_random_parts(const char *file, model *expected, int count, bool fold) {
    g_autoptr(GError) error = NULL;
    g_autoptr(km_writer) writer = km_writer_open(file, &error);
    g_assert_no_error(error);
    for (; count > 0; count--) {
        g_autoptr(km_batch) batch = random_batch(expected);
        g_autoptr(GBytes) packed = km_batch_pack(batch);
        g_autoptr(km_batch) unpacked = km_batch_unpack(packed);
        km_writer_add_batch(writer, unpacked);
        assert_true(km_writer_flush(writer, NULL));
    }
    if (fold)
        km_writer_finish(writer, &error);
    g_assert_no_error(error);
}

static void rows_survive_parts_and_folds(void **state G_GNUC_UNUSED) {
    model expected = new_model(1);
    for (int round = 0; round < 4; round++) {
        write_random_parts(path, &expected, 2, round % 2);
        assert_holds(path, &expected);
    }
    assert_false(g_file_test(parts, G_FILE_TEST_EXISTS));
    free_model(&expected);
}

static void rows_survive_a_merge(void **state G_GNUC_UNUSED) {
    model expected = new_model(2);
    g_autofree char *a = g_strconcat(path, ".a", NULL), *b = g_strconcat(path, ".b", NULL);
    write_random_parts(a, &expected, 2, true);
    write_random_parts(b, &expected, 2, false);
    assert_true(km_merge((const char *[]){a, b, a, NULL}, path, false, NULL));
    assert_holds(path, &expected);
    free_model(&expected);
}

static void a_cut_pack_is_refused(void **state G_GNUC_UNUSED) {
    model expected = new_model(3);
    g_autoptr(km_batch) batch = random_batch(&expected);
    g_autoptr(GBytes) packed = km_batch_pack(batch);
    for (size_t size = g_bytes_get_size(packed) - 1; size > 0; size = size * 2 / 3) {
        g_autoptr(GBytes) cut = g_bytes_new_from_bytes(packed, 0, size);
        assert_null(km_batch_unpack(cut));
    }
    free_model(&expected);
}

static void text_is_made_valid(void **state G_GNUC_UNUSED) {
    g_autoptr(km_batch) batch = km_batch_new();
    const km_kernel *held = km_batch_add(batch, &km_kernels, &(km_kernel){.source = "caf\xe9!"});
    assert_string_equal(held->source, "caf\xef\xbf\xbd!");
    assert_string_equal(held->reason, "");
}

/* Step n of a writer is a kernel and its blob, which must be seen together or not at all. */
static bool write_step(km_writer *writer, int64_t step, size_t bytes, GError **error) {
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)step);
    g_autofree uint8_t *noise = g_malloc(bytes);
    for (size_t i = 0; i < bytes; i++)
        noise[i] = (uint8_t)g_rand_int(random);
    km_writer_add(writer, &km_kernels, &(km_kernel){.id = numbered(step), .entry = "step"});
    km_writer_add(writer, &km_blobs, &(km_blob){numbered(step), {noise, bytes}});
    return km_writer_flush(writer, error);
}

static bool count_row(const void *row G_GNUC_UNUSED, void *count, GError **error G_GNUC_UNUSED) {
    ++*(int64_t *)count;
    return true;
}

static int64_t count_steps_in(km_dataset *dataset) {
    int64_t kernels = 0, blobs = 0;
    assert_true(km_dataset_scan(dataset, &km_kernels, NULL, count_row, &kernels, NULL));
    assert_true(km_dataset_scan(dataset, &km_blobs, NULL, count_row, &blobs, NULL));
    assert_int_equal(kernels, blobs);
    return kernels;
}

static int64_t count_steps(void) {
    g_autoptr(km_dataset) dataset = open_dataset(path);
    return count_steps_in(dataset);
}

/* A child that writes steps [first, end), folds often, and reports each step that is flushed. */
static pid_t start_writer(int64_t first, int64_t end, int report) {
    pid_t child = fork();
    if (child != 0)
        return child;
    km_writer *writer = km_writer_open(path, NULL);
    for (int64_t step = first; step < end; step++)
        if (!writer || !write_step(writer, step, 100, NULL) ||
            (report >= 0 && write(report, &step, sizeof step) < 0) ||
            ((step % 3 == 0 || step + 1 == end) && !km_writer_finish(writer, NULL)))
            _exit(1);
    _exit(0);
}

static void a_kill_loses_nothing_flushed(void **state G_GNUC_UNUSED) {
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    int64_t steps = 0;
    for (int round = 0; round < 100; round++) {
        int report[2], status;
        assert_int_equal(pipe(report), 0);
        /* It begins a step back, as a resumed run may. */
        pid_t child = start_writer(MAX(steps - 1, 0), INT64_MAX, report[1]);
        close(report[1]);
        int64_t flushed;
        assert_int_equal(read(report[0], &flushed, sizeof flushed), sizeof flushed);
        g_usleep((gulong)g_rand_int_range(random, 0, 20000));
        kill(child, SIGKILL);
        waitpid(child, &status, 0);
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
        while (read(report[0], &flushed, sizeof flushed) > 0)
            continue;
        close(report[0]);
        steps = count_steps();
        assert_in_range(steps, flushed + 1, flushed + 2);
    }
    g_autoptr(km_writer) writer = km_writer_open(path, NULL);
    assert_true(km_writer_finish(writer, NULL));
    assert_int_equal(count_steps(), steps);
    assert_false(g_file_test(parts, G_FILE_TEST_EXISTS));
}

static void writers_and_readers_share_a_file(void **state G_GNUC_UNUSED) {
    enum { WRITERS = 4, STEPS = 20 };
    pid_t children[WRITERS];
    for (int64_t i = 0; i < WRITERS; i++)
        children[i] = start_writer(i * STEPS, (i + 1) * STEPS, -1);
    int64_t seen = 0;
    for (int i = 0; i < WRITERS; i++) {
        int status;
        while (waitpid(children[i], &status, WNOHANG) == 0) {
            int64_t now = g_file_test(path, G_FILE_TEST_EXISTS) ? count_steps() : 0;
            assert_true(now >= seen);
            seen = now;
            g_usleep(1000);
        }
        assert_int_equal(status, 0);
    }
    assert_int_equal(count_steps(), WRITERS * STEPS);
}

static void a_snapshot_outlives_a_fold(void **state G_GNUC_UNUSED) {
    g_autoptr(km_writer) writer = km_writer_open(path, NULL);
    assert_true(write_step(writer, 0, 1 << 19, NULL) && km_writer_finish(writer, NULL));
    assert_true(write_step(writer, 1, 1 << 19, NULL) && write_step(writer, 2, 10, NULL));
    g_autoptr(km_dataset) before = open_dataset(path);
    assert_true(write_step(writer, 3, 10, NULL) && km_writer_finish(writer, NULL));
    assert_int_equal(count_steps_in(before), 3);
    assert_int_equal(count_steps(), 4);
}

static struct rlimit limit(int resource, rlim_t value) {
    struct rlimit old;
    getrlimit((unsigned)resource, &old);
    assert_int_equal(setrlimit((unsigned)resource, &(struct rlimit){value, old.rlim_max}), 0);
    return old;
}

static void a_failed_write_loses_nothing(void **state G_GNUC_UNUSED) {
    (void)signal(SIGXFSZ, SIG_IGN);
    g_autoptr(km_writer) writer = km_writer_open(path, NULL);
    assert_true(write_step(writer, 0, 300000, NULL) && km_writer_finish(writer, NULL));
    int64_t steps = 1;
    for (rlim_t room = 1; room < 300000; room = room * 4 + 1000) {
        g_autoptr(GError) flushing = NULL, folding = NULL;
        struct rlimit old = limit(RLIMIT_FSIZE, room);
        bool flushed = write_step(writer, steps, room, &flushing);
        setrlimit(RLIMIT_FSIZE, &old);
        assert_false(flushed);
        assert_int_equal(count_steps(), steps);
        assert_true(km_writer_flush(writer, NULL));
        limit(RLIMIT_FSIZE, room);
        bool folded = km_writer_finish(writer, &folding);
        setrlimit(RLIMIT_FSIZE, &old);
        assert_false(folded);
        assert_non_null(strstr(flushing->message, "File too large"));
        assert_non_null(strstr(folding->message, "File too large"));
        assert_int_equal(count_steps(), ++steps);
    }
    assert_true(km_writer_finish(writer, NULL));
    assert_int_equal(count_steps(), steps);
}

static void parts_need_no_descriptors(void **state G_GNUC_UNUSED) {
    g_autoptr(km_writer) writer = km_writer_open(path, NULL);
    for (int64_t step = 0; step < 100; step++)
        assert_true(write_step(writer, step, step % 4 ? 10 : 270000, NULL));
    struct rlimit old = limit(RLIMIT_NOFILE, 20);
    assert_int_equal(count_steps(), 100);
    assert_true(km_writer_finish(writer, NULL));
    setrlimit(RLIMIT_NOFILE, &old);
    assert_int_equal(count_steps(), 100);
}

static void parts_stay_with_their_dataset(void **state G_GNUC_UNUSED) {
    g_autoptr(km_writer) old = km_writer_open(path, NULL);
    assert_true(write_step(old, 0, 10, NULL));
    unlink(path);
    g_autoptr(km_writer) fresh = km_writer_open(path, NULL);
    assert_int_equal(count_steps(), 0);
    g_autoptr(GError) error = NULL;
    assert_false(write_step(old, 1, 10, &error));
    assert_non_null(strstr(error->message, "replaced"));

    /* Nor does an older copy take the parts that were added to a later one. */
    g_autofree char *backup = g_strconcat(path, ".backup", NULL);
    assert_int_equal(link(path, backup), 0);
    assert_true(write_step(fresh, 2, 10, NULL) && km_writer_finish(fresh, NULL));
    assert_true(write_step(fresh, 3, 10, NULL));
    assert_int_equal(count_steps(), 2);
    assert_int_equal(rename(backup, path), 0);
    assert_int_equal(count_steps(), 0);
}

static void a_fold_keeps_links_and_modes(void **state G_GNUC_UNUSED) {
    g_autofree char *alias = g_build_filename(folder, "alias.h5", NULL);
    assert_int_equal(symlink("data.h5", alias), 0);
    g_autoptr(km_writer) writer = km_writer_open(alias, NULL);
    assert_int_equal(chmod(path, 0640), 0);
    assert_true(write_step(writer, 0, 10, NULL));
    assert_int_equal(count_steps(), 1);
    assert_true(km_writer_finish(writer, NULL));
    struct stat folded, again;
    assert_int_equal(stat(path, &folded), 0);
    assert_int_equal(folded.st_mode & 0777, 0640);
    assert_true(g_file_test(alias, G_FILE_TEST_IS_SYMLINK));
    assert_true(km_writer_finish(writer, NULL));
    assert_int_equal(stat(path, &again), 0);
    assert_int_equal(again.st_ino, folded.st_ino);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(rows_survive_parts_and_folds), TEST(rows_survive_a_merge),
        TEST(a_cut_pack_is_refused),        TEST(text_is_made_valid),
        TEST(a_kill_loses_nothing_flushed), TEST(writers_and_readers_share_a_file),
        TEST(a_snapshot_outlives_a_fold),   TEST(a_failed_write_loses_nothing),
        TEST(parts_need_no_descriptors),    TEST(parts_stay_with_their_dataset),
        TEST(a_fold_keeps_links_and_modes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
