/* Says why the next result has not come: what is waited for, who holds it up, what would release it, and which setting
 * would help. */
#include "engine/query/key_lanes.h"
#include "engine/query/wording.h"

#include <inttypes.h>

enum {
    MAX_STREAMS_NAMED = 3,
    MAX_KEYS_SEARCHED = 4096, /* each empty page of results asks */
    MAX_KEY_SHOWN = 120
};

typedef struct {
    const Query *query;
    const Plan *plan;
    const WatermarkSpec *rules;
    Stamp now;
    Buffer text;
} Reply;

#define say(reply, ...) buffer_printf(&(reply)->text, __VA_ARGS__)

/* Rounded up to whole seconds, or from an hour on to minutes. */
static ShortText wait_text(Millis wait)
{
    Millis unit = wait < HOUR ? SECOND : MINUTE;
    return duration_text((MAX(wait, 1) + unit - 1) / unit * unit);
}

static void say_streams(Reply *reply)
{
    TextList names = reply->plan->stream_names;
    if (names.count > MAX_STREAMS_NAMED) {
        say(reply, "any of its %zu streams", names.count);
        return;
    }
    say(reply, "stream");
    for (size_t i = 0; i < names.count; i++)
        say(reply, "%s \"%s\"", i == 0 ? "" : i + 1 < names.count ? "," : " or", names.items[i]);
}

/* Explains a query that has had nothing to work on, and returns false for any other. */
static bool say_starved(Reply *reply)
{
    const Query *query = reply->query;
    const Counts *counts = &query->counts;
    if (counts->events == 0) {
        say(reply, "No event has arrived on ");
        say_streams(reply);
        say(reply, reply->plan->spec.start_latest ? " since this query started." : " yet.");
        if (reply->rules->sources.count)
            say(reply, " The watermark will wait for source \"%s\"%s.", reply->rules->sources.items[0],
                reply->rules->sources.count > 1 ? " and the others in watermark.sources" : "");
    } else if (counts->invalid + counts->future == counts->events && query->last_fault) {
        say(reply, "No event so far could be used; all are in the late feed. %s", query->last_fault);
    } else if (!query->join && counts->kept == 0) {
        say(reply, "\"where\" has dropped the %" PRIu64 " event%s so far; check its condition and the warnings.",
            counts->events, plural(counts->events));
    } else {
        return false;
    }
    return true;
}

static void say_source(Reply *reply, const Source *source)
{
    const char *stream = reply->plan->stream_names.items[source->id.stream];
    if (source->id.kind == SOURCE_AWAITED) {
        say(reply, "stream \"%s\"", stream);
        return;
    }
    say(reply, "%s \"%s\"", source->id.kind == SOURCE_UPSTREAM ? "query" : "source", source->id.name);
    if (reply->plan->stream_names.count > 1)
        say(reply, " of stream \"%s\"", stream);
}

/* What must be sent for a watermark to reach `due`. */
static void say_release(Reply *reply, Millis due)
{
    const WatermarkSpec *rules = reply->rules;
    Millis needed = rules->field ? due : due + rules->delay + 1;
    if (rules->field)
        say(reply, "an event whose \"%s\" (watermark.field) is %s or later", rules->field, time_text(needed).text);
    else
        say(reply, "an event stamped %s or later", time_text(needed).text);
    if (!rules->field && rules->delay)
        say(reply, ", which allows for the watermark.delay of %s", duration_text(rules->delay).text);
    if (rules->max_future != TIME_NEVER && needed > reply->now.wall)
        say(reply, "; the server's clock reaches that time in %s", wait_text(needed - reply->now.wall).text);
}

static void say_quiet(Reply *reply, Quiet quiet, Millis due)
{
    Millis released = quiet_reaches(quiet, due);
    if (released != TIME_NEVER)
        say(reply, " If nothing more comes, watermark.quiet_after releases it in %s.",
            wait_text(released - reply->now.service).text);
    else if (reply->rules->quiet_after == TIME_NEVER && due + reply->rules->delay >= reply->now.wall)
        say(reply, " Set watermark.quiet_after for it to close without that event; a flush cannot close it yet.");
    else if (reply->rules->quiet_after == TIME_NEVER)
        say(reply, " If nothing more is coming, flush the query, or set watermark.quiet_after.");
}

static void say_idleness(Reply *reply, const Source *source)
{
    Millis idle_at = watermarks_idle_at(&reply->query->sources, source);
    if (idle_at == TIME_NEVER)
        say(reply, " Other sources are far enough ahead; set watermark.idle_timeout to leave out a silent one.");
    else
        say(reply, " If it stays silent, watermark.idle_timeout leaves it out in %s.",
            wait_text(idle_at - reply->now.service).text);
}

