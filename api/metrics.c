/* The format wants each metric's samples together, so every metric has a buffer of its own until the end.
 * Labels are names that have passed name_check, and need no escaping. */
#include "api/metrics.h"

#include "api/handlers.h"
#include "api/status.h"
#include "api/version.h"
#include "api/webhook_sender.h"
#include "engine/base/json_write.h"

#include <glib.h>

typedef enum {
    BUILD_INFO,
    DISK_FULL,
    PENDING_BYTES,
    COMMITS,
    COMMITTED_BYTES,
    STREAM_BATCHES,
    STREAM_EVENTS,
    STREAM_DUPLICATES,
    STREAM_REFUSED,
    STREAM_KEPT_BYTES,
    QUERY_STATE,
    QUERY_EVENTS,
    QUERY_RESULTS,
    QUERY_LATE,
    QUERY_OPEN_WINDOWS,
    QUERY_STATE_BYTES,
    QUERY_WATERMARK,
    QUERY_WARNINGS,
    WEBHOOK_ENABLED,
    WEBHOOK_PENDING,
    WEBHOOK_FAILURES,
    WEBHOOK_SKIPPED,
    METRIC_COUNT
} Metric;

/* A name that ends in _total is a counter's, and any other a gauge's. */
static const struct {
    const char *name, *help;
} metrics[METRIC_COUNT] = {
    [BUILD_INFO] = {"build_info", "The version, as a label."},
    [DISK_FULL] = {"disk_full", "1 while writes are refused for want of space."},
    [PENDING_BYTES] = {"pending_bytes", "Memory held by batches that are accepted and not yet processed."},
    [COMMITS] = {"journal_commits_total", "Syncs of the journal."},
    [COMMITTED_BYTES] = {"journal_committed_bytes_total", "Bytes of records written to the journal."},
    [STREAM_BATCHES] = {"stream_batches_total", "Batches accepted."},
    [STREAM_EVENTS] = {"stream_events_total", "Events accepted."},
    [STREAM_DUPLICATES] = {"stream_duplicate_batches_total", "Batches whose idempotency key was known."},
    [STREAM_REFUSED] = {"stream_refused_batches_total", "Batches turned away."},
    [STREAM_KEPT_BYTES] = {"stream_kept_bytes", "Size of the batches that retention keeps."},
    [QUERY_STATE] = {"query_state", "1 for the state that the query is in."},
    [QUERY_EVENTS] = {"query_events_total", "Events read."},
    [QUERY_RESULTS] = {"query_results_total", "Results fired."},
    [QUERY_LATE] = {"query_late_entries_total", "Events sent to the late feed, by reason."},
    [QUERY_OPEN_WINDOWS] = {"query_open_windows", "Windows that are open."},
    [QUERY_STATE_BYTES] = {"query_state_bytes", "Memory that the query's state takes."},
    [QUERY_WATERMARK] = {"query_watermark_timestamp_seconds", "The watermark, once there is one."},
    [QUERY_WARNINGS] = {"query_warnings", "Warnings in the query's status."},
    [WEBHOOK_ENABLED] = {"webhook_enabled", "0 while the webhook is paused or disabled."},
    [WEBHOOK_PENDING] = {"webhook_pending_entries", "Entries not yet delivered."},
    [WEBHOOK_FAILURES] = {"webhook_consecutive_failures", "Attempts that have failed since the last success."},
    [WEBHOOK_SKIPPED] = {"webhook_skipped_entries_total", "Entries that could not be sent."},
};

typedef struct {
    Buffer samples[METRIC_COUNT];
    char labels[2 * NAME_SIZE]; /* of the samples being added */
} Report;

static void add_value(Report *report, Metric metric, Value value)
{
    Buffer *out = &report->samples[metric];
    buffer_printf(out, report->labels[0] ? "tidemark_%s{%s} " : "tidemark_%s%s ", metrics[metric].name, report->labels);
    json_write_value(out, value);
    buffer_append_byte(out, '\n');
}

static void add(Report *report, Metric metric, uint64_t number)
{
    add_value(report, metric, value_int((int64_t)number));
}

static void add_with_label(Report *report, Metric metric, const char *label, const char *text, uint64_t number)
{
    size_t length = strlen(report->labels);
    g_snprintf(report->labels + length, sizeof report->labels - length, "%s%s=\"%s\"", length ? "," : "", label, text);
    add(report, metric, number);
    report->labels[length] = '\0';
}

