#include "harvest/openmp/openmp.h"

#include "harvest/openmp/outline.h"
#include "harvest/unit/expression.h"

enum { LEAST_SIZE = 8, DEEPEST_MACRO = 8 };

/* Old programs use these without including them. */
static const char *const usual_headers[] = {"math.h", "stdlib.h", "float.h", "limits.h", "omp.h"};

static gboolean declares_function(void *name G_GNUC_UNUSED, void *all, void *item) {
    const GArray *declarations = all;
    for (guint i = 0; i < declarations->len; i++) {
        const km_declaration *one = &g_array_index(declarations, km_declaration, i);
        if (one->item == item && one->is_function)
            return true;
    }
    return false;
}

/* The function's own name, with the loop's number if there are several. */
static char *name_of(const km_unit *unit, const km_entry *entry) {
    GHashTableIter each;
    void *name = NULL, *all;
    bool found = false;
    for (g_hash_table_iter_init(&each, unit->declarations);
         !found && g_hash_table_iter_next(&each, &name, &all);)
        found = declares_function(name, all, entry->item);
    unsigned count = 0, number = 0;
    for (guint i = 0; i < unit->entries->len; i++) {
        const km_entry *other = &g_array_index(unit->entries, km_entry, i);
        count += other->item == entry->item && other->is_serial == entry->is_serial;
        number = other == entry ? count : number;
    }
    bool is_numbered = !found || count > 1 || entry->is_serial || g_str_equal(name, "main");
    return is_numbered ? g_strdup_printf("%s_%s%u", found ? (char *)name : "loop",
                                         entry->is_serial ? "for" : "", number)
                       : g_strdup(name);
}

static char *with_headers(const GPtrArray *headers, const char *source) {
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < headers->len; i++)
        g_string_append_printf(text, "#include <%s>\n", (const char *)headers->pdata[i]);
    g_string_append_printf(text, "%s%s", text->len ? "\n" : "", source);
    return g_string_free(text, false);
}

static bool compiles(const km_extraction *job, const km_slice *slice, const GPtrArray *headers,
                     GPtrArray *unknown, GError **error) {
    g_autofree char *source = with_headers(headers, slice->source);
    km_code code = {
        .source = source, .options = slice->options, .kind = KM_KIND_OPENMP, .threaded = true};
    return job->frontend->check(&code, unknown, error);
}

static GPtrArray *all_headers(const km_unit *unit) {
    GPtrArray *headers = g_ptr_array_copy(unit->system_headers, NULL, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(usual_headers); i++)
        if (!g_ptr_array_find_with_equal_func(headers, usual_headers[i], g_str_equal, NULL))
            g_ptr_array_add(headers, (char *)usual_headers[i]);
    return headers;
}

/* Gives the kernel the fewest headers that it compiles with. Most need none, or the first. */
static bool add_headers(const km_extraction *job, const km_unit *unit, km_slice *slice,
                        GPtrArray *unknown, GError **error) {
    g_autoptr(GPtrArray) headers = g_ptr_array_new();
    if (compiles(job, slice, headers, NULL, NULL))
        return true;
    g_ptr_array_add(headers, (char *)usual_headers[0]);
    if (!compiles(job, slice, headers, NULL, NULL)) {
        g_ptr_array_unref(headers);
        headers = all_headers(unit);
        if (!compiles(job, slice, headers, unknown, error))
            return false;
        for (guint i = headers->len; i-- > 0;) {
            void *header = g_ptr_array_steal_index(headers, i);
            if (!compiles(job, slice, headers, NULL, NULL))
                g_ptr_array_insert(headers, (gint)i, header);
        }
    }
    g_autofree char *bare = slice->source;
    slice->source = with_headers(headers, bare);
    return true;
}

static bool no_names(const char *name G_GNUC_UNUSED, km_constant *value G_GNUC_UNUSED,
                     void *data G_GNUC_UNUSED) {
    return false;
}

