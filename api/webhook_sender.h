/* What handlers need of the sender that delivers one runtime's webhooks. Every function is for any thread. */
#pragma once

#include "api/exchange.h"
#include "api/webhook_settings.h"

enum {
    MAX_WEBHOOKS = 10000
};

/* Its texts live in the arena that it was made with. */
typedef struct {
    uint64_t id;
    const char *query;
    const char *settings; /* a JSON object's members, as webhook_settings_show writes them */
    bool enabled;
    uint64_t delivered, pending, skipped;
    uint64_t attempts;      /* that have failed since the last success */
    const char *last_error; /* since then, or nullptr */
    Millis next_attempt;    /* or TIME_NONE */
} WebhookView;

typedef struct {
    bool sets_enabled, enabled;
    bool sets_delivered;
    uint64_t delivered;
} WebhookChange;

typedef struct {
    long status;     /* of the reply, or 0 without one */
    char error[256]; /* empty on success; never holds a secret */
    Millis retry_after;
} DeliveryOutcome;

/* These three wait for one sync. */
bool webhook_create(WebhookSender *sender, const WebhookSettings *settings, uint64_t *id, Error *error);
bool webhook_change(WebhookSender *sender, const char *query, uint64_t id, const WebhookChange *change, Error *error);
bool webhook_delete(WebhookSender *sender, const char *query, uint64_t id, Error *error);

/* Starts and ends deliveries to match the query's subscriptions. Call it after deleting a query. */
void webhook_refresh(WebhookSender *sender, const char *query);

bool webhook_view(WebhookSender *sender, const char *query, uint64_t id, Arena *arena, WebhookView *view, Error *error);
/* Those of one query, or of all for nullptr, in order of id. */
const WebhookView *webhook_views(WebhookSender *sender, const char *query, Arena *arena, size_t *count);

typedef struct {
    void (*call)(void *context, const DeliveryOutcome *outcome);
    void *context;
} OutcomeHandler;

/* Sends one message that holds no entry and changes nothing. Unless this fails, `handler` is called once. */
bool webhook_test(WebhookSender *sender, const char *query, uint64_t id, OutcomeHandler handler, Error *error);
