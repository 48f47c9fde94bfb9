/* Seeded programs of random loop nests, whose output shows any change in the order of their work.
 */
#ifndef KM_TESTS_SUPPORT_RANDOM_NESTS_H
#define KM_TESTS_SUPPORT_RANDOM_NESTS_H

#include <glib.h>

/* It runs each nest at several sizes, with and without overlapping arguments, and prints a hash of
 * memory after each. `comments` gets how many it has; they read "note 0." and so on. */
char *km_random_nests(unsigned seed, unsigned *comments);

#endif