/* Opens the macros among these tokens that are sizes, or that such macros are made of. */
static void open_sizes(const km_unit *unit, const km_token *tokens, size_t count, unsigned depth,
                       GPtrArray *supplies) {
    for (size_t i = 0; i < count && depth < DEEPEST_MACRO; i++) {
        const km_macro *macro = g_hash_table_lookup(unit->macros->defined, tokens[i].text);
        km_constant value;
        if (!macro || km_supplies_find(supplies, macro->name))
            continue;
        if (macro->parameters ||
            !km_evaluate(macro->body, macro->body_count, no_names, NULL, &value)) {
            open_sizes(unit, macro->body, macro->body_count, depth + 1, supplies);
        } else if (!value.is_real && value.whole >= LEAST_SIZE) {
            g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, value.whole);
            km_supplies_add(supplies, macro->name, number, "default")->open = true;
        }
    }
}

static void keep_open(const km_slice *function, GPtrArray *supplies) {
    g_auto(GStrv) names = g_strsplit(function->open_macros, " ", -1);
    for (char **name = names; *name; name++) {
        const json_t *record = json_object_get(function->macros, *name);
        km_supplies_add(supplies, *name, km_json_get_text(record, "value"),
                        km_json_get_text(record, "source"))
            ->open = true;
    }
}

/* The new function with what it needs, out of a file that had what the old one needed. */
static km_slice *slice_again(const km_unit *unit, const km_slice *function,
                             const km_outline *outline) {
    g_autoptr(GPtrArray) supplies = km_supplies_new();
    keep_open(function, supplies);
    g_autoptr(km_tokens) bounds = km_tokenize(outline->bounds ? outline->bounds : "", 1);
    open_sizes(unit, bounds->at, bounds->count, 0, supplies);
    g_autoptr(km_tokens) tokens = km_tokenize(outline->text, 1);
    km_text text = {.tokens = tokens};
    g_autoptr(km_unit) again =
        km_unit_new(&(km_unit_input){.text = &text, .supplies = supplies, .is_c = true});
    if (!again->entries->len)
        return NULL;
    km_entry entry = g_array_index(again->entries, km_entry, again->entries->len - 1);
    entry.hides = (const char *const *)outline->hides;
    km_slice *slice = km_slice_new(again, &entry);
    const char *name;
    json_t *record;
    json_object_foreach(function->macros, name, record) {
        if (!json_object_get(slice->macros, name) && !km_supplies_find(supplies, name))
            json_object_set(slice->macros, name, record);
    }
    return slice;
}

static GStrv clang_options(const km_slice *slice) {
    g_autofree char *line = g_strconcat("-std=gnu17 -fsigned-char ", slice->options, NULL);
    return g_strsplit(g_strchomp(line), " ", -1);
}

/* Gives a serial loop the directive that the parallelizer has for it. */
static km_outcome add_directive(const km_extraction *job, const km_unit *unit, km_slice *slice,
                                GError **error) {
    g_autofree char *source = with_headers(unit->system_headers, slice->source);
    g_auto(GStrv) options = clang_options(slice);
    km_c_source input = {
        .path = "region.c", .text = source, .options = (const char *const *)options};
    g_autofree char *directive = km_serial_directive(
        job->serial, &input, slice->mark + strlen(source) - strlen(slice->source), error);
    if (!directive || !*directive)
        return directive ? KM_UNKNOWN : KM_BUILD_FAILED;
    GString *text = g_string_new(slice->source);
    g_free(slice->source);
    slice->source = g_string_free(g_string_insert(text, (gssize)slice->mark, directive), false);
    km_slice_record(slice, "#pragma omp", NULL, "parallelized");
    return KM_OK;
}

