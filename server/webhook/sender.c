/* The runtime's subscriptions are the truth about which webhooks exist; this file keeps one Webhook for each, gives
 * them their turns, and drives their transfers.
 *
 * Locks are taken in the order `changing`, `lock`, the runtime's, the courier's ready_lock. The thread lets go of
 * `lock` while libcurl works or waits. Only the thread frees a Webhook, or starts and ends a transfer. */
#include "server/webhook/sender.h"

#include "engine/base/order.h"
#include "server/log.h"
#include "server/webhook/cycle.h"

#include <errno.h>
#include <gnutls/gnutls.h>
#include <inttypes.h>
#include <semaphore.h>
#include <unistd.h>

enum {
    MAX_IDLE_CONNECTIONS = 256,
    MAX_TESTS = 64,
    LONGEST_POLL = HOUR
};

struct WebhookSender {
    Courier courier;
    pthread_t thread;
    pthread_mutex_t changing; /* one creation, change or refresh at a time */
    pthread_mutex_t lock;
    GTree *webhooks; /* by id */
    GQueue tests;
    Millis next_alarm; /* on the steady clock: no webhook's rest ends earlier */
    bool stopping;
};

typedef struct {
    WebhookSender *sender;
    Attempt *attempt;
    bool started;
    OutcomeHandler handler;
} Test;

static Webhook *webhook_at(GTreeNode *node)
{
    return g_tree_node_value(node);
}

static void end_webhook(Webhook *webhook)
{
    webhook->ended = true;
    webhook_wake(webhook);
}

/* ---- The thread ---- */

static void finish_test(void *context, const DeliveryOutcome *outcome)
{
    Test *test = context;
    g_queue_remove(&test->sender->tests, test);
    attempt_free(test->attempt);
    test->handler.call(test->handler.context, outcome);
    g_free(test);
}

static void tend_tests(WebhookSender *sender)
{
    while (sender->stopping && sender->tests.head)
        finish_test(sender->tests.head->data, &(DeliveryOutcome){.error = "The server is stopping."});
    for (GList *link = sender->tests.head; link; link = link->next) {
        Test *test = link->data;
        if (!test->started)
            attempt_start(test->attempt, sender->courier.multi);
        test->started = true;
    }
}

static void wake_the_rested(WebhookSender *sender)
{
    Millis now = steady_now();
    if (now < sender->next_alarm)
        return;
    sender->next_alarm = TIME_NEVER;
    for (GTreeNode *node = g_tree_node_first(sender->webhooks); node; node = g_tree_node_next(node)) {
        Webhook *webhook = webhook_at(node);
        if (webhook->rest_until > now)
            sender->next_alarm = MIN(sender->next_alarm, webhook->rest_until);
        else if (webhook->rest_until)
            webhook_wake(webhook);
    }
}

static unsigned count_due(Courier *courier)
{
    pthread_mutex_lock(&courier->ready_lock);
    unsigned count = courier->ready.length;
    pthread_mutex_unlock(&courier->ready_lock);
    return count;
}

/* One turn for each that is due now. One that asks for another gets it after the transfers have moved. */
static void give_turns(WebhookSender *sender)
{
    Webhook *webhook;
    for (unsigned due = count_due(&sender->courier); due > 0 && (webhook = webhook_next_due(&sender->courier)); due--) {
        if (!webhook_take_turn(webhook)) {
            g_tree_remove(sender->webhooks, &webhook->id);
            webhook_free(webhook);
        } else if (webhook->rest_until) {
            sender->next_alarm = MIN(sender->next_alarm, webhook->rest_until);
        }
    }
}

static void sleep_unless_due(Courier *courier, Millis patience)
{
    pthread_mutex_lock(&courier->ready_lock);
    if (courier->ready.length == 0) {
        courier->asleep = true;
        pthread_mutex_unlock(&courier->ready_lock);
        curl_multi_poll(courier->multi, nullptr, 0, (int)patience, nullptr);
        pthread_mutex_lock(&courier->ready_lock);
        courier->asleep = false;
    }
    pthread_mutex_unlock(&courier->ready_lock);
}

static void *run(void *context)
{
    WebhookSender *sender = context;
    CURLM *multi = sender->courier.multi;
    for (;;) {
        pthread_mutex_lock(&sender->lock);
        attempts_conclude(multi);
        wake_the_rested(sender);
        give_turns(sender);
        tend_tests(sender);
        bool done = sender->stopping && g_tree_nnodes(sender->webhooks) == 0;
        Millis patience = CLAMP(sender->next_alarm - steady_now(), 0, LONGEST_POLL);
        pthread_mutex_unlock(&sender->lock);
        if (done)
            return nullptr;
        int running;
        sleep_unless_due(&sender->courier, patience);
        curl_multi_perform(multi, &running);
    }
}

