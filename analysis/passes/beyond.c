#include "analysis/passes/beyond.h"

#include <sys/mman.h>
#include <unistd.h>

/* llvm::errs and llvm::WriteBitcodeToFile. The first is the one unbuffered stream that can be had
 * without constructing a C++ object. */
void *km_llvm_errors(void) __asm__("_ZN4llvm4errsEv");
void km_llvm_write(LLVMModuleRef module, void *stream, bool keep_order, const void *index,
                   bool hashed, void *hash) __asm__("_ZN4llvm18WriteBitcodeToFileERKNS_6ModuleERNS_"
                                                    "11raw_ostreamEbPKNS_18ModuleSummaryIndexEbPSt5"
                                                    "arrayIjLm5EE");

GBytes *km_llvm_exact_bitcode(LLVMModuleRef module, GError **error) {
    int file = memfd_create("bitcode", MFD_CLOEXEC), errors = dup(STDERR_FILENO);
    g_autoptr(GMappedFile) written = NULL;
    if (file >= 0 && errors >= 0 && dup2(file, STDERR_FILENO) >= 0) {
        km_llvm_write(module, km_llvm_errors(), true, NULL, false, NULL);
        dup2(errors, STDERR_FILENO);
        written = g_mapped_file_new_from_fd(file, false, error);
    } else {
        km_fail_errno(error, "cannot write the bitcode");
    }
    close(file);
    close(errors);
    return written ? g_mapped_file_get_bytes(written) : NULL;
}
