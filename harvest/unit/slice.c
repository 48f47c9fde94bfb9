#include "harvest/unit/slice.h"

#include "harvest/unit/expression.h"

/* A constant that an open macro's #if chose is taken for a size if it is at least this. */
enum { LEAST_SIZE = 8 };

/* An extension whose name has the first part is needed by names with the second; "" by none. */
static const char *const extension_uses[][2] = {
    {"cl_amd_", ""},           {"byte_addressable", ""},
    {"_sharing", ""},          {"fp64", "double"},
    {"fp16", "half"},          {"atomics", "atom"},
    {"subgroup", "sub_group"}, {"3d_image_writes", "image3d"},
};

typedef struct {
    const km_unit *unit;
    const km_entry *entry;
    km_slice *slice;
    GHashTable *needed; /* of km_item */
    GPtrArray *found;   /* the same, in the order they were reached */
    GHashTable *names;  /* every name in the needed code */
    GHashTable *called; /* those that it calls */
} slicer;

static void need(slicer *work, const km_item *item) {
    if (g_hash_table_add(work->needed, (km_item *)item))
        g_ptr_array_add(work->found, (km_item *)item);
}

static void need_declarations(slicer *work, const char *name, bool called) {
    const GArray *all = g_hash_table_lookup(work->unit->declarations, name);
    if (!all || (called && strcmp(name, work->entry->name) == 0))
        return;
    for (guint i = 0; i < all->len; i++) {
        const km_declaration *declaration = &g_array_index(all, km_declaration, i);
        if (called || !declaration->is_function)
            need(work, declaration->item);
    }
    if (called && !work->slice->undefined && !km_unit_defines(work->unit, name))
        work->slice->undefined = g_strdup(name);
}

static void follow(slicer *work, const km_item *item) {
    for (guint i = 0; item->macros && i < item->macros->len; i++)
        need(work, item->macros->pdata[i]);
    const km_token *tokens = km_token_array(work->unit->expanded);
    for (guint i = item->from; i < item->to; i++) {
        if (tokens[i].kind != KM_TOKEN_NAME ||
            (i && (km_token_is(&tokens[i - 1], ".") || km_token_is(&tokens[i - 1], "->"))))
            continue;
        if (item == work->entry->item && work->entry->hides &&
            g_strv_contains(work->entry->hides, tokens[i].text))
            continue;
        char *name = (char *)tokens[i].text;
        bool is_new = g_hash_table_add(work->names, name);
        if (i + 1 < item->to && km_token_is(&tokens[i + 1], "(")) {
            if (g_hash_table_add(work->called, name))
                need_declarations(work, name, true);
        } else if (is_new || strcmp(name, work->entry->name) == 0) {
            need_declarations(work, name, false);
        }
    }
}

static gboolean key_has_part(void *key, G_GNUC_UNUSED void *value, void *part) {
    return strstr(key, part) != NULL;
}

static bool pragma_matters(const slicer *work, const km_item *item) {
    const km_written *words = &g_array_index(work->unit->written, km_written, item->first);
    if (item->last - item->first < 4 || !km_token_is(words[3].token, "EXTENSION"))
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(extension_uses); i++)
        if (strstr(words[4].token->text, extension_uses[i][0]))
            return extension_uses[i][1][0] &&
                   g_hash_table_find(work->names, key_has_part, (char *)extension_uses[i][1]);
    return true;
}

/* The value of a definition that may stay symbolic, or NULL. One that a condition has used cannot:
 * the branches that another value would take are gone. */
static char *open_value(const slicer *work, const km_item *item) {
    const km_macro *macro = item->macro;
    km_constant value;
    bool marked = item->supply && item->supply->open;
    if (item->kind != KM_ITEM_DEFINE || item->tested || item->removal || macro->parameters ||
        !(marked || item->chooser) ||
        g_hash_table_lookup(work->unit->macros->defined, macro->name) != macro)
        return NULL;
    const km_token *number = macro->body;
    if (macro->body_count == 3 && km_token_is(number, "("))
        number++;
    else if (macro->body_count != 1)
        return NULL;
    if (number->kind != KM_TOKEN_NUMBER || !km_evaluate(number, 1, NULL, NULL, &value))
        return NULL;
    return marked || (!value.is_real && value.whole >= LEAST_SIZE) ? g_strdup(number->text) : NULL;
}

json_t *km_slice_record(km_slice *slice, const char *name, const char *value, const char *source) {
    json_t *record = json_pack("{ss}", "source", source);
    if (value)
        json_object_set_new(record, "value", km_json_string(value));
    g_autofree char *key = g_utf8_make_valid(name, -1);
    json_object_set_new(slice->macros, key, record);
    return record;
}

