/* The LLVM IR that comes with a published dataset: the .ll files of its folder kernels_ir. */
#ifndef KM_FORMATS_IMPORT_IR_FILES_H
#define KM_FORMATS_IMPORT_IR_FILES_H

#include "base/progress.h"
#include "formats/import/download.h"
#include "formats/schema.h"

/* IR2Vec's repository keeps copies of the IR of the PACT 2017 datasets. */
#define KM_IR2VEC_EXPERIMENTS                                                                      \
    "https://raw.githubusercontent.com/IITH-Compilers/IR2Vec/"                                     \
    "76b3142a5d845d9d7caef548698f47a7a372e8c8/experiments/"

typedef struct {
    const char *url;     /* the folder that holds `list` and kernels_ir; NULL if there is no IR */
    km_pinned_file list; /* names each file as ./NAME.ll */
    size_t size;         /* of all the files */
    const char *sha256;  /* of their own hashes in hex, one after another in the list's order */
} km_pinned_ir;

typedef struct km_ir_files km_ir_files;

km_ir_files *km_ir_files_new(void);
void km_ir_files_free(km_ir_files *files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_ir_files, km_ir_files_free)

/* From the kernels_ir in `folder`, which need not have one. */
bool km_ir_files_read(km_ir_files *files, const char *folder, GError **error);

/* `url` may differ from the pinned one. */
bool km_ir_files_download(km_ir_files *files, const char *url, const km_pinned_ir *pinned,
                          const km_progress *progress, GError **error);

/* Gives a build the IR of that name, and an id that covers it. False if there is no such file. */
bool km_ir_files_take(km_ir_files *files, const char *name, km_build *build);

size_t km_ir_files_count(const km_ir_files *files);
size_t km_ir_files_used(const km_ir_files *files);

#endif
