/* What the installed library's files share. */
#ifndef KM_API_LIBRARY_LIBRARY_H
#define KM_API_LIBRARY_LIBRARY_H

#include "base/error.h"

/* Gives the caller a copy of the message, unless `error` is NULL. Returns NULL. */
void *km_hand_over(const GError *failure, char **error);

/* Where the library is installed, with kernelmill beside it. */
char *km_library_folder(void);

#endif