static void say_holder(Reply *reply, const Source *source, Millis due)
{
    const Watermarks *sources = &reply->query->sources;
    say(reply, ", held by ");
    say_source(reply, source);
    if (source->id.kind == SOURCE_UPSTREAM) {
        say(reply, ", which writes into the stream and has not got that far; see what it is waiting for.");
    } else if (source->holding) {
        say(reply, ", whose last batch had hold=true. Send a batch without it, which may be empty, to release it.");
    } else if (source->pending >= due) {
        say(reply, " only until the watermark next advances, which it does every %s (watermark.advance).",
            duration_text(reply->rules->period).text);
    } else {
        bool has_spoken = source->pending != TIME_NONE || source->highest != TIME_NONE;
        say(reply, has_spoken ? ", which must send " : ", which has sent nothing usable yet and must send ");
        say_release(reply, due);
        say(reply, ".");
        if (sources->highest >= due || (!has_spoken && reply->rules->idle_timeout != TIME_NEVER))
            say_idleness(reply, source);
        else
            say_quiet(reply, watermarks_quiet(sources), due);
    }
}

/* When all are idle, the one that has got furthest, or would have but for its hold. */
static const Source *holder_of_watermark(const Watermarks *sources)
{
    if (sources->active.count)
        return heap_first(&sources->active, Source, rank);
    const Source *furthest = nullptr;
    for (size_t i = 0; i < watermarks_source_count(sources); i++)
        if (!furthest || watermarks_source(sources, i)->pending > furthest->pending)
            furthest = watermarks_source(sources, i);
    return furthest;
}

/* Ends a sentence that has named what is waited for. */
static void say_until(Reply *reply, Millis due)
{
    if (!plan_has_event_time(reply->plan)) {
        say(reply, " when the server's clock reaches %s, in %s.", time_text(due + 1).text,
            wait_text(due + 1 - reply->now.wall).text);
        return;
    }
    Millis watermark = query_watermark_at(reply->query, reply->now);
    say(reply, " when the watermark reaches %s. ", time_text(due).text);
    if (watermark == TIME_NONE)
        say(reply, "It has not started to move");
    else
        say(reply, "It is at %s", time_text(watermark).text);
    const Source *holder = holder_of_watermark(&reply->query->sources);
    if (holder) {
        say_holder(reply, holder, due);
        return;
    }
    say(reply, ", and the stream has no source left. It needs ");
    say_release(reply, due);
    say(reply, ", or a flush.");
}

static void say_next_window(Reply *reply)
{
    const QuerySpec *spec = &reply->plan->spec;
    say(reply, "The next %s ", spec->window.shape.type == WINDOW_SESSION ? "session" : "window");
    if (!spec->allowed_lateness)
        say(reply, "fires");
    else if (spec->emit == EMIT_FINAL)
        say(reply, "fires as it closes, %s after its end,", duration_text(spec->allowed_lateness).text);
    else
        say(reply, "fires, or closes after its allowed lateness,");
}

static void say_none_open(Reply *reply)
{
    const Counts *counts = &reply->query->counts;
    say(reply, "No window is open: ");
    if (counts->late && counts->late >= counts->kept)
        say(reply, "every event so far came after its window had closed, and is in the late feed.");
    else
        say(reply, "all have fired and closed, and the next event that is not late opens one.");
}

/* The key whose next window ends first, or with very many keys, the first among some of them. */
static const KeyLane *most_behind(const KeyLanes *lanes)
{
    const KeyLane *found = nullptr;
    Millis first = TIME_NEVER;
    for (guint left = lanes->open->len, searched = 0; left-- > 0 && searched < MAX_KEYS_SEARCHED; searched++) {
        const KeyLane *lane = lanes->open->pdata[left];
        Millis due = lane_next_due(&lane->lane);
        if (!found || due < first || (due == first && lane->number < found->number)) {
            found = lane;
            first = due;
        }
    }
    return found;
}

static void say_key(Reply *reply, const KeyLane *lane)
{
    Buffer key = {};
    json_write_key(&key, &reply->plan->layout, key_table_key(&reply->query->key_lanes->by_key, lane->number));
    g_autofree char *shown = g_utf8_make_valid(key.data, (gssize)MIN(key.length, (size_t)MAX_KEY_SHOWN));
    say(reply, "%s%s", shown, key.length > MAX_KEY_SHOWN ? "..." : "");
    buffer_free(&key);
}

