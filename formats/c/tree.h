/* C as every analysis and rewriter sees it: one tree, after macro expansion, with types, resolved
 * names, OpenMP directives, and the place of each node in the user's text. analysis/lower.h makes
 * it. It is plain data, and all of it belongs to the tree. */
#ifndef KM_FORMATS_C_TREE_H
#define KM_FORMATS_C_TREE_H

#include "base/error.h"

typedef struct km_c_node km_c_node;
typedef struct km_c_type km_c_type;
typedef struct km_c_symbol km_c_symbol;

typedef struct {
    const char *path, *text; /* the bytes as they were read */
    size_t size;
} km_c_file;

/* Bytes [begin, end) of a file, which is NULL in a system header. An end that lies in a macro's
 * expansion is widened to the whole use of the macro, so other nodes may share that text. */
typedef struct {
    const km_c_file *file;
    uint32_t begin, end, line, column;
    bool begins_in_macro, ends_in_macro;
} km_c_span;

typedef enum {
    KM_C_TYPE_VOID,
    KM_C_TYPE_INTEGER, /* _Bool, characters and enumerations too */
    KM_C_TYPE_REAL,
    KM_C_TYPE_POINTER,
    KM_C_TYPE_ARRAY,
    KM_C_TYPE_RECORD,
    KM_C_TYPE_FUNCTION,
    KM_C_TYPE_OTHER /* complex, vector, atomic */
} km_c_type_kind;

/* Typedefs are resolved. An array's qualifiers are on its elements. */
struct km_c_type {
    km_c_type_kind kind;
    const char *name;     /* of a type that is not derived: "unsigned long", "struct point" */
    const char *spelling; /* as it was written, typedefs and qualifiers included */
    int64_t size;         /* in bytes; 0 if incomplete or variable */
    bool is_signed, is_const, is_volatile, is_restrict;
    const km_c_type *element; /* what it points to, holds or returns */
    int64_t length;           /* array: its constant length; function: its parameters; else -1 */
    bool is_variable;         /* array: of variable length; function: variadic */
    const km_c_node *extent;  /* that length; known only in a declaration's or a cast's own type */
    const km_c_type *const *parameters;
    const km_c_symbol *record;
};

typedef enum {
    KM_C_SYMBOL_VARIABLE,
    KM_C_SYMBOL_PARAMETER,
    KM_C_SYMBOL_FUNCTION,
    KM_C_SYMBOL_FIELD,
    KM_C_SYMBOL_STRUCT,
    KM_C_SYMBOL_UNION,
    KM_C_SYMBOL_ENUM,
    KM_C_SYMBOL_ENUMERATOR,
    KM_C_SYMBOL_TYPEDEF
} km_c_symbol_kind;

/* One for each thing, however often it is declared, so symbols compare by address. */
struct km_c_symbol {
    km_c_symbol_kind kind;
    size_t index;                 /* in the tree's symbols */
    const char *name;             /* a record with no tag gets one; an unnamed field has "" */
    const km_c_type *type;        /* a parameter that is written as an array has a pointer's */
    const km_c_type *declared;    /* and the array's here; otherwise the same as `type` */
    km_c_span span;               /* of the definition, else of the first declaration */
    const km_c_symbol *owner;     /* the function or record that it lies in; NULL at file scope */
    const km_c_node *declaration; /* its KM_C_DECLARE node; NULL for a parameter or a field */
    const km_c_node *value;       /* the initializer or the function's body, or NULL */
    const km_c_symbol *const *members; /* parameters, fields or enumerators */
    size_t member_count;
    int64_t number; /* an enumerator's value; a field's offset in bits */
    unsigned bits;  /* a bit-field's width */
    bool is_system; /* first declared in a system header, or built in; its body is not lowered */
    bool is_static, is_extern, is_register, is_thread_local; /* extern: not defined here */
    bool is_threadprivate;
    bool is_aliased;    /* has an attribute or a label that may give its storage a second name */
    bool is_packed;     /* a record whose layout an attribute or a pragma may change */
    bool address_taken; /* & is applied to it or a part of it; a function: not only called */
};

