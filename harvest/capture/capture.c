#include "harvest/capture/capture.h"

#include "base/pool.h"
#include "base/system.h"
#include "formats/writer.h"
#include "harvest/capture/rows.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

enum { CONVERSION_SECONDS = 300, MOST_NOTES = 20 };

static char *ledger_path(const char *spool) {
    return g_build_filename(spool, "ledger", NULL);
}

static GStrv layered_environment(const char *spool, GError **error) {
    g_autofree char *layer = km_resource_path("libkernelmill-capture.so");
    if (!g_file_test(layer, G_FILE_TEST_IS_REGULAR) || strchr(layer, ':')) {
        km_fail(error, "the capture layer %s is missing, or has a colon in its path", layer);
        return NULL;
    }
    /* The first layer is the one next to the driver, and sees what the others make of a call. */
    g_autofree char *layers = g_strjoin(":", layer, g_getenv("OPENCL_LAYERS"), NULL);
    GStrv environment = g_environ_setenv(g_get_environ(), "OPENCL_LAYERS", layers, true);
    return g_environ_setenv(environment, KM_SPOOL_VARIABLE, spool, true);
}

static volatile sig_atomic_t running;

static void pass_signal_on(int number) {
    kill(running, number);
}

/* A signal that asks for an end stops the program, and what it did until then is still stored. The
 * terminal sends its own signals to both processes. */
static int await_program(GPid pid) {
    static const struct {
        int number;
        void (*handler)(int number);
    } taken[] = {
        {SIGINT, SIG_IGN}, {SIGQUIT, SIG_IGN}, {SIGTERM, pass_signal_on}, {SIGHUP, pass_signal_on}};
    struct sigaction before[G_N_ELEMENTS(taken)];
    running = pid;
    for (size_t i = 0; i < G_N_ELEMENTS(taken); i++)
        sigaction(taken[i].number, &(struct sigaction){.sa_handler = taken[i].handler}, &before[i]);
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    for (size_t i = 0; i < G_N_ELEMENTS(taken); i++)
        sigaction(taken[i].number, &before[i], NULL);
    return status;
}

static bool run_program(const char *spool, const km_capture_options *options, int *wait_status,
                        GError **error) {
    const km_ledger ledger = {.limits = options->limits};
    g_autofree char *path = ledger_path(spool);
    g_auto(GStrv) environment = layered_environment(spool, error);
    GPid pid;
    if (!environment || !g_file_set_contents(path, (const char *)&ledger, sizeof ledger, error) ||
        !g_spawn_async(NULL, options->command, environment,
                       G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
                           G_SPAWN_CHILD_INHERITS_STDIN | G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
                       NULL, NULL, &pid, error))
        return false;
    *wait_status = await_program(pid);
    return true;
}

typedef struct {
    const char *spool;
    const km_capture_options *options;
    km_origin origin;
    km_capture_converter *converter;
    km_writer *writer;
    km_batch *refusals;                  /* rows of km_plans */
    GHashTable *cases, *kernels, *notes; /* sets */
    km_capture_summary *summary;
} conversion;

static GBytes *convert_record(size_t job, void *data) {
    conversion *run = data;
    g_autoptr(km_capture_record) record = km_capture_record_open(run->spool, job);
    g_autoptr(km_batch) rows = record ? km_capture_convert(run->converter, record) : km_batch_new();
    return km_batch_pack(rows);
}

static void end_converter(void *data) {
    km_capture_converter_free(((conversion *)data)->converter);
}

static void note_refusal(conversion *run, const char *entry, const km_plan *plan) {
    run->summary->refused++;
    km_batch_add(run->refusals, &km_plans, plan);
    char *note = g_strdup_printf("%s cannot be replayed (%s): %s", entry,
                                 km_outcome_names[plan->outcome], plan->reason);
    if (g_hash_table_add(run->notes, note) && g_hash_table_size(run->notes) <= MOST_NOTES)
        km_progress_note(run->options->progress, "%s", note);
}

static void add_rows(conversion *run, const km_batch *rows, const km_table *table) {
    for (size_t i = 0; i < km_batch_count(rows, table); i++)
        km_writer_add(run->writer, table, km_batch_row(rows, table, i));
}

