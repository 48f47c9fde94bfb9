#include "harvest/file.h"

#include "harvest/literals.h"
#include "harvest/tree/licence.h"
#include "harvest/tree/settings.h"
#include "harvest/unit/declarations.h"
#include "harvest/unit/directives.h"

typedef struct {
    km_place place;
    km_settings settings;
    char *path, *licence;
    km_origin origin;
} description;

static void clear_description(description *file) {
    km_place_clear(&file->place);
    km_settings_clear(&file->settings);
    g_free(file->path);
    g_free(file->licence);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(description, clear_description)

static const char *first_of(const char *a, const char *b) {
    return a ? a : b;
}

/* The origin is filled in even where the settings are faulty. */
static void describe(description *about, km_harvester *harvester, const km_file *file,
                     const char *contents, GError **error) {
    km_settings_read(&about->settings, harvester->tree, file, error);
    about->place = km_layout_place(harvester->layout, harvester->tree, file);
    about->path = g_utf8_make_valid(km_path_below(file->path, file->root), -1);
    about->licence = km_licence_find(harvester->tree, file, contents, harvester->licences);
    about->origin =
        (km_origin){.suite = first_of(about->settings.suite, about->place.suite),
                    .program = first_of(about->settings.program, about->place.program),
                    .path = about->path,
                    .licence = first_of(about->settings.licence,
                                        first_of(about->licence, about->place.licence))};
}

void km_harvest_lost_file(km_harvester *harvester, const km_file *file, km_outcome outcome,
                          const char *reason, km_batch *into) {
    g_auto(description) about = {0};
    describe(&about, harvester, file, NULL, NULL);
    km_kernel_kind kind = harvester->takes_opencl ? KM_KIND_OPENCL : KM_KIND_OPENMP;
    km_add_unread(into, harvester->whole ? KM_KIND_PROGRAM : kind, &about.origin, outcome, reason);
}

/* A value that the host puts into the text stays a name if it looks like a macro, for the search to
 * find. Any other could be taken for one of the kernel's variables, so it spoils the text. */
static km_tokens *tokenize_literal(const km_literal *literal) {
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) faults = g_string_new(NULL);
    const km_hole *hole = (const km_hole *)(void *)literal->holes->data;
    for (const char *at = literal->text->str; *at; at++) {
        if (*at != KM_HOLE) {
            g_string_append_c(text, *at);
            continue;
        }
        g_autofree char *value = km_tokens_spell(hole->first, hole->count);
        if (!g_regex_match_simple("^[A-Z0-9_]+$", value, G_REGEX_RAW, 0))
            g_string_append(faults, "\n#error the host program assembles this kernel as it runs");
        g_string_append(text, value);
        hole++;
    }
    g_string_append(text, faults->str);
    return km_tokenize(text->str, literal->line);
}

/* The end of a list of parameters, or the end token if another kernel starts first. */
static const km_token *end_of_parameters(const km_tokens *tokens, const km_token *at) {
    for (int depth = 0; at->kind != KM_TOKEN_END && (depth += km_token_nesting(at)) > 0; at++)
        if (km_kernel_name(at))
            return tokens->at + tokens->count;
    return at;
}

/* Messages and comments can mention "kernel void" too, but have no body after it. A text
 * that ends among the parameters is the first piece of a kernel, and gets a row. */
static bool defines_kernel(const km_tokens *tokens) {
    for (const km_token *at = tokens->at; at->kind != KM_TOKEN_END; at++) {
        const km_token *name = km_kernel_name(at);
        const km_token *close = name ? end_of_parameters(tokens, name + 1) : NULL;
        if (close && (close->kind == KM_TOKEN_END ? km_token_is(at, "__kernel")
                                                  : km_token_in(close + 1, "{ # __attribute__")))
            return true;
    }
    return false;
}

/* `text = QUOTE(kernel ...)` is host code, whatever the file's name says. */
static bool assigns_kernel(const km_tokens *code) {
    for (const km_token *at = code->at; at->kind != KM_TOKEN_END; at++) {
        if (!km_token_is(at, "=") || at[1].kind != KM_TOKEN_NAME || !km_token_is(at + 2, "("))
            continue;
        for (const km_token *close = km_token_closing(at + 2); at + 1 < close; at++)
            if (km_kernel_name(at))
                return close->kind != KM_TOKEN_END;
    }
    return false;
}

/* The literals that hold code: kernels, or the types and helpers that the host puts before them. */
static GPtrArray *embedded_sources(const km_tokens *code) {
    GPtrArray *sources = g_ptr_array_new_with_free_func((GDestroyNotify)km_tokens_free);
    g_autoptr(GPtrArray) literals = km_literals_find(code);
    for (guint i = 0; i < literals->len; i++) {
        const km_literal *literal = literals->pdata[i];
        if (km_mentions_kernel(literal->text->str) ||
            (!literal->holes->len && strchr(literal->text->str, ';')))
            g_ptr_array_add(sources, tokenize_literal(literal));
    }
    km_stringified_find(code, sources);
    return sources;
}

