#include "harvest/unit/unit.h"

void km_unit_free(km_unit *unit) {
    if (!unit)
        return;
    km_macros_free(unit->macros);
    g_ptr_array_unref(unit->items);
    g_array_unref(unit->written);
    g_array_unref(unit->expanded);
    g_hash_table_unref(unit->declarations);
    g_array_unref(unit->entries);
    g_array_unref(unit->hidden);
    g_ptr_array_unref(unit->selectors);
    g_hash_table_unref(unit->skipped);
    g_ptr_array_unref(unit->consulted);
    g_ptr_array_unref(unit->own_tokens);
    g_ptr_array_unref(unit->system_headers);
    g_ptr_array_unref(unit->thread_private);
    g_free(unit->problem);
    g_free(unit);
}

const km_selector *km_unit_selector(const km_unit *unit, const char *name) {
    for (guint i = 0; i < unit->selectors->len; i++) {
        const km_selector *selector = unit->selectors->pdata[i];
        if (strcmp(selector->name, name) == 0)
            return selector;
    }
    return NULL;
}

bool km_unit_defines(const km_unit *unit, const char *name) {
    const GArray *declarations = g_hash_table_lookup(unit->declarations, name);
    for (guint i = 0; declarations && i < declarations->len; i++)
        if (g_array_index(declarations, km_declaration, i).is_defined)
            return true;
    return g_hash_table_contains(unit->macros->defined, name);
}

static void free_supply(void *data) {
    km_supply *supply = data;
    g_free(supply->name);
    g_free(supply->parameters);
    g_free(supply->value);
    g_free(supply);
}

GPtrArray *km_supplies_new(void) {
    return g_ptr_array_new_with_free_func(free_supply);
}

km_supply *km_supplies_add(GPtrArray *supplies, const char *name, const char *value,
                           const char *source) {
    km_supply *supply = g_new0(km_supply, 1);
    supply->name = g_strndup(name, strcspn(name, "("));
    supply->parameters = g_strdup(strchr(name, '('));
    supply->value = g_strdup(value);
    supply->source = source;
    g_ptr_array_add(supplies, supply);
    return supply;
}

const km_supply *km_supplies_find(const GPtrArray *supplies, const char *name) {
    for (guint i = supplies ? supplies->len : 0; i-- > 0;) {
        const km_supply *supply = supplies->pdata[i];
        if (strcmp(supply->name, name) == 0)
            return supply;
    }
    return NULL;
}
