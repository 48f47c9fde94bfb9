#include "analysis/ir/compile.h"

#include "analysis/ir/read.h"
#include "formats/c/dialect.h"

#include <fcntl.h>
#include <llvm-c/Core.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void add_words(GPtrArray *arguments, const char *words) {
    g_auto(GStrv) each = g_strsplit(words, " ", -1);
    for (char **word = each; *word; word++)
        g_ptr_array_add(arguments, g_strdup(*word));
}

GPtrArray *km_clang_arguments(const km_code *code, GError **error) {
    const char *options = code->options;
    g_auto(GStrv) words = NULL;
    if (options && options[strspn(options, " \t\n")] &&
        !g_shell_parse_argv(options, NULL, &words, error))
        return NULL;
    GPtrArray *arguments = g_ptr_array_new_with_free_func(g_free);
    bool is_c = code->kind != KM_KIND_OPENCL;
    add_words(arguments, code->is_cpp ? "-xc++ -std=gnu++17 -fno-math-errno -fsigned-char -w"
                         : is_c       ? KM_C_OPTIONS
                                      : "-xcl -cl-std=CL1.2 --target=spir64 -w");
    if (code->threaded)
        add_words(arguments, "-fopenmp");
    for (char **folder = code->includes; folder && *folder; folder++)
        g_ptr_array_add(arguments, g_strconcat("-I", **folder ? *folder : ".", NULL));
    /* Options come from datasets, so none may reach Clang that names a file or a plug-in. */
    for (char **word = words; word && *word; word++) {
        bool macro = g_str_has_prefix(*word, "-D") || g_str_has_prefix(*word, "-U");
        if (macro && !(*word)[2] && word[1]) {
            g_ptr_array_add(arguments, g_strconcat(word[0], word[1], NULL));
            word++;
        } else if ((macro && (*word)[2]) || g_str_has_prefix(*word, is_c ? "-std=" : "-cl-")) {
            g_ptr_array_add(arguments, g_strdup(*word));
        }
    }
    return arguments;
}

static GPtrArray *command_for(const km_code *code, GError **error) {
    GPtrArray *command = km_clang_arguments(code, error);
    if (!command)
        return NULL;
    g_ptr_array_insert(command, 0, g_strdup(KM_CLANG));
    add_words(command, "-O1 -Xclang -disable-llvm-passes -emit-llvm -c -fno-discard-value-names "
                       "-fno-crash-diagnostics -o- -");
    if (code->kind == KM_KIND_OPENCL)
        add_words(command, "-cl-kernel-arg-info");
    return command;
}

/* A file in memory that is added to `files`, where it is -1 if it could not be made. */
static int add_file(GArray *files, const char *contents) {
    int file = memfd_create("clang", 0);
    size_t size = strlen(contents);
    if (file >= 0 && pwrite(file, contents, size, 0) != (ssize_t)size) {
        close(file);
        file = -1;
    }
    g_array_append_val(files, file);
    return file;
}

static void close_file(void *file) {
    close(*(int *)file);
}

static bool fail_from_log(int file, GError **error) {
    char log[4096] = "";
    if (pread(file, log, sizeof log - 1, 0) <= 0)
        return km_fail(error, "Clang crashed");
    const char *start = log;
    while (g_str_has_prefix(start, "In file included from") && strchr(start, '\n'))
        start = strchr(start, '\n') + 1;
    g_autofree char *line = g_utf8_make_valid(start, (gssize)MIN(strcspn(start, "\n"), 400));
    return km_fail(error, "%s", line);
}

/* Gives the sources' bitcode, one after another, up to the first that fails. The driver would start
 * a compiler for each file, so all but the last go straight to the compiler. */
static bool run_clang(const GPtrArray *shared, const char *const *sources, size_t count,
                      GBytes **output, GError **error) {
    g_autoptr(GArray) files = g_array_new(false, false, sizeof(int));
    g_array_set_clear_func(files, close_file);
    int in = add_file(files, sources[count - 1]), out = add_file(files, ""),
        log = add_file(files, "");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (guint i = 0; i < shared->len; i++)
        g_strv_builder_add(builder, shared->pdata[i]);
    for (size_t i = 0; i + 1 < count; i++) {
        g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", add_file(files, sources[i]));
        g_strv_builder_add_many(builder, "-Xclang", path, NULL);
    }
    if (in < 0 || out < 0 || log < 0)
        return km_fail_errno(error, "cannot hand the source to Clang");
    g_auto(GStrv) command = g_strv_builder_end(builder);
    GPid pid;
    if (!g_spawn_async_with_fds(NULL, command, NULL,
                                G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_LEAVE_DESCRIPTORS_OPEN, NULL,
                                NULL, &pid, in, out, log, error))
        return false;
    int status;
    bool compiled = waitpid(pid, &status, 0) == pid && status == 0;
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(out, false, error);
    *output = mapped ? g_mapped_file_get_bytes(mapped) : NULL;
    return mapped && (compiled || fail_from_log(log, error));
}

