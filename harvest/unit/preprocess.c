/* Makes a unit: follows the directives, and deals the tokens that remain to items. */
#include "harvest/unit/conditions.h"
#include "harvest/unit/declarations.h"
#include "harvest/unit/directives.h"

enum { DEEPEST_INCLUDE = 64, MOST_INCLUDES = 10000, DEEPEST_BLOCK = 256 };

typedef struct {
    bool active, taken, from_outside;
    bool reachable; /* other macros from outside could make it active */
    const km_supply *chooser;
} branch;

typedef struct {
    km_unit *unit;
    const km_unit_input *input;
    GArray *branches;
    GPtrArray *including, *once; /* of km_text */
    unsigned includes;
    bool wants_kernels;
    /* Code waits here, unexpanded, until a macro changes, since an invocation may span an #if. */
    GArray *waiting, *places; /* km_token, waiting_place */
    km_declarer declarer;
    km_position position; /* its item is the declaration under way, or NULL */
} preprocessor;

typedef struct {
    guint written;
    const km_text *text;
} waiting_place;

static void read_text(preprocessor *work, const km_text *text);

static void free_item(void *data) {
    km_item *item = data;
    if (item->macros)
        g_ptr_array_unref(item->macros);
    g_free(item);
}

static void free_selector(void *data) {
    g_array_unref(((km_selector *)data)->values);
    g_free(data);
}

static km_item *add_item(km_unit *unit, km_item_kind kind, guint first) {
    km_item *item = g_new0(km_item, 1);
    *item = (km_item){.kind = kind, .first = first, .last = first};
    item->from = item->to = unit->expanded->len;
    g_ptr_array_add(unit->items, item);
    return item;
}

static void note_problem(km_unit *unit, char *message) {
    if (unit->problem_count++)
        g_free(message);
    else
        unit->problem = message;
}

static void claim_macros(km_unit *unit, km_item *item) {
    GPtrArray *used = unit->macros->used;
    if (!used->len)
        return;
    if (!item->macros)
        item->macros = g_ptr_array_new();
    for (guint i = 0; i < used->len; i++)
        g_ptr_array_add(item->macros, ((km_macro *)used->pdata[i])->owner);
    g_ptr_array_set_size(used, 0);
}

static void end_declaration(preprocessor *work) {
    if (work->declarer.started)
        km_declarer_abandon(&work->declarer, work->unit, work->position);
    work->position.item = NULL;
}

static void add_loop(const preprocessor *work, GArray *entries, km_entry entry) {
    g_autofree char *place = g_strdup_printf("%p %d", (const void *)entry.hash, entry.is_serial);
    entry.name = g_string_chunk_insert(work->unit->macros->texts, place);
    g_array_append_val(entries, entry);
}

/* `from` is where the tokens that `first` gave begin in the unit's `expanded`. */
static void note_loops(const preprocessor *work, const km_token *first, guint from) {
    km_unit *unit = work->unit;
    km_entry entry = {.text = work->position.text,
                      .line = first->line,
                      .item = work->position.item,
                      .hash = first};
    if (km_is_loop_directive(first) ||
        (km_token_is(first, "_Pragma") && km_token_is(first + 1, "(") &&
         km_is_loop_pragma(first + 2)))
        add_loop(work, unit->entries, entry);
    const km_token *made = km_token_array(unit->expanded);
    for (guint i = from + 2; i < unit->expanded->len; i++)
        if (km_token_is(&made[i - 2], "_Pragma") && km_is_loop_pragma(&made[i]))
            add_loop(work, unit->entries, entry);
    for (guint i = from; i < unit->expanded->len && work->input->lists_serial; i++)
        entry.is_serial |= km_token_is(&made[i], "for");
    if (entry.is_serial)
        add_loop(work, unit->entries, entry);
}

/* Expands one token or invocation of the waiting code, and returns how many tokens that took. */
static guint deal_step(preprocessor *work, guint start) {
    km_unit *unit = work->unit;
    const km_token *first = km_token_array(work->waiting) + start;
    const waiting_place *places = &g_array_index(work->places, waiting_place, start);
    /* A kernel whose brackets do not match ends where the next one starts. */
    if (!unit->is_c && work->declarer.depth > 0 && first->breaks && km_token_is_kernel(first))
        end_declaration(work);
    if (!work->position.item)
        work->position.item = add_item(unit, KM_ITEM_CODE, places->written);
    km_item *item = work->position.item;
    work->position = (km_position){item, places->text, first->line};
    guint taken = (guint)km_macros_expand_first(unit->macros, first, work->waiting->len - start,
                                                unit->expanded);
    claim_macros(unit, item);
    for (guint i = 0; i < taken; i++)
        g_array_index(unit->written, km_written, places[i].written).item = item;
    item->last = places[taken - 1].written;
    if (unit->is_c && places->text)
        note_loops(work, g_array_index(unit->written, km_written, places->written).token, item->to);
    for (; item->to < unit->expanded->len; item->to++)
        km_declarer_feed(&work->declarer, unit, km_token_array(unit->expanded) + item->to,
                         work->position);
    /* Clang refuses these too, but can run out of stack on its way. */
    if (work->declarer.depth > DEEPEST_BLOCK)
        km_macros_stop(unit->macros, "blocks nest past the limit of 256");
    if (!work->declarer.started)
        work->position.item = NULL;
    return taken;
}

