#include "api/status.h"

#include "api/json_out.h"

const char *query_state_name(QueryState state)
{
    static const char *const names[] = {
        [QUERY_RUNNING] = "running", [QUERY_CATCHING_UP] = "catching_up", [QUERY_PAUSED] = "paused"};
    return names[state];
}

static void put_sources(Buffer *out, const QueryStatus *status)
{
    json_open_array(out, "sources");
    for (size_t i = 0; i < status->source_count; i++) {
        const SourceStatus *source = &status->sources[i];
        json_open_object(out, nullptr);
        json_put_text(out, "name", source->name);
        json_put_text(out, "stream", source->stream);
        json_put_time(out, "watermark", source->watermark);
        json_put_bool(out, "idle", source->idle);
        json_put_bool(out, "holding", source->holding);
        json_close_object(out);
    }
    json_close_array(out);
}

static void put_lateness(Buffer *out, const Lateness *lateness)
{
    if (lateness->events == 0) {
        json_put_text(out, "lateness", nullptr);
        return;
    }
    json_open_object(out, "lateness");
    json_put_count(out, "events", lateness->events);
    json_put_duration(out, "p50", lateness->p50);
    json_put_duration(out, "p99", lateness->p99);
    json_put_duration(out, "max", lateness->max);
    json_open_array(out, "advice");
    for (size_t i = 0; i < lateness->advice_count; i++) {
        json_open_object(out, nullptr);
        json_put_duration(out, "delay", lateness->advice[i].delay);
        json_put_name(out, "share_behind");
        json_write_value(out, value_float(lateness->advice[i].share_behind));
        json_close_object(out);
    }
    json_close_array(out);
    json_close_object(out);
}

void json_put_status(Buffer *out, const QueryView *view)
{
    const QueryStatus *status = &view->status;
    json_open_object(out, "status");
    json_put_text(out, "state", query_state_name(view->state));
    if (view->pause_reason)
        json_put_text(out, "reason", view->pause_reason);
    json_put_time(out, "watermark", status->watermark);
    json_put_time(out, "closed_through", status->closed_through);
    put_sources(out, status);
    json_put_count(out, "events", status->events);
    json_put_count(out, "results", status->results);
    json_put_count(out, "late", status->late);
    json_put_count(out, "future", status->future);
    json_put_count(out, "invalid", status->invalid);
    json_put_count(out, "open_windows", status->open_windows);
    json_put_count(out, "state_bytes", status->state_bytes);
    json_put_text(out, "waiting_for", status->waiting_for);
    json_put_texts(out, "warnings", status->warnings);
    put_lateness(out, &status->lateness);
    json_close_object(out);
}