/* Equal for codes that Clang is given the same arguments for. */
static km_id command_id(const GPtrArray *command) {
    km_id id = {0};
    for (guint i = 0; i < command->len; i++)
        id = km_id_of(km_hex(id).text, command->pdata[i], NULL);
    return id;
}

LLVMModuleRef km_compile_module(LLVMContextRef context, const km_code *code, GError **error) {
    static km_id last_id;
    static GBytes *last;
    if (code->ir.size)
        return km_read_ir(context, code->ir, error);
    g_autoptr(GPtrArray) command = command_for(code, error);
    if (!command)
        return NULL;
    km_id id = km_id_of(km_hex(command_id(command)).text, code->source, NULL);
    if (!km_id_same(id, last_id)) {
        g_autoptr(GBytes) bitcode = NULL;
        if (!run_clang(command, &code->source, 1, &bitcode, error))
            return NULL;
        g_bytes_unref(last);
        last = g_steal_pointer(&bitcode);
        last_id = id;
    }
    return km_parse_ir(context, (km_bytes){g_bytes_get_data(last, NULL), g_bytes_get_size(last)},
                       error);
}

/* The size of the bitcode file that starts at `start`, or 0 if it is cut short. After its magic
 * number it is a row of blocks, each with its length in words in its second word. */
static size_t bitcode_size(GBytes *files, size_t start) {
    size_t size, at = start + 4;
    const char *bytes = g_bytes_get_data(files, &size);
    while (at + 8 <= size && memcmp(bytes + at, "BC\xC0\xDE", 4) != 0) {
        uint32_t words;
        memcpy(&words, bytes + at + 4, sizeof words);
        at += 8 + 4 * (size_t)GUINT32_FROM_LE(words);
    }
    return at <= size ? at - start : 0;
}

/* Files of one run share their names of types, so a second `struct point` would be renamed; and
 * their own names differ. */
static bool can_share_run(const km_code *code) {
    return !code->ir.size && !code->module && !strstr(code->source, "struct") &&
           !strstr(code->source, "union") && !strstr(code->source, "include") &&
           !strstr(code->source, "__FILE");
}

/* `members` are indices of codes that have this command. Clang writes nothing after a failure, so
 * the rest is run again, in smaller portions so that many failures do not multiply the work. */
static void compile_group(const GPtrArray *command, const km_code *codes, const GArray *members,
                          GBytes **bitcodes) {
    enum { LEAST_PORTION = 4 };
    const size_t *index = &g_array_index(members, size_t, 0);
    g_autofree const char **sources = g_new(const char *, members->len);
    for (guint i = 0; i < members->len; i++)
        sources[i] = codes[index[i]].source;
    for (size_t done = 0, portion = members->len; done + 1 < members->len;) {
        size_t end = MIN(done + portion, members->len);
        g_autoptr(GBytes) output = NULL;
        run_clang(command, sources + done, end - done, &output, NULL);
        for (size_t at = 0, size; output && done < end && (size = bitcode_size(output, at));
             at += size)
            bitcodes[index[done++]] = g_bytes_new_from_bytes(output, at, size);
        if (done < end) {
            done++;
            portion = MAX(portion / 2, LEAST_PORTION);
        }
    }
}

void km_compile_together(const km_code *codes, size_t count, GBytes **bitcodes) {
    g_autofree km_id *ids = g_new0(km_id, count);
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GPtrArray) command =
            can_share_run(&codes[i]) ? command_for(&codes[i], NULL) : NULL;
        if (command)
            ids[i] = command_id(command);
    }
    for (size_t first = 0; first < count; first++) {
        km_id id = ids[first];
        if (km_id_is_none(id))
            continue;
        g_autoptr(GArray) members = g_array_new(false, false, sizeof(size_t));
        for (size_t i = first; i < count; i++) {
            if (km_id_same(ids[i], id)) {
                g_array_append_val(members, i);
                ids[i] = (km_id){0};
            }
        }
        g_autoptr(GPtrArray) command = command_for(&codes[first], NULL);
        compile_group(command, codes, members, bitcodes);
    }
}

bool km_run_passes(LLVMModuleRef module, const char *passes, GError **error) {
    return km_run_passes_for(NULL, module, passes, error);
}

bool km_run_passes_for(LLVMTargetMachineRef machine, LLVMModuleRef module, const char *passes,
                       GError **error) {
    LLVMPassBuilderOptionsRef settings = LLVMCreatePassBuilderOptions();
    LLVMErrorRef failure = LLVMRunPasses(module, passes, machine, settings);
    LLVMDisposePassBuilderOptions(settings);
    if (!failure)
        return true;
    char *message = LLVMGetErrorMessage(failure);
    km_fail(error, "%s", message);
    LLVMDisposeErrorMessage(message);
    return false;
}
