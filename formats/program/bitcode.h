/* Clang's two ends, with no pass run between them. Clang is a child process, so this loads no LLVM.
 */
#ifndef KM_FORMATS_PROGRAM_BITCODE_H
#define KM_FORMATS_PROGRAM_BITCODE_H

#include "base/error.h"

/* A C or C++ file as unoptimised bitcode. Clang runs in `folder`, or here if that is NULL. The
 * arguments should name a level, such as -O3, or functions are marked as not to be optimised. */
GBytes *km_bitcode_of_file(const char *folder, const char *path, char **arguments, GError **error);

/* The object file that Clang's code generator makes of it with those arguments. */
GBytes *km_bitcode_object(GBytes *bitcode, char **arguments, GError **error);

/* Writes that object; or the bitcode itself, if the path ends in ".bc". */
bool km_bitcode_write(GBytes *bitcode, char **arguments, const char *path, GError **error);

/* The bytes in that object's executable sections. */
bool km_bitcode_text_bytes(GBytes *bitcode, char **arguments, uint64_t *bytes, GError **error);

#endif
