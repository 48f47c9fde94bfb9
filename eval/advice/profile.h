/* An analysed kernel: its representations, and valid launches at some sizes, from which the launch
 * at any other size follows. */
#ifndef KM_EVAL_ADVICE_PROFILE_H
#define KM_EVAL_ADVICE_PROFILE_H

#include "eval/advice/advisor.h"
#include "formats/batch.h"

typedef struct {
    const char *name;
    const char *failure;   /* why nothing can be said of it, or NULL */
    const char *unplanned; /* why it has no launches, or NULL */
    const km_representation *code[KM_MOST_REPRESENTATIONS];
    GPtrArray *launches; /* of km_launch, by payload */
} km_profile;

/* Fills `code` with the representations of `owner` that the advisor reads. Fails if they are of
 * other versions than it was trained on. */
bool km_code_for_advisor(const km_batch *rows, const km_advisor *advisor, km_id owner,
                         const km_representation **code, GError **error);

/* A km_profile for each kernel of api/predict/analyse.h's rows, which they point into. */
GPtrArray *km_profiles_read(const km_batch *rows, const km_advisor *advisor, GError **error);

/* The launch with about that payload. Every number in it is taken to be a power of the size. A
 * `global` size that is not zeros replaces its own, and leaves only the work-group sizes that
 * divide it; the payload may then be 0. NULL for a kernel with no launches. */
km_launch *km_profile_launch(const km_profile *profile, double payload, km_shape global);

#endif
