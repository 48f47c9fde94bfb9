/* The files under the paths that the user gave, and the fence around them: nothing else is read. */
#ifndef KM_HARVEST_TREE_TREE_H
#define KM_HARVEST_TREE_TREE_H

#include "base/progress.h"

enum { KM_LARGEST_SOURCE = 8 << 20 };

typedef enum {
    KM_FILE_KERNELS,
    KM_FILE_HEADER,
    KM_FILE_HOST,
    KM_FILE_BUILD,
    KM_FILE_LICENCE,
    KM_FILE_SETTINGS,
    KM_FILE_OTHER
} km_file_kind;

/* Paths are absolute, and their folders have no links. */
typedef struct {
    char *path, *folder;
    const char *name, *root;
    km_file_kind kind;
} km_file;

typedef struct {
    GPtrArray *roots, *include_folders;
    GPtrArray *sources;    /* the km_file that may hold kernels, in a fixed order */
    GHashTable *by_folder; /* folder -> GPtrArray of km_file */
    GHashTable *notices;   /* the same, of licences and settings alone */
    GHashTable *children;  /* folder -> GPtrArray of folders */
    GHashTable *by_name;   /* name -> GPtrArray of km_file */
} km_tree;

km_tree *km_tree_new(void);
void km_tree_free(km_tree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_tree, km_tree_free)

/* Adds a folder with all under it, or one file. A file's folder is its tree. */
bool km_tree_add(km_tree *tree, const char *path, const km_progress *progress, GError **error);
bool km_tree_add_includes(km_tree *tree, const char *folder, GError **error);

/* A folder's files in the order of their names; never NULL. */
const GPtrArray *km_tree_files(const km_tree *tree, const char *folder);

/* Those of them that are licences or settings. */
const GPtrArray *km_tree_notices(const km_tree *tree, const char *folder);

/* The folders where what belongs to a file's program may lie, nearest first: its own, those above
 * it up to `root`, and their children with names like include and common. */
GPtrArray *km_tree_nearby(const km_tree *tree, const char *folder, const char *root);

/* The path without links, if it lies in a tree or an include path and is not hidden. Otherwise
 * NULL, with an error only if it exists. No error holds a path. */
char *km_tree_resolve(const km_tree *tree, const char *path, GError **error);

/* The contents, as UTF-8, of a text file that km_tree_resolve allows. */
char *km_tree_read(const km_tree *tree, const char *path, GError **error);

/* What follows the folder in a path: "" for the folder itself, NULL for a path outside it. */
const char *km_path_below(const char *path, const char *folder);

km_file_kind km_file_kind_of(const char *name);

/* Whether a host file is C, and not C++. */
bool km_file_is_c(const km_file *file);

#endif