static void deal_waiting(preprocessor *work) {
    for (guint done = 0; done < work->waiting->len;)
        done += deal_step(work, done);
    g_array_set_size(work->waiting, 0);
    g_array_set_size(work->places, 0);
}

static void add_code(preprocessor *work, const km_text *text, const km_token *token) {
    km_unit *unit = work->unit;
    waiting_place place = {unit->written->len, work->wants_kernels ? text : NULL};
    g_array_append_val(unit->written, ((km_written){token, NULL}));
    g_array_append_val(work->waiting, *token);
    g_array_append_val(work->places, place);
    unit->macros->budget -= unit->macros->budget > 0;
}

/* A # or a backslash in code could be printed so as to make a directive. */
static const km_token *defused(const km_token *token) {
    static const km_token stray = {.text = "@", .kind = KM_TOKEN_SYMBOL, .space = 1};
    return token->text[0] == '#' || token->text[0] == '\\' ? &stray : token;
}

static km_item *add_directive(km_unit *unit, km_item_kind kind, const km_token *hash,
                              const km_token *end) {
    km_item *item = add_item(unit, kind, unit->written->len);
    for (const km_token *at = hash; at < end; at++)
        g_array_append_val(unit->written, ((km_written){at, item}));
    item->last = unit->written->len - 1;
    return item;
}

static branch *innermost(const preprocessor *work) {
    return &g_array_index(work->branches, branch, work->branches->len - 1);
}

static km_item *define(preprocessor *work, const km_token *hash, const km_token *end) {
    deal_waiting(work);
    km_item *item = add_directive(work->unit, KM_ITEM_DEFINE, hash, end);
    km_macro *macro = km_macros_define(work->unit->macros, hash + 2, end);
    const km_supply *supply = km_supplies_find(work->input->supplies, macro->name);
    macro->owner = item;
    item->macro = macro;
    item->supply = supply && !supply->value && !supply->text ? supply : NULL;
    item->chooser = innermost(work)->chooser;
    return item;
}

static void undefine(preprocessor *work, const km_token *hash, const km_token *end) {
    deal_waiting(work);
    km_macro *macro = g_hash_table_lookup(work->unit->macros->defined, hash[2].text);
    if (!macro)
        return;
    ((km_item *)macro->owner)->removal = add_directive(work->unit, KM_ITEM_UNDEFINE, hash, end);
    g_hash_table_remove(work->unit->macros->defined, macro->name);
}

/* Only pragmas that shape the code are kept; some of the others name files. */
static void pragma(preprocessor *work, const km_text *text, const km_token *hash,
                   const km_token *end) {
    if (km_token_is(hash + 2, "once"))
        g_ptr_array_add(work->once, (km_text *)text);
    if (km_token_in(hash + 2, "OPENCL pack"))
        add_directive(work->unit, KM_ITEM_PRAGMA, hash, end);
    /* A loop's pragma is part of its function, and may use macros. */
    bool is_openmp = work->unit->is_c && km_token_is(hash + 2, "omp");
    if (is_openmp && km_token_is(hash + 3, "threadprivate"))
        for (const km_token *at = hash + 4; at < end; at++)
            if (at->kind == KM_TOKEN_NAME)
                g_ptr_array_add(work->unit->thread_private, (char *)at->text);
    if (km_token_in(hash + 2, "unroll nounroll") ||
        (is_openmp && !km_token_in(hash + 3, "threadprivate declare begin end requires")))
        for (const km_token *at = hash; at < end; at++)
            add_code(work, text, at == hash ? at : defused(at));
}

static char *include_name(km_unit *unit, const km_token *first, const km_token *end) {
    g_autoptr(GArray) full = NULL;
    size_t count = (size_t)(end - first);
    if (first->kind == KM_TOKEN_NAME) {
        full = km_macros_expand(unit->macros, first, count);
        g_ptr_array_set_size(unit->macros->used, 0);
        first = km_token_array(full);
        count = full->len;
    }
    g_autofree char *spelt = km_tokens_spell(first, count);
    if (spelt[0] != '"' && spelt[0] != '<')
        return g_strdup(spelt);
    return g_strdelimit(g_strndup(spelt + 1, strcspn(spelt + 1, "\">")), "\\", '/');
}