/* ---- Which webhooks exist ---- */

static bool belongs_to(const Webhook *webhook, const char *query)
{
    return !webhook->ended && (!query || strcmp(webhook->settings->query, query) == 0);
}

static bool take_up(WebhookSender *sender, const Subscription *subscription, Error *error)
{
    if (sender->stopping || g_tree_lookup(sender->webhooks, &subscription->id))
        return true;
    WebhookSettings *settings = webhook_settings_load(subscription->query, subscription->settings, error);
    if (!settings)
        return error_prefix(error, "Webhook %" PRIu64 " of query %s cannot be read: ", subscription->id,
                            subscription->query);
    Webhook *webhook = webhook_new(&sender->courier, subscription, settings);
    g_tree_insert(sender->webhooks, &webhook->id, webhook);
    webhook_wake(webhook);
    return true;
}

static bool match_subscriptions(WebhookSender *sender, const char *query, Error *error)
{
    Arena arena = {};
    size_t count, next = 0;
    bool matched = true;
    pthread_mutex_lock(&sender->lock);
    const Subscription *subscriptions = runtime_subscriptions(sender->courier.runtime, query, &arena, &count);
    for (GTreeNode *node = g_tree_node_first(sender->webhooks); node; node = g_tree_node_next(node)) {
        Webhook *webhook = webhook_at(node);
        while (next < count && subscriptions[next].id < webhook->id)
            next++;
        if (belongs_to(webhook, query) && (next == count || subscriptions[next].id != webhook->id))
            end_webhook(webhook);
    }
    for (size_t i = 0; matched && i < count; i++)
        matched = take_up(sender, &subscriptions[i], error);
    pthread_mutex_unlock(&sender->lock);
    arena_free(&arena);
    return matched;
}

/* Waits for a creation that is under way, whose webhook would otherwise be taken up after its query had gone. */
void webhook_refresh(WebhookSender *sender, const char *query)
{
    Error error;
    pthread_mutex_lock(&sender->changing);
    if (!match_subscriptions(sender, query, &error))
        log_error("%s", error.detail);
    pthread_mutex_unlock(&sender->changing);
}

static bool check_running(const WebhookSender *sender, Error *error)
{
    return !sender->stopping || error_set(error, ERROR_UNAVAILABLE, "The server is stopping. Try again shortly.");
}

/* Under the lock. */
static Webhook *find(WebhookSender *sender, const char *query, uint64_t id, Error *error)
{
    Webhook *webhook = g_tree_lookup(sender->webhooks, &id);
    if (webhook && belongs_to(webhook, query))
        return webhook;
    if (check_running(sender, error))
        error_set(error, ERROR_NOT_FOUND,
                  "The query \"%s\" has no webhook %" PRIu64 ". GET /v1/queries/%s/webhooks lists them.", query, id,
                  query);
    return nullptr;
}

static bool check_room(WebhookSender *sender, Error *error)
{
    pthread_mutex_lock(&sender->lock);
    bool room =
        check_running(sender, error) &&
        (g_tree_nnodes(sender->webhooks) < MAX_WEBHOOKS ||
         error_set(error, ERROR_CONFLICT, "There are %d webhooks, which is the limit. Delete one.", MAX_WEBHOOKS));
    pthread_mutex_unlock(&sender->lock);
    return room;
}

static bool subscribe(WebhookSender *sender, Subscription *subscription, bool from_earliest, Error *error)
{
    if (!runtime_subscribe(sender->courier.runtime, subscription, from_earliest, error))
        return false;
    pthread_mutex_lock(&sender->lock);
    bool taken = take_up(sender, subscription, error);
    pthread_mutex_unlock(&sender->lock);
    return taken;
}

bool webhook_create(WebhookSender *sender, const WebhookSettings *settings, uint64_t *id, Error *error)
{
    if (!address_rules_check_host(&sender->courier.options.addresses, settings->host, error))
        return error_point_at(error, "/url");
    Subscription subscription = {.query = settings->query, .feed = settings->feed, .settings = settings->stored};
    pthread_mutex_lock(&sender->changing);
    bool created = check_room(sender, error) && subscribe(sender, &subscription, settings->from_earliest, error);
    pthread_mutex_unlock(&sender->changing);
    *id = subscription.id;
    return created;
}

bool webhook_delete(WebhookSender *sender, const char *query, uint64_t id, Error *error)
{
    pthread_mutex_lock(&sender->lock);
    bool found = find(sender, query, id, error) != nullptr;
    pthread_mutex_unlock(&sender->lock);
    if (!found || !runtime_unsubscribe(sender->courier.runtime, id, error))
        return false;
    pthread_mutex_lock(&sender->lock);
    Webhook *webhook = g_tree_lookup(sender->webhooks, &id); /* anew, since the thread may have freed it meanwhile */
    if (webhook)
        end_webhook(webhook);
    pthread_mutex_unlock(&sender->lock);
    return true;
}

