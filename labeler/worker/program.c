/* The backend that builds whole programs, and runs each in a process and a folder of its own. */
#include "formats/program/program.h"
#include "base/channel.h"
#include "base/scratch.h"
#include "base/system.h"
#include "formats/launch/output.h"
#include "formats/program/behaviour.h"
#include "formats/variant.h"
#include "labeler/worker/process.h"
#include "labeler/worker/program_build.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_FILES = 10000, MOST_WORDS = 200 };

static struct {
    GBytes *built;
    int executable, input;
    const km_launch *launch;
    const km_contents *contents;
    int threads;
    double limit_s;
    json_t *behaviour;
} state = {.executable = -1, .input = -1};

static json_t *list(void) {
    json_int_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    g_autofree char *compiler = g_strdup_printf(
        "clang %.*s " KM_PROGRAM_OPTIONS, (int)strcspn(KM_LLVM_VERSION, "."), KM_LLVM_VERSION);
    return json_pack("[{ss ss ss ss sb sb si sI sI}]", "name", "host", "vendor", "", "platform",
                     KM_PROGRAM_DRIVER, "driver_version", compiler, "is_cpu", true, "shares_memory",
                     true, "compute_units", (int)km_processor_count(), "memory_bytes", bytes,
                     "max_allocation", bytes);
}

static bool open_device(unsigned device G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    return true;
}

/* It either takes an executable to run, or builds one and only hands it back. */
static bool prepare(const km_code *code, km_prepared *prepared, GError **error) {
    close(state.executable);
    state.executable = -1;
    if (code->binary && km_build_is_native(&(km_build){.recipe = code->recipe})) {
        state.executable = km_sealed_file(km_bytes_view(code->binary), error);
        return state.executable >= 0;
    }
    double began = km_now();
    g_bytes_unref(state.built);
    state.built = km_program_build(code, state.limit_s, error);
    *prepared = (km_prepared){.compile_s = km_now() - began, .binary = state.built};
    return state.built != NULL;
}

/* Those of the input file with this name, or NULL. */
static GBytes *given(const char *name) {
    for (size_t i = 0; i < state.launch->argument_count; i++)
        if (strcmp(state.launch->arguments[i].name, name) == 0)
            return state.contents[state.launch->arguments[i].allocation].blob;
    return NULL;
}

static bool fill(const km_launch *launch, const km_contents *contents,
                 km_memory_mode mode G_GNUC_UNUSED, GError **error) {
    state.launch = launch;
    state.contents = contents;
    if (!launch->command || state.executable < 0)
        return km_fail(error, "the worker is not ready for this case");
    state.input = km_sealed_file(given("") ? km_bytes_view(given("")) : (km_bytes){"", 0}, error);
    return state.input >= 0;
}

static void release(void) {
    close(state.input);
    state.input = -1;
}

static void gather(km_team team) {
    state.threads = team.threads;
}

static void limit(double seconds) {
    state.limit_s = seconds;
}

static bool write_inputs(const char *folder, GError **error) {
    g_autoptr(GError) why = NULL;
    for (size_t i = 0; i < state.launch->argument_count; i++) {
        const char *name = state.launch->arguments[i].name;
        if (*name && !km_write_inner_file(folder, name, km_bytes_view(given(name)), &why))
            return km_fail_as(error, KM_UNREADABLE, "%s", why->message);
    }
    return true;
}

/* Adds the files below `name` that the program made or changed. */
static bool list_written(const char *folder, const char *name, json_t *files, GError **error) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    struct stat status;
    if (lstat(path, &status) != 0)
        return true;
    g_autoptr(GDir) entries = S_ISDIR(status.st_mode) ? g_dir_open(path, 0, NULL) : NULL;
    for (const char *entry; entries && (entry = g_dir_read_name(entries));) {
        g_autofree char *below = g_build_filename(name, entry, NULL);
        if (!list_written(folder, below, files, error))
            return false;
    }
    if (!S_ISREG(status.st_mode))
        return true;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    g_autoptr(GBytes) contents = file ? g_mapped_file_get_bytes(file) : NULL;
    g_autofree char *key = g_utf8_make_valid(name, -1);
    if (!contents)
        return km_fail_as(error, KM_UNSUPPORTED, "it wrote %s, which cannot be read", key);
    if (!given(name) || !g_bytes_equal(given(name), contents))
        json_object_set_new(files, key, km_behaviour_digest(km_bytes_view(contents)));
    return json_object_size(files) <= MOST_FILES ||
           km_fail_as(error, KM_TOO_LARGE, "wrote over %d files", MOST_FILES);
}

