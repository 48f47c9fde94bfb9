#include "eval/outside/sight.h"

#include "base/system.h"
#include "eval/outside/grants.h"
#include "formats/c/tokens.h"
#include "formats/files.h"

#include <glob.h>
#include <stdlib.h>
#include <unistd.h>
#include <wordexp.h>

typedef void (*granter)(km_grants *grants, const char *path);

static void grant_all(km_grants *grants, const char *path) {
    km_grants_add(grants, path, KM_GRANT_ALL);
}

static void keep_secret(km_grants *grants, const char *path) {
    km_grants_add(grants, path, KM_GRANT_SECRET);
}

/* Returns how many paths matched. Only `pattern` is a pattern, whatever the folder's name holds. */
static size_t for_matches(km_grants *grants, const char *folder, const char *pattern,
                          granter grant) {
    g_autoptr(GString) whole = g_string_new(NULL);
    for (; *folder; folder++)
        g_string_append_printf(whole, "%s%c", strchr("\\*?[]{},", *folder) ? "\\" : "", *folder);
    g_string_append_printf(whole, "/%s", pattern);
    glob_t found = {0};
    glob(whole->str, GLOB_BRACE, NULL, &found);
    size_t count = found.gl_pathc;
    for (size_t i = 0; grant && i < count; i++)
        grant(grants, found.gl_pathv[i]);
    globfree(&found);
    return count;
}

/* For each path that the expression's one group finds in a file. */
static void for_paths_in(km_grants *grants, const char *file, const char *expression,
                         granter grant) {
    g_autofree char *text = NULL;
    if (!g_file_get_contents(file, &text, NULL, NULL))
        return;
    g_autoptr(GRegex) regex = g_regex_new(expression, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *path = g_match_info_fetch(match, 1);
        grant(grants, path);
    }
}

static void grant_searched(km_grants *grants, const char *folder);

static void grant_listed_folders(km_grants *grants, const char *file) {
    for_paths_in(grants, file, "^(/[^\\r\\n]*)", grant_searched);
}

static void grant_address(km_grants *grants, const char *address) {
    g_autofree char *folder = g_filename_from_uri(address, NULL, NULL);
    if (folder)
        grant_searched(grants, folder);
}

static void grant_editable_source(km_grants *grants, const char *file) {
    for_paths_in(grants, file, "^(?=.*\"editable\": *true).*\"(file:[^\"]*)\"", grant_address);
}

/* Packages that were installed as editable stay where their code is. */
static void grant_packages(km_grants *grants, const char *folder) {
    if (!km_grants_add(grants, folder, KM_GRANT_ALL))
        return;
    for_matches(grants, folder, "*.pth", grant_listed_folders);
    for_matches(grants, folder, "*.dist-info/direct_url.json", grant_editable_source);
}

static void grant_program(km_grants *grants, const char *program);

/* A folder with a bin or a lib. Unless it is an environment, it may hold anything else too. */
static void grant_prefix(km_grants *grants, const char *prefix) {
    for_matches(grants, prefix, "{lib,lib64,libexec,shims,versions}", grant_all);
    for_matches(grants, prefix, "lib/python*/site-packages", grant_packages);
    if (!km_is_environment(prefix) || !km_grants_add(grants, prefix, KM_GRANT_ALL))
        return;
    for_matches(grants, prefix, "bin", grant_all);
    for_matches(grants, prefix, "bin/python", grant_program);
    g_autofree char *settings = g_build_filename(prefix, "pyvenv.cfg", NULL);
    for_paths_in(grants, settings, "^home *= *(/[^\\r\\n]*)", grant_searched);
}

/* A folder in which programs, libraries or modules are looked for. */
static void grant_searched(km_grants *grants, const char *folder) {
    if (!*folder || !km_grants_add(grants, folder, KM_GRANT_CODE))
        return;
    g_autofree char *whole = g_canonicalize_filename(folder, NULL), *real = realpath(folder, NULL);
    g_autofree char *name = g_path_get_basename(whole), *prefix = g_path_get_dirname(whole);
    if (km_word_in(name, "bin sbin condabin shims lib lib64"))
        grant_prefix(grants, prefix);
    else if (km_word_in(name, "site-packages dist-packages") ||
             for_matches(grants, real, "{*.dist-info,*/Meta/package.rds}", NULL))
        grant_packages(grants, real);
}

static void grant_command(km_grants *grants, const char *name) {
    g_autofree char *found = g_find_program_in_path(name);
    if (found)
        grant_program(grants, found);
}

/* A word as the shell would have it, where that takes no command. */
static char *expand(const char *word) {
    wordexp_t found;
    if (!strpbrk(word, "~$") || wordexp(word, &found, WRDE_NOCMD) != 0)
        return g_strdup(word);
    char *expanded = g_strdup(found.we_wordc == 1 ? *found.we_wordv : word);
    wordfree(&found);
    return expanded;
}

static void grant_mentioned(km_grants *grants, const char *word) {
    g_autofree char *program = expand(word);
    grant_program(grants, program);
}

/* A program or a script: the code beside it, beside what it links to, its interpreter, and the
 * environments that it names. */