static void say_per_key(Reply *reply)
{
    const KeyLanes *lanes = reply->query->key_lanes;
    const KeyLane *lane = most_behind(lanes);
    if (!lane) {
        say_none_open(reply);
        return;
    }
    Millis due = lane_next_due(&lane->lane);
    say(reply, "Each key has its own watermark. ");
    say_next_window(reply);
    say(reply, " when that of ");
    say_key(reply, lane);
    say(reply, " reaches %s", time_text(due).text);
    if (lane->holder) {
        say(reply, "; its events were sent with hold=true, so their source must send a batch without it.");
    } else if (lane->pending >= due) {
        say(reply, ", as it will when it next advances, within %s.", duration_text(reply->rules->period).text);
    } else {
        say(reply, ", for which that key needs ");
        say_release(reply, due);
        say(reply, ".");
        say_quiet(reply, key_lane_quiet(reply->plan, lane), due);
    }
}

static void say_triggers(Reply *reply)
{
    const TriggerSpec *trigger = &reply->plan->spec.trigger;
    if (trigger->count)
        say(reply, "after every %" PRIu64 " event%s of its key, ", trigger->count, plural(trigger->count));
    if (trigger->every)
        say(reply, "every %s if it has changed, ", duration_text(trigger->every).text);
    if (trigger->when)
        say(reply, "when trigger.when holds after an event, ");
    if (trigger->count || trigger->every || trigger->when)
        say(reply, "or when the query is fired or flushed.");
    else
        say(reply, "only when the query is fired or flushed; add a trigger for it to fire by itself.");
}

static void say_untimed(Reply *reply)
{
    const WindowShape *shape = &reply->plan->spec.window.shape;
    uint64_t every = shape->count_slide ? shape->count_slide : shape->count_size;
    if (shape->type == WINDOW_NONE) {
        say(reply, "Nothing is held back: without a window, each %s is a result as soon as it arrives.",
            reply->query->join ? "pair" : "event that passes");
    } else if (shape->type == WINDOW_COUNT) {
        say(reply, "A count window fires after every %" PRIu64 " event%s of its key; a flush fires the partial ones.",
            every, plural(every));
    } else {
        say(reply, "A global window never ends. It fires ");
        say_triggers(reply);
    }
}

/* Explains a join that is what holds up the next result, and returns false otherwise. */
static bool say_join(Reply *reply, Millis window_due)
{
    const Query *query = reply->query;
    Millis unmatched = join_next_unmatched(query->join);
    if (unmatched < window_due) {
        say(reply, "The next left event without a match comes out");
        say_until(reply, unmatched);
    } else if (query->counts.pairs == 0 && reply->plan->spec.join.type == JOIN_ANTI) {
        say(reply, "No left event has gone without a match, and none is waiting for one.");
    } else if (query->counts.pairs == 0) {
        say(reply,
            "The join has found no pair among %" PRIu64 " left and %" PRIu64 " right events. A pair needs equal "
            "values for join.on (1 and \"1\" differ), and times that fit join.%s.",
            query->history.sides[SIDE_LEFT].events, query->history.sides[SIDE_RIGHT].events,
            is_window_join(reply->plan) ? "window" : "within");
    } else if (query->counts.kept == 0) {
        say(reply, "\"where\" has dropped every pair so far; check its condition and the warnings.");
    } else {
        return false;
    }
    return true;
}

static void say_next_result(Reply *reply)
{
    const Query *query = reply->query;
    Millis due = lane_next_due(&query->lane);
    if (query->join)
        due = join_input_watermark(reply->plan, due);
    if (query->join && say_join(reply, due))
        return;
    if (query->key_lanes) {
        say_per_key(reply);
    } else if (!plan_has_time_window(reply->plan)) {
        say_untimed(reply);
    } else if (due == TIME_NEVER) {
        say_none_open(reply);
    } else {
        say_next_window(reply);
        say_until(reply, due);
    }
}

const char *query_waiting_for(const Query *query, Stamp now, Arena *arena)
{
    Reply reply = {.query = query, .plan = query->plan, .rules = &query->plan->spec.watermark, .now = now};
    if (!say_starved(&reply))
        say_next_result(&reply);
    uint64_t withheld = query->counts.withheld;
    if (withheld && query->next.feeds[FEED_RESULTS] == query->first_seq[FEED_RESULTS])
        say(&reply, " \"having\" has withheld the %" PRIu64 " result%s so far.", withheld, plural(withheld));
    const char *sentence = arena_copy(arena, buffer_bytes(&reply.text));
    buffer_free(&reply.text);
    return sentence;
}
