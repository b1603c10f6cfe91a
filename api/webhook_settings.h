/* What a webhook was created with: read from a request, stored with its subscription, and shown without its secrets. */
#pragma once

#include "api/webhook_template.h"

/* Never changed once read, so any thread may use it. */
typedef struct {
    const char *query;
    FeedKind feed;
    bool from_earliest;
    const char *url;
    const char *origin, *host; /* the parts of the URL that may be shown */
    const char **header_lines; /* each "Name: value" */
    size_t header_count;
    size_t max_batch;
    Millis timeout;
    Template *template; /* or nullptr */
    const char *secret;
    Bytes key;          /* what the secret spells */
    const char *prefix; /* of its message ids: random, so that no two webhooks anywhere share one */
    const char *stored; /* all of the above, for webhook_settings_load */
    Arena memory;
} WebhookSettings;

/* Makes up a secret unless the request gives one. */
WebhookSettings *webhook_settings_read(const char *query, Bytes request, Error *error);
WebhookSettings *webhook_settings_load(const char *query, const char *stored, Error *error);
void webhook_settings_free(WebhookSettings *settings);

/* "results" or "late". */
const char *webhook_feed_name(FeedKind feed);
/* Appends the members that anyone may see to an open object. */
void webhook_settings_show(const WebhookSettings *settings, Buffer *out);