static void record_supply(km_slice *slice, const km_supply *supply) {
    if (supply && supply->value)
        km_slice_record(slice, supply->name, supply->value, supply->source);
}

/* Moves the open macros from the source to the options. */
static void settle_macros(slicer *work) {
    g_autoptr(GString) options = g_string_new(NULL);
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < work->unit->consulted->len; i++)
        record_supply(work->slice, work->unit->consulted->pdata[i]);
    for (guint i = 0; i < work->found->len; i++) {
        const km_item *item = work->found->pdata[i];
        record_supply(work->slice, item->supply);
        g_autofree char *value = open_value(work, item);
        if (!value)
            continue;
        g_hash_table_remove(work->needed, item);
        g_string_append_printf(options, " -D%s=%s", item->macro->name, value);
        g_string_append_printf(names, " %s", item->macro->name);
        km_slice_record(work->slice, item->macro->name, value,
                        item->supply ? item->supply->source : "selected");
    }
    work->slice->options = g_strdup(g_strchug(options->str));
    work->slice->open_macros = g_strdup(g_strchug(names->str));
}

static int by_place(const void *a, const void *b) {
    guint x = (*(km_item *const *)a)->first, y = (*(km_item *const *)b)->first;
    return (x > y) - (x < y);
}

/* Adds the pragmas and removals that stand before the last of the needed code. */
static void need_directives(slicer *work) {
    guint last = 0, reached = work->found->len;
    for (guint i = 0; i < reached; i++)
        last = MAX(last, ((km_item *)work->found->pdata[i])->last);
    for (guint i = 0; i < reached; i++) {
        const km_item *removal = ((km_item *)work->found->pdata[i])->removal;
        if (removal && removal->first < last)
            need(work, removal);
    }
    for (guint i = 0; i < work->unit->items->len; i++) {
        const km_item *item = work->unit->items->pdata[i];
        if (item->kind == KM_ITEM_PRAGMA && item->first < last && pragma_matters(work, item))
            need(work, item);
    }
    g_ptr_array_sort(work->found, by_place);
}

typedef struct {
    GString *text;
    const km_item *previous;
} printer;

static void print_written(printer *out, const km_written *written, guint index, bool nested) {
    km_token token = *written->token;
    const km_item *item = written->item;
    bool starts = index == item->first;
    /* OpenCL C has no raw strings, so Clang would obey the directives inside one. */
    if (token.kind == KM_TOKEN_STRING && token.text[0] == 'R')
        token.text = "@";
    if (starts && !nested) {
        bool same_kind =
            out->previous && (out->previous->kind == KM_ITEM_CODE) == (item->kind == KM_ITEM_CODE);
        bool both_short = same_kind && (item->kind != KM_ITEM_CODE ||
                                        MAX(item->last - item->first,
                                            out->previous->last - out->previous->first) < 12);
        token = (km_token){.text = token.text, .breaks = both_short ? 1 : 2};
    } else if (item != out->previous && !token.breaks) {
        token.breaks = 1;
    }
    km_token_print(out->text, &token);
    out->previous = item;
}

static char *print(const slicer *work) {
    printer out = {.text = g_string_new(NULL)};
    guint next = 0;
    for (guint i = 0; i < work->found->len; i++) {
        const km_item *item = work->found->pdata[i];
        if (!g_hash_table_contains(work->needed, item))
            continue;
        /* A declaration's range also holds the directives that stand inside it. */
        for (next = MAX(next, item->first); next <= item->last; next++) {
            const km_written *written = &g_array_index(work->unit->written, km_written, next);
            if (written->item == item || g_hash_table_contains(work->needed, written->item))
                print_written(&out, written, next, written->item != item);
            if (written->token == work->entry->hash)
                work->slice->mark = out.text->len - strlen(written->token->text);
        }
    }
    g_string_append_c(out.text, '\n');
    return g_string_free(out.text, false);
}

km_slice *km_slice_new(const km_unit *unit, const km_entry *entry) {
    g_autoptr(GHashTable) needed = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) called = g_hash_table_new(g_str_hash, g_str_equal);
    slicer work = {unit, entry, g_new0(km_slice, 1), needed, found, names, called};
    work.slice->macros = json_object();
    need(&work, entry->item);
    for (guint i = 0; i < found->len; i++)
        follow(&work, found->pdata[i]);
    need_directives(&work);
    settle_macros(&work);
    work.slice->source = print(&work);
    return work.slice;
}

void km_slice_free(km_slice *slice) {
    if (!slice)
        return;
    g_free(slice->source);
    g_free(slice->options);
    g_free(slice->open_macros);
    g_free(slice->undefined);
    json_decref(slice->macros);
    g_free(slice);
}
