/* Creating, showing and deleting queries. */
#include "api/definition.h"
#include "api/handlers.h"
#include "api/json_out.h"
#include "api/listing.h"
#include "api/status.h"
#include "api/webhook_sender.h"

static bool write_query(const Service *service, const char *name, Buffer *out, Error *error)
{
    Arena memory = {};
    QueryView view;
    bool found = runtime_view_query(service->runtime, name, &memory, &view, error);
    if (found) {
        /* The definition's object, left open. */
        buffer_append(out, view.definition, strlen(view.definition) - 1);
        json_put_count(out, "generation", view.generation);
        json_put_placement(out, service);
        json_put_status(out, &view);
        json_close_object(out);
    }
    arena_free(&memory);
    return found;
}

void list_queries(Exchange *exchange)
{
    reply_listing(exchange, "queries", runtime_query_names(exchange->service->runtime, &exchange->memory), write_query);
}

void get_query(Exchange *exchange)
{
    reply_item(exchange, 200, exchange->request.captures[0], write_query);
}

Plan *requested_plan(const Exchange *exchange, Error *error)
{
    const char *name = exchange->request.captures[0];
    Plan *plan = definition_compile_with(buffer_bytes(&exchange->request.body), name, nullptr, error);
    if (!plan || !name || strcmp(plan_spec(plan)->name, name) == 0)
        return plan;
    error_set(error, ERROR_INVALID, "The URL names the query \"%s\" and the body \"%s\". Make them agree.", name,
              plan_spec(plan)->name);
    error_point_at(error, "/name");
    plan_free(plan);
    return nullptr;
}

static void define(Exchange *exchange, bool replace)
{
    Error error;
    Plan *plan = requested_plan(exchange, &error);
    if (!plan) {
        reply_error(exchange, &error);
        return;
    }
    const Service *service = exchange->service;
    const char *name = arena_copy(&exchange->memory, bytes_of(plan_spec(plan)->name));
    Defined defined;
    if (!runtime_define_query(service->runtime, plan, replace, &defined, &error)) {
        reply_error(exchange, &error);
        return;
    }
    if (defined != DEFINED_SAME)
        service->log("%s the query %s", defined == DEFINED_NEW ? "created" : "replaced", name);
    if (reply_item(exchange, defined == DEFINED_NEW ? 201 : 200, name, write_query) && defined == DEFINED_NEW)
        reply_header(exchange, "Location", exchange_printf(exchange, "/v1/queries/%s", name));
}

void post_query(Exchange *exchange)
{
    define(exchange, false);
}

void put_query(Exchange *exchange)
{
    define(exchange, true);
}

void delete_query(Exchange *exchange)
{
    const char *name = exchange->request.captures[0];
    Error error;
    if (!runtime_delete_query(exchange->service->runtime, name, &error)) {
        reply_error(exchange, &error);
        return;
    }
    webhook_refresh(exchange->service->webhooks, name);
    exchange->service->log("deleted the query %s", name);
    reply_begin(exchange, 204, nullptr);
}

void get_windows(Exchange *exchange)
{
    uint64_t limit = DEFAULT_PAGE_LIMIT;
    Error error;
    Buffer *out = reply_json(exchange, 200);
    json_open_object(out, nullptr);
    json_put_name(out, "windows");
    if (request_read_count(exchange, "limit", MAX_PAGE_LIMIT, &limit, &error) &&
        runtime_write_windows(exchange->service->runtime, exchange->request.captures[0], limit, out, &error))
        json_close_object(out);
    else
        reply_error(exchange, &error);
}
