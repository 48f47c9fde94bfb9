#include "formats/import/download.h"

#include "base/library.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <string.h>

/* The header wraps these in macros that count their arguments. */
#undef curl_easy_setopt
#define FUNCTIONS(X)                                                                               \
    X(curl_easy_init)                                                                              \
    X(curl_easy_setopt) X(curl_easy_perform) X(curl_easy_strerror) X(curl_easy_reset)
#define SYMBOL(function) KM_LIBRARY_SYMBOL(curl, function)
static struct {
    FUNCTIONS(KM_LIBRARY_POINTER)
} curl;
static const km_symbol symbols[] = {FUNCTIONS(SYMBOL)};

static const long patience_s = 30;

typedef struct {
    GByteArray *body;
    size_t limit;
    bool too_long;
} transfer;

static size_t receive(char *data, size_t size, size_t count, void *state) {
    transfer *so_far = state;
    so_far->too_long = size * count > so_far->limit - so_far->body->len;
    if (so_far->too_long)
        return 0;
    g_byte_array_append(so_far->body, (const guint8 *)data, (guint)(size * count));
    return size * count;
}

static bool fetch(const char *url, transfer *into, GError **error) {
    /* One handle keeps its connection open for the next file. */
    static CURL *handle;
    if (!handle)
        handle = curl.curl_easy_init();
    if (!handle)
        return km_fail(error, "cannot start libcurl");
    char detail[CURL_ERROR_SIZE] = "";
    curl.curl_easy_setopt(handle, CURLOPT_URL, url);
    curl.curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    curl.curl_easy_setopt(handle, CURLOPT_FOLLOWLOCATION, 1L);
    curl.curl_easy_setopt(handle, CURLOPT_MAXREDIRS, 10L);
    curl.curl_easy_setopt(handle, CURLOPT_FAILONERROR, 1L);
    curl.curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, patience_s);
    curl.curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, patience_s);
    curl.curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 100L);
    curl.curl_easy_setopt(handle, CURLOPT_USERAGENT, "kernelmill/" KM_VERSION);
    curl.curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, detail);
    curl.curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
    curl.curl_easy_setopt(handle, CURLOPT_WRITEDATA, into);
    CURLcode code = curl.curl_easy_perform(handle);
    curl.curl_easy_reset(handle);
    if (into->too_long)
        return km_fail(error, "%s is not the published file: it has over %zu bytes", url,
                       into->limit);
    return code == CURLE_OK || km_fail(error, "cannot download %s: %s", url,
                                       *detail ? detail : curl.curl_easy_strerror(code));
}

static char *address_of(const char *folder_url, const char *name) {
    return g_strconcat(folder_url, g_str_has_suffix(folder_url, "/") ? "" : "/", name, NULL);
}

GBytes *km_download_unchecked(const char *folder_url, const char *name, size_t most_bytes,
                              GError **error) {
    if (!km_library_load("libcurl.so.4", "downloading", symbols, G_N_ELEMENTS(symbols), error))
        return NULL;
    g_autofree char *url = address_of(folder_url, name);
    g_autoptr(GByteArray) body = g_byte_array_new();
    return fetch(url, &(transfer){.body = body, .limit = most_bytes}, error)
               ? g_byte_array_free_to_bytes(g_steal_pointer(&body))
               : NULL;
}

GBytes *km_download(const char *folder_url, const km_pinned_file *file, GError **error) {
    g_autoptr(GBytes) body = km_download_unchecked(folder_url, file->name, file->size, error);
    if (!body)
        return NULL;
    g_autofree char *url = address_of(folder_url, file->name);
    g_autofree char *hash = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, body);
    if (g_bytes_get_size(body) != file->size)
        km_fail(error, "%s is not the published file: it has %zu bytes, not %zu", url,
                g_bytes_get_size(body), file->size);
    else if (strcmp(hash, file->sha256) != 0)
        km_fail(error, "%s is not the published file: its SHA-256 hash is %s, not %s", url, hash,
                file->sha256);
    else
        return g_steal_pointer(&body);
    return NULL;
}
