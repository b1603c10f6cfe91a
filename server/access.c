#include "server/access.h"

#include "server/address.h"
#include "server/log.h"

#include <errno.h>
#include <glib.h>
#include <sys/random.h>
#include <sys/stat.h>

enum {
    GENERATED_TOKEN_BYTES = 32
};

static const char *const token_options[RIGHT_NONE] = {
    [RIGHT_MANAGE] = "--token", [RIGHT_INGEST] = "--ingest-token", [RIGHT_READ] = "--read-token"};

/* ---- Setting up ---- */

static bool set_token(Access *access, Right right, const char *given, Error *error)
{
    if (!given)
        return true;
    /* One that came from a file often ends in a line break. */
    const char *token = g_strstrip(arena_copy(&access->memory, bytes_of(given)));
    const char *end = token;
    while (g_ascii_isgraph(*end))
        end++;
    if (*end || end == token)
        return error_set(error, ERROR_INVALID, "%s: a token must be printable ASCII without spaces",
                         token_options[right]);
    for (Right other = 0; other < RIGHT_NONE; other++)
        if (g_strcmp0(access->tokens[other], token) == 0)
            return error_set(error, ERROR_INVALID, "%s and %s must differ", token_options[other], token_options[right]);
    access->tokens[right] = token;
    access->needs_token = true;
    return true;
}

static bool add_origin(Access *access, const char *given, Error *error)
{
    g_autoptr(GUri) uri = g_uri_parse(given, G_URI_FLAGS_NONE, nullptr);
    const char *host = uri ? g_uri_get_host(uri) : nullptr;
    if (!host || !*host || strchr(host, '*') || strlen(g_uri_get_path(uri)) > 1 || g_uri_get_query(uri))
        return error_set(error, ERROR_INVALID,
                         "--cors-origin: \"%s\" is not an origin; name each site, as in https://shop.example", given);
    const char *scheme = g_uri_get_scheme(uri);
    int port = g_uri_get_port(uri);
    if (port == (strcmp(scheme, "https") == 0 ? 443 : 80))
        port = -1;
    g_autofree char *origin = g_uri_join(G_URI_FLAGS_NONE, scheme, nullptr, host, port, "", nullptr, nullptr);
    access->origins.items[access->origins.count++] = arena_copy(&access->memory, bytes_of(origin));
    return true;
}

bool access_init(Access *access, const Options *options, bool listens_on_loopback, Error *error)
{
    *access = (Access){.needs_token = !listens_on_loopback};
    access->origins.items = arena_array(&access->memory, const char *, options->cors_origins.count);
    for (size_t i = 0; i < options->cors_origins.count; i++)
        if (!add_origin(access, options->cors_origins.items[i], error))
            return false;
    return set_token(access, RIGHT_MANAGE, options->token, error) &&
           set_token(access, RIGHT_INGEST, options->ingest_token, error) &&
           set_token(access, RIGHT_READ, options->read_token, error);
}

static bool generate_token_file(const char *path, Error *error)
{
    unsigned char random[GENERATED_TOKEN_BYTES];
    if (getentropy(random, sizeof random) != 0)
        return error_set(error, ERROR_IO, "cannot generate a token: %s", g_strerror(errno));
    g_autoptr(GString) text = g_string_new(nullptr);
    for (size_t i = 0; i < sizeof random; i++)
        g_string_append_printf(text, "%02x", random[i]);
    g_string_append_c(text, '\n');
    g_autoptr(GError) failure = nullptr;
    return g_file_set_contents_full(path, text->str, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                    S_IRUSR | S_IWUSR, &failure) ||
           error_set(error, ERROR_IO, "cannot save the token: %s", failure->message);
}

bool access_load_token(Access *access, const char *folder, Error *error)
{
    if (!access->needs_token || access->tokens[RIGHT_MANAGE])
        return true;
    g_autofree char *path = g_build_filename(folder, "token", nullptr);
    if (!g_file_test(path, G_FILE_TEST_EXISTS) && !generate_token_file(path, error))
        return false;
    g_autofree char *text = nullptr;
    g_autoptr(GError) failure = nullptr;
    if (!g_file_get_contents(path, &text, nullptr, &failure))
        return error_set(error, ERROR_IO, "cannot read the token: %s", failure->message);
    if (!set_token(access, RIGHT_MANAGE, text, error))
        return error_prefix(error, "%s, which stands for ", path);
    log_info("requests need a token; the one that may do everything is in %s", path);
    return true;
}

