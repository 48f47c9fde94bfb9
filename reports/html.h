/* Builds HTML in which a dataset's text stays text. */
#ifndef KM_REPORTS_HTML_H
#define KM_REPORTS_HTML_H

#include "base/error.h"

/* Appends markup. The format is trusted; every argument is escaped, for content or an attribute. */
void km_html(GString *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
