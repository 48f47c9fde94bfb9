#include "analysis/compile.h"

#include <fcntl.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

GPtrArray *km_clang_arguments(const char *options, GError **error) {
    static const char *const shared[] = {"-xcl", "-cl-std=CL1.2", "--target=spir64", "-w"};
    g_auto(GStrv) words = NULL;
    if (options && options[strspn(options, " \t\n")] &&
        !g_shell_parse_argv(options, NULL, &words, error))
        return NULL;
    GPtrArray *arguments = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(shared); i++)
        g_ptr_array_add(arguments, g_strdup(shared[i]));
    /* Options come from datasets, so none may reach Clang that names a file or a plug-in. */
    for (char **word = words; word && *word; word++) {
        bool macro = g_str_has_prefix(*word, "-D") || g_str_has_prefix(*word, "-U");
        if (macro && !(*word)[2] && word[1]) {
            g_ptr_array_add(arguments, g_strconcat(word[0], word[1], NULL));
            word++;
        } else if ((macro && (*word)[2]) || g_str_has_prefix(*word, "-cl-")) {
            g_ptr_array_add(arguments, g_strdup(*word));
        }
    }
    return arguments;
}

static GBytes *contents_of(int fd, GError **error) {
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, false, error);
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

/* The three files are the child's standard input, output and error. */
static GBytes *run_clang(GPtrArray *arguments, const int files[3], GError **error) {
    GPid pid;
    if (!g_spawn_async_with_fds(NULL, (char **)arguments->pdata, NULL,
                                G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_LEAVE_DESCRIPTORS_OPEN, NULL,
                                NULL, &pid, files[0], files[1], files[2], error))
        return NULL;
    int status;
    if (waitpid(pid, &status, 0) == pid && status == 0)
        return contents_of(files[1], error);
    char log[400] = "";
    if (pread(files[2], log, sizeof log - 1, 0) <= 0)
        g_strlcpy(log, "Clang crashed", sizeof log);
    g_autofree char *line = g_utf8_make_valid(log, (gssize)strcspn(log, "\n"));
    km_fail(error, "%s", line);
    return NULL;
}

static GBytes *compile_bitcode(const char *source, const char *options, GError **error) {
    static const char *const own[] = {"-O1",
                                      "-Xclang",
                                      "-disable-llvm-passes",
                                      "-emit-llvm",
                                      "-c",
                                      "-cl-kernel-arg-info",
                                      "-fno-discard-value-names",
                                      "-fno-crash-diagnostics",
                                      "-o-",
                                      "-"};
    g_autoptr(GPtrArray) arguments = km_clang_arguments(options, error);
    if (!arguments)
        return NULL;
    g_ptr_array_insert(arguments, 0, g_strdup(KM_CLANG));
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        g_ptr_array_add(arguments, g_strdup(own[i]));
    g_ptr_array_add(arguments, NULL);

    int files[3];
    for (size_t i = 0; i < 3; i++)
        files[i] = memfd_create("clang", MFD_CLOEXEC);
    GBytes *bitcode = NULL;
    size_t size = strlen(source);
    if (files[2] < 0 || pwrite(files[0], source, size, 0) != (ssize_t)size)
        km_fail_errno(error, "cannot hand the source to Clang");
    else
        bitcode = run_clang(arguments, files, error);
    for (size_t i = 0; i < 3; i++)
        close(files[i]);
    return bitcode;
}

static bool run_passes(LLVMModuleRef module, const char *passes, GError **error) {
    LLVMPassBuilderOptionsRef settings = LLVMCreatePassBuilderOptions();
    LLVMErrorRef failure = LLVMRunPasses(module, passes, NULL, settings);
    LLVMDisposePassBuilderOptions(settings);
    if (!failure)
        return true;
    char *message = LLVMGetErrorMessage(failure);
    km_fail(error, "%s", message);
    LLVMDisposeErrorMessage(message);
    return false;
}

LLVMModuleRef km_compile_module(LLVMContextRef context, const char *source, const char *options,
                                const char *passes, GError **error) {
    g_autoptr(GBytes) bitcode = compile_bitcode(source, options, error);
    if (!bitcode)
        return NULL;
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(
        g_bytes_get_data(bitcode, NULL), g_bytes_get_size(bitcode), "kernel");
    LLVMModuleRef module = NULL;
    char *message = NULL;
    if (LLVMParseIRInContext(context, buffer, &module, &message)) {
        km_fail(error, "%s", message);
        LLVMDisposeMessage(message);
        return NULL;
    }
    if (passes && !run_passes(module, passes, error))
        g_clear_pointer(&module, LLVMDisposeModule);
    return module;
}
