#include "base/progress.h"

void km_progress_step(const km_progress *progress, const char *stage, size_t done, size_t total) {
    if (progress && progress->step)
        progress->step(stage, done, total);
}

void km_progress_note(const km_progress *progress, const char *format, ...) {
    if (!progress || !progress->note)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    progress->note(message);
}