static void grant_program(km_grants *grants, const char *program) {
    g_autofree char *folder = g_path_get_dirname(program);
    grant_searched(grants, folder);
    const char *real = km_grants_add(grants, program, KM_GRANT_CODE);
    if (!real)
        return;
    g_autofree char *real_folder = g_path_get_dirname(real);
    grant_searched(grants, real_folder);
    for_paths_in(grants, real, "\\A#! *(?:\\S*/env +(?:-S +)?)?(\\S+)", grant_command);
    for_paths_in(grants, real, "(?<![^\\s\"'=])([\\w./+~${}-]+/bin/(?:activate|python[\\d.]*))\\b",
                 grant_mentioned);
}

static void grant_environment_of(km_grants *grants, const char *marker) {
    g_autofree char *prefix = g_path_get_dirname(marker);
    grant_prefix(grants, prefix);
}

static void grant_system(km_grants *grants) {
    for_matches(grants, "", "{usr,bin,sbin,lib,lib32,lib64,etc,sys,nix/store,gnu/store}",
                grant_all);
    for_matches(grants, "", "{opt/{rocm,amdgpu,cuda,nvidia,intel}*,run/opengl-driver}", grant_all);
    for_matches(grants, "", "{dev,proc,usr/src,usr/local/src}", keep_secret);
    for_matches(grants, g_get_home_dir(), "{R/*-library,.julia}", grant_all);
    for_matches(grants, g_get_home_dir(), ".local/lib/python*/site-packages", grant_packages);
    for_matches(
        grants, g_get_home_dir(),
        "{{.conda,micromamba,.local/share/mamba}/envs,.virtualenvs,.local/share/virtualenvs,"
        ".cache/pypoetry/virtualenvs}/*/{conda-meta,pyvenv.cfg}",
        grant_environment_of);
    static const char *const variables[] = {"PATH",   "LD_LIBRARY_PATH", "PYTHONPATH",
                                            "R_LIBS", "R_LIBS_USER",     "R_LIBS_SITE"};
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *list = g_getenv(variables[i]);
        g_auto(GStrv) folders = g_strsplit(list ? list : "", ":", -1);
        for (char **folder = folders; *folder; folder++)
            grant_searched(grants, *folder);
    }
}

static void grant_word(km_grants *grants, const char *word, GString *hashes) {
    /* A setting such as PYTHONPATH=src or --config=model.yaml names a path too. */
    const char *path = access(word, F_OK) != 0 && strchr(word, '=') ? strchr(word, '=') + 1 : word;
    g_autofree char *text = NULL;
    size_t size;
    if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
        grant_searched(grants, path);
    } else if (km_file_is_code(path)) {
        grant_program(grants, path);
        if (g_file_get_contents(path, &text, &size, NULL) && !memchr(text, 0, size))
            g_string_append(hashes, km_hex(km_id_of_bytes(text, size)).text);
    } else if (strstr(path, "/bin/") && access(path, F_OK) == 0) {
        grant_program(grants, path); /* such as the script that activates an environment */
    } else {
        grant_command(grants, word);
    }
}

static bool grant_words(km_grants *grants, const char *command, km_id *scripts, GError **error) {
    g_auto(GStrv) words = NULL;
    g_autoptr(GError) why = NULL;
    if (!g_shell_parse_argv(command, NULL, &words, &why))
        return km_fail_usage(error, "cannot read --command: %s", why->message);
    g_autoptr(GString) hashes = g_string_new(NULL);
    for (char **word = words; *word; word++) {
        g_autofree char *expanded = expand(*word);
        grant_word(grants, expanded, hashes);
    }
    *scripts = hashes->len ? km_id_of(hashes->str, NULL) : (km_id){0};
    return true;
}

static void hide_answers(km_grants *grants, const char *dataset) {
    g_autofree char *real = km_resolve_links(dataset), *folder = g_path_get_dirname(real);
    g_autofree char *parts = g_strconcat(real, ".parts", NULL);
    g_autofree char *released = km_resource_path("datasets");
    keep_secret(grants, real);
    keep_secret(grants, parts);
    keep_secret(grants, released);
    for_matches(grants, g_get_user_cache_dir(), "kernelmill", keep_secret);
    const char *const fenced[] = {folder, ".", g_get_home_dir(), g_get_tmp_dir()};
    for (size_t i = 0; i < G_N_ELEMENTS(fenced); i++)
        km_grants_add(grants, fenced[i], KM_GRANT_FENCE);
}

static bool grant_data(km_grants *grants, const char *path, GError **error) {
    if (access(path, R_OK) != 0)
        return km_fail_errno(error, "cannot allow %s", path);
    if (km_file_holds_answers(path))
        return km_fail(error, "cannot allow %s: it holds measurements or predictions", path);
    km_grants_add(grants, path, KM_GRANT_DATA);
    return true;
}

km_sight *km_sight_new(const km_sight_request *request, km_id *scripts, GError **error) {
    g_autoptr(km_grants) grants = km_grants_new();
    g_autofree char *here = g_get_current_dir();
    grant_system(grants);
    km_grants_add(grants, here, KM_GRANT_CODE);
    for_matches(grants, here, "{*,.[!.]*}/pyvenv.cfg", grant_environment_of);
    hide_answers(grants, request->dataset);
    for (char *const *path = request->allowed; path && *path; path++)
        if (!grant_data(grants, *path, error))
            return NULL;
    return grant_words(grants, request->command, scripts, error) ? km_grants_resolve(grants, error)
                                                                 : NULL;
}

void km_sight_free(km_sight *sight) {
    g_strfreev(sight->readable);
    g_strfreev(sight->listable);
    g_free(sight);
}
