/* The standard reserves these names, so a function that has one and no body is the library's. */
#include "analysis/loops/usage.h"

#include "formats/c/tokens.h"

static const struct {
    km_library_kind kind;
    bool has_precisions; /* also with f or l at the end */
    const char *names;
} groups[] = {
    {KM_LIBRARY_CHEAP, true,
     "fabs fmin fmax fdim fma copysign floor ceil trunc round lround llround"},
    {KM_LIBRARY_CHEAP, false, "abs labs llabs isnan isinf isfinite isnormal signbit"},
    {KM_LIBRARY_ROOT, true, "sqrt"},
    {KM_LIBRARY_PURE, true,
     "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp exp2 exp10 expm1 log "
     "log2 log10 log1p logb ilogb pow cbrt hypot erf erfc tgamma fmod remainder ldexp scalbn "
     "nextafter creal cimag conj cabs carg cexp clog csqrt cpow csin ccos"},
    {KM_LIBRARY_RETURNS, true, "modf frexp remquo sincos"},
    {KM_LIBRARY_READS, false, "strlen strnlen strcmp strncmp memcmp"},
    {KM_LIBRARY_COPIES, false, "memcpy memmove memset"},
    {KM_LIBRARY_ALLOCATES, false, "malloc calloc aligned_alloc"},
    {KM_LIBRARY_FREES, false, "free"},
    {KM_LIBRARY_STREAMS, false,
     "printf fprintf sprintf snprintf scanf fscanf sscanf fread fwrite puts fputs putchar fputc"},
};

static const char cheap_builtins[] =
    "inf inff huge_val huge_valf isinf_sign expect popcount popcountl "
    "popcountll clz clzl clzll ctz ctzl ctzll bswap16 bswap32 bswap64";

/* Programs do declare their own `void log(const char *)`. */
static bool is_numerical(const km_c_type *type) {
    bool numerical = type->element->kind != KM_C_TYPE_VOID;
    for (int64_t i = 0; i < type->length; i++)
        numerical &= !type->parameters[i]->element;
    return numerical;
}

km_library_kind km_library_kind_of(const km_c_symbol *function) {
    if (!function || function->value || function->is_static)
        return KM_LIBRARY_UNKNOWN;
    bool built_in = g_str_has_prefix(function->name, "__builtin_");
    const char *name = function->name + (built_in ? strlen("__builtin_") : 0);
    if (built_in && km_word_in(name, cheap_builtins))
        return KM_LIBRARY_CHEAP;
    bool suffixed = g_str_has_suffix(name, "f") || g_str_has_suffix(name, "l");
    g_autofree char *stem = g_strndup(name, strlen(name) - suffixed);
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++)
        if (km_word_in(name, groups[i].names) ||
            (groups[i].has_precisions && km_word_in(stem, groups[i].names)))
            return groups[i].kind > KM_LIBRARY_PURE || built_in || is_numerical(function->type)
                       ? groups[i].kind
                       : KM_LIBRARY_UNKNOWN;
    return KM_LIBRARY_UNKNOWN;
}
