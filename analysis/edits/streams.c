/* Faster input and output, with the same bytes on each stream. */
#include "analysis/edits/candidates.h"

#include "formats/tokens.h"

/* With any of these, when a buffer is written can change what is written, or whether. */
static const char unbuffered[] =
    "fork vfork clone daemon system popen posix_spawn posix_spawnp execl execle execlp execv "
    "execve "
    "execvp _exit _Exit quick_exit abort __builtin_abort __builtin_trap raise kill alarm signal "
    "sigaction syscall write writev pwrite dprintf dup dup2 dup3 close lseek fileno fdopen freopen "
    "setbuf setbuffer setlinebuf setvbuf dlopen";
static const char threads[] =
    "pthread_create thrd_create clone dlopen thread jthread async timer_create";

static bool uses(const km_candidates *all, const char *names) {
    g_auto(GStrv) each = g_strsplit(names, " ", -1);
    for (char **name = each; *name; name++)
        if (g_hash_table_contains(all->library, *name))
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

/* Takes the lines. */
static void open_main(km_candidates *all, unsigned edit, const km_c_node *body, char *lines) {
    const char *first = km_c_skip_blanks(all->file->text + body->span.begin + 1);
    km_add_patch(all, edit,
                 (km_patch){KM_PATCH_LINES_AFTER, (uint32_t)(first - all->file->text),
                            body->span.begin + 1, lines});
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
    open_main(all, edit, body,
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

static void offer_unlocked(km_candidates *all) {
    g_autoptr(GPtrArray) calls = km_c_find(all->tree->unit, KM_C_CALL);
    unsigned edit = all->graph->count;
    for (unsigned i = 0; i < calls->len; i++) {
        const km_c_node *call = calls->pdata[i], *name = call->children[0];
        const char *form = unlocked_form(call);
        if (!form || name->span.file != all->file || name->span.begins_in_macro ||
            name->span.end - name->span.begin != strlen(call->symbol->name) ||
            g_hash_table_contains(all->words, form))
            continue;
        if (edit == all->graph->count)
            km_offer(all, (km_edit){.kind = "unlocked", .prior = 0.6}, (km_action){.node = call},
                     "read and write characters without locking the stream");
        km_edit *offered = &all->graph->edits[edit];
        offered->weight = MAX(offered->weight, km_weight_of(all, call));
        km_add_patch(
            all, edit,
            (km_patch){KM_PATCH_REPLACE, name->span.begin, name->span.end, g_strdup(form)});
    }
}

/* Whether <stdio.h> is included, by the main file, before this place. */
static bool follows_stdio(const km_candidates *all, size_t offset) {
    g_autofree char *before = g_strndup(all->file->text, offset);
    return g_regex_match_simple("^\\s*#\\s*include\\s*<(stdio\\.h|cstdio|bits/stdc\\+\\+\\.h)>",
                                before, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

void km_offer_streams(km_candidates *all) {
    const km_c_node *body = main_body(all);
    if (!body || !all->is_whole || !follows_stdio(all, body->span.begin))
        return;
    if (!uses(all, unbuffered)) {
        offer_buffer(all, body, "stdout", "printf puts putchar", KM_POSSIBLE);
        offer_buffer(all, body, "stderr", "", KM_LIKELY);
    }
    if (!all->is_strict && !uses(all, threads) && !g_hash_table_contains(all->words, "omp"))
        offer_unlocked(all);
}