static void add_totals(Report *report, const Service *const *services, size_t count)
{
    RuntimeStats all = {};
    for (size_t i = 0; i < count; i++) {
        RuntimeStats stats = runtime_stats(services[i]->runtime);
        all.disk_full |= stats.disk_full;
        all.pending_bytes += stats.pending_bytes;
        all.commits += stats.commits;
        all.committed_bytes += stats.committed_bytes;
    }
    add_with_label(report, BUILD_INFO, "version", TIDEMARK_VERSION, 1);
    add(report, DISK_FULL, all.disk_full);
    add(report, PENDING_BYTES, all.pending_bytes);
    add(report, COMMITS, all.commits);
    add(report, COMMITTED_BYTES, all.committed_bytes);
}

static void add_stream(Report *report, Runtime *runtime, const char *name, Arena *scratch)
{
    StreamView view;
    if (!runtime_view_stream(runtime, name, scratch, &view, &(Error){}))
        return;
    g_snprintf(report->labels, sizeof report->labels, "stream=\"%s\"", name);
    add(report, STREAM_BATCHES, view.batches);
    add(report, STREAM_EVENTS, view.events);
    add(report, STREAM_DUPLICATES, view.duplicates);
    add(report, STREAM_REFUSED, view.refused);
    add(report, STREAM_KEPT_BYTES, view.kept_bytes);
}

static void add_query(Report *report, Runtime *runtime, const char *name, Arena *scratch)
{
    QueryView view;
    if (!runtime_view_query(runtime, name, scratch, &view, &(Error){}))
        return;
    const QueryStatus *status = &view.status;
    g_snprintf(report->labels, sizeof report->labels, "query=\"%s\"", name);
    for (QueryState state = QUERY_RUNNING; state <= QUERY_PAUSED; state++)
        add_with_label(report, QUERY_STATE, "state", query_state_name(state), view.state == state);
    add(report, QUERY_EVENTS, status->events);
    add(report, QUERY_RESULTS, status->results);
    add_with_label(report, QUERY_LATE, "reason", "late", status->late);
    add_with_label(report, QUERY_LATE, "reason", "future", status->future);
    add_with_label(report, QUERY_LATE, "reason", "invalid", status->invalid);
    add(report, QUERY_OPEN_WINDOWS, status->open_windows);
    add(report, QUERY_STATE_BYTES, status->state_bytes);
    add(report, QUERY_WARNINGS, status->warnings.count);
    if (status->watermark != TIME_NONE && status->watermark != TIME_NEVER)
        add_value(report, QUERY_WATERMARK, value_float((double)status->watermark / SECOND));
}

static void add_webhook(Report *report, const WebhookView *view)
{
    g_snprintf(report->labels, sizeof report->labels, "query=\"%s\",webhook=\"%" G_GUINT64_FORMAT "\"", view->query,
               view->id);
    add(report, WEBHOOK_ENABLED, view->enabled);
    add(report, WEBHOOK_PENDING, view->pending);
    add(report, WEBHOOK_FAILURES, view->attempts);
    add(report, WEBHOOK_SKIPPED, view->skipped);
}

static void add_service(Report *report, const Service *service, Arena *memory)
{
    Arena scratch = {};
    TextList streams = runtime_stream_names(service->runtime, memory);
    for (size_t i = 0; i < streams.count; i++, arena_reset(&scratch))
        add_stream(report, service->runtime, streams.items[i], &scratch);
    TextList queries = runtime_query_names(service->runtime, memory);
    for (size_t i = 0; i < queries.count; i++, arena_reset(&scratch))
        add_query(report, service->runtime, queries.items[i], &scratch);
    size_t count;
    const WebhookView *webhooks = webhook_views(service->webhooks, nullptr, &scratch, &count);
    for (size_t i = 0; i < count; i++)
        add_webhook(report, &webhooks[i]);
    arena_free(&scratch);
}

void reply_metrics(Exchange *exchange, const Service *const *services, size_t count)
{
    Report report = {};
    add_totals(&report, services, count);
    for (size_t i = 0; i < count; i++)
        add_service(&report, services[i], &exchange->memory);
    Buffer *out = reply_begin(exchange, 200, "text/plain; version=0.0.4; charset=utf-8");
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        const char *name = metrics[metric].name;
        buffer_printf(out, "# HELP tidemark_%s %s\n# TYPE tidemark_%s %s\n", name, metrics[metric].help, name,
                      g_str_has_suffix(name, "_total") ? "counter" : "gauge");
        buffer_append(out, report.samples[metric].data, report.samples[metric].length);
        buffer_free(&report.samples[metric]);
    }
}

void get_metrics(Exchange *exchange)
{
    reply_metrics(exchange, &exchange->service, 1);
}
