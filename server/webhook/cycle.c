/* Invariants:
 *
 * - A message leaves only when the durable `in_flight` is its end, so after a crash the same one is composed again.
 * - One message and one record are under way at most. A record says both "that one arrived" and "this one is next".
 * - A webhook that is idle or backing off holds no entries in memory.
 *
 * The slow parts overlap, so that a busy webhook spends one sync and one round trip on each message:
 *
 *   journal    | record n |           | record n+1 |
 *   receiver              | POST n    |            | POST n+1  |
 *   this loop  | sign n |  |draft n+1|| sign n+1 |
 *
 * A turn looks at the state and not at why it was woken, so an extra turn is harmless. */
#include "server/webhook/cycle.h"

#include "server/log.h"

#include <inttypes.h>

enum {
    FIRST_BACKOFF = SECOND,
    LONGEST_BACKOFF = 5 * MINUTE,
    STATUS_GONE = 410
};

Millis webhook_backoff(uint64_t failures, Millis retry_after, double chance)
{
    Millis full = MIN((Millis)FIRST_BACKOFF << MIN(failures - 1, 20), LONGEST_BACKOFF);
    return MAX(retry_after, full - (Millis)(chance * (double)full / 5));
}

/* ---- Turns ---- */

static void queue_turn(Webhook *webhook)
{
    Courier *courier = webhook->courier;
    if (webhook->turn.data)
        return;
    webhook->turn.data = webhook;
    g_queue_push_tail_link(&courier->ready, &webhook->turn);
    if (courier->asleep)
        curl_multi_wakeup(courier->multi);
    courier->asleep = false;
}

void webhook_wake(Webhook *webhook)
{
    pthread_mutex_lock(&webhook->courier->ready_lock);
    queue_turn(webhook);
    pthread_mutex_unlock(&webhook->courier->ready_lock);
}

Webhook *webhook_next_due(Courier *courier)
{
    pthread_mutex_lock(&courier->ready_lock);
    GList *turn = g_queue_pop_head_link(&courier->ready);
    Webhook *webhook = turn ? g_steal_pointer(&turn->data) : nullptr;
    pthread_mutex_unlock(&courier->ready_lock);
    return webhook;
}

static void on_feed_grown(FeedWatch *watch)
{
    webhook_wake(watch->context);
}

static void on_recorded(void *context, [[maybe_unused]] const Receipt *receipt, const Error *error)
{
    Webhook *webhook = context;
    pthread_mutex_t *lock = &webhook->courier->ready_lock;
    pthread_mutex_lock(lock);
    webhook->recording.answered = true;
    webhook->recording.error.kind = ERROR_NONE;
    if (error)
        webhook->recording.error = *error;
    queue_turn(webhook);
    pthread_mutex_unlock(lock);
}

static void on_concluded(void *context, const DeliveryOutcome *outcome)
{
    Webhook *webhook = context;
    webhook->stage = ATTEMPT_CONCLUDED;
    webhook->outcome = *outcome;
    webhook_wake(webhook);
}

/* ---- Steps ---- */

static void drop_work(Webhook *webhook)
{
    g_clear_pointer(&webhook->attempt, attempt_free);
    composer_restart(&webhook->composer, webhook->progress.delivered);
}

static void back_off(Webhook *webhook, const char *cause, Millis retry_after)
{
    drop_work(webhook);
    if (g_strcmp0(webhook->last_error, cause) != 0)
        log_warning("webhook %" PRIu64 " of query %s, to %s, is failing: %s", webhook->id, webhook->settings->query,
                    webhook->settings->origin, cause);
    g_free(webhook->last_error);
    webhook->last_error = g_strdup(cause);
    webhook->failures++;
    if (webhook->progress.enabled)
        webhook->rest_until = steady_now() + webhook_backoff(webhook->failures, retry_after, g_random_double());
}

static void forget_failures(Webhook *webhook)
{
    webhook->failures = 0;
    webhook->rest_until = 0;
    g_clear_pointer(&webhook->last_error, g_free);
}

static void handle_runtime_error(Webhook *webhook, const Error *error)
{
    if (error->kind == ERROR_NOT_FOUND) {
        webhook->ended = true;
        webhook_wake(webhook);
        return;
    }
    back_off(webhook, error->detail, 0);
    /* The fault is this server's and not the receiver's, so it is cheap to look again soon. */
    webhook->rest_until = steady_now() + FIRST_BACKOFF;
}

static bool is_durable(const Webhook *webhook)
{
    const Progress *now = &webhook->progress, *durable = &webhook->durable;
    return now->enabled == durable->enabled && now->delivered == durable->delivered &&
           now->in_flight == durable->in_flight && now->skipped == durable->skipped;
}

static void record(Webhook *webhook)
{
    webhook->recording.awaited = true;
    webhook->recording.progress = webhook->progress;
    runtime_record_progress(webhook->courier->runtime, webhook->id, &webhook->progress,
                            (ReceiptHandler){on_recorded, webhook});
}

/* So that a clean stop repeats nothing that is known to have arrived. Tried once. */
static void record_last_delivery(Webhook *webhook)
{
    if (webhook->progress.delivered != webhook->recording.progress.delivered)
        record(webhook);
}

static void take_record_answer(Webhook *webhook)
{
    Recording *recording = &webhook->recording;
    pthread_mutex_lock(&webhook->courier->ready_lock);
    recording->awaited = !recording->answered;
    recording->answered = false;
    pthread_mutex_unlock(&webhook->courier->ready_lock);
    if (recording->awaited)
        return;
    if (recording->error.kind == ERROR_NONE)
        webhook->durable = recording->progress;
    else
        handle_runtime_error(webhook, &recording->error);
}