static bool store_rows(size_t job, const km_job_end *end, void *data, GError **error) {
    conversion *run = data;
    g_autoptr(km_capture_record) record = km_capture_record_open(run->spool, job);
    if (!record)
        return true;
    g_autofree char *reason = g_strconcat("its analysis ", end->failure, NULL);
    g_autoptr(km_batch) rows =
        end->result ? km_batch_unpack(end->result)
                    : km_capture_sourceless(record, &run->origin,
                                            end->timed_out ? KM_TIMEOUT : KM_CRASHED, reason);
    /* A process that outlives the program may have written the record only now. */
    if (!km_batch_count(rows, &km_plans))
        return true;
    const km_plan *plan = km_batch_row(rows, &km_plans, 0);
    for (const km_table *const *table = km_tables; *table; table++)
        if (plan->outcome == KM_OK || (*table != &km_plans && *table != &km_blobs))
            add_rows(run, rows, *table);
    if (plan->outcome == KM_OK) {
        g_hash_table_add(run->cases, g_memdup2(&plan->case_id, sizeof(km_id)));
        g_hash_table_add(run->kernels, g_memdup2(&plan->kernel, sizeof(km_id)));
    } else {
        note_refusal(run, record->entry, plan);
    }
    return km_writer_checkpoint(run->writer, error);
}

static bool store_spool(const char *spool, const km_capture_options *options, const char *output,
                        km_capture_summary *summary, GError **error) {
    g_autofree char *path = ledger_path(spool);
    g_autofree km_ledger *ledger = NULL;
    size_t size;
    if (!g_file_get_contents(path, (char **)&ledger, &size, error))
        return false;
    if (size != sizeof *ledger)
        return km_fail(error, "the program damaged %s", path);
    summary->reached = ledger->processes > 0;
    summary->past_shapes = ledger->past_shapes;
    summary->past_repeats = ledger->past_repeats;
    summary->unwritten = ledger->unwritten;
    if (!ledger->records)
        return true;
    g_autoptr(km_writer) writer = km_writer_open(output, error);
    if (!writer)
        return false;

    g_autoptr(km_batch) refusals = km_batch_new();
    g_autoptr(GHashTable) cases = g_hash_table_new_full(km_id_hash, km_id_equal, g_free, NULL);
    g_autoptr(GHashTable) kernels = g_hash_table_new_full(km_id_hash, km_id_equal, g_free, NULL);
    g_autoptr(GHashTable) notes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    conversion run = {.spool = spool,
                      .options = options,
                      .writer = writer,
                      .refusals = refusals,
                      .cases = cases,
                      .kernels = kernels,
                      .notes = notes,
                      .summary = summary};
    km_row_clear(&km_origins, &run.origin);
    run.origin.suite = options->suite;
    run.origin.program = options->program;
    run.converter = km_capture_converter_new(spool, &run.origin);
    bool stored = km_pool_run(&(km_pool){.jobs = ledger->records,
                                         .deadline_s = CONVERSION_SECONDS,
                                         .stage = "Storing launches",
                                         .progress = options->progress,
                                         .data = &run,
                                         .work = convert_record,
                                         .leave = end_converter,
                                         .collect = store_rows},
                              error);
    km_capture_converter_free(run.converter);
    /* `plans` has one row for a kernel and a size, and a case goes before a refusal. */
    km_writer_add_batch(writer, refusals);

    summary->cases = g_hash_table_size(cases);
    summary->kernels = g_hash_table_size(kernels);
    return stored && km_writer_finish(writer, error);
}

/* The spool is large and private, so a second process removes it, even if this one is killed. It
 * starts when the returned descriptor is closed. */
static int start_cleaner(const char *spool, pid_t *cleaner, GError **error) {
    int ends[2];
    if (!g_unix_open_pipe(ends, FD_CLOEXEC, error))
        return -1;
    *cleaner = fork();
    if (*cleaner == 0) {
        setsid();
        close(ends[1]);
        char nothing;
        while (read(ends[0], &nothing, 1) < 0 && errno == EINTR)
            continue;
        km_remove_tree(spool);
        _exit(0);
    }
    if (*cleaner < 0)
        km_fail_errno(error, "cannot start a child process");
    close(ends[0]);
    if (*cleaner > 0)
        return ends[1];
    close(ends[1]);
    return -1;
}

bool km_capture(const char *path, const km_capture_options *options, km_capture_summary *summary,
                GError **error) {
    *summary = (km_capture_summary){0};
    g_autofree char *program = g_find_program_in_path(options->command[0]);
    if (!program)
        return km_fail(error, "there is no program %s that can be run", options->command[0]);
    /* A file that cannot be written is refused before the program runs. */
    g_autofree char *folder =
        km_writer_check(path, error) ? g_dir_make_tmp("kernelmill-capture-XXXXXX", error) : NULL;
    if (!folder)
        return false;
    g_autofree char *spool = g_canonicalize_filename(folder, NULL);
    pid_t cleaner = 0;
    int lifeline = start_cleaner(spool, &cleaner, error);
    if (lifeline < 0) {
        rmdir(spool);
        return false;
    }
    bool ok = run_program(spool, options, &summary->wait_status, error) &&
              store_spool(spool, options, path, summary, error);
    close(lifeline);
    waitpid(cleaner, NULL, 0);
    return ok;
}
