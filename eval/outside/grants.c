#include "eval/outside/grants.h"

#include "base/compare.h"
#include "formats/c/tokens.h"
#include "formats/dataset.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each path in sight costs bubblewrap a mount. Code is sought less deeply until it all fits. */
enum { MOST_PATHS = 1000, MOST_VISITS = 50000, MOST_NAMES = 5000, DEEPEST = 8, MOST_LINKS = 40 };
enum { HEAD_BYTES = 64 << 10 };

/* Beside the grants: it lies above a path that has one. */
enum { ON_THE_WAY = KM_GRANT_SECRET << 1, NOTHING = 0 };

struct km_grants {
    GHashTable *marks; /* by real path */
};

km_grants *km_grants_new(void) {
    km_grants *grants = g_new(km_grants, 1);
    grants->marks = g_hash_table_new(g_str_hash, g_str_equal);
    return grants;
}

void km_grants_free(km_grants *grants) {
    g_hash_table_unref(grants->marks);
    g_free(grants);
}

static unsigned marks_of(const km_grants *grants, const char *path) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(grants->marks, path));
}

static const char *mark(km_grants *grants, const char *real, unsigned marks) {
    const char *kept = g_intern_string(real);
    unsigned before = marks_of(grants, kept);
    if ((before | marks) == before)
        return NULL;
    g_hash_table_insert(grants->marks, (char *)kept, GUINT_TO_POINTER(before | marks));
    g_autofree char *above = g_path_get_dirname(real);
    if (strcmp(above, real) != 0)
        mark(grants, above, ON_THE_WAY);
    return kept;
}

static void mark_links(km_grants *grants, const char *path, unsigned followed) {
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
    if (strcmp(folder, path) == 0 || followed > MOST_LINKS)
        return;
    mark_links(grants, folder, followed);
    g_autofree char *real_folder = realpath(folder, NULL);
    g_autofree char *link = g_build_filename(real_folder ? real_folder : folder, name, NULL);
    g_autofree char *target = g_file_read_link(link, NULL);
    if (!target || !mark(grants, link, KM_GRANT_ALL))
        return;
    g_autofree char *next =
        g_build_filename(g_path_is_absolute(target) ? "/" : real_folder, target, NULL);
    mark_links(grants, next, followed + 1);
}

const char *km_grants_add(km_grants *grants, const char *path, km_grant grant) {
    g_autofree char *real = realpath(path, NULL);
    if (!real)
        return NULL;
    if (grant != KM_GRANT_SECRET)
        mark_links(grants, path, 0);
    return mark(grants, real, grant);
}

static GBytes *read_head(const char *path, size_t most) {
    char *head = g_malloc(most);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t size = fd < 0 ? 0 : read(fd, head, most);
    if (fd >= 0)
        close(fd);
    return g_bytes_new_take(head, (size_t)MAX(size, 0));
}

static bool begins_with(GBytes *head, const char *start) {
    return g_bytes_get_size(head) >= strlen(start) &&
           memcmp(g_bytes_get_data(head, NULL), start, strlen(start)) == 0;
}

bool km_file_holds_answers(const char *path) {
    static GRegex *signs;
    if (!signs)
        signs = g_regex_new("\\b(runtime_(cpu|gpu|[A-Z]\\w+)|time_s|cost_0|program,steps,nodes)\\b|"
                            "\"(runtimes|picks|run_by)\"|: kernelmill</title>",
                            G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    g_autoptr(GBytes) head = read_head(path, HEAD_BYTES);
    if (begins_with(head, "\211HDF")) {
        g_autoptr(km_dataset) dataset = km_dataset_open(path, NULL);
        return dataset;
    }
    return g_bytes_get_size(head) &&
           g_regex_match_full(signs, g_bytes_get_data(head, NULL), (gssize)g_bytes_get_size(head),
                              0, 0, NULL, NULL);
}

bool km_file_is_code(const char *path) {
    static const char endings[] = "py pyc pyi pyx r jl sh bash lua pl rb js mjs m so jar class "
                                  "yaml yml toml ini cfg conf gin";
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *ending = g_ascii_strdown(strrchr(name, '.') ? strrchr(name, '.') + 1 : "", -1);
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    if (*ending && km_word_in(ending, endings))
        return true;
    if (strcmp(ending, "json") == 0)
        return status.st_size <= HEAD_BYTES && !km_file_holds_answers(path);
    /* On some file systems every file is executable. */
    g_autoptr(GBytes) head =
        status.st_mode & 0111 || strstr(name, ".so.") ? read_head(path, 4) : NULL;
    return head && (begins_with(head, "#!") || begins_with(head, "\177ELF"));
}

bool km_is_environment(const char *folder) {
    g_autofree char *virtual = g_build_filename(folder, "pyvenv.cfg", NULL);
    g_autofree char *conda = g_build_filename(folder, "conda-meta", NULL);
    return access(virtual, F_OK) == 0 || access(conda, F_OK) == 0;
}

typedef struct {
    const km_grants *grants;
    GPtrArray *readable, *listable;
    size_t visits;
    int deepest;
} survey;

static unsigned right_at(unsigned marks, unsigned inherited) {
    if (marks & KM_GRANT_SECRET)
        return NOTHING;
    unsigned granted = marks | inherited;
    if (granted & KM_GRANT_ALL && !(marks & KM_GRANT_FENCE))
        return KM_GRANT_ALL;
    if (granted & KM_GRANT_DATA)
        return KM_GRANT_DATA;
    return granted & (KM_GRANT_CODE | KM_GRANT_ALL) ? KM_GRANT_CODE : NOTHING;
}

/* The right that a folder with no grant of its own gets from the one above. */
static unsigned right_passed_to(const char *folder, unsigned inherited, int depth_left) {
    const char *name = strrchr(folder, '/') + 1;
    if (inherited == KM_GRANT_DATA &&
        (strcmp(name, ".git") == 0 || g_str_has_suffix(name, ".parts")))
        return NOTHING;
    if (inherited != KM_GRANT_CODE)
        return inherited;
    if (km_is_environment(folder))
        return KM_GRANT_ALL;
    return *name == '.' || depth_left <= 0 ? NOTHING : inherited;
}

/* Those with marks, whether or not the folder can be listed, and with `all` the others too. */
static GHashTable *children_of(const km_grants *grants, const char *folder, bool all) {
    GHashTable *children = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GDir) listing = all ? g_dir_open(folder, 0, NULL) : NULL;
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        g_hash_table_add(children, g_build_filename(folder, name, NULL));
    if (!(marks_of(grants, folder) & ON_THE_WAY))
        return children;
    g_autofree const char **paths =
        (const char **)g_hash_table_get_keys_as_array(grants->marks, NULL);
    for (const char **path = paths; *path; path++) {
        g_autofree char *above = g_path_get_dirname(*path);
        if (strcmp(above, folder) == 0 && strcmp(*path, folder) != 0)
            g_hash_table_add(children, g_strdup(*path));
    }
    return children;
}

