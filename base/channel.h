/* Length-prefixed messages over a stream socket between a parent and its child. */
#ifndef KM_BASE_CHANNEL_H
#define KM_BASE_CHANNEL_H

#include "base/error.h"

#include <sys/types.h>

/* False when the other end is gone. */
bool km_channel_send(int fd, const void *data, size_t size);

/* The next message, or NULL. `deadline` is on km_now's clock and may be INFINITY. A message longer
 * than `limit` is refused unread. `timed_out` may be NULL. */
GBytes *km_channel_receive(int fd, double deadline, size_t limit, bool *timed_out);

/* Kills a child's process group, waits for the child, and returns its wait status. A child that is
 * already dying keeps its own cause of death. */
int km_child_reap(pid_t pid);

/* "crashed (Segmentation fault)" and the like. */
char *km_child_describe(int wait_status);

#endif
