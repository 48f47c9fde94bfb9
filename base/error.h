/* Functions that can fail return false or NULL and set a GError whose message is fit for users. */
#ifndef KM_BASE_ERROR_H
#define KM_BASE_ERROR_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define KM_ERROR (km_error_quark())
typedef enum { KM_ERROR_FAILED, KM_ERROR_USAGE } km_error_code;

GQuark km_error_quark(void);

/* Each sets the error and returns false. */
bool km_fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool km_fail_usage(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Appends errno's text to the message. */
bool km_fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
