/* The steps from one record in the spool to a dataset's rows. */
#ifndef KM_HARVEST_CAPTURE_ROWS_H
#define KM_HARVEST_CAPTURE_ROWS_H

#include "analysis/signature.h"
#include "formats/batch.h"
#include "harvest/layer/spool.h"

typedef struct {
    GMappedFile *file;
    const km_spooled_launch *launch;
    char *units, *entry;
} km_capture_record;

/* NULL if there is no such record, or if its program died while writing its head. */
km_capture_record *km_capture_record_open(const char *spool, uint64_t number);
void km_capture_record_free(km_capture_record *record);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_capture_record, km_capture_record_free)

/* Adds the rows of the record's kernel, as km_harvest_source does. */
bool km_capture_harvest(const char *spool, const km_capture_record *record, const km_origin *origin,
                        km_batch *into, GError **error);

/* A launch with its memory. Its allocations are not yet marked as read or written. */
typedef struct {
    km_launch *launch;
    GPtrArray *before, *after; /* of GBytes, for each allocation */
    bool wholly_traced;
} km_capture_input;

km_capture_input *km_capture_input_new(const km_capture_record *record,
                                       const km_signature *signature, GError **error);
void km_capture_input_free(km_capture_input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_capture_input, km_capture_input_free)

/* Traces the launch, marks what it reads and writes, and fills in what the trace says of the case.
 * Returns another outcome than KM_OK, with the error set, for a launch that is not valid. */
km_outcome km_capture_trace(const km_tracer *tracer, km_traced_kernel *kernel,
                            km_shape required_group, km_capture_input *input, km_case *row,
                            GError **error);

/* Turns records into rows, and keeps the last kernel that it compiled for the next record. */
typedef struct km_capture_converter km_capture_converter;

km_capture_converter *km_capture_converter_new(const char *spool, const km_origin *origin);
void km_capture_converter_free(km_capture_converter *converter);

/* A kernel's rows, one row of km_plans, and if its outcome is KM_OK a case; blobs without a case
 * are of no use. It loads Clang, so call it inside a km_pool child. */
km_batch *km_capture_convert(km_capture_converter *converter, const km_capture_record *record);

/* The same rows for a record whose source cannot be had. */
km_batch *km_capture_sourceless(const km_capture_record *record, const km_origin *origin,
                                km_outcome outcome, const char *reason);

#endif
