#include "base/error.h"

#include <errno.h>

G_DEFINE_QUARK(kernelmill, km_error)

G_GNUC_PRINTF(3, 0)
static void set_error(GError **error, km_error_code code, const char *format, va_list arguments) {
    g_propagate_error(error, g_error_new_valist(KM_ERROR, (int)code, format, arguments));
}

bool km_fail(GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_error(error, KM_ERROR_FAILED, format, arguments);
    va_end(arguments);
    return false;
}

bool km_fail_usage(GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_error(error, KM_ERROR_USAGE, format, arguments);
    va_end(arguments);
    return false;
}

bool km_fail_errno(GError **error, const char *format, ...) {
    const char *cause = g_strerror(errno);
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return km_fail(error, "%s: %s", what, cause);
}
