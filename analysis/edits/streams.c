/* Faster input and output, with the same bytes on each stream. */
#include "analysis/edits/candidates.h"

#include "formats/c/tokens.h"

/* With any of these, when a buffer is written can change what is written, or whether. */
static const char unbuffered[] =
    "fork vfork clone daemon system popen posix_spawn posix_spawnp execl execle execlp execv "
    "execve "
    "execvp _exit _Exit quick_exit abort __builtin_abort __builtin_trap raise kill alarm signal "
    "sigaction syscall write writev pwrite dprintf dup dup2 dup3 close lseek fileno fdopen freopen "
    "setbuf setbuffer setlinebuf setvbuf dlopen";
static const char threads[] =
    "pthread_create thrd_create clone dlopen thread jthread async execution timer_create";

static bool uses(const km_candidates *all, const char *names) {
    g_auto(GStrv) each = g_strsplit(names, " ", -1);
    for (char **name = each; *name; name++)
        if (g_hash_table_contains(all->library, *name) ||
            (all->tree->is_cplusplus && g_hash_table_contains(all->words, *name)))
            return true;
    return false;
}

/* The body of a main that nothing calls. */
static const km_c_node *main_body(const km_candidates *all) {
    const km_c_symbol *function = km_c_lookup(all->tree->unit, "main");
    const km_c_node *body = function ? function->value : NULL;
    bool usable = body && body->kind == KM_C_BLOCK && body->span.file == all->file &&
                  !body->span.begins_in_macro && !function->address_taken &&
                  !km_use_of(all->plan.usage, function)->writes->len;
    return usable && !all->is_c89 ? body : NULL;
}

/* The share of the loops that call one of these functions, with this stream if one is given. */
static double weight_of_calls(const km_candidates *all, const char *names, const char *stream) {
    g_autoptr(GPtrArray) found = km_c_find(all->tree->unit, KM_C_NAME);
    double most = 0;
    for (unsigned i = 0; i < found->len; i++) {
        const km_c_node *name = found->pdata[i];
        if (name->symbol->is_system &&
            (km_word_in(name->symbol->name, names) || g_str_equal(name->symbol->name, stream)))
            most = MAX(most, km_weight_of(all, name));
    }
    return most;
}

static void offer_buffer(km_candidates *all, const km_c_node *body, const char *stream,
                         const char *writers, double prior) {
    double weight = weight_of_calls(all, writers, stream);
    if (weight <= 0 || km_c_lookup(body, stream))
        return;
    unsigned edit = km_offer(all, (km_edit){.kind = "buffer", .prior = prior, .weight = weight},
                             (km_action){.node = body}, "give %s a buffer of 64 KB", stream);
    km_open_block_with(all, edit, body,
                       g_strdup_printf("static char km_%s_buffer[1 << 16];\n"
                                       "setvbuf(%s, km_%s_buffer, _IOFBF, sizeof km_%s_buffer);",
                                       stream, stream, stream, stream));
}

static const char *unlocked_form(const km_c_node *call) {
    static const char *const forms[][2] = {{"getchar", "getchar_unlocked"},
                                           {"putchar", "putchar_unlocked"},
                                           {"getc fgetc", "getc_unlocked"},
                                           {"putc fputc", "putc_unlocked"}};
    for (size_t i = 0; call->symbol && call->symbol->is_system && i < G_N_ELEMENTS(forms); i++)
        if (km_word_in(call->symbol->name, forms[i][0]))
            return forms[i][1];
    return NULL;
}

/* Adds to an edit, which is offered with its first name. */
static void replace_name(km_candidates *all, unsigned edit, km_edit made, const char *description,
                         const km_c_node *name, const char *text) {
    if (edit == all->graph->count)
        km_offer(all, made, (km_action){.node = name}, "%s", description);
    km_edit *offered = &all->graph->edits[edit];
    offered->weight = MAX(offered->weight, km_weight_of(all, name));
    km_add_patch(all, edit,
                 (km_patch){KM_PATCH_REPLACE, name->span.begin, name->span.end, g_strdup(text)});
}

static void offer_unlocked(km_candidates *all) {
    g_autoptr(GPtrArray) calls = km_c_find(all->tree->unit, KM_C_CALL);
    unsigned edit = all->graph->count;
    for (unsigned i = 0; i < calls->len; i++) {
        const km_c_node *call = calls->pdata[i], *name = call->children[0];
        const char *form = unlocked_form(call);
        if (form && name->span.file == all->file && !name->span.begins_in_macro &&
            !g_hash_table_contains(all->words, form))
            replace_name(all, edit, (km_edit){.kind = "unlocked", .prior = 0.6},
                         "read and write characters without locking the stream", name, form);
    }
}

static bool has_threads(const km_candidates *all) {
    return uses(all, threads) || g_hash_table_contains(all->words, "omp");
}

