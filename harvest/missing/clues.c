#include "harvest/missing/clues.h"

#include "harvest/missing/host.h"

enum { MOST_KEPT_FOLDERS = 1024, MOST_SIBLINGS = 32, MOST_DEFINERS = 4 };

/* Each folder is read when it is first asked about. */
struct km_clues {
    GHashTable *options;  /* folder -> name -> km_clue */
    GHashTable *definers; /* folder -> name -> GPtrArray of km_file, those with no kernel first */
};

static GHashTable *tables_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                 (GDestroyNotify)g_hash_table_unref);
}

km_clues *km_clues_new(void) {
    km_clues *clues = g_new(km_clues, 1);
    *clues = (km_clues){tables_new(), tables_new()};
    return clues;
}

void km_clues_free(km_clues *clues) {
    g_hash_table_unref(clues->options);
    g_hash_table_unref(clues->definers);
    g_free(clues);
}

void km_clues_trim(km_clues *clues) {
    if (g_hash_table_size(clues->options) > MOST_KEPT_FOLDERS)
        g_hash_table_remove_all(clues->options);
    if (g_hash_table_size(clues->definers) > MOST_KEPT_FOLDERS)
        g_hash_table_remove_all(clues->definers);
}

/* A host file's own scope, so that what is learnt from it does not depend on who asked first. */
static km_scope scope_of(const km_scope *asker, const km_file *file, GPtrArray **nearby) {
    *nearby = km_tree_nearby(km_scope_tree(asker), file->folder, file->root);
    return (km_scope){.library = asker->library, .nearby = *nearby};
}

static GHashTable *options_in(km_clues *clues, const km_scope *scope, const char *folder) {
    GHashTable *options = g_hash_table_lookup(clues->options, folder);
    if (options)
        return options;
    g_hash_table_insert(clues->options, g_strdup(folder), options = km_host_options_new());
    const GPtrArray *files = km_tree_files(km_scope_tree(scope), folder);
    if (!files->len)
        return options;
    g_autoptr(GPtrArray) nearby = NULL;
    km_scope own = scope_of(scope, files->pdata[0], &nearby);
    static const km_file_kind order[] = {KM_FILE_HOST, KM_FILE_HEADER, KM_FILE_BUILD};
    for (size_t k = 0; k < G_N_ELEMENTS(order); k++)
        for (guint i = 0; i < files->len; i++)
            if (((km_file *)files->pdata[i])->kind == order[k])
                km_host_options_read(options, &own, files->pdata[i]);
    return options;
}

const km_clue *km_clues_option(km_clues *clues, const km_scope *scope, const char *name) {
    const km_clue *clue = NULL;
    for (guint i = 0; i < scope->nearby->len && !clue; i++)
        clue = g_hash_table_lookup(options_in(clues, scope, scope->nearby->pdata[i]), name);
    return clue;
}

static void add_definers(GHashTable *definers, GHashTable *names, const km_unit *unit,
                         const km_file *file) {
    GHashTableIter each;
    void *name;
    for (g_hash_table_iter_init(&each, names); g_hash_table_iter_next(&each, &name, NULL);) {
        if (!km_unit_defines(unit, name))
            continue;
        GPtrArray *files = g_hash_table_lookup(definers, name);
        if (!files)
            g_hash_table_insert(definers, g_strdup(name), files = g_ptr_array_new());
        bool is_shared = file->kind == KM_FILE_KERNELS && !unit->entries->len;
        g_ptr_array_insert(files, is_shared ? 0 : -1, (km_file *)file);
        g_ptr_array_set_size(files, (gint)MIN(files->len, MOST_DEFINERS));
    }
}

static bool may_define(const km_scope *scope, const km_file *file) {
    return scope->is_c ? file->kind == KM_FILE_HEADER || km_file_is_c(file)
                       : file->kind <= KM_FILE_HOST;
}

