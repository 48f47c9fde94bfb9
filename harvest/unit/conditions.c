#include "harvest/unit/conditions.h"

#include "harvest/unit/expression.h"

enum { MOST_SELECTORS = 256, MOST_VALUES = 16 };

/* What every driver defines. Nothing here says whose compiler or which device it is. */
static const struct {
    const char *value, *names;
} predefined[] = {
    {"120", "__OPENCL_VERSION__ __OPENCL_C_VERSION__ CL_VERSION_1_2"},
    {"110", "CL_VERSION_1_1"},
    {"100", "CL_VERSION_1_0"},
    {"1", "__ENDIAN_LITTLE__ __IMAGE_SUPPORT__ cl_khr_fp64 cl_khr_byte_addressable_store "
          "cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics "
          "cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics "
          "cl_khr_int64_base_atomics cl_khr_int64_extended_atomics"},
    {"1", "M_PI M_PI_2 M_PI_4 M_1_PI M_2_PI M_2_SQRTPI M_E M_LN2 M_LN10 M_LOG2E M_LOG10E M_SQRT2 "
          "M_SQRT1_2 M_PI_F M_E_F FLT_MAX FLT_MIN FLT_EPSILON DBL_MAX DBL_MIN DBL_EPSILON MAXFLOAT "
          "HUGE_VAL HUGE_VALF INFINITY NAN"},
    {"2147483647", "INT_MAX"},
    {"4294967295U", "UINT_MAX"},
    {"8", "CHAR_BIT"},
};

static const char *predefined_in_c(const char *name) {
    static const char *const values[][2] = {
        {"_OPENMP", "201811"}, {"__STDC_VERSION__", "201710"}, {"__GNUC__", "4"}};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        if (strcmp(name, values[i][0]) == 0)
            return values[i][1];
    return km_word_in(name, "__STDC__ __linux__ __unix__ __LP64__") ? "1" : NULL;
}

static const char *predefined_value(const km_unit *unit, const char *name) {
    if (unit->is_c)
        return predefined_in_c(name);
    for (size_t i = 0; i < G_N_ELEMENTS(predefined); i++)
        if (km_word_in(name, predefined[i].names))
            return predefined[i].value;
    return NULL;
}

/* Names that belong to compilers and drivers cannot be the host's to define. */
static km_selector *note_selector(km_unit *unit, const char *name) {
    if (name[0] == '_' || !g_ascii_strncasecmp(name, "cl_", 3) || km_word_in(name, "true false"))
        return NULL;
    km_selector *selector = (km_selector *)km_unit_selector(unit, name);
    if (!selector && unit->selectors->len < MOST_SELECTORS) {
        selector = g_new(km_selector, 1);
        *selector = (km_selector){name, g_array_new(false, false, sizeof(int64_t))};
        g_ptr_array_add(unit->selectors, selector);
    }
    return selector;
}

static void note_supply(km_unit *unit, const km_item *item, km_verdict *verdict) {
    if (!item->supply)
        return;
    verdict->from_outside = true;
    if (!g_ptr_array_find(unit->consulted, item->supply, NULL))
        g_ptr_array_add(unit->consulted, (km_supply *)item->supply);
}

static bool is_defined(km_unit *unit, const char *name, km_verdict *verdict) {
    const km_macro *macro = g_hash_table_lookup(unit->macros->defined, name);
    if (macro)
        note_supply(unit, macro->owner, verdict);
    if (macro || predefined_value(unit, name))
        return true;
    note_selector(unit, name);
    verdict->from_outside = true;
    return false;
}

static GArray *answer_defined(km_unit *unit, const km_token *at, const km_token *end,
                              km_verdict *verdict) {
    GArray *answered = km_token_array_new();
    for (; at < end; at++) {
        km_token token = *at;
        bool enclosed = km_token_is(at + 1, "(");
        if (km_token_is(at, "defined") && at + 1 + enclosed < end) {
            token.kind = KM_TOKEN_NUMBER;
            token.text = is_defined(unit, at[1 + enclosed].text, verdict) ? "1" : "0";
            at += enclosed ? 3 : 1;
        }
        g_array_append_val(answered, token);
    }
    return answered;
}

/* Notes the value that makes "name sign other" true. */
static void note_value(km_selector *selector, const km_token *sign, const km_token *other) {
    km_constant value;
    if (!km_token_in(sign, "== != > >= < <=") || other->kind == KM_TOKEN_NAME ||
        !km_evaluate(other, 1, NULL, NULL, &value) || value.whole == INT64_MAX)
        return;
    value.whole += km_token_is(sign, ">");
    for (guint i = 0; i < selector->values->len; i++)
        if (g_array_index(selector->values, int64_t, i) == value.whole)
            return;
    if (selector->values->len < MOST_VALUES)
        g_array_append_val(selector->values, value.whole);
}

static void answer_names(km_unit *unit, km_token *tokens, size_t count, km_verdict *verdict) {
    for (size_t i = 0; i < count; i++) {
        if (tokens[i].kind != KM_TOKEN_NAME)
            continue;
        const char *value = predefined_value(unit, tokens[i].text);
        km_selector *selector = value ? NULL : note_selector(unit, tokens[i].text);
        if (value)
            tokens[i] = (km_token){.text = value, .kind = KM_TOKEN_NUMBER};
        verdict->from_outside |= !value;
        if (selector && i + 2 < count)
            note_value(selector, &tokens[i + 1], &tokens[i + 2]);
        if (selector && i >= 2 && km_token_is(&tokens[i - 1], "=="))
            note_value(selector, &tokens[i - 1], &tokens[i - 2]);
    }
}

km_verdict km_condition(km_unit *unit, const km_token *directive, const km_token *end) {
    km_verdict verdict = {0};
    if (km_token_in(directive, "ifdef ifndef")) {
        verdict.holds = is_defined(unit, directive[1].text, &verdict);
        verdict.holds ^= km_token_is(directive, "ifndef");
        return verdict;
    }
    g_autoptr(GArray) answered = answer_defined(unit, directive + 1, end, &verdict);
    g_autoptr(GArray) full =
        km_macros_expand(unit->macros, km_token_array(answered), answered->len);
    GPtrArray *used = unit->macros->used;
    for (guint i = 0; i < used->len; i++) {
        km_item *item = ((km_macro *)used->pdata[i])->owner;
        item->tested = true;
        note_supply(unit, item, &verdict);
        if (item->supply && item->supply->open)
            verdict.chooser = item->supply;
    }
    g_ptr_array_set_size(used, 0);
    answer_names(unit, km_token_array(full), full->len, &verdict);
    km_constant value;
    verdict.holds =
        km_evaluate(km_token_array(full), full->len, NULL, NULL, &value) && value.whole != 0;
    if (value.is_too_deep)
        km_macros_stop(unit->macros, "conditions nest past the limit of 256");
    return verdict;
}
