/* One preprocessed source in OpenCL C or C, cut into items: its directives and top-level
 * declarations as they were written, each with the items that it needs.
 *
 * Clang's preprocessor is not used for this. It would open any file that an #include names, take
 * the branches meant for Clang and SPIR, and not say which macros a condition waited for. */
#ifndef KM_HARVEST_UNIT_UNIT_H
#define KM_HARVEST_UNIT_UNIT_H

#include "harvest/unit/macros.h"

typedef struct {
    const char *path; /* NULL for text that is not a whole file */
    km_tokens *tokens;
} km_text;

/* Finds the text of an #include. Where there is none, an error means that it must not be done
 * without; otherwise the directive is skipped. */
typedef const km_text *(*km_includer)(const char *name, const km_text *from, void *data,
                                      GError **error);

/* Something that a source gets from outside: a macro, or a file that is put before it. */
typedef struct {
    char *name;
    char *parameters;    /* "(a, b)", or NULL */
    char *value;         /* NULL defines nothing: the source's own definition is then meant */
    const km_text *text; /* the file that was found to define `name` */
    const char *source;  /* how it was found, for origins.macros */
    bool open;           /* its value is not certain, so it stays symbolic where it can */
} km_supply;

typedef enum { KM_ITEM_DEFINE, KM_ITEM_UNDEFINE, KM_ITEM_PRAGMA, KM_ITEM_CODE } km_item_kind;

typedef struct km_item {
    km_item_kind kind;
    guint first, last;        /* its tokens are among these of the unit's `written` */
    guint from, to;           /* code: its tokens in the unit's `expanded` */
    GPtrArray *macros;        /* the items of the macros that it expands; may be NULL */
    const km_macro *macro;    /* define */
    struct km_item *removal;  /* define: its #undef */
    const km_supply *supply;  /* define: what made it, or marked it as open */
    const km_supply *chooser; /* define: the open macro whose value chose its #if branch */
    bool tested;              /* define: an #if depended on its value */
} km_item;

typedef struct {
    const km_token *token;
    const km_item *item;
} km_written;

typedef struct {
    km_item *item;
    bool is_function, is_defined;
} km_declaration;

/* A kernel. In C it is a loop directive, which is named after its place; the item is its function.
 */
typedef struct {
    const char *name;
    const km_text *text;
    unsigned line;
    km_item *item;            /* NULL for one in a branch that was not taken */
    const km_token *hash;     /* the start of the directive, or the macro that makes it */
    const char *const *hides; /* names that the item declares for itself; may be NULL */
    bool is_serial;           /* a `for` loop, at which `hash` then points */
} km_entry;

/* A macro that a condition asked about while it had no definition. */
typedef struct {
    const char *name;
    GArray *values; /* int64_t: those it was compared with */
} km_selector;

typedef struct {
    km_macros *macros;
    GPtrArray *items;
    GArray *written, *expanded; /* km_written, km_token */
    GHashTable *declarations;   /* name -> GArray of km_declaration */
    GArray *entries, *hidden;   /* km_entry: the kernels */
    GPtrArray *selectors;       /* in the order they were met */
    GHashTable *skipped;  /* the names in branches that other macros from outside could take */
    GPtrArray *consulted; /* the km_supply that conditions asked about */
    char *problem;        /* the first #error or other fault that spoils every kernel */
    unsigned problem_count;
    const char *missing_include; /* the last part of the first name that was not found */
    GPtrArray *own_tokens;
    bool is_c;
    GPtrArray *system_headers, *thread_private; /* C: their names, in the order they were met */
} km_unit;

typedef struct {
    const km_text *text;
    const GPtrArray *supplies; /* km_supply; of two files, the later goes first; may be NULL */
    km_includer include;       /* may be NULL */
    void *data;
    bool every_branch; /* takes them all, to learn what the text can define */
    bool is_c, lists_serial;
} km_unit_input;

/* The texts and supplies must outlive the unit. */
km_unit *km_unit_new(const km_unit_input *input);
void km_unit_free(km_unit *unit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_unit, km_unit_free)

const km_selector *km_unit_selector(const km_unit *unit, const char *name);

/* Whether the name is a macro at the unit's end, or has a declaration that is more than a
 * function's prototype. */
bool km_unit_defines(const km_unit *unit, const char *name);

/* Appends to a list that km_supplies_new made; `name` may have parameters. */
km_supply *km_supplies_add(GPtrArray *supplies, const char *name, const char *value,
                           const char *source);
GPtrArray *km_supplies_new(void);

/* The last supply of that name, or NULL. */
const km_supply *km_supplies_find(const GPtrArray *supplies, const char *name);

#endif
