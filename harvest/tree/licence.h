/* The licence that a file states, or that lies beside or above it in its tree. */
#ifndef KM_HARVEST_TREE_LICENCE_H
#define KM_HARVEST_TREE_LICENCE_H

#include "harvest/tree/tree.h"

/* An SPDX id where the text is recognised, "see PATH" for another licence file, or else NULL.
 * `known`, from folders to their licences, keeps what has been read, and owns both. */
char *km_licence_find(const km_tree *tree, const km_file *file, const char *contents,
                      GHashTable *known);

#endif