/* After each kind, its children. Those in brackets may be NULL. */
typedef enum {
    KM_C_INTEGER,     /* `integer`: a literal, a character, or an offsetof */
    KM_C_REAL,        /* `real`; and its spelling in `text`, if it is wider than a double */
    KM_C_STRING,      /* `text`, with its quotes */
    KM_C_NAME,        /* `symbol` */
    KM_C_UNARY,       /* operand; `text` is - + ! or ~ */
    KM_C_STEP,        /* operand; `text` is ++ or --; `is_prefix` */
    KM_C_ADDRESS,     /* operand; `is_implicit` where a C++ stream reads into it */
    KM_C_DEREFERENCE, /* pointer */
    KM_C_BINARY,      /* left, right; `text` is the operator, && || and the comma included */
    KM_C_ASSIGN,      /* target, value; `text` is = or += and so on */
    KM_C_CHOICE,      /* condition, yes, no */
    KM_C_CALL,        /* callee, arguments...; `symbol` unless it goes through a pointer */
    KM_C_SUBSCRIPT,   /* pointer or array, index; in that order, however it was written */
    KM_C_MEMBER,      /* record or pointer; `symbol` is the field; `text` is . or -> */
    KM_C_CAST,        /* operand; `is_implicit` ones are kept only between arithmetic types */
    KM_C_SIZEOF,      /* what it measures, or nothing; `integer`, or -1 if that is variable */
    KM_C_LIST,        /* the items between an initializer's braces */
    KM_C_DESIGNATED,  /* value; `text` is the designator, such as .x[2] */
    KM_C_COMPOUND,    /* list: a compound literal */
    KM_C_BLOCK_VALUE, /* block: ({ ... }) */
    KM_C_OPAQUE,      /* whatever it holds: asm, va_arg, atomics, _Generic; `text` names it */
    /* Statements. A span takes in the closing semicolon. */
    KM_C_EVALUATE,     /* expression */
    KM_C_DECLARATIONS, /* KM_C_DECLARE nodes */
    KM_C_DECLARE,      /* [initializer or body], then variable array lengths; `symbol` */
    KM_C_BLOCK,        /* statements */
    KM_C_IF,           /* condition, then, [else] */
    KM_C_FOR,          /* [expression or declarations], [condition], [step], body */
    KM_C_WHILE,        /* condition, body */
    KM_C_DO,           /* body, condition */
    KM_C_SWITCH,       /* value, body */
    KM_C_CASE,         /* [value; none for default], [a range's last value], statement */
    KM_C_LABEL,        /* statement; `text` */
    KM_C_GOTO,         /* `text` */
    KM_C_BREAK,
    KM_C_CONTINUE,
    KM_C_RETURN, /* [value] */
    KM_C_EMPTY,  /* also carries, in a block, a directive that stands alone, such as barrier */
    KM_C_UNIT    /* a KM_C_DECLARE for each declaration outside the system headers */
} km_c_kind;

enum { KM_C_FOR_START, KM_C_FOR_CONDITION, KM_C_FOR_STEP, KM_C_FOR_BODY };

/* `reduction(+ : s, a[0:n])` has the modifier "+", the items "s" and "a[0:n]", and the symbols s
 * and a. Macros without parameters are expanded in all of it. */
typedef struct {
    const char *name;
    const char *text;     /* all between the parentheses, or NULL if there are none */
    const char *modifier; /* what precedes a colon, or NULL */
    size_t count;
    const char *const *items;
    const km_c_symbol *const *symbols; /* what each item's first word names there, or NULL */
} km_c_clause;

/* From #pragma or _Pragma, outside the text that #if leaves out. */
typedef struct {
    km_c_span span;
    const char *text;      /* on one line, from "omp" on */
    const char *directive; /* "parallel for", "barrier"; NULL if it is not OpenMP */
    size_t clause_count;
    const km_c_clause *clauses; /* the list of `critical(x)` or `flush(x)` is a clause named "" */
    const km_c_node *statement; /* NULL at file scope */
} km_c_pragma;

/* Parentheses leave no node. */
struct km_c_node {
    km_c_kind kind;
    km_c_span span;
    const km_c_type *type; /* of an expression; an array stays an array where it decays */
    const km_c_node *parent;
    const km_c_node *const *children;
    size_t count;
    const km_c_symbol *symbol;
    const char *text;
    int64_t integer;
    double real;
    bool is_prefix, is_implicit;
    const km_c_pragma *const *pragmas; /* those before a statement, in order */
    size_t pragma_count;
    uint32_t order, last; /* its number in a walk of the unit, and its last descendant's */
};

typedef struct {
    km_c_span span; /* of no length */
    const char *message;
} km_c_error;

typedef struct {
    const km_c_node *unit;
    GPtrArray *files;    /* km_c_file; the first is the main one */
    GPtrArray *symbols;  /* km_c_symbol; of the system's, only those that are used */
    GPtrArray *pragmas;  /* km_c_pragma, by file and place */
    GPtrArray *includes; /* the system headers that those files include, such as "math.h" */
    GPtrArray *errors;   /* km_c_error; only a tolerant lowering leaves any */
    GPtrArray *memory;
    bool is_cplusplus;
} km_c_tree;

km_c_tree *km_c_tree_new(void);
void km_c_tree_free(km_c_tree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_c_tree, km_c_tree_free)

/* Hands a block from GLib's allocator to the tree, and returns it. */
void *km_c_keep(km_c_tree *tree, void *block);

/* The text after any white space and comments. */
const char *km_c_skip_blanks(const char *text);

/* Calls `visit` on a node and, where that returns true, on its children, in the text's order. */
typedef bool (*km_c_visitor)(const km_c_node *node, void *data);
void km_c_walk(const km_c_node *node, km_c_visitor visit, void *data);

