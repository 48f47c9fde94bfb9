/* How long jobs report without printing. A NULL listener, or a NULL member, hears nothing. */
#ifndef KM_BASE_PROGRESS_H
#define KM_BASE_PROGRESS_H

#include "base/error.h"

typedef struct {
    /* A stage is over when done reaches total. */
    void (*step)(const char *stage, size_t done, size_t total);
    void (*note)(const char *message);
} km_progress;

void km_progress_step(const km_progress *progress, const char *stage, size_t done, size_t total);
void km_progress_note(const km_progress *progress, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
