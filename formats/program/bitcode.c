#include "formats/program/bitcode.h"

#include "base/channel.h"
#include "base/diagnostics.h"
#include "formats/files.h"

#include <elf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_CLANG_SECONDS = 600 };

typedef int file;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(file, close, -1)

static void limit_clang(G_GNUC_UNUSED void *data) {
    setrlimit(RLIMIT_CPU, &(struct rlimit){MOST_CLANG_SECONDS, MOST_CLANG_SECONDS});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
}

static GBytes *contents_of(int descriptor, GError **error) {
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(descriptor, false, error);
    return mapped
               ? g_bytes_new(g_mapped_file_get_contents(mapped), g_mapped_file_get_length(mapped))
               : NULL;
}

static void fail_from_log(int log, int status, GError **error) {
    char text[4096] = "";
    g_autofree char *line =
        pread(log, text, sizeof text - 1, 0) > 0 ? km_first_error(text, true) : NULL;
    g_autofree char *ending = km_child_describe(status);
    km_fail(error, "%s%s", line ? "" : "Clang ", line ? line : ending);
}

static GBytes *run_clang(const char *folder, char **arguments, const char **more, GBytes *input,
                         GError **error) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, KM_CLANG);
    g_strv_builder_addv(builder, (const char **)arguments);
    g_strv_builder_add_many(builder, "-w", "-Qunused-arguments", "-fno-crash-diagnostics",
                            "-Xclang", "-disable-llvm-passes", "-c", "-o-", NULL);
    g_strv_builder_addv(builder, more);
    g_auto(GStrv) command = g_strv_builder_end(builder);
    g_auto(file) in = memfd_create("input", MFD_CLOEXEC), out = memfd_create("output", MFD_CLOEXEC),
                 log = memfd_create("log", MFD_CLOEXEC);
    size_t size = 0;
    const void *data = input ? g_bytes_get_data(input, &size) : "";
    if (in < 0 || out < 0 || log < 0 || pwrite(in, data, size, 0) != (ssize_t)size) {
        km_fail_errno(error, "cannot hand the code to Clang");
        return NULL;
    }
    /* As when programs are built: __DATE__ and __TIME__ would make every start another. */
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "SOURCE_DATE_EPOCH", "0", true);
    GPid pid;
    if (!g_spawn_async_with_fds(folder, command, environment, G_SPAWN_DO_NOT_REAP_CHILD,
                                limit_clang, NULL, &pid, in, out, log, error))
        return NULL;
    /* A program that ignores SIGCHLD gets no status, so the output must be there too. */
    int status = 0;
    (void)TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    if (status == 0 && lseek(out, 0, SEEK_END) > 0)
        return contents_of(out, error);
    fail_from_log(log, status, error);
    return NULL;
}

GBytes *km_bitcode_of_file(const char *folder, const char *path, char **arguments, GError **error) {
    g_autofree char *operand = g_strconcat(strchr("-@", *path) ? "./" : "", path, NULL);
    return run_clang(
        folder, arguments,
        (const char *[]){"-emit-llvm", "-Xclang", "-emit-llvm-uselists", operand, NULL}, NULL,
        error);
}

GBytes *km_bitcode_object(GBytes *bitcode, char **arguments, GError **error) {
    return run_clang(NULL, arguments, (const char *[]){"-xir", "-", NULL}, bitcode, error);
}

bool km_bitcode_write(GBytes *bitcode, char **arguments, const char *path, GError **error) {
    g_autoptr(GBytes) made = g_str_has_suffix(path, ".bc")
                                 ? g_bytes_ref(bitcode)
                                 : km_bitcode_object(bitcode, arguments, error);
    return made && km_file_write(path, km_write_bytes, made, error);
}

static bool read_at(GBytes *object, size_t offset, void *into, size_t size) {
    const void *part = g_bytes_get_region(object, size, offset, 1);
    return part && memcpy(into, part, size);
}

bool km_bitcode_text_bytes(GBytes *bitcode, char **arguments, uint64_t *bytes, GError **error) {
    g_autoptr(GBytes) object = km_bitcode_object(bitcode, arguments, error);
    if (!object)
        return false;
    Elf64_Ehdr header;
    Elf64_Shdr section;
    if (!read_at(object, 0, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG "\2", SELFMAG + 1) != 0 ||
        !read_at(object, header.e_shoff, &section, sizeof section))
        return km_fail(error, "Clang made no 64-bit ELF object");
    /* A count too large for the header is in the first section. */
    size_t count = header.e_shnum ? header.e_shnum : section.sh_size;
    *bytes = 0;
    for (size_t i = 0; i < count; i++)
        if (read_at(object, header.e_shoff + i * sizeof section, &section, sizeof section) &&
            section.sh_flags & SHF_EXECINSTR)
            *bytes += section.sh_size;
    return true;
}
