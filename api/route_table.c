#include "api/handlers.h"
#include "api/routes.h"

#include <glib.h>

/* Searched in order, so the busiest come first. */
static const Route routes[] = {
    {"POST", "/v1/streams/{stream}/events", post_events, .right = RIGHT_INGEST, .body = BODY_EVENTS,
     .parameters = {"source", "wait", "hold"}, .refused = note_refused_events},
    {"GET", "/v1/queries/{query}/results", get_results, .right = RIGHT_READ, .parameters = {"after", "limit", "wait"}},
    {"GET", "/v1/queries/{query}/late", get_late, .right = RIGHT_READ, .parameters = {"after", "limit", "wait"}},

    {"GET", "/v1/queries", list_queries, .right = RIGHT_READ, .parameters = {"search", "after", "limit"}},
    {"POST", "/v1/queries", post_query, .right = RIGHT_MANAGE},
    {"GET", "/v1/queries/{query}", get_query, .right = RIGHT_READ},
    {"PUT", "/v1/queries/{query}", put_query, .right = RIGHT_MANAGE},
    {"DELETE", "/v1/queries/{query}", delete_query, .right = RIGHT_MANAGE},
    {"GET", "/v1/queries/{query}/windows", get_windows, .right = RIGHT_READ, .parameters = {"limit"}},
    {"POST", "/v1/queries/{query}/flush", post_flush, .right = RIGHT_MANAGE},
    {"POST", "/v1/queries/{query}/fire", post_fire, .right = RIGHT_MANAGE},

    {"GET", "/v1/webhooks", list_all_webhooks, .right = RIGHT_READ, .parameters = {"failing", "limit"}},
    {"GET", "/v1/queries/{query}/webhooks", list_webhooks, .right = RIGHT_READ},
    {"POST", "/v1/queries/{query}/webhooks", post_webhook, .right = RIGHT_MANAGE},
    {"GET", "/v1/queries/{query}/webhooks/{id}", get_webhook, .right = RIGHT_READ},
    {"PATCH", "/v1/queries/{query}/webhooks/{id}", patch_webhook, .right = RIGHT_MANAGE},
    {"DELETE", "/v1/queries/{query}/webhooks/{id}", delete_webhook, .right = RIGHT_MANAGE},
    {"POST", "/v1/queries/{query}/webhooks/{id}/test", post_webhook_test, .right = RIGHT_MANAGE},

    {"GET", "/v1/streams", list_streams, .right = RIGHT_READ, .parameters = {"search", "after", "limit"}},
    {"GET", "/v1/streams/{stream}", get_stream, .right = RIGHT_READ},
    {"PUT", "/v1/streams/{stream}", put_stream, .right = RIGHT_MANAGE},
    {"DELETE", "/v1/streams/{stream}", delete_stream, .right = RIGHT_MANAGE},
    {"GET", "/v1/streams/{stream}/events", get_events, .right = RIGHT_READ, .parameters = {"limit"}},
    {"POST", "/v1/streams/{stream}/watermark", post_watermark, .right = RIGHT_MANAGE, .parameters = {"source"}},

    {"POST", "/v1/preview", post_preview, .right = RIGHT_READ, .body = BODY_EVENTS},
    {"GET", "/v1/cluster", get_cluster, .right = RIGHT_READ},

    {"GET", "/metrics", get_metrics, .right = RIGHT_READ},
    {"GET", "/openapi.json", get_openapi, .right = RIGHT_READ},
    {"GET", "/", get_dashboard, .right = RIGHT_NONE},
    {"GET", "/web/{folder}/{file}", get_dashboard_file, .right = RIGHT_NONE},
    {"GET", "/healthz", get_health, .right = RIGHT_NONE},
};

const Route *route_table(size_t *count)
{
    *count = G_N_ELEMENTS(routes);
    return routes;
}