static void include(preprocessor *work, const km_text *from, const km_token *first,
                    const km_token *end) {
    km_unit *unit = work->unit;
    g_autofree char *name = include_name(unit, first, end);
    g_autoptr(GError) error = NULL;
    const km_unit_input *input = work->input;
    if (unit->is_c && km_is_system_header(name)) {
        char *kept = g_string_chunk_insert_const(unit->macros->texts, name);
        if (!g_ptr_array_find(unit->system_headers, kept, NULL))
            g_ptr_array_add(unit->system_headers, kept);
        return;
    }
    const km_text *text = input->include ? input->include(name, from, input->data, &error) : NULL;
    if (error) {
        note_problem(unit, g_strdup(error->message));
    } else if (!text && !unit->missing_include) {
        g_autofree char *last = g_path_get_basename(name);
        unit->missing_include = g_string_chunk_insert(unit->macros->texts, last);
    } else if (work->including->len > DEEPEST_INCLUDE) {
        km_macros_stop(unit->macros, "includes nest past the limit of 64");
    } else if (++work->includes > MOST_INCLUDES) {
        km_macros_stop(unit->macros, "includes grow past the limit of 10,000");
    } else if (text && !g_ptr_array_find(work->including, text, NULL) &&
               !g_ptr_array_find(work->once, text, NULL)) {
        read_text(work, text);
        /* A file that is put first has read the program's headers, which often have no guards. */
        if (unit->is_c && !work->wants_kernels)
            g_ptr_array_add(work->once, (km_text *)text);
    }
}

static void enter_branch(preprocessor *work, const km_token *word, const km_token *end) {
    branch *own = innermost(work);
    const branch *outer = own - 1;
    own->active = outer->active && !own->taken;
    /* Branches after the one that was taken still show what values a selector can have. */
    if (outer->active && (own->active || own->from_outside) && !km_token_is(word, "else")) {
        km_verdict verdict = km_condition(work->unit, word, end);
        own->active &= verdict.holds;
        own->from_outside |= verdict.from_outside;
        own->chooser = verdict.chooser ? verdict.chooser : own->chooser;
    }
    own->active |= work->input->every_branch && outer->active && own->from_outside;
    own->taken |= own->active;
    bool never = km_token_is(word + 1, "0") && word + 2 == end;
    own->reachable = outer->active ? own->active || own->from_outside : outer->reachable && !never;
}

/* `floor` is how many branches were open when the file began. */
static bool follow_condition(preprocessor *work, const km_token *word, const km_token *end,
                             guint floor) {
    bool opens = km_token_in(word, "if ifdef ifndef");
    if (!opens && !km_token_in(word, "elif else endif"))
        return false;
    if (opens)
        g_array_append_val(work->branches, ((branch){0}));
    if (work->branches->len == floor)
        note_problem(work->unit, g_strdup_printf("#%s without #if", word->text));
    else if (km_token_is(word, "endif"))
        g_array_set_size(work->branches, work->branches->len - 1);
    else
        enter_branch(work, word, end);
    return true;
}

/* The sizes of a program in C are mostly plain definitions, which -D could not change. */
static bool is_overruled(const preprocessor *work, const char *name) {
    const km_supply *supply = km_supplies_find(work->input->supplies, name);
    return work->unit->is_c && supply && supply->open && supply->value;
}

static void obey(preprocessor *work, const km_text *text, const km_token *hash,
                 const km_token *end) {
    const km_token *word = hash + 1;
    bool has_name = word + 1 < end && word[1].kind == KM_TOKEN_NAME;
    if (km_token_is(word, "define") && has_name) {
        if (!is_overruled(work, word[1].text))
            define(work, hash, end);
    } else if (km_token_is(word, "undef") && has_name) {
        undefine(work, hash, end);
    } else if (km_token_is(word, "pragma") && has_name) {
        pragma(work, text, hash, end);
    } else if (km_token_in(word, "include include_next import") && word + 1 < end) {
        include(work, text, word + 1, end);
    } else if (km_token_is(word, "error")) {
        note_problem(work->unit, km_tokens_spell(hash, (size_t)(end - hash)));
    }
}

static void note_skipped(preprocessor *work, const km_text *text, const km_token *at) {
    if (work->unit->is_c && work->wants_kernels && km_is_loop_directive(at))
        add_loop(work, work->unit->hidden, (km_entry){.text = text, .line = at->line, .hash = at});
    if (!innermost(work)->reachable)
        return;
    const km_token *name = km_token_is_directive(at) ? at + 2 : at;
    if (name->kind == KM_TOKEN_NAME)
        g_hash_table_add(work->unit->skipped, (char *)name->text);
    name = work->wants_kernels && !work->unit->is_c ? km_kernel_name(at) : NULL;
    if (name) {
        km_entry entry = {.name = name->text, .text = text, .line = name->line};
        g_array_append_val(work->unit->hidden, entry);
    }
}

