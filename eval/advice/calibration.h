/* Turns a model's lead for its pick into the share of such picks that were right on programs it had
 * not seen. Any model's scores will do. */
#ifndef KM_EVAL_ADVICE_CALIBRATION_H
#define KM_EVAL_ADVICE_CALIBRATION_H

#include "base/json.h"

enum { KM_MOST_CALIBRATION_POINTS = 24 };

typedef struct {
    double lead, right; /* `right` is 0 or 1 for one pick, and a share for many */
} km_lead_record;

/* A rising line through some points; with none, nothing is known. */
typedef struct {
    size_t count;
    km_lead_record points[KM_MOST_CALIBRATION_POINTS];
} km_calibration;

/* Picks the highest score that is not NaN, the first of equals, or SIZE_MAX if there is none. Its
 * lead over the next is a share of all positive scores. */
size_t km_pick_with_lead(const double *scores, size_t count, double *lead);

/* Isotonic regression over bins of equal size. It sorts the picks. */
km_calibration km_calibrate(km_lead_record *picks, size_t count);

/* NaN if nothing is known. */
double km_confidence(const km_calibration *calibration, double lead);

json_t *km_calibration_to_json(const km_calibration *calibration);
km_calibration km_calibration_from_json(const json_t *json);

#endif