/* ---- Changes ---- */

static bool read_range(const Webhook *webhook, uint64_t after, FeedPage *page, Error *error)
{
    FeedRead nothing = {.query = webhook->settings->query, .feed = webhook->settings->feed, .after = after};
    return runtime_read_feed(webhook->courier->runtime, &nothing, page, error);
}

static bool plan_change(const Webhook *webhook, const WebhookChange *change, Progress *progress, Error *error)
{
    *progress = webhook->progress;
    if (change->sets_enabled)
        progress->enabled = change->enabled;
    if (!change->sets_delivered)
        return true;
    FeedPage page;
    if (!read_range(webhook, change->delivered, &page, error)) {
        /* The runtime's advice is for a reader of the feed, and names a parameter that this request does not take. */
        if (error->kind == ERROR_GONE)
            error_set(error, ERROR_GONE,
                      "delivered: %" PRIu64 " is outside what the feed keeps. Give a number from %" PRIu64
                      ", to replay all of it, to %" PRIu64 ", to skip all of it.",
                      change->delivered, page.oldest - 1, page.newest);
        return error_point_at(error, "/delivered");
    }
    /* Whoever goes back asks for those entries, whenever their input arrived. */
    if (change->delivered < progress->delivered)
        progress->asked_through = MAX(progress->asked_through, progress->delivered);
    progress->delivered = progress->in_flight = change->delivered;
    progress->epoch++;
    return true;
}

typedef struct {
    sem_t given;
    Error error;
} Answer;

static void take_answer(void *context, [[maybe_unused]] const Receipt *receipt, const Error *error)
{
    Answer *answer = context;
    if (error)
        answer->error = *error;
    sem_post(&answer->given);
}

/* Lets go of the lock for the sync, so that the other webhooks go on. */
static bool apply_change(WebhookSender *sender, Webhook *webhook, const Progress *progress, Error *error)
{
    Answer answer = {};
    sem_init(&answer.given, 0, 0);
    webhook->held = true;
    pthread_mutex_unlock(&sender->lock);
    runtime_record_progress(sender->courier.runtime, webhook->id, progress, (ReceiptHandler){take_answer, &answer});
    TEMP_FAILURE_RETRY(sem_wait(&answer.given));
    sem_destroy(&answer.given);
    pthread_mutex_lock(&sender->lock);
    webhook->held = false;
    if (answer.error.kind == ERROR_NONE)
        webhook_adopt(webhook, progress);
    webhook_wake(webhook);
    *error = answer.error;
    return error->kind == ERROR_NONE;
}

bool webhook_change(WebhookSender *sender, const char *query, uint64_t id, const WebhookChange *change, Error *error)
{
    Progress progress;
    pthread_mutex_lock(&sender->changing);
    pthread_mutex_lock(&sender->lock);
    Webhook *webhook = find(sender, query, id, error);
    bool changed =
        webhook && plan_change(webhook, change, &progress, error) && apply_change(sender, webhook, &progress, error);
    pthread_mutex_unlock(&sender->lock);
    pthread_mutex_unlock(&sender->changing);
    return changed;
}

bool webhook_test(WebhookSender *sender, const char *query, uint64_t id, OutcomeHandler handler, Error *error)
{
    pthread_mutex_lock(&sender->lock);
    const Webhook *webhook = find(sender, query, id, error);
    bool accepted =
        webhook && (sender->tests.length < MAX_TESTS ||
                    error_set(error, ERROR_BUSY, "%d tests are under way. Wait for one to end.", MAX_TESTS));
    if (accepted) {
        Test *test = g_new(Test, 1);
        Message message = message_for_test(webhook->settings);
        Attempt *attempt =
            attempt_new(&sender->courier.options, webhook->settings, &message, (OutcomeHandler){finish_test, test});
        *test = (Test){sender, attempt, false, handler};
        g_queue_push_tail(&sender->tests, test);
        curl_multi_wakeup(sender->courier.multi);
    }
    pthread_mutex_unlock(&sender->lock);
    return accepted;
}

/* ---- Views ---- */

