#include "harvest/missing/guess.h"

#include "harvest/unit/expression.h"

typedef struct {
    bool as_type, as_qualifier, as_shift, in_square, cast_like, as_value;
    int arguments; /* -1 if it is not called */
} usage;

/* The first row with a part of the name, in lower case, wins. */
typedef struct {
    const char *parts, *value;
} hint;

static const hint qualifier_hints[] = {
    {"global", "__global"}, {"local shared", "__local"}, {"constant", "__constant"}, {NULL, ""}};
static const hint type_hints[] = {{"uint index idx size key", "uint"},
                                  {"int count", "int"},
                                  {"double", "double"},
                                  {"uchar byte", "uchar"},
                                  {NULL, "float"}};
static const hint number_hints[] = {{"use_ enable ispow is_ has_ flag", "1"},
                                    {"radius halo unroll log shift bits steps channels vec", "4"},
                                    {"block tile", "16"},
                                    {NULL, "64"}};
static const hint function_hints[] = {
    {"max", "max(a, b)"}, {"min", "min(a, b)"}, {"mul", "((a) * (b))"}, {NULL, "((a) + (b))"}};

static const char *const standard_types[][2] = {
    {"int8_t", "char"}, {"uint8_t", "uchar"}, {"int16_t", "short"}, {"uint16_t", "ushort"},
    {"int32_t", "int"}, {"uint32_t", "uint"}, {"int64_t", "long"},  {"uint64_t", "ulong"}};

static const char *hinted(const hint *hints, const char *name) {
    g_autofree char *lower = g_ascii_strdown(name, -1);
    for (; hints->parts; hints++) {
        g_auto(GStrv) parts = g_strsplit(hints->parts, " ", -1);
        for (char **part = parts; *part; part++)
            if (strstr(lower, *part))
                return hints->value;
    }
    return hints->value;
}

static int count_arguments(const km_token *open, const km_token *end) {
    int count = open + 1 < end && !km_token_is(open + 1, ")"), depth = 0;
    for (const km_token *at = open; at < end && (depth += km_token_nesting(at)) > 0; at++)
        count += depth == 1 && km_token_is(at, ",");
    return count;
}

/* There are three more tokens after `at`. */
static void note_use(usage *use, const km_token *at, const km_token *before, const km_token *end) {
    const km_token *next = at + 1;
    bool declares = km_token_in(before, "const volatile __global global __local local __constant "
                                        "constant __private private typedef");
    if (next->kind == KM_TOKEN_NAME && !km_token_is(before, "unroll")) {
        bool before_type = km_is_builtin_type(next->text) || km_token_is(before, "*") ||
                           km_token_in(next, "const struct __global __local __kernel") ||
                           (at[2].kind == KM_TOKEN_NAME && !km_token_is(next, "const"));
        use->as_qualifier |= before_type && !km_token_is(next, "const");
        use->as_type |= !before_type || km_token_is(next, "const");
    } else if (km_token_is(next, "(")) {
        use->arguments = count_arguments(next, end);
    } else if (km_token_is(next, "*") && (declares || km_token_is(at + 2, ")"))) {
        use->as_type = true;
    } else if (km_token_is(before, "(") && km_token_is(next, ")") &&
               (at[2].kind == KM_TOKEN_NUMBER || km_token_is(at + 2, "("))) {
        use->cast_like = true;
    } else if (!km_token_is(before, "(") || !km_token_in(next, ") *")) {
        use->as_value = true;
    }
    use->as_shift |= km_token_in(before, "<< >>");
    use->in_square |=
        km_token_is(next, "]") && km_token_is(at + 2, "[") && km_token_is(at + 3, at->text);
}

static usage usage_of(const km_unit *unit, const char *name) {
    usage use = {.arguments = -1};
    const km_token nothing = {.text = ""};
    const km_token *start = km_token_array(unit->expanded), *end = start + unit->expanded->len;
    for (const km_token *at = start; end - at > 3; at++)
        if (km_token_is(at, name))
            note_use(&use, at, at > start ? at - 1 : &nothing, end);
    use.as_type |= use.cast_like && !use.as_value;
    return use;
}

static const char *standard_type(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(standard_types); i++)
        if (strcmp(name, standard_types[i][0]) == 0)
            return standard_types[i][1];
    return g_str_has_prefix(name, "cl_") && km_is_builtin_type(name + 3) ? name + 3 : NULL;
}

static bool looks_like_macro(const char *name, const usage *use) {
    if (name[0] == '_' || g_str_has_prefix(name, "CL_") || g_str_has_prefix(name, "CLK_"))
        return false;
    g_autofree char *upper = g_ascii_strup(name, -1);
    return strcmp(name, upper) == 0 ||
           (use->as_type && g_regex_match_simple("^(real|fp|scalar|value|dtype|data|float|num)"
                                                 "_?(t|type)?[0-9]*$",
                                                 name, G_REGEX_CASELESS | G_REGEX_RAW, 0));
}

static char *guess_type(const char *name, unsigned attempt) {
    const char *scalar = attempt == 1 ? "int" : hinted(type_hints, name);
    const char *width = name + strcspn(name, "0123456789");
    return g_strconcat(scalar,
                       km_word_in(width, "2 3 4 8") ? width
                       : attempt == 2               ? "4"
                                                    : "",
                       NULL);
}

static bool guess_function(const char *name, int arguments, GPtrArray *supplies) {
    static const char *const parameters[] = {"(a)", "(a, b)", "(a, b, c)"};
    if (arguments < 1 || arguments > 3)
        return false;
    const char *bodies[] = {"(a)", hinted(function_hints, name), "((a) * (b) + (c))"};
    g_autofree char *head = g_strconcat(name, parameters[arguments - 1], NULL);
    km_supplies_add(supplies, head, bodies[arguments - 1], "guessed");
    return true;
}

bool km_guess(const km_unit *unit, const char *name, const km_clue *clue, unsigned attempt,
              GPtrArray *supplies) {
    usage use = usage_of(unit, name);
    const char *standard = standard_type(name);
    if (!standard && !clue && !looks_like_macro(name, &use))
        return false;
    if (standard || use.as_type) {
        g_autofree char *type = standard ? g_strdup(standard) : guess_type(name, attempt);
        km_supplies_add(supplies, name, type, "guessed");
    } else if (use.as_qualifier) {
        km_supplies_add(supplies, name, hinted(qualifier_hints, name), "guessed");
    } else if (use.arguments >= 0) {
        return guess_function(name, use.arguments, supplies);
    } else {
        const char *size = use.as_shift ? "4" : use.in_square ? "16" : hinted(number_hints, name);
        km_supplies_add(supplies, name, clue && clue->is_real ? "2.0f" : size, "guessed")->open =
            true;
    }
    return true;
}
