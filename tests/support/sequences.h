/* Rows that hold sequences, for tests. */
#ifndef KM_TESTS_SUPPORT_SEQUENCES_H
#define KM_TESTS_SUPPORT_SEQUENCES_H

#include "formats/batch.h"
#include "formats/code/sequence.h"

/* Adds a row of the words between the commas, which form a path in its graph. The row's labels and
 * values are those of `like`, which may be NULL. */
const km_representation *km_test_sequence(km_batch *rows, const char *words,
                                          const km_representation *like);

#endif
