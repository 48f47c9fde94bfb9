/* Each target hands arbitrary bytes to one of the project's parsers, uses whatever is accepted, and
 * aborts if that breaks a promise of the parser's header. */
#ifndef KM_TESTS_FUZZ_TARGETS_H
#define KM_TESTS_FUZZ_TARGETS_H

#include "base/error.h"
#include "formats/table.h"

typedef struct {
    km_bytes bytes;   /* with nothing after them, so that an overrun is seen */
    const char *text; /* the same, as UTF-8, up to the first NUL */
} km_fuzz_input;

typedef struct {
    const char *name; /* also the folder of its seeds */
    void (*run)(km_fuzz_input input);
} km_fuzz_target;

/* Each ends with a target that has no name. */
extern const km_fuzz_target km_fuzz_source_targets[], km_fuzz_text_targets[],
    km_fuzz_stored_targets[], km_fuzz_column_targets[];

/* NULL if there is none. */
const km_fuzz_target *km_fuzz_find(const char *name);
void km_fuzz_run(const km_fuzz_target *target, km_bytes bytes);

/* A folder that lasts as long as the process; and the path of a file that is written there. */
const char *km_fuzz_folder(void);
char *km_fuzz_file(const char *name, const void *data, size_t size);

#endif