static bool visit(survey *state, const char *path, unsigned inherited, int depth_left);

/* A folder that is wholly in sight stands for what it holds, unless data may come to it later. */
static bool visit_folder(survey *state, const char *folder, unsigned right, int depth_left) {
    unsigned marks = marks_of(state->grants, folder);
    if (right == NOTHING && !(marks & ON_THE_WAY))
        return false;
    if (right == KM_GRANT_ALL && !(marks & ON_THE_WAY))
        return true;
    g_autoptr(GHashTable) children = children_of(state->grants, folder, right != NOTHING);
    if (right == KM_GRANT_CODE && !marks && g_hash_table_size(children) > MOST_NAMES)
        return false;
    guint before = state->readable->len;
    bool whole = right != NOTHING && !(marks & KM_GRANT_FENCE) && g_hash_table_size(children) > 0 &&
                 access(folder, R_OK) == 0;
    g_autofree const char **paths = (const char **)g_hash_table_get_keys_as_array(children, NULL);
    for (const char **child = paths; *child; child++)
        whole &= visit(state, *child, right, depth_left - 1);
    if (whole)
        g_ptr_array_set_size(state->readable, (int)before);
    else if (right != NOTHING && marks & ~(unsigned)ON_THE_WAY)
        g_ptr_array_add(state->listable, g_strdup(folder));
    return whole;
}

static bool is_file_in_sight(const char *path, mode_t type, unsigned right) {
    if (right == NOTHING || right == KM_GRANT_ALL || S_ISLNK(type))
        return right != NOTHING;
    return S_ISREG(type) &&
           (km_file_is_code(path) || (right == KM_GRANT_DATA && !km_file_holds_answers(path)));
}

/* Lists what is in sight at and below a path, and says whether that is everything. */
static bool visit(survey *state, const char *path, unsigned inherited, int depth_left) {
    unsigned marks = marks_of(state->grants, path);
    struct stat status;
    state->visits += inherited == KM_GRANT_CODE;
    if (state->visits > MOST_VISITS || lstat(path, &status) != 0)
        return false;
    bool granted = marks & ~(unsigned)ON_THE_WAY, folder = S_ISDIR(status.st_mode);
    unsigned right = folder && !granted ? right_passed_to(path, inherited, depth_left)
                                        : right_at(marks, inherited);
    bool whole = folder ? visit_folder(state, path, right,
                                       marks & KM_GRANT_CODE ? state->deepest : depth_left)
                        : is_file_in_sight(path, status.st_mode, right);
    if (whole)
        g_ptr_array_add(state->readable, g_strdup(path));
    return whole;
}

static char **sorted_list(GPtrArray *paths) {
    g_ptr_array_sort(paths, km_compare_strings);
    g_ptr_array_add(paths, NULL);
    return (char **)g_ptr_array_steal(paths, NULL);
}

km_sight *km_grants_resolve(const km_grants *grants, GError **error) {
    for (int deepest = DEEPEST; deepest > 0; deepest /= 2) {
        g_autoptr(GPtrArray) readable = g_ptr_array_new_with_free_func(g_free);
        g_autoptr(GPtrArray) listable = g_ptr_array_new_with_free_func(g_free);
        survey state = {grants, readable, listable, 0, deepest};
        visit(&state, "/", NOTHING, 0);
        if (state.visits <= MOST_VISITS && readable->len <= MOST_PATHS)
            return g_memdup2(&(km_sight){sorted_list(readable), sorted_list(listable)},
                             sizeof(km_sight));
    }
    km_fail(error,
            "the model's folders hold over %d files, or over %d pieces of code among data; move "
            "the model to a folder of its own, and run the command there",
            MOST_VISITS, MOST_PATHS);
    return NULL;
}
