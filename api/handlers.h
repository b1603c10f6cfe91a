/* The handlers that the route table names, by the file that holds them. */
#pragma once

#include "api/exchange.h"

enum {
    DEFAULT_PAGE_LIMIT = 1000,
    MAX_PAGE_LIMIT = 100000
};

/* embedded.c */
void get_dashboard(Exchange *exchange);
void get_dashboard_file(Exchange *exchange);
void get_openapi(Exchange *exchange);

/* health.c */
void get_health(Exchange *exchange);
void reply_healthy(Exchange *exchange, bool disk_full);
void get_cluster(Exchange *exchange);

/* metrics.c */
void get_metrics(Exchange *exchange);

/* queries.c */
/* What a POST or a PUT would define. */
Plan *requested_plan(const Exchange *exchange, Error *error);
void list_queries(Exchange *exchange);
void post_query(Exchange *exchange);
void get_query(Exchange *exchange);
void put_query(Exchange *exchange);
void delete_query(Exchange *exchange);
void get_windows(Exchange *exchange);

/* streams.c */
void list_streams(Exchange *exchange);
void get_stream(Exchange *exchange);
void put_stream(Exchange *exchange);
void delete_stream(Exchange *exchange);
void get_events(Exchange *exchange);

/* input.c */
void post_events(Exchange *exchange);
void note_refused_events(Exchange *exchange, const Error *cause);
void post_watermark(Exchange *exchange);
void post_flush(Exchange *exchange);
void post_fire(Exchange *exchange);

/* preview.c */
Plan *previewed_plan(Exchange *exchange, Error *error);
void post_preview(Exchange *exchange);

/* webhooks.c */
void list_all_webhooks(Exchange *exchange);
void list_webhooks(Exchange *exchange);
void post_webhook(Exchange *exchange);
void get_webhook(Exchange *exchange);
void patch_webhook(Exchange *exchange);
void delete_webhook(Exchange *exchange);
void post_webhook_test(Exchange *exchange);

/* feeds.c */
void get_results(Exchange *exchange);
void get_late(Exchange *exchange);
