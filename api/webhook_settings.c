/* The stored form is four parts with a space between them: the format's version, the prefix, a made-up secret, and the
 * request's JSON as it was sent. No error quotes a secret, a header's value or the URL. */
#include "api/webhook_settings.h"

#include "api/json_out.h"
#include "api/json_read.h"
#include "engine/event/batch.h"

#include <curl/curl.h>
#include <glib.h>
#include <sys/random.h>

#define FORMAT_VERSION "1"
#define SECRET_PREFIX "whsec_"
#define BASE64_DIGITS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+/"
#define HEADER_NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "!#$%&'*+-.^_`|~"

enum {
    DEFAULT_MAX_BATCH = 100,
    MAX_MAX_BATCH = 10000,
    DEFAULT_TIMEOUT = 30 * SECOND,
    MAX_TIMEOUT = 2 * MINUTE,
    MAX_HEADERS = 32,
    MAX_LINE_BYTES = 8192, /* of the URL or a header */
    MIN_KEY_BYTES = 16,
    NEW_KEY_BYTES = 32
};

static const char *const feed_names[] = {[FEED_RESULTS] = "results", [FEED_LATE] = "late", nullptr};
static const char *const from_names[] = {"latest", "earliest", nullptr};

const char *webhook_feed_name(FeedKind feed)
{
    return feed_names[feed];
}

/* Moves text from GLib's heap into the settings. */
static const char *keep(WebhookSettings *settings, char *text)
{
    const char *kept = arena_copy(&settings->memory, bytes_of(text));
    g_free(text);
    return kept;
}

/* Empty if the URL has no such part. */
static const char *url_part(WebhookSettings *settings, CURLU *url, CURLUPart which)
{
    char *part = nullptr;
    curl_url_get(url, which, &part, 0);
    const char *kept = arena_copy(&settings->memory, bytes_of(part ? part : ""));
    curl_free(part);
    return kept;
}

static bool read_url(const JsonPlace *place, WebhookSettings *settings, Error *error)
{
    const char *text = nullptr;
    if (!json_require(place, error) || !json_read_text(place, &text, error))
        return false;
    settings->url = keep(settings, g_strstrip(g_strdup(text)));
    if (g_ascii_strncasecmp(settings->url, "http://", 7) != 0 && g_ascii_strncasecmp(settings->url, "https://", 8) != 0)
        return json_refuse(place, error, "It must start with http:// or https://.");
    if (strlen(settings->url) > MAX_LINE_BYTES)
        return json_refuse(place, error, "It is longer than %d bytes.", MAX_LINE_BYTES);
    CURLU *url = curl_url();
    CURLUcode problem = curl_url_set(url, CURLUPART_URL, settings->url, 0);
    const char *scheme = url_part(settings, url, CURLUPART_SCHEME), *port = url_part(settings, url, CURLUPART_PORT);
    settings->host = url_part(settings, url, CURLUPART_HOST);
    settings->origin = keep(settings, g_strconcat(scheme, "://", settings->host, *port ? ":" : "", port, nullptr));
    curl_url_cleanup(url);
    if (problem != CURLUE_OK)
        return json_refuse(place, error, "This is not a URL (%s).%s", curl_url_strerror(problem),
                           strchr(settings->url, ' ') ? " Write a space as %20." : "");
    return g_utf8_validate(settings->host, -1, nullptr) || json_refuse(place, error, "Its host is not UTF-8.");
}

static bool is_reserved_header(const char *name)
{
    static const char *const reserved[] = {"webhook-id",
                                           "webhook-timestamp",
                                           "webhook-signature",
                                           "content-length",
                                           "transfer-encoding",
                                           "connection",
                                           "upgrade",
                                           "expect",
                                           nullptr};
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return g_strv_contains(reserved, lower);
}