void access_free(Access *access)
{
    arena_free(&access->memory);
}

/* ---- Sites ---- */

static bool is_named_origin(const Access *access, const char *origin)
{
    for (size_t i = 0; origin && i < access->origins.count; i++)
        if (g_ascii_strcasecmp(origin, access->origins.items[i]) == 0)
            return true;
    return false;
}

/* A proxy in front may rewrite Host. The browser's own word, which no page can forge, settles it then. */
static bool is_own_origin(const Access *access, const Exchange *exchange, const char *origin, const char *host)
{
    const char *separator = strstr(origin, "://");
    if (separator && host && g_ascii_strcasecmp(separator + strlen("://"), host) == 0)
        return true;
    return access->needs_token && g_strcmp0(request_header(exchange, "Sec-Fetch-Site"), "same-origin") == 0;
}

static void answer_preflight(Exchange *exchange)
{
    reply_begin(exchange, 204, nullptr);
    reply_header(exchange, "Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE");
    reply_header(exchange, "Access-Control-Allow-Headers",
                 "Authorization, Content-Type, Content-Encoding, Idempotency-Key, Last-Event-ID");
    reply_header(exchange, "Access-Control-Max-Age", "7200");
}

bool access_check_site(const Access *access, Exchange *exchange)
{
    const char *host = request_header(exchange, "Host"), *origin = request_header(exchange, "Origin");
    if (!access->needs_token && host && !host_is_loopback(host)) {
        reply_problem(exchange, 403,
                      "Without a token the server answers only to localhost, and this request is for the Host "
                      "\"%.100s\". Start it with --token to use another name.",
                      host);
        return false;
    }
    if (!origin)
        return true;
    if (!is_named_origin(access, origin) && !is_own_origin(access, exchange, origin, host)) {
        reply_problem(exchange, 403,
                      "Pages of the Origin \"%.100s\" may not call this server. --cors-origin lets them.", origin);
        return false;
    }
    if (strcmp(exchange->request.method, "OPTIONS") != 0)
        return true;
    answer_preflight(exchange);
    return false;
}

void access_add_cors_headers(const Access *access, Exchange *exchange)
{
    if (access->origins.count == 0)
        return;
    reply_header(exchange, "Vary", "Origin");
    const char *origin = request_header(exchange, "Origin");
    if (!is_named_origin(access, origin))
        return;
    reply_header(exchange, "Access-Control-Allow-Origin", origin);
    reply_header(exchange, "Access-Control-Expose-Headers", "Tidemark-Next, Retry-After, Location");
}

/* ---- Tokens ---- */

bool is_token(Bytes offered, const char *token)
{
    size_t length = strlen(token);
    volatile size_t difference = offered.length ^ length;
    for (size_t i = 0; i < offered.length; i++)
        difference |= (unsigned char)(offered.data[i] ^ token[i % length]);
    return difference == 0;
}

/* Empty if there is none. */
static Bytes offered_token(const Exchange *exchange)
{
    static const char scheme[] = "Bearer ";
    const char *header = request_header(exchange, "Authorization");
    if (!header || g_ascii_strncasecmp(header, scheme, strlen(scheme)) != 0)
        return (Bytes){};
    const char *token = header + strlen(scheme);
    token += strspn(token, " ");
    size_t length = strlen(token);
    while (length > 0 && g_ascii_isspace(token[length - 1]))
        length--;
    return (Bytes){token, length};
}

bool access_check_right(const Access *access, Exchange *exchange, Right right)
{
    if (!access->needs_token || right == RIGHT_NONE)
        return true;
    Bytes offered = offered_token(exchange);
    Right held = RIGHT_NONE;
    for (Right each = 0; each < RIGHT_NONE; each++)
        if (access->tokens[each] && is_token(offered, access->tokens[each]))
            held = each;
    if (held == RIGHT_MANAGE || held == right)
        return true;
    if (held != RIGHT_NONE) {
        reply_problem(exchange, 403, "This token may only %s. Use the server's %s.",
                      held == RIGHT_READ ? "read" : "post batches", token_options[right]);
        return false;
    }
    reply_problem(exchange, 401, "%s Send the header \"Authorization: Bearer TOKEN\" with one of the server's tokens.",
                  offered.length ? "The token is unknown." : "A token is needed.");
    reply_header(exchange, "WWW-Authenticate", "Bearer realm=\"tidemark\"");
    return false;
}
