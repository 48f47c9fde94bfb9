/* Work-group and global sizes as people write them: "64", "16x16" or "8 X 8 X 4". */
#ifndef KM_FORMATS_TEXT_SHAPES_H
#define KM_FORMATS_TEXT_SHAPES_H

#include "formats/launch/launch.h"

typedef struct {
    km_shape shape;
    unsigned sides; /* that were written; 0 for "auto", the driver's choice, whose shape is zeros */
} km_written_shape;

bool km_shape_parse(const char *text, km_written_shape *written);

/* An array of km_written_shape from a list with commas between; NULL if any is not one. */
GArray *km_shapes_parse(const char *list);

/* One number means that many work-items in any shape. */
bool km_shape_matches(const km_written_shape *written, km_shape shape);

#endif