/* The nodes of one kind in a subtree, in the text's order. */
GPtrArray *km_c_find(const km_c_node *node, km_c_kind kind);

static inline bool km_c_contains(const km_c_node *outer, const km_c_node *inner) {
    return outer->order <= inner->order && inner->order <= outer->last;
}

static inline bool km_c_declared_in(const km_c_symbol *symbol, const km_c_node *node) {
    return symbol->declaration && km_c_contains(node, symbol->declaration);
}

static inline bool km_c_is_loop(const km_c_node *node) {
    return node->kind == KM_C_FOR || node->kind == KM_C_WHILE || node->kind == KM_C_DO;
}

static inline const km_c_node *km_c_loop_body(const km_c_node *loop) {
    return loop->children[loop->kind == KM_C_FOR ? KM_C_FOR_BODY : loop->kind == KM_C_WHILE];
}

/* A for statement may have none. */
static inline const km_c_node *km_c_loop_test(const km_c_node *loop) {
    return loop->children[loop->kind == KM_C_FOR ? KM_C_FOR_CONDITION : loop->kind == KM_C_DO];
}

static inline bool km_c_is_record(const km_c_symbol *symbol) {
    return symbol->kind == KM_C_SYMBOL_STRUCT || symbol->kind == KM_C_SYMBOL_UNION;
}

static inline bool km_c_is_variable(const km_c_symbol *symbol) {
    return symbol->kind == KM_C_SYMBOL_VARIABLE || symbol->kind == KM_C_SYMBOL_PARAMETER;
}

/* Whether a variable outlives the calls of functions. */
static inline bool km_c_is_global(const km_c_symbol *symbol) {
    return !symbol->owner || symbol->is_static || symbol->is_extern;
}

static inline bool km_c_is_arithmetic(const km_c_type *type) {
    return type->kind == KM_C_TYPE_INTEGER || type->kind == KM_C_TYPE_REAL;
}

/* Whether a node is of that kind and its `text` is among the space-separated operators. */
bool km_c_is(const km_c_node *node, km_c_kind kind, const char *operators);

/* The node under any implicit casts. */
const km_c_node *km_c_bare(const km_c_node *node);

/* The variable that a node names, under any implicit casts; or NULL. */
const km_c_symbol *km_c_variable(const km_c_node *node);

/* The function that a node lies in, or NULL. */
const km_c_symbol *km_c_function_of(const km_c_node *node);

/* The variable, function or enumerator that a name means just before a statement, or NULL. */
const km_c_symbol *km_c_lookup(const km_c_node *statement, const char *name);

/* The variables that a subtree uses and does not declare, in order of first use. */
GPtrArray *km_c_free_variables(const km_c_node *node);

/* Whether a subtree names the symbol. */
bool km_c_mentions(const km_c_node *node, const km_c_symbol *symbol);

/* The variable whose own storage an lvalue is or lies in; NULL if a pointer leads to it. */
const km_c_symbol *km_c_storage_of(const km_c_node *lvalue);

/* Whether a node is the target of an assignment, of ++ or of --. */
bool km_c_is_written(const km_c_node *node);

/* Whether two expressions are written alike, with the same symbols. */
bool km_c_equal(const km_c_node *a, const km_c_node *b);

/* Folds an integer expression. `values`, which may be NULL, gives those of variables. */
typedef struct {
    bool (*of)(const km_c_symbol *variable, void *data, int64_t *value);
    void *data;
} km_c_values;
bool km_c_fold(const km_c_node *node, const km_c_values *values, int64_t *result);

/* Whether a node divides, or takes a remainder, by anything but a positive integer constant. */
bool km_c_is_risky_division(const km_c_node *node);

/* A loop in OpenMP's canonical form: for (counter = first; counter RELATION limit; counter +=
 * step). Nothing is promised of what the body does to these. */
typedef struct {
    const km_c_symbol *counter;
    const km_c_node *first, *limit;
    const char *relation;       /* < <= > >= or !=, with the counter on its left */
    const km_c_node *step_node; /* NULL for ++ and -- */
    bool subtracts;             /* the step is taken off */
    int64_t step;               /* with its sign; 0 if it is not constant */
} km_c_counted;
bool km_c_counted_loop(const km_c_node *loop, km_c_counted *counted);
bool km_c_trip_count(const km_c_counted *counted, const km_c_values *values, int64_t *trips);

/* The loop that is all of a loop's body, or NULL. */
const km_c_node *km_c_only_inner_loop(const km_c_node *loop);

/* A statement's first OpenMP directive that has this word, such as "for"; a directive's first
 * clause of that name. Both may be NULL. */
const km_c_pragma *km_c_directive(const km_c_node *statement, const char *word);
const km_c_clause *km_c_clause_named(const km_c_pragma *pragma, const char *name);

#endif
