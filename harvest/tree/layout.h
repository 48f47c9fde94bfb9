/* Which suite and program a file belongs to, by the catalogue or else by its folders' names. */
#ifndef KM_HARVEST_TREE_LAYOUT_H
#define KM_HARVEST_TREE_LAYOUT_H

#include "harvest/tree/tree.h"

typedef struct {
    char *suite, *program;
    char *suite_folder;   /* may lie above the tree's root */
    char *program_folder; /* NULL where the program is named after the file */
    char *licence;        /* the catalogue's, or NULL */
} km_place;

void km_place_clear(km_place *place);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(km_place, km_place_clear)

typedef struct km_layout km_layout;

km_layout *km_layout_new(const char *catalogue, GError **error);
void km_layout_free(km_layout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_layout, km_layout_free)

km_place km_layout_place(km_layout *layout, const km_tree *tree, const km_file *file);

#endif
