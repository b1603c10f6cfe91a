/* Creating, showing, changing and testing webhooks. */
#include "api/handlers.h"
#include "api/json_out.h"
#include "api/json_read.h"
#include "api/webhook_sender.h"

#include <glib.h>

static const char *query_of(const Exchange *exchange)
{
    return exchange->request.captures[0];
}

static bool check_query(const Exchange *exchange, Error *error)
{
    FeedPage page;
    FeedRead nothing = {.query = query_of(exchange), .feed = FEED_RESULTS, .after = AFTER_LATEST};
    return runtime_read_feed(exchange->service->runtime, &nothing, &page, error);
}

static bool read_id(const Exchange *exchange, uint64_t *id, Error *error)
{
    return check_query(exchange, error) &&
           (g_ascii_string_to_unsigned(exchange->request.captures[1], 10, 0, UINT64_MAX, id, nullptr) ||
            error_set(error, ERROR_NOT_FOUND, "A webhook's id is a number. GET /v1/queries/%s/webhooks lists them.",
                      query_of(exchange)));
}

static void write_webhook(Buffer *out, const WebhookView *view, const char *secret)
{
    json_open_object(out, nullptr);
    json_put_count(out, "id", view->id);
    if (secret)
        json_put_text(out, "secret", secret);
    json_put_name(out, nullptr);
    buffer_append_text(out, view->settings);
    json_put_bool(out, "enabled", view->enabled);
    json_put_count(out, "delivered", view->delivered);
    json_put_count(out, "pending", view->pending);
    json_put_count(out, "skipped", view->skipped);
    json_put_count(out, "attempts", view->attempts);
    json_put_text(out, "last_error", view->last_error);
    json_put_time(out, "next_attempt", view->next_attempt);
    json_close_object(out);
}

static bool reply_webhook(Exchange *exchange, unsigned status, uint64_t id, const char *secret, Error *error)
{
    WebhookView view;
    if (!webhook_view(exchange->service->webhooks, query_of(exchange), id, &exchange->memory, &view, error))
        return false;
    write_webhook(reply_json(exchange, status), &view, secret);
    return true;
}

void post_webhook(Exchange *exchange)
{
    Error error;
    uint64_t id = 0;
    WebhookSettings *settings = nullptr;
    if (check_query(exchange, &error))
        settings = webhook_settings_read(query_of(exchange), buffer_bytes(&exchange->request.body), &error);
    if (settings && webhook_create(exchange->service->webhooks, settings, &id, &error) &&
        reply_webhook(exchange, 201, id, settings->secret, &error))
        reply_header(exchange, "Location",
                     exchange_printf(exchange, "/v1/queries/%s/webhooks/%" G_GUINT64_FORMAT, query_of(exchange), id));
    else
        reply_error(exchange, &error);
    g_clear_pointer(&settings, webhook_settings_free);
}

/* Those of one query, or of all for nullptr. */
static void reply_webhooks(Exchange *exchange, const char *query, bool only_failing, uint64_t limit)
{
    size_t count;
    const WebhookView *views = webhook_views(exchange->service->webhooks, query, &exchange->memory, &count);
    Buffer *out = reply_json(exchange, 200);
    json_open_object(out, nullptr);
    json_open_array(out, "webhooks");
    for (size_t i = 0; i < count && limit > 0; i++) {
        if (only_failing && !views[i].last_error)
            continue;
        write_webhook(out, &views[i], nullptr);
        limit--;
    }
    json_close_array(out);
    json_close_object(out);
}

void list_webhooks(Exchange *exchange)
{
    Error error;
    if (check_query(exchange, &error))
        reply_webhooks(exchange, query_of(exchange), false, MAX_WEBHOOKS);
    else
        reply_error(exchange, &error);
}

void list_all_webhooks(Exchange *exchange)
{
    Error error;
    bool only_failing = false;
    uint64_t limit = MAX_PAGE_LIMIT;
    if (request_read_bool(exchange, "failing", &only_failing, &error) &&
        request_read_count(exchange, "limit", MAX_PAGE_LIMIT, &limit, &error))
        reply_webhooks(exchange, nullptr, only_failing, limit);
    else
        reply_error(exchange, &error);
}

void get_webhook(Exchange *exchange)
{
    Error error;
    uint64_t id = 0;
    if (!read_id(exchange, &id, &error) || !reply_webhook(exchange, 200, id, nullptr, &error))
        reply_error(exchange, &error);
}

static bool read_change(Bytes body, WebhookChange *change, Error *error)
{
    static const char *const known[] = {"enabled", "delivered", nullptr};
    cJSON *document = json_parse(body, error);
    if (!document)
        return false;
    JsonPlace root = json_root(document);
    JsonPlace enabled = json_member(&root, "enabled"), delivered = json_member(&root, "delivered");
    int64_t seq = 0;
    bool read = json_check_object(&root, known, error) && json_read_bool(&enabled, &change->enabled, error) &&
                json_read_integer(&delivered, 0, (int64_t)1 << 53, &seq, error);
    change->sets_enabled = enabled.value != nullptr;
    change->sets_delivered = delivered.value != nullptr;
    change->delivered = (uint64_t)seq;
    cJSON_Delete(document);
    return read;
}

void patch_webhook(Exchange *exchange)
{
    Error error;
    uint64_t id = 0;
    WebhookChange change = {};
    if (!read_id(exchange, &id, &error) || !read_change(buffer_bytes(&exchange->request.body), &change, &error) ||
        !webhook_change(exchange->service->webhooks, query_of(exchange), id, &change, &error) ||
        !reply_webhook(exchange, 200, id, nullptr, &error))
        reply_error(exchange, &error);
}

void delete_webhook(Exchange *exchange)
{
    Error error;
    uint64_t id = 0;
    if (read_id(exchange, &id, &error) && webhook_delete(exchange->service->webhooks, query_of(exchange), id, &error))
        reply_begin(exchange, 204, nullptr);
    else
        reply_error(exchange, &error);
}

static void take_test_outcome(void *context, const DeliveryOutcome *outcome)
{
    Exchange *exchange = context;
    *(DeliveryOutcome *)exchange->state = *outcome;
    exchange_wake(exchange);
}

static void reply_test_outcome(Exchange *exchange)
{
    const DeliveryOutcome *outcome = exchange->state;
    Buffer *out = reply_json(exchange, 200);
    json_open_object(out, nullptr);
    json_put_bool(out, "ok", !outcome->error[0]);
    json_put_name(out, "status");
    json_write_value(out, outcome->status ? value_int(outcome->status) : value_null());
    json_put_text(out, "error", outcome->error[0] ? outcome->error : nullptr);
    json_close_object(out);
}

void post_webhook_test(Exchange *exchange)
{
    Error error;
    uint64_t id = 0;
    exchange->state = arena_array(&exchange->memory, DeliveryOutcome, 1);
    OutcomeHandler handler = {take_test_outcome, exchange};
    if (read_id(exchange, &id, &error) &&
        webhook_test(exchange->service->webhooks, query_of(exchange), id, handler, &error))
        exchange_wait(exchange, (Wait){.resume = reply_test_outcome});
    else
        reply_error(exchange, &error);
}
