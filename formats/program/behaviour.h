/* What a run of a whole program did, as JSON: its exit `status`, and the size and hash of its
 * standard `output`, its standard `errors` and each of the `files` that it wrote. A case's
 * reference is the same, without what may differ between runs. */
#ifndef KM_FORMATS_PROGRAM_BEHAVIOUR_H
#define KM_FORMATS_PROGRAM_BEHAVIOUR_H

#include "base/json.h"
#include "formats/table.h"

/* The value that stands for a stream's or a file's contents. */
json_t *km_behaviour_digest(km_bytes contents);

/* How a run differs from the reference, in words; NULL if it does not. */
char *km_behaviour_difference(km_bytes run, km_bytes reference);

/* Narrows a reference to what another run of the same program repeats, which may cost it standard
 * error. If anything else differs, it returns how. */
char *km_behaviour_narrow(json_t *reference, const json_t *run);

/* Whether a reference holds nothing to compare but the exit status. */
bool km_behaviour_is_silent(const json_t *reference);

#endif
