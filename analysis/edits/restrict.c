/* Marks the pointer parameters through which alone a function reaches their memory. */
#include "analysis/edits/candidates.h"

typedef struct {
    const km_usage *usage;
    GArray *holders; /* km_holder: all through which the function reaches memory */
    bool is_closed, writes;
} reach;

static void add_holder(reach *state, km_holder holder) {
    for (unsigned i = 0; i < state->holders->len; i++)
        if (g_array_index(state->holders, km_holder, i).variable == holder.variable)
            return;
    g_array_append_val(state->holders, holder);
}

/* A function is closed if it calls only mathematics, and its pointers are all plain variables. */
static bool note_reach(const km_c_node *node, void *data) {
    reach *state = data;
    const km_c_symbol *variable = node->kind == KM_C_NAME ? km_c_variable(node) : NULL;
    bool is_pointer = node->type && node->type->kind == KM_C_TYPE_POINTER;
    if (node->kind == KM_C_CALL) {
        state->is_closed &= km_library_is_pure(km_library_kind_of(node->symbol));
    } else if (node->kind == KM_C_OPAQUE ||
               (is_pointer && (node->kind == KM_C_SUBSCRIPT || node->kind == KM_C_MEMBER ||
                               node->kind == KM_C_DEREFERENCE)) ||
               (is_pointer && node->kind == KM_C_CAST &&
                km_c_is_arithmetic(node->children[0]->type))) {
        state->is_closed = false;
    } else if (variable && is_pointer) {
        state->is_closed &= !km_c_is_global(variable) && km_is_plain_scalar(state->usage, variable);
        add_holder(state, (km_holder){variable, true});
    } else if (variable && km_c_is_global(variable)) {
        add_holder(state, (km_holder){variable, false});
    }
    state->writes |= km_c_is_written(node) && node->kind != KM_C_NAME;
    return true;
}

static bool is_alone(const reach *state, const km_c_symbol *parameter) {
    bool is_used = false, is_apart = true;
    for (unsigned i = 0; i < state->holders->len; i++) {
        km_holder other = g_array_index(state->holders, km_holder, i);
        is_used |= other.variable == parameter;
        is_apart &= other.variable == parameter ||
                    km_aliasing_of(state->usage, (km_holder){parameter, true}, other) == KM_APART;
    }
    return is_used && is_apart;
}

/* Where the qualifier goes: before the name that follows a star, or inside the first brackets. */
static bool find_room(const km_candidates *all, const km_c_symbol *parameter, uint32_t *offset) {
    const km_c_span *span = &parameter->span;
    bool is_array = parameter->declared->kind == KM_C_TYPE_ARRAY;
    if (span->file != all->file || span->ends_in_macro ||
        (is_array && (all->tree->is_cplusplus || all->is_c89)))
        return false;
    g_autofree char *name = g_regex_escape_string(parameter->name, -1);
    g_autofree char *pattern =
        is_array ? g_strconcat("\\b", name, "\\s*\\[()", NULL)
                 : g_strconcat("\\*\\s*(?:const\\s+)?()", name, "\\s*(?:$|\\)\\s*\\[)", NULL);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int found = 0;
    if (!g_regex_match_full(regex, span->file->text + span->begin, span->end - span->begin, 0, 0,
                            &match, NULL))
        return false;
    g_match_info_fetch_pos(match, 1, &found, NULL);
    *offset = span->begin + (uint32_t)found;
    return true;
}

static void offer_function(km_candidates *all, const km_c_symbol *function) {
    g_autoptr(GArray) holders = g_array_new(false, false, sizeof(km_holder));
    reach state = {all->plan.usage, holders, true, false};
    km_c_walk(function->value, note_reach, &state);
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GArray) offsets = g_array_new(false, false, sizeof(uint32_t));
    for (size_t i = 0;
         state.is_closed && state.writes && holders->len > 1 && i < function->member_count; i++) {
        const km_c_symbol *parameter = function->members[i];
        uint32_t offset = 0;
        if (!parameter->type->is_restrict && is_alone(&state, parameter) &&
            find_room(all, parameter, &offset)) {
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", parameter->name);
            g_array_append_val(offsets, offset);
        }
    }
    if (!offsets->len)
        return;
    unsigned edit = km_offer(all, (km_edit){.kind = "restrict", .prior = 0.7},
                             (km_action){.node = function->declaration},
                             "mark %s of %s as restrict", names->str, function->name);
    for (unsigned i = 0; i < offsets->len; i++) {
        uint32_t offset = g_array_index(offsets, uint32_t, i);
        km_add_patch(
            all, edit,
            (km_patch){KM_PATCH_REPLACE, offset, offset,
                       g_strdup(all->file->text[offset] == ']' ? "__restrict" : "__restrict ")});
    }
}

void km_offer_restrict(km_candidates *all) {
    for (unsigned i = 0; i < all->tree->symbols->len; i++) {
        const km_c_symbol *symbol = all->tree->symbols->pdata[i];
        if (symbol->kind == KM_C_SYMBOL_FUNCTION && symbol->value &&
            km_is_hot(all, symbol->declaration))
            offer_function(all, symbol);
    }
}