/* The last line of standard error, or else of standard output, after a colon. */
static char *last_words(const km_process_end *end) {
    km_bytes stream = km_bytes_view(g_bytes_get_size(end->errors) ? end->errors : end->output);
    size_t size = MIN(stream.size, MOST_WORDS);
    if (!size)
        return g_strdup("");
    g_autofree char *text = g_strndup((const char *)stream.data + stream.size - size, size);
    const char *line = strrchr(g_strstrip(text), '\n');
    return g_strconcat(": ", line ? line + 1 : text, NULL);
}

static bool describe(const km_process_end *end, const char *folder, GError **error) {
    g_autofree char *words = last_words(end), *how = km_child_describe(end->status);
    if (WIFSIGNALED(end->status))
        return km_fail_as(error, KM_CRASHED, "%s%s", how,
                          WTERMSIG(end->status) == SIGABRT ? words : "");
    g_autofree char *ending = g_strconcat(how, words, NULL);
    json_t *files = json_object();
    json_decref(state.behaviour);
    state.behaviour = json_pack("{si so so so so}", "status", WEXITSTATUS(end->status), "output",
                                km_behaviour_digest(km_bytes_view(end->output)), "errors",
                                km_behaviour_digest(km_bytes_view(end->errors)), "files", files,
                                "ending", km_json_string(ending));
    return list_written(folder, "", files, error);
}

/* LLVM's OpenMP library warns that it cannot register itself in /dev/shm and /tmp. That is the
 * sandbox's doing and not the program's, and no setting silences it. */
static void drop_openmp_warnings(km_process_end *end) {
    static const char warning[] = "OMP: Warning #179: ";
    for (int left = 2; left > 0 && g_bytes_get_size(end->errors); left--) {
        km_bytes all = km_bytes_view(end->errors);
        const char *text = all.data, *line = memmem(text, all.size, warning, strlen(warning));
        const char *last = line ? memchr(line, '\n', all.size - (size_t)(line - text)) : NULL;
        if (!last)
            return;
        guint start = (guint)(line - text), length = (guint)(last + 1 - line);
        GByteArray *copy = g_bytes_unref_to_array(end->errors);
        end->errors = g_byte_array_free_to_bytes(g_byte_array_remove_range(copy, start, length));
    }
}

static GStrv environment_in(const char *home) {
    g_autofree char *threads = g_strdup_printf("%d", MAX(state.threads, 1));
    GStrv environment = g_environ_setenv(g_get_environ(), "OMP_NUM_THREADS", threads, true);
    environment = g_environ_setenv(environment, "HOME", home, true);
    return g_environ_setenv(environment, "TMPDIR", home, true);
}

static bool run_in(const char *home, km_sample *sample, GError **error) {
    g_autofree char *folder = g_build_filename(home, "work", NULL);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", state.executable);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add(words, "./program");
    g_strv_builder_addv(words, (const char **)state.launch->command);
    g_auto(GStrv) command = g_strv_builder_end(words), environment = environment_in(home);
    km_process program = {path, folder, command, environment, state.input, state.limit_s};
    g_auto(km_process_end) end = {0};
    mkdir(folder, 0700);
    if (!write_inputs(folder, error) || !km_process_run(&program, &end, error))
        return false;
    *sample = (km_sample){.time_s = end.seconds, .kernel_s = end.seconds};
    drop_openmp_warnings(&end);
    return describe(&end, folder, error);
}

static bool run(km_shape work_group G_GNUC_UNUSED, bool afresh G_GNUC_UNUSED, km_sample *sample,
                GError **error) {
    g_autoptr(km_scratch) home = km_scratch_new(error);
    return home && run_in(home, sample, error);
}

static GBytes *behaviour(void) {
    char *text = km_json_text(state.behaviour);
    return g_bytes_new_take(text, strlen(text));
}

const km_backend km_program_backend = {.name = "program",
                                       .list = list,
                                       .open = open_device,
                                       .prepare = prepare,
                                       .fill = fill,
                                       .release = release,
                                       .run = run,
                                       .gather = gather,
                                       .limit = limit,
                                       .behaviour = behaviour};
