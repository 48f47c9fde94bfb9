/* A list of kernels, and a page for each, which a report shows one at a time. */
#ifndef KM_REPORTS_KERNELS_H
#define KM_REPORTS_KERNELS_H

#include "formats/views/catalog.h"
#include "formats/views/ranking.h"

typedef struct {
    const km_verdict *verdict;
    double bytes; /* NaN if unknown */
} km_timed_case;

typedef struct {
    const km_kernel *kernel;
    const GPtrArray *origins; /* km_origin; NULL for none */
    const GArray *cases;      /* km_timed_case; NULL for none */
} km_kernel_page;

typedef struct {
    const km_batch *rows; /* machines and devices */
    const km_kernel_page *pages;
    size_t count, left_out;
} km_kernel_book;

void km_kernels_draw(const km_kernel_book *book, GString *page);

/* The km_device of a machine, smallest first: the order in which they take their colours. */
GPtrArray *km_machine_devices(const km_batch *rows, km_id machine);

#endif
