/* Only what the routes understand is passed on, and the URL is spelled anew, so no client can add a word of its own.
 * Its token goes along and is judged again: being a node gives no right to any data. */
#include "server/cluster/relay_request.h"

#include "api/routes.h"

#include <glib.h>

enum {
    CONNECT_TIMEOUT = 2 * SECOND,
    IDLE_SECONDS = 20, /* before a connection is dropped from the pool, or probed if it is in use */
    PROBE_SECONDS = 2,
    UPLOAD_PIECE = 256 << 10
};

bool request_only_reads(const Exchange *exchange)
{
    return strcmp(exchange->route->method, "GET") == 0;
}

static char *url_of(const Exchange *exchange, const char *base)
{
    const Route *route = exchange->route;
    GString *url = g_string_new(base);
    const char *const *capture = exchange->request.captures;
    for (const char *at = route->pattern; *at; at++) {
        if (*at == '{') {
            g_string_append_uri_escaped(url, *capture++, nullptr, FALSE);
            at = strchr(at, '}');
        } else {
            g_string_append_c(url, *at);
        }
    }
    for (size_t i = 0, written = 0; i < MAX_PARAMETERS; i++) {
        if (!exchange->request.parameters[i])
            continue;
        g_string_append_printf(url, "%c%s=", written++ ? '&' : '?', route->parameters[i]);
        g_string_append_uri_escaped(url, exchange->request.parameters[i], nullptr, FALSE);
    }
    return g_string_free(url, FALSE);
}

/* To libcurl "Name:" means no such header, not even its own, and "Name;" an empty one. */
static struct curl_slist *add_header(struct curl_slist *headers, const char *name, const char *value)
{
    g_autofree char *line = g_strconcat(name, value && !*value ? ";" : ":", value, nullptr);
    return curl_slist_append(headers, g_strdelimit(line, "\r\n", ' '));
}

static struct curl_slist *headers_of(Exchange *exchange, const Destination *destination)
{
    static const char *const passed[] = {"Authorization", "Accept", "Content-Type", "Idempotency-Key", "Last-Event-ID"};
    struct curl_slist *headers = add_header(nullptr, "Expect", nullptr);
    for (size_t i = 0; i < G_N_ELEMENTS(passed); i++)
        headers = add_header(headers, passed[i], request_header(exchange, passed[i]));
    if (!exchange->request.inflated)
        headers = add_header(headers, "Content-Encoding", request_header(exchange, "Content-Encoding"));
    headers = add_header(headers, SECRET_HEADER, destination->secret);
    return add_header(headers, JOURNAL_HEADER, exchange_printf(exchange, "%d", destination->journal));
}

static void set_connection(CURL *handle, const Member *node)
{
    curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(handle, CURLOPT_PROXY, "");
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT);
    curl_easy_setopt(handle, CURLOPT_MAXAGE_CONN, (long)IDLE_SECONDS);
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPIDLE, (long)IDLE_SECONDS);
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPINTVL, (long)PROBE_SECONDS);
    if (!*node->pin)
        return;
    /* The node has named its very key in the map, which says more than any authority or host name could. */
    curl_easy_setopt(handle, CURLOPT_PINNEDPUBLICKEY, node->pin);
    curl_easy_setopt(handle, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(handle, CURLOPT_SSL_VERIFYHOST, 0L);
}

/* A HEAD goes as a GET, so that its reply gets the right length. */
struct curl_slist *relay_request_prepare(CURL *handle, Exchange *exchange, const Destination *destination)
{
    g_autofree char *url = url_of(exchange, destination->node.url);
    struct curl_slist *headers = headers_of(exchange, destination);
    set_connection(handle, &destination->node);
    curl_easy_setopt(handle, CURLOPT_URL, url);
    curl_easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    if (request_only_reads(exchange))
        return headers;
    const Buffer *body = &exchange->request.body;
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, exchange->route->method);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body->length);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, body->length ? body->data : "");
    curl_easy_setopt(handle, CURLOPT_UPLOAD_BUFFERSIZE, (long)MIN(body->length, UPLOAD_PIECE));
    return headers;
}
