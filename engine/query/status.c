/* What can be asked of a query between inputs. Nothing here changes it. */
#include "engine/base/json_write.h"
#include "engine/query/key_lanes.h"
#include "engine/query/wording.h"

/* A watermark that follows a clock has moved since the last input, though not as far as to make anything due. */
Millis query_watermark_at(const Query *query, Stamp now)
{
    Millis shown = query_shown_watermark(query);
    if (query->key_lanes || !query->started)
        return shown;
    Millis allowed = query_allowed_watermark(query, query_clock(query, now));
    Millis before_due = time_plus(query_next_due(query), -1);
    return MAX(shown, MIN(allowed, before_due));
}

static Millis closed_through(const Query *query, Millis watermark)
{
    if (!plan_has_time_window(query->plan))
        return TIME_NONE;
    if (query->key_lanes)
        watermark = query->watermark;
    if (query->join)
        watermark = join_output_watermark(query->plan, watermark);
    return time_plus(watermark, 1 - query->plan->spec.allowed_lateness);
}

static int compare_sources(const void *left_status, const void *right_status)
{
    const SourceStatus *left = left_status, *right = right_status;
    int order = strcmp(left->stream, right->stream);
    return order ? order : strcmp(left->name, right->name);
}

static void list_sources(const Query *query, Stamp now, Arena *arena, QueryStatus *status)
{
    const Watermarks *sources = &query->sources;
    SourceStatus *list = arena_array(arena, SourceStatus, watermarks_source_count(sources));
    size_t count = 0;
    for (size_t i = 0; i < watermarks_source_count(sources); i++) {
        const Source *source = watermarks_source(sources, i);
        if (source->id.kind == SOURCE_AWAITED)
            continue;
        list[count] = (SourceStatus){.stream = query->plan->stream_names.items[source->id.stream],
                                     .watermark = source->watermark,
                                     .idle = watermarks_idle_at(sources, source) <= now.service,
                                     .holding = source->holding};
        g_strlcpy(list[count++].name, source->id.name, NAME_SIZE);
    }
    qsort(list, count, sizeof *list, compare_sources);
    status->sources = list;
    status->source_count = count;
}

static uint64_t count_open_windows(const Query *query)
{
    if (!query->key_lanes)
        return query->lane.windows ? windows_open_count(query->lane.windows) : 0;
    const GPtrArray *open = query->key_lanes->open;
    uint64_t count = 0;
    for (guint i = 0; i < open->len; i++)
        count += windows_open_count(((const KeyLane *)open->pdata[i])->lane.windows);
    return count;
}

void query_status(const Query *query, Stamp now, Arena *arena, QueryStatus *status)
{
    Millis watermark = query_watermark_at(query, now);
    *status = (QueryStatus){.watermark = watermark,
                            .closed_through = closed_through(query, watermark),
                            .events = query->counts.events,
                            .results = query->next.feeds[FEED_RESULTS] - query->first_seq[FEED_RESULTS],
                            .late = query->counts.late,
                            .future = query->counts.future,
                            .invalid = query->counts.invalid,
                            .open_windows = count_open_windows(query),
                            .state_bytes = query_state_bytes(query),
                            .waiting_for = query_waiting_for(query, now, arena),
                            .warnings = query_warnings(query, arena)};
    list_sources(query, now, arena, status);
    disorder_report(&query->disorder, query->plan->spec.watermark.delay, &status->lateness);
}

typedef struct {
    const Plan *plan;
    Buffer *out;
    Arena scratch;
    size_t count;
} Listing;

void json_write_key(Buffer *out, const ResultLayout *layout, const Key *key)
{
    Reader parts = reader_of(key_bytes(key));
    buffer_append_byte(out, '{');
    for (size_t part = 0; part < layout->key_count; part++)
        json_write_member(out, layout->key_names[part], get_value(&parts));
    buffer_append_byte(out, '}');
}

static void write_interval(Buffer *out, Interval window)
{
    if (window.start == TIME_NONE) {
        buffer_append_text(out, "null");
        return;
    }
    buffer_append_text(out, "{\"start\":");
    json_write_time(out, window.start);
    buffer_append_text(out, ",\"end\":");
    json_write_time(out, window.end);
    buffer_append_byte(out, '}');
}

static void write_open_windows(void *context, const Firing *firings, void *const *states, size_t count)
{
    Listing *listing = context;
    const Plan *plan = listing->plan;
    Buffer *out = listing->out;
    arena_reset(&listing->scratch);
    const Value *const *outputs = aggregates_finish(plan->aggregates, states, count, &listing->scratch);
    for (size_t i = 0; i < count; i++) {
        buffer_append_text(out, listing->count++ ? ",{\"key\":" : "{\"key\":");
        json_write_key(out, &plan->layout, firings[i].key);
        buffer_append_text(out, ",\"window\":");
        write_interval(out, firings[i].window);
        buffer_append_text(out, ",\"values\":{");
        for (size_t column = 0; column < plan->output_count; column++)
            json_write_member(out, plan->layout.value_names[column], outputs[column][i]);
        buffer_append_text(out, "}}");
    }
}

void query_write_windows(Query *query, size_t limit, Buffer *out)
{
    Listing listing = {.plan = query->plan, .out = out};
    buffer_append_byte(out, '[');
    for (size_t number = 0; number < query_lane_count(query) && listing.count < limit; number++) {
        Windows *windows = query_lane(query, number)->windows;
        if (windows)
            windows_list(windows, limit - listing.count,
                         &(WindowSink){.fired = write_open_windows, .context = &listing});
    }
    buffer_append_byte(out, ']');
    arena_free(&listing.scratch);
}

Millis query_oldest_open_arrival(const Query *query)
{
    if (query->key_lanes && query->key_lanes->window_bytes) {
        Millis first = history_first_arrival(&query->history, TIME_NONE);
        return MAX(first, query->key_lanes->oldest_arrival);
    }
    Millis earliest = lane_earliest_time(&query->lane);
    if (query->join && join_next_due(query->join) != TIME_NEVER)
        earliest = MIN(earliest, query->watermark);
    if (query->join)
        earliest = time_plus(earliest, -join_span(query->plan));
    return history_first_arrival(&query->history, earliest);
}

Millis query_fired_through(const Query *query)
{
    const QuerySpec *spec = &query->plan->spec;
    if (!plan_has_time_window(query->plan) || lane_next_due(&query->lane) == TIME_NEVER)
        return TIME_NEVER;
    return time_plus(query->lane.watermark, spec->emit == EMIT_FINAL ? -spec->allowed_lateness : 0);
}