static void read_text(preprocessor *work, const km_text *text) {
    guint floor = work->branches->len;
    g_ptr_array_add(work->including, (km_text *)text);
    const km_token *at = text->tokens->at, *end;
    for (; at->kind != KM_TOKEN_END && work->unit->macros->budget; at = end) {
        bool is_directive = km_token_is_directive(at);
        end = is_directive ? km_token_next_line(at) : at + 1;
        if (is_directive && (at + 1 == end || follow_condition(work, at + 1, end, floor)))
            continue;
        if (!innermost(work)->active)
            note_skipped(work, text, at);
        else if (is_directive)
            obey(work, text, at, end);
        else
            add_code(work, text, defused(at));
    }
    if (work->branches->len > floor && work->unit->macros->budget)
        note_problem(work->unit, g_strdup("#if without #endif"));
    g_array_set_size(work->branches, floor);
    g_ptr_array_set_size(work->including, (gint)work->including->len - 1);
}

static void define_supply(preprocessor *work, const km_supply *supply) {
    g_autofree char *line =
        g_strconcat("#define ", supply->name, supply->parameters ? supply->parameters : "", " ",
                    supply->value, NULL);
    km_tokens *tokens = km_tokenize(g_strdelimit(line, "\r\n", ' '), 1);
    g_ptr_array_add(work->unit->own_tokens, tokens);
    if (tokens->count > 2 && tokens->at[2].kind == KM_TOKEN_NAME)
        define(work, tokens->at, km_token_next_line(tokens->at))->supply = supply;
}

static int by_name(const void *a, const void *b) {
    return strcmp((*(km_supply *const *)a)->name, (*(km_supply *const *)b)->name);
}

/* Macros go in by name, so that the order in which they were found leaves no mark on a kernel. */
static void read_supplies(preprocessor *work, const GPtrArray *supplies) {
    g_autoptr(GPtrArray) macros = g_ptr_array_new();
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    for (guint i = supplies->len; i-- > 0;) {
        km_supply *supply = supplies->pdata[i];
        if (supply->value && supply == km_supplies_find(supplies, supply->name))
            g_ptr_array_add(macros, supply);
        if (supply->text && !g_ptr_array_find(texts, supply->text, NULL))
            g_ptr_array_add(texts, (km_text *)supply->text);
    }
    g_ptr_array_sort(macros, by_name);
    for (guint i = 0; i < macros->len; i++)
        define_supply(work, macros->pdata[i]);
    for (guint i = 0; i < texts->len; i++) {
        if (g_ptr_array_find(work->once, texts->pdata[i], NULL))
            continue;
        read_text(work, texts->pdata[i]);
        deal_waiting(work);
        end_declaration(work);
        g_ptr_array_add(work->once, texts->pdata[i]);
    }
}

static km_unit *empty_unit(bool is_c) {
    km_unit *unit = g_new0(km_unit, 1);
    unit->is_c = is_c;
    unit->system_headers = g_ptr_array_new();
    unit->thread_private = g_ptr_array_new();
    unit->macros = km_macros_new();
    unit->items = g_ptr_array_new_with_free_func(free_item);
    unit->written = g_array_new(false, false, sizeof(km_written));
    unit->expanded = km_token_array_new();
    unit->declarations =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
    unit->entries = g_array_new(false, false, sizeof(km_entry));
    unit->hidden = g_array_new(false, false, sizeof(km_entry));
    unit->selectors = g_ptr_array_new_with_free_func(free_selector);
    unit->skipped = g_hash_table_new(g_str_hash, g_str_equal);
    unit->consulted = g_ptr_array_new();
    unit->own_tokens = g_ptr_array_new_with_free_func((GDestroyNotify)km_tokens_free);
    return unit;
}

km_unit *km_unit_new(const km_unit_input *input) {
    g_autoptr(GArray) branches = g_array_new(false, false, sizeof(branch));
    g_autoptr(GPtrArray) including = g_ptr_array_new();
    g_autoptr(GPtrArray) once = g_ptr_array_new();
    g_autoptr(GArray) waiting = km_token_array_new();
    g_autoptr(GArray) places = g_array_new(false, false, sizeof(waiting_place));
    preprocessor work = {.unit = empty_unit(input->is_c),
                         .input = input,
                         .branches = branches,
                         .including = including,
                         .once = once,
                         .waiting = waiting,
                         .places = places};
    g_array_append_val(branches, ((branch){.active = true, .reachable = true}));
    if (input->supplies)
        read_supplies(&work, input->supplies);
    work.wants_kernels = true;
    read_text(&work, input->text);
    deal_waiting(&work);
    end_declaration(&work);
    if (!work.unit->macros->budget)
        note_problem(work.unit, g_strconcat("its ", work.unit->macros->overrun, NULL));
    return work.unit;
}
