/* A kernelmill.ini, which holds for the files in its folder and below. */
#ifndef KM_HARVEST_TREE_SETTINGS_H
#define KM_HARVEST_TREE_SETTINGS_H

#include "harvest/tree/tree.h"

typedef struct {
    char *suite, *program, *licence; /* NULL where no file gives one */
    GPtrArray *include_folders;
    GPtrArray *supplies; /* km_supply */
} km_settings;

/* Merges the settings files from the tree's root down to a file's folder; the nearer one wins. The
 * settings must be cleared even after an error. */
bool km_settings_read(km_settings *settings, const km_tree *tree, const km_file *file,
                      GError **error);
void km_settings_clear(km_settings *settings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(km_settings, km_settings_clear)

#endif