static const km_c_node *statement_at(const km_c_tree *tree, size_t mark) {
    for (guint i = 0; i < tree->pragmas->len; i++) {
        const km_c_pragma *pragma = tree->pragmas->pdata[i];
        if (pragma->span.begin == mark && pragma->statement &&
            km_loop_directive(pragma->statement) && km_c_function_of(pragma->statement))
            return pragma->statement;
    }
    return NULL;
}

static bool is_nested(const km_c_node *loop) {
    for (const km_c_node *outer = loop->parent; outer; outer = outer->parent)
        if (km_loop_directive(outer))
            return true;
    return false;
}

/* Errors elsewhere in the function do no harm. */
static bool is_sound(const km_c_tree *tree, const km_c_node *loop, GError **error) {
    for (guint i = 0; i < tree->errors->len; i++) {
        const km_c_error *fault = tree->errors->pdata[i];
        if (!loop || (fault->span.file == loop->span.file &&
                      fault->span.begin >= loop->span.begin && fault->span.begin < loop->span.end))
            return km_fail(error, "%s", fault->message);
    }
    return loop || km_fail(error, "no loop in a function follows the directive");
}

static km_outcome make_kernel(const km_extraction *job, const km_unit *unit, km_loop_kernel *made,
                              GPtrArray *unknown, GError **error) {
    g_autofree char *source = with_headers(unit->system_headers, made->slice->source);
    size_t mark = made->slice->mark + strlen(source) - strlen(made->slice->source);
    g_auto(GStrv) options = clang_options(made->slice);
    km_c_source input = {.path = "region.c",
                         .text = source,
                         .options = (const char *const *)options,
                         .tolerant = true};
    g_autoptr(km_c_tree) tree = job->lowering->lower(&input, error);
    const km_c_node *loop = tree ? statement_at(tree, mark) : NULL;
    if (loop && is_nested(loop))
        return KM_UNKNOWN;
    if (!tree || !is_sound(tree, loop, error))
        return KM_BUILD_FAILED;
    g_auto(km_outline) outline = {0};
    if (!km_outline_loop(tree, loop, made->name, unit->thread_private, &outline, error)) {
        if (!tree->errors->len)
            return KM_UNSUPPORTED;
        /* Clang leaves out what it cannot read, and the loop may have lacked only that. */
        const km_c_error *first = tree->errors->pdata[0];
        g_prefix_error(error, "%s; ", first->message);
        return KM_BUILD_FAILED;
    }
    km_slice *kernel = slice_again(unit, made->slice, &outline);
    if (!kernel) {
        km_fail(error, "its macros grow past the limit");
        return KM_UNREADABLE;
    }
    km_slice_free(made->slice);
    made->slice = kernel;
    if (!add_headers(job, unit, kernel, unknown, error))
        return KM_BUILD_FAILED;
    if (!kernel->undefined)
        return KM_OK;
    g_ptr_array_add(unknown, g_strdup(kernel->undefined));
    km_fail(error, "the function '%s' has no definition", kernel->undefined);
    return KM_BUILD_FAILED;
}

km_loop_kernel km_openmp_kernel(const km_extraction *job, const km_unit *unit,
                                const km_entry *entry, GPtrArray *unknown) {
    km_loop_kernel made = {.slice = km_slice_new(unit, entry), .name = name_of(unit, entry)};
    g_autoptr(GError) error = NULL;
    made.outcome = entry->is_serial ? add_directive(job, unit, made.slice, &error) : KM_OK;
    if (made.outcome == KM_OK)
        made.outcome = make_kernel(job, unit, &made, unknown, &error);
    made.reason = error ? g_strdup(error->message) : NULL;
    if (made.outcome == KM_BUILD_FAILED) {
        /* A variable whose type is unknown is lost on the way, and so is the name of that type. */
        g_autoptr(km_slice) function = km_slice_new(unit, entry);
        g_autoptr(GPtrArray) headers = all_headers(unit);
        compiles(job, function, headers, unknown, NULL);
    }
    return made;
}
