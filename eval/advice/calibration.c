#include "eval/advice/calibration.h"

#include <math.h>

enum { LEAST_BIN = 40 };

size_t km_pick_with_lead(const double *scores, size_t count, double *lead) {
    size_t best = SIZE_MAX;
    double next = 0, sum = 0;
    for (size_t c = 0; c < count; c++) {
        if (isnan(scores[c]))
            continue;
        sum += MAX(scores[c], 0);
        size_t loser = c;
        if (best == SIZE_MAX || scores[c] > scores[best])
            loser = best, best = c;
        next = loser == SIZE_MAX ? next : MAX(next, scores[loser]);
    }
    *lead = sum > 0 ? (scores[best] - next) / sum : 0;
    return best;
}

static int by_lead(const void *a, const void *b) {
    double first = ((const km_lead_record *)a)->lead, second = ((const km_lead_record *)b)->lead;
    return (first > second) - (first < second);
}

km_calibration km_calibrate(km_lead_record *picks, size_t count) {
    km_calibration made = {0};
    if (count < LEAST_BIN)
        return made;
    qsort(picks, count, sizeof *picks, by_lead);
    size_t bins = MIN(count / LEAST_BIN, KM_MOST_CALIBRATION_POINTS);
    double sizes[KM_MOST_CALIBRATION_POINTS];
    for (size_t b = 0, i = 0; b < bins; b++) {
        /* Half a right and half a wrong pick keep a share from 0 and 1. */
        km_lead_record sum = {0, 0.5};
        double size = 1;
        for (; i < (b + 1) * count / bins; i++, size++)
            sum = (km_lead_record){sum.lead + picks[i].lead, sum.right + picks[i].right};
        km_lead_record point = {sum.lead / (size - 1), sum.right / size};
        while (made.count && (made.points[made.count - 1].right >= point.right ||
                              made.points[made.count - 1].lead + 1e-9 >= point.lead)) {
            km_lead_record before = made.points[--made.count];
            double share = size / (size + sizes[made.count]);
            point = (km_lead_record){before.lead + share * (point.lead - before.lead),
                                     before.right + share * (point.right - before.right)};
            size += sizes[made.count];
        }
        sizes[made.count] = size;
        made.points[made.count++] = point;
    }
    return made;
}

double km_confidence(const km_calibration *calibration, double lead) {
    const km_lead_record *points = calibration->points;
    size_t above = 0;
    while (above < calibration->count && points[above].lead < lead)
        above++;
    if (above == 0 || above == calibration->count)
        return calibration->count ? points[above ? above - 1 : 0].right : NAN;
    km_lead_record low = points[above - 1], high = points[above];
    return low.right + (high.right - low.right) * (lead - low.lead) / (high.lead - low.lead);
}

json_t *km_calibration_to_json(const km_calibration *calibration) {
    json_t *points = json_array();
    for (size_t i = 0; i < calibration->count; i++)
        json_array_append_new(points,
                              json_pack("{soso}", "lead", km_json_real(calibration->points[i].lead),
                                        "right", km_json_real(calibration->points[i].right)));
    return points;
}

km_calibration km_calibration_from_json(const json_t *json) {
    km_calibration read = {.count = MIN(json_array_size(json), KM_MOST_CALIBRATION_POINTS)};
    for (size_t i = 0; i < read.count; i++)
        read.points[i] = (km_lead_record){km_json_get_real(json_array_get(json, i), "lead"),
                                          km_json_get_real(json_array_get(json, i), "right")};
    return read;
}
