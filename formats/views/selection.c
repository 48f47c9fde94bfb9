#include "formats/views/selection.h"

#include <string.h>

enum { LEAST_ID_PREFIX = 4 };

typedef struct {
    const char *const *names;
    GHashTable *built, *named;
    GHashTable *matched; /* the names that some kernel has */
} selection;

static void add_id(GHashTable *set, km_id id) {
    g_hash_table_add(set, g_memdup2(&id, sizeof id));
}

static void match(selection *picking, km_id kernel, const char *name, bool is_id) {
    for (const char *const *asked = picking->names; asked && *asked; asked++)
        if (is_id ? strlen(*asked) >= LEAST_ID_PREFIX && g_str_has_prefix(name, *asked)
                  : strcmp(*asked, name) == 0) {
            add_id(picking->named, kernel);
            g_hash_table_add(picking->matched, (void *)*asked);
        }
}

static bool see_kernel(const void *row, void *data, GError **error G_GNUC_UNUSED) {
    const km_kernel *kernel = row;
    selection *picking = data;
    if (kernel->outcome == KM_OK) {
        add_id(picking->built, kernel->id);
        match(picking, kernel->id, kernel->entry, false);
        match(picking, kernel->id, km_hex(kernel->id).text, true);
    }
    return true;
}

static bool see_origin(const void *row, void *data, GError **error G_GNUC_UNUSED) {
    const km_origin *origin = row;
    selection *picking = data;
    if (g_hash_table_contains(picking->built, &origin->kernel)) {
        match(picking, origin->kernel, origin->name, false);
        match(picking, origin->kernel, origin->program, false);
        match(picking, origin->kernel, origin->suite, false);
    }
    return true;
}

GHashTable *km_kernels_named(km_dataset *dataset, const char *const *names, GError **error) {
    g_autoptr(GHashTable) built = g_hash_table_new_full(km_id_hash, km_id_equal, g_free, NULL);
    g_autoptr(GHashTable) named = g_hash_table_new_full(km_id_hash, km_id_equal, g_free, NULL);
    g_autoptr(GHashTable) matched = g_hash_table_new(NULL, NULL);
    selection picking = {names, built, named, matched};
    if (!km_dataset_scan(dataset, &km_kernels, "id entry outcome", see_kernel, &picking, error))
        return NULL;
    if (!names)
        return g_steal_pointer(&built);
    if (!km_dataset_scan(dataset, &km_origins, "kernel suite program name", see_origin, &picking,
                         error))
        return NULL;
    for (const char *const *asked = names; *asked; asked++)
        if (!g_hash_table_contains(matched, *asked)) {
            km_fail(error, "no built kernel is called '%s'", *asked);
            return NULL;
        }
    return g_steal_pointer(&named);
}
