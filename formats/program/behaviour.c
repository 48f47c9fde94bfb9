#include "formats/program/behaviour.h"

json_t *km_behaviour_digest(km_bytes contents) {
    return json_pack("[Is]", (json_int_t)contents.size,
                     km_hex(km_id_of_bytes(contents.data, contents.size)).text);
}

static bool agree(const json_t *a, const json_t *b, const char *key) {
    return json_equal(json_object_get(a, key), json_object_get(b, key));
}

/* The first file of `some` that `others` lacks or has otherwise. */
static const char *odd_file(json_t *some, const json_t *others) {
    const char *name;
    json_t *digest;
    json_object_foreach(some, name, digest) {
        if (!json_equal(digest, json_object_get(others, name)))
            return name;
    }
    return NULL;
}

/* What differs first, as the subject of a sentence. */
static char *odd_part(const json_t *run, const json_t *reference) {
    json_t *files = json_object_get(run, "files"), *expected = json_object_get(reference, "files");
    if (!agree(run, reference, "status"))
        return g_strdup("the exit status");
    if (!agree(run, reference, "output"))
        return g_strdup("standard output");
    const char *file = odd_file(expected, files);
    file = file ? file : odd_file(files, expected);
    if (file)
        return g_strdup_printf("the file %.200s", file);
    return json_object_get(reference, "errors") && !agree(run, reference, "errors")
               ? g_strdup("standard error")
               : NULL;
}

char *km_behaviour_difference(km_bytes run, km_bytes reference) {
    g_autoptr(json_t) seen = json_loadb(run.data, run.size, 0, NULL);
    g_autoptr(json_t) expected = json_loadb(reference.data, reference.size, 0, NULL);
    g_autofree char *part = odd_part(seen, expected);
    return part ? g_strconcat(part, " differs from the reference", NULL) : NULL;
}

char *km_behaviour_narrow(json_t *reference, const json_t *run) {
    if (!agree(run, reference, "errors"))
        json_object_del(reference, "errors");
    g_autofree char *part = odd_part(run, reference);
    return part ? g_strconcat(part, " differs from run to run", NULL) : NULL;
}

static bool is_empty(const json_t *digest) {
    return json_integer_value(json_array_get(digest, 0)) == 0;
}

bool km_behaviour_is_silent(const json_t *reference) {
    const char *name;
    json_t *digest;
    json_object_foreach(json_object_get(reference, "files"), name, digest) {
        if (!is_empty(digest))
            return false;
    }
    return is_empty(json_object_get(reference, "output")) &&
           is_empty(json_object_get(reference, "errors"));
}
