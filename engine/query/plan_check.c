/* The combinations of operators that a definition may not use, each with its reason. */
#include "engine/query/compiled.h"

#include <glib.h>

typedef struct {
    bool applies;
    const char *pointer, *reason;
} Refusal;

static bool refuse_first(const Refusal *refusals, size_t count, Error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (refusals[i].applies) {
            error_set(error, ERROR_INVALID, "%s", refusals[i].reason);
            return error_point_at(error, "%s", refusals[i].pointer);
        }
    }
    return true;
}

static bool check_outputs(const Plan *plan, Error *error)
{
    const QuerySpec *spec = &plan->spec;
    const TriggerSpec *trigger = &spec->trigger;
    bool windowed = plan_has_window(plan);
    const Refusal refusals[] = {
        {!windowed && spec->aggregates.count, "/window",
         "Aggregates need a window. Add one, such as {\"type\": \"tumbling\", \"size\": \"1m\"}, or {\"type\": "
         "\"global\"} with a trigger for running totals."},
        {windowed && spec->select.count, "/select",
         "\"select\" maps single events, so it cannot go with a window. Put a window's outputs in \"aggregates\", "
         "where they may be combined, as in sum(bytes) / count(*)."},
        {windowed && !spec->aggregates.count, "/aggregates",
         "A window needs something to compute. Add aggregates, such as {\"n\": \"count(*)\"}."},
        {!windowed && (trigger->count || trigger->every || trigger->when || trigger->purge), "/trigger",
         "A trigger fires windows, and without a window each event is a result at once. Add a window, or remove this."},
        {spec->emit == EMIT_FINAL && trigger->every, "/emit",
         "With emit \"final\" a window fires only as it closes, so trigger.every would do nothing. Remove one of the "
         "two."},
        {spec->emit == EMIT_CHANGES && !spec->having, "/emit",
         "\"changes\" reports when a key starts or stops passing \"having\". Add that condition, or use \"updates\"."},
    };
    return refuse_first(refusals, G_N_ELEMENTS(refusals), error);
}

static bool check_watermark(const Plan *plan, Error *error)
{
    const QuerySpec *spec = &plan->spec;
    bool per_key = spec->watermark.per_key;
    const Refusal refusals[] = {
        {spec->watermark.sources.count * plan->stream_names.count > MAX_SOURCES_PER_STREAM, "/watermark/sources",
         "A query can wait for 10,000 sources, and each listed one counts once for every stream. List fewer; the "
         "others join when they first send."},
        {per_key && spec->top.n, "/watermark/scope",
         "\"top\" compares keys at one moment, so they must share a watermark. Remove the scope, or \"top\"."},
        {per_key && plan_has_join(plan), "/watermark/scope",
         "A join needs one watermark for both streams. Remove the scope, or the join."},
        {per_key && spec->window.shape.fill, "/watermark/scope",
         "A silent key's own watermark stands still, so its empty windows would never be filled. Remove the scope, "
         "or window.fill."},
        {per_key && spec->into, "/watermark/scope",
         "\"into\" passes on one watermark, and this query would have one for each key. Remove the scope, or "
         "\"into\"."},
        {per_key && !plan_has_time_window(plan), "/watermark/scope",
         "A watermark for each key only matters to time windows. Add one, or remove the scope."},
        {per_key && !spec->key_by.count, "/watermark/scope",
         "A watermark for each key needs keys. Add \"key_by\", or remove the scope."},
    };
    return refuse_first(refusals, G_N_ELEMENTS(refusals), error);
}

static bool check_join(const Plan *plan, Error *error)
{
    const QuerySpec *spec = &plan->spec;
    const WindowShape *shape = &spec->join.window.shape;
    const Refusal refusals[] = {
        {shape->type != WINDOW_NONE && shape->type != WINDOW_TUMBLING && shape->type != WINDOW_SLIDING,
         "/join/window/type",
         "A join's window must be tumbling or sliding. To pair events that are near each other in time, use "
         "\"within\", such as [\"-5m\", \"5m\"]."},
        {shape->fill != 0, "/join/window/fill",
         "An empty window has no events to pair. Remove this, or move it to the query's own window."},
        {spec->allowed_lateness != 0, "/allowed_lateness",
         "In a join an event at or before the watermark is late, so this would admit none. Raise watermark.delay "
         "instead."},
        {spec->window.gap_by && !spec->window.shape.gap, "/window/gap",
         "A pair without a usable gap could not go to the late feed. Add a gap to fall back on."},
    };
    return !plan_has_join(plan) || refuse_first(refusals, G_N_ELEMENTS(refusals), error);
}

static bool check_top(const Plan *plan, Error *error)
{
    const QuerySpec *spec = &plan->spec;
    WindowType type = spec->window.shape.type;
    const Refusal refusals[] = {
        {type == WINDOW_NONE || type == WINDOW_SESSION || type == WINDOW_COUNT, "/top",
         "\"top\" ranks the keys that share a window, so it needs a tumbling, sliding, cumulating or global one. To "
         "rank sessions, send them \"into\" a stream and rank that."},
        {!spec->key_by.count, "/top", "\"top\" ranks keys, so it needs \"key_by\"."},
        {spec->emit == EMIT_CHANGES, "/emit",
         "\"changes\" follows \"having\", not ranks. Use \"updates\", which withdraws a key that leaves the top."},
        {spec->trigger.purge && (spec->trigger.count || spec->trigger.when || spec->allowed_lateness), "/trigger/purge",
         "With trigger.count, trigger.when or allowed_lateness, keys fire one by one, and a purged key cannot be "
         "ranked against the others. Remove the purge, or fire by trigger.every alone."},
    };
    return !spec->top.n || refuse_first(refusals, G_N_ELEMENTS(refusals), error);
}

static bool check_into(const Plan *plan, Error *error)
{
    const QuerySpec *spec = &plan->spec;
    if (!spec->into)
        return true;
    const Refusal refusals[] = {
        {g_strv_contains(plan->stream_names.items, spec->into), "/into",
         "The query reads this stream, so its results would go round in a cycle. Write into another stream."},
        {plan_has_window(plan) && !plan_has_time_window(plan), "/into",
         "\"into\" stamps each event with its window's end, and count and global windows have none. Use a time "
         "window, or read this query's results."},
        {spec->emit == EMIT_CHANGES, "/into",
         "\"into\" carries each window's last value, not changes. Put \"having\" and \"emit\" on the query that "
         "reads the stream."},
    };
    return refuse_first(refusals, G_N_ELEMENTS(refusals), error);
}

bool plan_check_combinations(const Plan *plan, Error *error)
{
    return check_outputs(plan, error) && check_watermark(plan, error) && check_join(plan, error) &&
           check_top(plan, error) && check_into(plan, error);
}