static GHashTable *definers_in(km_clues *clues, const km_scope *scope, const char *folder) {
    g_autofree char *key = g_strconcat(folder, scope->is_c ? "/" : "", NULL);
    GHashTable *definers = g_hash_table_lookup(clues->definers, key);
    if (definers)
        return definers;
    definers =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    g_hash_table_insert(clues->definers, g_steal_pointer(&key), definers);
    const GPtrArray *files = km_tree_files(km_scope_tree(scope), folder);
    for (guint i = 0; i < files->len; i++) {
        const km_file *file = files->pdata[i];
        /* Not the scope's library, which would then hold the whole folder. */
        g_autoptr(km_library) passing = km_library_new(km_scope_tree(scope));
        const km_text *text =
            may_define(scope, file) ? km_library_text(passing, file->path, NULL) : NULL;
        if (!text)
            continue;
        g_autoptr(km_unit) unit =
            km_unit_new(&(km_unit_input){.text = text, .every_branch = true, .is_c = scope->is_c});
        add_definers(definers, unit->macros->defined, unit, file);
        if (file->kind != KM_FILE_HOST || scope->is_c)
            add_definers(definers, unit->declarations, unit, file);
    }
    return definers;
}

static bool supply_from(const km_scope *scope, const km_file *file, const km_text *own,
                        const char *name, GPtrArray *supplies) {
    const km_text *text = km_library_text(scope->library, file->path, NULL);
    if (!text || (text == own && file->kind == KM_FILE_KERNELS))
        return false;
    g_autoptr(GPtrArray) nearby = NULL;
    km_scope host = scope_of(scope, file, &nearby);
    g_autofree char *value =
        file->kind == KM_FILE_KERNELS ? NULL : km_host_constant(&host, text, name);
    bool can_go_first = (file->kind != KM_FILE_HOST || scope->is_c) && text != own;
    if (value)
        km_supplies_add(supplies, name, value, "host");
    else if (can_go_first)
        km_supplies_add(supplies, name, NULL, "file")->text = text;
    return value || can_go_first;
}

/* The nearby folders, then those beside the source's own, unless they are other programs. */
static GPtrArray *folders_to_search(const km_scope *scope) {
    GPtrArray *folders = g_ptr_array_new();
    g_ptr_array_extend(folders, (GPtrArray *)scope->nearby, NULL, NULL);
    g_autofree char *above = g_path_get_dirname(scope->nearby->pdata[0]);
    GPtrArray *siblings = g_hash_table_lookup(km_scope_tree(scope)->children, above);
    if (siblings && siblings->len <= MOST_SIBLINGS &&
        (!scope->program_folder || km_path_below(above, scope->program_folder)))
        g_ptr_array_extend(folders, siblings, NULL, NULL);
    return folders;
}

static bool supply_piece(const GArray *pieces, const km_text *own, const char *name,
                         GPtrArray *supplies) {
    for (guint i = 0; pieces && i < pieces->len; i++) {
        const km_text *piece = &g_array_index(pieces, km_text, i);
        g_autoptr(km_unit) unit = km_unit_new(&(km_unit_input){.text = piece});
        if (piece != own && km_unit_defines(unit, name)) {
            km_supplies_add(supplies, name, NULL, "file")->text = piece;
            return true;
        }
    }
    return false;
}

bool km_clues_supply_definition(km_clues *clues, const km_scope *scope, const km_text *own,
                                const char *name, GPtrArray *supplies) {
    if (supply_piece(scope->pieces, own, name, supplies))
        return true;
    g_autoptr(GPtrArray) folders = folders_to_search(scope);
    for (guint i = 0; i < folders->len; i++) {
        const GPtrArray *files =
            g_hash_table_lookup(definers_in(clues, scope, folders->pdata[i]), name);
        for (guint k = 0; files && k < files->len; k++)
            if (supply_from(scope, files->pdata[k], own, name, supplies))
                return true;
    }
    return false;
}
