#include "formats/download.h"

#include "base/library.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <string.h>

/* The header wraps these in macros that count their arguments. */
#undef curl_easy_setopt
#define FUNCTIONS(X)                                                                               \
    X(curl_easy_init)                                                                              \
    X(curl_easy_setopt) X(curl_easy_perform) X(curl_easy_strerror) X(curl_easy_cleanup)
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
    CURL *handle = curl.curl_easy_init();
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
    curl.curl_easy_cleanup(handle);
    if (into->too_long)
        return km_fail(error, "%s is not the published file: it has over %zu bytes", url,
                       into->limit);
    return code == CURLE_OK || km_fail(error, "cannot download %s: %s", url,
                                       *detail ? detail : curl.curl_easy_strerror(code));
}

static bool verify(const char *url, const GByteArray *body, const km_pinned_file *file,
                   GError **error) {
    if (body->len != file->size)
        return km_fail(error, "%s is not the published file: it has %u bytes, not %zu", url,
                       body->len, file->size);
    g_autofree char *hash = g_compute_checksum_for_data(G_CHECKSUM_SHA256, body->data, body->len);
    return strcmp(hash, file->sha256) == 0 ||
           km_fail(error, "%s is not the published file: its SHA-256 hash is %s, not %s", url, hash,
                   file->sha256);
}

GBytes *km_download(const char *folder_url, const km_pinned_file *file, GError **error) {
    if (!km_library_load("libcurl.so.4", "downloading", symbols, G_N_ELEMENTS(symbols), error))
        return NULL;
    g_autofree char *url =
        g_strconcat(folder_url, g_str_has_suffix(folder_url, "/") ? "" : "/", file->name, NULL);
    g_autoptr(GByteArray) body = g_byte_array_new();
    transfer state = {.body = body, .limit = file->size};
    if (!fetch(url, &state, error) || !verify(url, body, file, error))
        return NULL;
    return g_byte_array_free_to_bytes(g_steal_pointer(&body));
}