static bool read_header(const JsonPlace *header, WebhookSettings *settings, Error *error)
{
    const char *name = header->name, *value = "";
    if (!*name || name[strspn(name, HEADER_NAME_CHARACTERS)])
        return json_refuse(header->parent, error, "A header name is letters, digits and hyphens, without a colon.");
    if (is_reserved_header(name))
        return json_refuse(header, error, "The server sets this header itself. Leave it out.");
    if (!json_read_text(header, &value, error))
        return false;
    for (const char *at = value; *at; at++)
        if (g_ascii_iscntrl(*at) && *at != '\t')
            return json_refuse(header, error, "The value holds a line break or another control character. Remove it.");
    if (!value[strspn(value, " \t")])
        return json_refuse(header, error, "The value is empty. Give one, or leave the header out.");
    if (strlen(name) + strlen(value) > MAX_LINE_BYTES)
        return json_refuse(header, error, "It is longer than %d bytes.", MAX_LINE_BYTES);
    settings->header_lines[settings->header_count++] = keep(settings, g_strconcat(name, ": ", value, nullptr));
    return true;
}

static bool read_headers(const JsonPlace *place, WebhookSettings *settings, Error *error)
{
    if (!place->value)
        return true;
    if (!cJSON_IsObject(place->value))
        return json_refuse_type(place, "an object of header names and values", error);
    if (cJSON_GetArraySize(place->value) > MAX_HEADERS)
        return json_refuse(place, error, "There may be at most %d headers.", MAX_HEADERS);
    settings->header_lines = arena_array(&settings->memory, const char *, MAX_HEADERS);
    for (JsonPlace header = json_first(place); header.node; header = json_next(&header))
        if (!read_header(&header, settings, error))
            return false;
    return true;
}

/* Standard Webhooks libraries decode the secret, so any other spelling would sign what no receiver can verify. */
static bool read_secret(const JsonPlace *place, WebhookSettings *settings, Error *error)
{
    if (!json_read_text(place, &settings->secret, error))
        return false;
    settings->secret = arena_copy(&settings->memory, bytes_of(settings->secret));
    const char *digits =
        settings->secret + (g_str_has_prefix(settings->secret, SECRET_PREFIX) ? strlen(SECRET_PREFIX) : 0);
    const char *padding = digits + strspn(digits, BASE64_DIGITS);
    if (strlen(digits) % 4 == 0 && strlen(padding) <= 2 && !padding[strspn(padding, "=")]) {
        g_autofree guchar *key = g_base64_decode(digits, &settings->key.length);
        settings->key.data = arena_copy(&settings->memory, (Bytes){(const char *)key, settings->key.length});
    }
    return settings->key.length >= MIN_KEY_BYTES ||
           json_refuse(place, error,
                       "It must be \"" SECRET_PREFIX
                       "\" and then at least %d bytes in base64, as `openssl rand -base64 "
                       "32` prints. Leave it out to have one made.",
                       MIN_KEY_BYTES);
}

/* The event parser does this part, since cJSON would round the template's numbers. */
static bool extract_template(Bytes request, Buffer *json, Error *error)
{
    Buffer padded = {};
    buffer_append(&padded, request.data, request.length);
    memset(buffer_reserve(&padded, BATCH_PADDING), 0, BATCH_PADDING);
    FieldSet *fields = field_set_new();
    int slot = field_set_add(fields, bytes_of("template"), error);
    Batch *parsed = batch_parse(buffer_bytes(&padded), fields, error);
    bool found = parsed != nullptr;
    if (found) {
        json_write_value(json, parsed->columns[slot][0]);
        batch_free(parsed);
    }
    field_set_unref(fields);
    buffer_free(&padded);
    return found;
}

static bool read_template(const JsonPlace *place, Bytes request, WebhookSettings *settings, Error *error)
{
    if (!place->value)
        return true;
    Buffer json = {};
    if (extract_template(request, &json, error))
        settings->template = template_compile(buffer_bytes(&json), settings->query, settings->feed, error);
    buffer_free(&json);
    settings->max_batch = 1;
    return settings->template || json_locate(place, error);
}

static bool read_options(const JsonPlace *root, WebhookSettings *settings, Error *error)
{
    JsonPlace feed = json_member(root, "feed"), from = json_member(root, "from");
    JsonPlace max_batch = json_member(root, "max_batch"), timeout = json_member(root, "timeout");
    int feed_choice = FEED_RESULTS, from_choice = 0;
    int64_t batch_size = DEFAULT_MAX_BATCH;
    settings->timeout = DEFAULT_TIMEOUT;
    if (!json_read_choice(&feed, feed_names, &feed_choice, error) ||
        !json_read_choice(&from, from_names, &from_choice, error) ||
        !json_read_integer(&max_batch, 1, MAX_MAX_BATCH, &batch_size, error) ||
        !json_read_duration(&timeout, 1, &settings->timeout, error))
        return false;
    settings->feed = (FeedKind)feed_choice;
    settings->from_earliest = from_choice != 0;
    settings->max_batch = (size_t)batch_size;
    return settings->timeout <= MAX_TIMEOUT ||
           json_refuse(&timeout, error, "It must be at most %s.", duration_text(MAX_TIMEOUT).text);
}

