/* Stored: for each side its count of events, a flag for each slot, and the sample; a count of marks, each as arrival
 * and highest. */
#include "engine/query/history.h"

#include "engine/base/time_codec.h"
#include "engine/event/batch.h"

#include <glib.h>

enum {
    LARGEST_SAMPLE = 16 * 1024
};

void history_init(History *history, const Plan *plan)
{
    *history = (History){};
    for (Side side = 0; side < SIDE_COUNT; side++) {
        history->sides[side].lacking = field_set_count(plan->sides[side].fields);
        history->sides[side].has_had = g_new0(bool, history->sides[side].lacking);
    }
    if (plan->own_ts_slot != NO_SLOT && !plan->own_ts_is_used) {
        history->sides[SIDE_LEFT].has_had[plan->own_ts_slot] = true;
        history->sides[SIDE_LEFT].lacking--;
    }
}

void history_free(History *history)
{
    for (Side side = 0; side < SIDE_COUNT; side++) {
        g_free(history->sides[side].has_had);
        buffer_free(&history->sides[side].sample);
    }
}

static bool has_value(const Value *column, size_t count)
{
    for (size_t row = 0; row < count; row++)
        if (column[row].type != VALUE_NULL)
            return true;
    return false;
}

void history_watch_fields(History *history, const Plan *plan, Side side, const Rows *rows, Bytes first_event)
{
    FieldWatch *watch = &history->sides[side];
    watch->events += rows->count;
    if (!watch->lacking)
        return;
    for (size_t slot = 0; slot < field_set_count(plan->sides[side].fields); slot++) {
        if (!watch->has_had[slot] && has_value(rows->columns[slot], rows->count)) {
            watch->has_had[slot] = true;
            watch->lacking--;
        }
    }
    if (!watch->lacking) {
        buffer_free(&watch->sample);
    } else if (first_event.length <= LARGEST_SAMPLE) {
        watch->sample.length = 0;
        buffer_append(&watch->sample, first_event.data, first_event.length);
    }
}

/* Merges the two neighbours that together span the least for their age, so the marks thin out into the past. */
static void make_room(History *history, Millis now)
{
    ArrivalMark *marks = history->marks;
    size_t best = 0;
    double least = G_MAXDOUBLE;
    for (size_t i = 0; i + 2 < history->mark_count; i++) {
        double share = (double)(marks[i + 2].arrival - marks[i].arrival) / (double)(now - marks[i].arrival + 1);
        if (share < least) {
            least = share;
            best = i;
        }
    }
    marks[best + 1].arrival = marks[best].arrival;
    memmove(marks + best, marks + best + 1, (--history->mark_count - best) * sizeof *marks);
}

void history_mark_arrival(History *history, Millis arrival, Millis highest)
{
    if (history->mark_count) {
        ArrivalMark *last = &history->marks[history->mark_count - 1];
        if (highest <= last->highest || arrival < last->arrival + SECOND) {
            last->highest = MAX(last->highest, highest);
            return;
        }
    }
    if (history->mark_count == HISTORY_MARKS)
        make_room(history, arrival);
    history->marks[history->mark_count++] = (ArrivalMark){arrival, highest};
}

Millis history_first_arrival(const History *history, Millis time)
{
    for (size_t i = 0; i < history->mark_count; i++)
        if (history->marks[i].highest >= time)
            return history->marks[i].arrival;
    return TIME_NEVER;
}

void history_save(const History *history, const Plan *plan, Buffer *out)
{
    for (Side side = 0; side < SIDE_COUNT; side++) {
        const FieldWatch *watch = &history->sides[side];
        put_unsigned(out, watch->events);
        for (size_t slot = 0; slot < field_set_count(plan->sides[side].fields); slot++)
            put_unsigned(out, watch->has_had[slot]);
        put_bytes(out, buffer_bytes(&watch->sample));
    }
    put_unsigned(out, history->mark_count);
    for (size_t i = 0; i < history->mark_count; i++) {
        put_signed(out, history->marks[i].arrival);
        put_signed(out, history->marks[i].highest);
    }
}

void history_load(History *history, const Plan *plan, Reader *reader)
{
    for (Side side = 0; side < SIDE_COUNT; side++) {
        FieldWatch *watch = &history->sides[side];
        watch->events = get_unsigned(reader);
        watch->lacking = 0;
        for (size_t slot = 0; slot < field_set_count(plan->sides[side].fields); slot++) {
            watch->has_had[slot] = get_unsigned(reader) != 0;
            watch->lacking += !watch->has_had[slot];
        }
        Bytes sample = get_bytes(reader);
        buffer_append(&watch->sample, sample.data, sample.length);
    }
    size_t count = get_count(reader);
    if (count > HISTORY_MARKS)
        reader_fail(reader);
    for (; history->mark_count < count && !reader->failed; history->mark_count++) {
        history->marks[history->mark_count].arrival = get_time(reader);
        history->marks[history->mark_count].highest = get_time(reader);
    }
}