static void extract_embedded(km_extraction job, const km_file *file, const char *contents) {
    g_autoptr(km_tokens) code = km_tokenize(contents, 1);
    g_autoptr(GPtrArray) sources = embedded_sources(code);
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(km_text));
    for (guint i = 0; i < sources->len; i++)
        g_array_append_val(pieces, ((km_text){file->path, sources->pdata[i]}));
    km_scope scope = *job.scope;
    scope.pieces = pieces;
    job.scope = &scope;
    for (guint i = 0; i < sources->len; i++)
        if (defines_kernel(sources->pdata[i]))
            km_extract(&job, &g_array_index(pieces, km_text, i));
    /* Some authors give a file of OpenCL C the ending .c. */
    scope.pieces = NULL;
    if (file->kind == KM_FILE_HOST && !km_batch_count(job.into, &km_kernels) &&
        defines_kernel(code))
        km_extract(&job, &(km_text){file->path, code});
}

/* A header is read as C, which its loops' rows then say if it is not. */
static void extract_loops(km_extraction job, const km_file *file, const char *contents) {
    g_autoptr(km_tokens) code = km_tokenize(contents, 1);
    km_scope scope = *job.scope;
    scope.is_c = true;
    scope.lists_serial = job.serial->parallelizer && km_file_is_c(file);
    job.scope = &scope;
    if (km_file_is_c(file) || g_str_has_suffix(file->name, ".h")) {
        km_extract(&job, &(km_text){file->path, code});
        return;
    }
    for (const km_token *at = code->at; at->kind != KM_TOKEN_END; at++) {
        job.origin.line = at->line;
        if (km_is_loop_directive(at))
            km_add_unread(job.into, KM_KIND_OPENMP, &job.origin, KM_UNSUPPORTED,
                          "the loop is in C++");
    }
}

static void harvest_program(km_harvester *harvester, const km_file *file, km_batch *into) {
    g_autoptr(GError) error = NULL;
    g_autofree char *contents = km_tree_read(harvester->tree, file->path, &error);
    if (!km_is_source(file->name) || (contents && !km_defines_main(contents)))
        return;
    g_prefix_error(&error, "the file ");
    g_auto(description) about = {0};
    describe(&about, harvester, file, contents, error ? NULL : &error);
    for (char *const *define = harvester->defines; define && *define; define++)
        km_supply_option(about.settings.supplies, *define, "option");
    if (error)
        km_add_unread(into, KM_KIND_PROGRAM, &about.origin, KM_UNREADABLE, error->message);
    else if (!km_harvest_whole(harvester->whole, harvester->tree, file, &about.settings,
                               about.origin, into, &error))
        km_add_unread(into, KM_KIND_PROGRAM, &about.origin, KM_UNKNOWN, error->message);
}

bool km_harvest_file(km_harvester *harvester, const km_file *file, km_batch *into,
                     GError **unread) {
    if (harvester->whole) {
        harvest_program(harvester, file, into);
        return true;
    }
    km_library_trim(harvester->library);
    km_clues_trim(harvester->clues);
    g_autoptr(GError) error = NULL;
    g_autofree char *contents = km_tree_read(harvester->tree, file->path, &error);
    bool has_kernels = harvester->takes_opencl && (file->kind == KM_FILE_KERNELS ||
                                                   (contents && km_mentions_kernel(contents)));
    bool has_loops =
        harvester->takes_openmp && file->kind != KM_FILE_KERNELS && contents &&
        (km_mentions_openmp(contents) || (harvester->parallelizer && km_file_is_c(file)));
    if (!has_kernels && !has_loops)
        return !error || km_fail(unread, "%s %s", file->path, error->message);
    const km_text *text = contents && file->kind == KM_FILE_KERNELS
                              ? km_library_text(harvester->library, file->path, &error)
                              : NULL;
    g_prefix_error(&error, "the file ");
    g_auto(description) about = {0};
    describe(&about, harvester, file, contents, error ? NULL : &error);
    if (error) {
        km_add_unread(into, has_kernels ? KM_KIND_OPENCL : KM_KIND_OPENMP, &about.origin,
                      KM_UNREADABLE, error->message);
        return true;
    }
    for (char *const *define = harvester->defines; define && *define; define++)
        km_supply_option(about.settings.supplies, *define, "option");
    g_autoptr(GPtrArray) nearby = km_tree_nearby(harvester->tree, file->folder, file->root);
    km_scope scope = {harvester->library,
                      about.settings.include_folders,
                      nearby,
                      about.place.program_folder,
                      about.place.suite_folder,
                      NULL,
                      false,
                      false};
    g_auto(km_serial) serial = {.parallelizer = harvester->parallelizer};
    km_extraction job = {.frontend = harvester->frontend,
                         .lowering = harvester->lowering,
                         .serial = &serial,
                         .scope = &scope,
                         .clues = harvester->clues,
                         .supplies = about.settings.supplies,
                         .root = file->root,
                         .origin = about.origin,
                         .into = into};
    if (text && !assigns_kernel(text->tokens))
        km_extract(&job, text);
    if (has_kernels && !km_batch_count(into, &km_kernels) && km_mentions_kernel(contents))
        extract_embedded(job, file, contents);
    if (has_loops)
        extract_loops(job, file, contents);
    return true;
}