static WebhookView view_of(const Webhook *webhook, Arena *arena)
{
    Buffer settings = {};
    webhook_settings_show(webhook->settings, &settings);
    WebhookView view = {
        .id = webhook->id,
        .query = arena_copy(arena, bytes_of(webhook->settings->query)),
        .settings = arena_copy(arena, buffer_bytes(&settings)),
        .enabled = webhook->durable.enabled,
        .delivered = webhook->durable.delivered,
        .skipped = webhook->durable.skipped,
        .attempts = webhook->failures,
        .last_error = webhook->last_error ? arena_copy(arena, bytes_of(webhook->last_error)) : nullptr,
        .next_attempt = webhook->rest_until ? wall_now() + webhook->rest_until - steady_now() : TIME_NONE,
    };
    buffer_free(&settings);
    FeedPage page;
    Error error;
    if (!read_range(webhook, AFTER_LATEST, &page, &error))
        return view;
    /* A webhook that is resting or disabled learns only at its next attempt that retention has passed it. */
    if (page.oldest > view.delivered + 1) {
        view.skipped += page.oldest - 1 - view.delivered;
        view.delivered = page.oldest - 1;
    }
    view.pending = page.newest - view.delivered;
    return view;
}

bool webhook_view(WebhookSender *sender, const char *query, uint64_t id, Arena *arena, WebhookView *view, Error *error)
{
    pthread_mutex_lock(&sender->lock);
    const Webhook *webhook = find(sender, query, id, error);
    if (webhook)
        *view = view_of(webhook, arena);
    pthread_mutex_unlock(&sender->lock);
    return webhook != nullptr;
}

const WebhookView *webhook_views(WebhookSender *sender, const char *query, Arena *arena, size_t *count)
{
    *count = 0;
    pthread_mutex_lock(&sender->lock);
    WebhookView *views = arena_array(arena, WebhookView, (size_t)g_tree_nnodes(sender->webhooks));
    for (GTreeNode *node = g_tree_node_first(sender->webhooks); node; node = g_tree_node_next(node))
        if (belongs_to(webhook_at(node), query))
            views[(*count)++] = view_of(webhook_at(node), arena);
    pthread_mutex_unlock(&sender->lock);
    return views;
}

/* ---- Life ---- */

/* libcurl reads the file only when it dials, and would then fail every HTTPS delivery. */
static bool check_authorities(const char *path, Error *error)
{
    if (access(path, R_OK) != 0)
        return error_set(error, ERROR_INVALID, "--webhook-ca: cannot read %s: %s", path, g_strerror(errno));
    gnutls_certificate_credentials_t trusted;
    if (gnutls_certificate_allocate_credentials(&trusted) < 0)
        g_error("GnuTLS is out of memory");
    int count = gnutls_certificate_set_x509_trust_file(trusted, path, GNUTLS_X509_FMT_PEM);
    gnutls_certificate_free_credentials(trusted);
    return count > 0 || error_set(error, ERROR_INVALID, "--webhook-ca: %s is not a file of certificates in PEM", path);
}

bool webhook_options_init(WebhookOptions *options, const Options *given, bool listens_on_loopback, Error *error)
{
    *options = (WebhookOptions){.addresses.allow_private = listens_on_loopback, .ca_file = given->webhook_ca};
    for (size_t i = 0; i < given->webhook_allow.count; i++)
        if (!address_rules_allow(&options->addresses, given->webhook_allow.items[i], error))
            return error_prefix(error, "--webhook-allow: ");
    return !options->ca_file || check_authorities(options->ca_file, error);
}

WebhookSender *webhook_sender_start(Runtime *runtime, const WebhookOptions *options, Error *error)
{
    WebhookSender *sender = g_new(WebhookSender, 1);
    *sender = (WebhookSender){
        .courier = {runtime, *options, curl_multi_init(), .ready_lock = PTHREAD_MUTEX_INITIALIZER},
        .changing = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .webhooks = g_tree_new(compare_unsigned),
        .next_alarm = TIME_NEVER,
    };
    curl_multi_setopt(sender->courier.multi, CURLMOPT_MAXCONNECTS, (long)MAX_IDLE_CONNECTIONS);
    if (pthread_create(&sender->thread, nullptr, run, sender) != 0)
        g_error("cannot start the webhook sender's thread");
    if (match_subscriptions(sender, nullptr, error))
        return sender;
    webhook_sender_free(sender);
    return nullptr;
}

void webhook_sender_stop(WebhookSender *sender)
{
    pthread_mutex_lock(&sender->lock);
    bool running = !sender->stopping;
    sender->stopping = true;
    for (GTreeNode *node = g_tree_node_first(sender->webhooks); node; node = g_tree_node_next(node))
        end_webhook(webhook_at(node));
    pthread_mutex_unlock(&sender->lock);
    curl_multi_wakeup(sender->courier.multi);
    if (running)
        pthread_join(sender->thread, nullptr);
}

void webhook_sender_free(WebhookSender *sender)
{
    webhook_sender_stop(sender);
    curl_multi_cleanup(sender->courier.multi);
    g_tree_unref(sender->webhooks);
    g_free(sender);
}