static bool read_request(Bytes request, WebhookSettings *settings, Error *error)
{
    static const char *const known[] = {"url",     "feed",   "from",     "max_batch", "timeout",
                                        "headers", "secret", "template", nullptr};
    cJSON *document = json_parse(request, error);
    if (!document)
        return false;
    JsonPlace root = json_root(document);
    JsonPlace url = json_member(&root, "url"), headers = json_member(&root, "headers");
    JsonPlace secret = json_member(&root, "secret"), template = json_member(&root, "template");
    bool read = json_check_object(&root, known, error) && read_url(&url, settings, error) &&
                read_options(&root, settings, error) && read_headers(&headers, settings, error) &&
                read_secret(&secret, settings, error) && read_template(&template, request, settings, error);
    cJSON_Delete(document);
    return read;
}

static WebhookSettings *settings_new(const char *query, const char *prefix, const char *spare_secret, Bytes request,
                                     Error *error)
{
    WebhookSettings *settings = g_new0(WebhookSettings, 1);
    settings->query = arena_copy(&settings->memory, bytes_of(query));
    settings->prefix = arena_copy(&settings->memory, bytes_of(prefix));
    settings->secret = spare_secret;
    if (!read_request(request, settings, error)) {
        webhook_settings_free(settings);
        return nullptr;
    }
    settings->stored = keep(settings, g_strdup_printf(FORMAT_VERSION " %s %s %.*s", prefix, spare_secret,
                                                      (int)request.length, request.data));
    return settings;
}

WebhookSettings *webhook_settings_read(const char *query, Bytes request, Error *error)
{
    struct {
        uint64_t prefix;
        guchar key[NEW_KEY_BYTES];
    } random;
    if (getrandom(&random, sizeof random, 0) != sizeof random) {
        error_set(error, ERROR_IO, "The system gave no random bytes for a secret.");
        return nullptr;
    }
    g_autofree char *prefix = g_strdup_printf("msg_%016" G_GINT64_MODIFIER "x", random.prefix);
    g_autofree char *key = g_base64_encode(random.key, sizeof random.key);
    g_autofree char *secret = g_strconcat(SECRET_PREFIX, key, nullptr);
    return settings_new(query, prefix, secret, request, error);
}

WebhookSettings *webhook_settings_load(const char *query, const char *stored, Error *error)
{
    g_auto(GStrv) parts = g_strsplit(stored, " ", 4);
    if (g_strv_length(parts) == 4 && strcmp(parts[0], FORMAT_VERSION) == 0)
        return settings_new(query, parts[1], parts[2], bytes_of(parts[3]), error);
    error_set(error, ERROR_IO, "Its settings were stored by a newer version of Tidemark. Upgrade this one.");
    return nullptr;
}

void webhook_settings_free(WebhookSettings *settings)
{
    template_free(settings->template);
    arena_free(&settings->memory);
    g_free(settings);
}

void webhook_settings_show(const WebhookSettings *settings, Buffer *out)
{
    json_put_text(out, "query", settings->query);
    json_put_text(out, "url", settings->origin);
    json_put_text(out, "feed", feed_names[settings->feed]);
    json_put_text(out, "from", from_names[settings->from_earliest]);
    json_put_count(out, "max_batch", settings->max_batch);
    json_put_duration(out, "timeout", settings->timeout);
    json_open_array(out, "headers");
    for (size_t i = 0; i < settings->header_count; i++) {
        json_put_name(out, nullptr);
        json_write_string(out, (Bytes){settings->header_lines[i], strcspn(settings->header_lines[i], ":")});
    }
    json_close_array(out);
    /* Services such as PagerDuty take their credential in the body, so only its presence is shown. */
    json_put_bool(out, "templated", settings->template != nullptr);
}