static void take_outcome(Webhook *webhook)
{
    const DeliveryOutcome *outcome = &webhook->outcome;
    if (outcome->status == STATUS_GONE) {
        webhook->progress.enabled = false;
        back_off(webhook,
                 "The receiver answered 410, so the webhook is disabled. PATCH {\"enabled\": true} resumes it.", 0);
    } else if (outcome->error[0]) {
        back_off(webhook, outcome->error, outcome->retry_after);
    } else {
        if (webhook->failures)
            log_info("webhook %" PRIu64 " of query %s is delivering again", webhook->id, webhook->settings->query);
        g_clear_pointer(&webhook->attempt, attempt_free);
        webhook->progress.delivered = webhook->progress.in_flight;
        forget_failures(webhook);
    }
}

static DraftState draft(Webhook *webhook, Error *error)
{
    Recipient recipient = {webhook->id, webhook->settings, &webhook->progress};
    return composer_fill(&webhook->composer, webhook->courier->runtime, &recipient, error);
}

/* Moves the progress on to the draft. What lies before its first entry was left out, and counts as delivered. */
static void commit_to_draft(Webhook *webhook, DraftState state)
{
    Composer *composer = &webhook->composer;
    Progress *progress = &webhook->progress;
    if (composer->skipped)
        log_warning("webhook %" PRIu64 " of query %s skipped %" PRIu64 " entries that are no longer kept or too large",
                    webhook->id, webhook->settings->query, composer->skipped);
    progress->skipped += composer->skipped;
    composer->skipped = 0;
    progress->delivered = composer->count ? composer->first - 1 : composer->cursor;
    if (composer->count && state == DRAFT_READY)
        progress->in_flight = composer->cursor;
}

static void await_entries(Webhook *webhook)
{
    const WebhookSettings *settings = webhook->settings;
    drop_work(webhook);
    if (!runtime_watch_feed(webhook->courier->runtime, settings->query, settings->feed, webhook->progress.delivered,
                            &webhook->watch))
        webhook_wake(webhook);
}

static void prepare_next(Webhook *webhook)
{
    Error error;
    runtime_unwatch_feed(webhook->courier->runtime, &webhook->watch);
    DraftState state = draft(webhook, &error);
    if (state == DRAFT_FAILED) {
        handle_runtime_error(webhook, &error);
        return;
    }
    commit_to_draft(webhook, state);
    if (!is_durable(webhook))
        record(webhook);
    if (state == DRAFT_UNFINISHED) {
        webhook_wake(webhook);
    } else if (webhook->composer.count == 0) {
        await_entries(webhook);
    } else {
        Message message = composer_take(&webhook->composer, webhook->settings, &webhook->progress);
        webhook->attempt = attempt_new(&webhook->courier->options, webhook->settings, &message,
                                       (OutcomeHandler){on_concluded, webhook});
        webhook->stage = ATTEMPT_PREPARED;
    }
}

static void push_attempt(Webhook *webhook)
{
    Error error;
    if (webhook->stage == ATTEMPT_PREPARED) {
        attempt_start(webhook->attempt, webhook->courier->multi);
        webhook->stage = ATTEMPT_UNDER_WAY;
        webhook_wake(webhook); /* to draft the next message once this one has left */
    } else if (draft(webhook, &error) == DRAFT_FAILED) {
        /* The next draft meets the error again, when no message is under way. */
        composer_restart(&webhook->composer, webhook->progress.in_flight);
    }
}

bool webhook_take_turn(Webhook *webhook)
{
    if (webhook->held)
        return true;
    if (webhook->interrupted)
        drop_work(webhook);
    webhook->interrupted = false;
    if (webhook->recording.awaited)
        take_record_answer(webhook);
    if (webhook->attempt && webhook->stage == ATTEMPT_CONCLUDED)
        take_outcome(webhook);
    if (webhook->ended && !webhook->recording.awaited)
        record_last_delivery(webhook);
    if (webhook->recording.awaited || webhook->ended)
        return webhook->recording.awaited;
    if (webhook->rest_until > steady_now())
        return true;
    webhook->rest_until = 0;
    if (!webhook->progress.enabled && !is_durable(webhook))
        record(webhook);
    if (webhook->progress.enabled && !webhook->attempt)
        prepare_next(webhook);
    if (webhook->attempt && !webhook->recording.awaited)
        push_attempt(webhook);
    return true;
}

void webhook_adopt(Webhook *webhook, const Progress *progress)
{
    /* A record of the webhook's own that is still awaited lies before this one in the journal. */
    webhook->progress = webhook->durable = webhook->recording.progress = *progress;
    webhook->interrupted = true;
    webhook->rest_until = 0;
    if (progress->enabled)
        forget_failures(webhook);
}

Webhook *webhook_new(Courier *courier, const Subscription *subscription, WebhookSettings *settings)
{
    Webhook *webhook = g_new(Webhook, 1);
    *webhook = (Webhook){.id = subscription->id,
                         .courier = courier,
                         .settings = settings,
                         .watch = {.wake = on_feed_grown, .context = webhook}};
    webhook_adopt(webhook, &subscription->progress);
    return webhook;
}

void webhook_free(Webhook *webhook)
{
    Courier *courier = webhook->courier;
    runtime_unwatch_feed(courier->runtime, &webhook->watch);
    pthread_mutex_lock(&courier->ready_lock);
    if (webhook->turn.data)
        g_queue_unlink(&courier->ready, &webhook->turn);
    pthread_mutex_unlock(&courier->ready_lock);
    drop_work(webhook);
    webhook_settings_free(webhook->settings);
    g_free(webhook->last_error);
    g_free(webhook);
}