/* Whether one of these headers is included, by the main file, before this place. */
static bool follows(const km_candidates *all, const char *headers, size_t offset) {
    g_autofree char *pattern =
        g_strdup_printf("^\\s*#\\s*include\\s*<(%s|bits/stdc\\+\\+\\.h)>", headers);
    g_autofree char *before = g_strndup(all->file->text, offset);
    return g_regex_match_simple(pattern, before, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

static bool find_own_code(const km_c_node *node, void *data) {
    const km_c_symbol *record = node->type ? node->type->record : NULL;
    *(bool *)data |= (node->kind == KM_C_NAME && node->symbol->kind == KM_C_SYMBOL_FUNCTION &&
                      !node->symbol->is_system) ||
                     (node->kind == KM_C_OPAQUE && record &&
                      (!record->is_system || strstr(node->type->name, "stream")));
    return true;
}

/* Whether the program's own code, or a stream, may run before main. */
static bool starts_early(const km_candidates *all) {
    bool found = false;
    for (size_t i = 0; all->tree->is_cplusplus && i < all->tree->unit->count; i++)
        if (all->tree->unit->children[i]->symbol->kind == KM_C_SYMBOL_VARIABLE)
            km_c_walk(all->tree->unit->children[i], find_own_code, &found);
    return found || g_hash_table_contains(all->words, "constructor");
}

/* Whether a name ends a line of a statement that writes to cout. */
static bool is_line_end(const km_candidates *all, const km_c_node *name) {
    const km_c_node *whole = name;
    while (km_c_is(whole->parent, KM_C_OPAQUE, "CallExpr UnexposedExpr"))
        whole = whole->parent;
    if (!name->symbol->is_system || !g_str_equal(name->symbol->name, "endl") ||
        name->span.file != all->file || whole->span.file != all->file || name->span.begins_in_macro)
        return false;
    g_autofree char *before =
        g_strndup(all->file->text + whole->span.begin, name->span.begin - whole->span.begin);
    return g_regex_match_simple("^(std::)?cout\\b(?s:.*)<<\\s*$", before, G_REGEX_RAW, 0);
}

static void offer_newlines(km_candidates *all) {
    g_autoptr(GPtrArray) names = km_c_find(all->tree->unit, KM_C_NAME);
    unsigned edit = all->graph->count;
    for (unsigned i = 0; i < names->len; i++)
        if (is_line_end(all, names->pdata[i]))
            replace_name(all, edit, (km_edit){.kind = "newline", .prior = KM_LIKELY},
                         "end the lines of cout without flushing it", names->pdata[i], "'\\n'");
}

static void offer_statement(km_candidates *all, const km_c_node *body, const char *kind,
                            const char *description, const char *statement) {
    double weight = 0;
    for (unsigned i = 0; i < all->plan.loops->len; i++) {
        const km_c_node *loop = ((const km_loop_plan *)all->plan.loops->pdata[i])->loop;
        g_autofree char *text = km_copy_of(&loop->span);
        if (g_regex_match_simple("\\b(cin|cout)\\b", text, G_REGEX_RAW, 0))
            weight = MAX(weight, km_weight_of(all, loop));
    }
    unsigned edit = km_offer(all, (km_edit){.kind = kind, .prior = KM_LIKELY, .weight = weight},
                             (km_action){.node = body}, "%s", description);
    km_open_block_with(all, edit, body, g_strdup(statement));
}

static void offer_iostreams(km_candidates *all, const km_c_node *body) {
    static const char standard_files[] =
        "stdin stdout stderr printf vprintf puts putchar putchar_unlocked scanf vscanf getchar "
        "getchar_unlocked gets perror wprintf wscanf putwchar getwchar read";
    if (uses(all, "rdbuf"))
        return;
    /* A width that is pending would pad a character, and not endl. */
    if (!uses(all, "setw width"))
        offer_newlines(all);
    if (!follows(all, "iostream", body->span.begin))
        return;
    if (uses(all, "cin") && uses(all, "cout") && !uses(all, "tie"))
        offer_statement(all, body, "untie", "do not flush cout before each read of cin",
                        "std::cin.tie(0);");
    if (uses(all, "cin cout") && !uses(all, standard_files) && !uses(all, "sync_with_stdio") &&
        !has_threads(all) && !starts_early(all))
        offer_statement(all, body, "unsync", "let cin and cout keep buffers of their own",
                        "std::ios::sync_with_stdio(false);");
}

void km_offer_streams(km_candidates *all) {
    const km_c_node *body = main_body(all);
    if (!body || !all->is_whole)
        return;
    bool may_buffer = !uses(all, unbuffered);
    if (may_buffer && all->tree->is_cplusplus)
        offer_iostreams(all, body);
    if (!follows(all, "stdio\\.h|cstdio", body->span.begin))
        return;
    if (may_buffer && !starts_early(all)) {
        offer_buffer(all, body, "stdout", "printf puts putchar", KM_POSSIBLE);
        offer_buffer(all, body, "stderr", "", KM_LIKELY);
    }
    if (!all->is_strict && !has_threads(all))
        offer_unlocked(all);
}
