#include "eval/splits/groups.h"

#include <string.h>

/* Kernels, traits and programs are all nodes, joined into sets in two separate ways. */
typedef enum { BY_FAMILY, BY_PROGRAM, WAY_COUNT } way;

typedef struct node {
    km_id id;
    size_t number;
    struct node *leader[WAY_COUNT];
    GArray *suites;     /* of a kernel that has origins */
    GPtrArray *origins; /* one for each suite */
} node;

struct km_grouping {
    GHashTable *nodes;
};

static void free_node(void *item) {
    g_clear_pointer(&((node *)item)->suites, g_array_unref);
    g_clear_pointer(&((node *)item)->origins, g_ptr_array_unref);
    g_free(item);
}

static node *node_of(km_grouping *grouping, km_id id) {
    node *found = g_hash_table_lookup(grouping->nodes, &id);
    if (!found) {
        found = g_new(node, 1);
        *found = (node){id, g_hash_table_size(grouping->nodes), {found, found}, NULL, NULL};
        g_hash_table_insert(grouping->nodes, &found->id, found);
    }
    return found;
}

static node *root_of(node *member, way by) {
    for (; member->leader[by] != member; member = member->leader[by])
        member->leader[by] = member->leader[by]->leader[by];
    return member;
}

/* The earliest node leads, so that numbers do not depend on the order of joining. */
static void join(km_grouping *grouping, km_id first, km_id second, way by) {
    node *a = root_of(node_of(grouping, first), by), *b = root_of(node_of(grouping, second), by);
    if (a->number < b->number)
        b->leader[by] = a;
    else
        a->leader[by] = b;
}

static int compare_suites(const void *a, const void *b) {
    return strcmp((*(const km_origin *const *)a)->suite, (*(const km_origin *const *)b)->suite);
}

static void add_suite(node *kernel, size_t suite, const km_origin *origin) {
    if (!kernel->suites) {
        kernel->suites = g_array_new(false, false, sizeof(size_t));
        kernel->origins = g_ptr_array_new();
    }
    GArray *suites = kernel->suites;
    if (!suites->len || g_array_index(suites, size_t, suites->len - 1) != suite) {
        g_array_append_val(suites, suite);
        g_ptr_array_add(kernel->origins, (void *)origin);
    }
}

static void add_origins(km_grouping *grouping, const km_batch *rows) {
    size_t count = km_batch_count(rows, &km_origins), suite = 0;
    g_autoptr(GPtrArray) origins = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(origins, (void *)km_batch_row(rows, &km_origins, i));
    g_ptr_array_sort(origins, compare_suites);
    const char *suite_name = "";
    for (size_t i = 0; i < count; i++) {
        const km_origin *origin = origins->pdata[i];
        suite += strcmp(origin->suite, suite_name) != 0;
        suite_name = origin->suite;
        add_suite(node_of(grouping, origin->kernel), suite, origin);
        join(grouping, origin->kernel, km_id_of("program", origin->suite, origin->program, NULL),
             BY_PROGRAM);
        if (!km_id_is_none(origin->parent))
            join(grouping, origin->kernel, origin->parent, BY_FAMILY);
    }
}

km_grouping *km_grouping_new(const km_batch *rows) {
    km_grouping *grouping = g_new(km_grouping, 1);
    grouping->nodes = g_hash_table_new_full(km_id_hash, km_id_equal, NULL, free_node);
    for (size_t i = 0; i < km_batch_count(rows, &km_cases); i++)
        node_of(grouping, ((const km_case *)km_batch_row(rows, &km_cases, i))->kernel);
    add_origins(grouping, rows);
    for (size_t i = 0; i < km_batch_count(rows, &km_traits); i++) {
        const km_trait *trait = km_batch_row(rows, &km_traits, i);
        join(grouping, trait->kernel, trait->trait, BY_FAMILY);
    }
    for (size_t i = 0; i < km_batch_count(rows, &km_builds); i++)
        node_of(grouping, ((const km_build *)km_batch_row(rows, &km_builds, i))->kernel);
    return grouping;
}

void km_grouping_free(km_grouping *grouping) {
    g_hash_table_unref(grouping->nodes);
    g_free(grouping);
}

km_groups km_grouping_find(const km_grouping *grouping, km_id kernel) {
    static const size_t unnamed_suite = 0;
    node *found = g_hash_table_lookup(grouping->nodes, &kernel);
    return (km_groups){
        .family = root_of(found, BY_FAMILY)->number,
        .program = root_of(found, BY_PROGRAM)->number,
        .suite_count = found->suites ? found->suites->len : 1,
        .suites = found->suites ? &g_array_index(found->suites, size_t, 0) : &unnamed_suite,
        .origins = found->origins ? (const km_origin *const *)found->origins->pdata : NULL,
    };
}

size_t km_groups_renumber(size_t *groups, size_t count) {
    size_t highest = 0, used = 0;
    for (size_t i = 0; i < count; i++)
        highest = MAX(highest, groups[i]);
    g_autofree size_t *successor = g_new0(size_t, highest + 1);
    for (size_t i = 0; i < count; i++) {
        if (!successor[groups[i]])
            successor[groups[i]] = ++used;
        groups[i] = successor[groups[i]] - 1;
    }
    return used;
}
