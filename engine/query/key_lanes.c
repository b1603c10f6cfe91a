/* A lane is never forgotten, for without its watermark a straggler would fire a closed window again. One with no open
 * window costs about 150 bytes.
 *
 * Stored: a count of lanes, each as key, lane, pending, highest, heard and holder; then the numbers of those waiting.
 * A lane is its watermark, whether it has windows, and those. */
#include "engine/query/key_lanes.h"

#include "engine/base/block.h"
#include "engine/base/order.h"
#include "engine/base/time_codec.h"

#include <xxhash.h>

enum {
    EVENTS_PER_SURVEYED_LANE = 16
};

KeyLanes *key_lanes_new()
{
    KeyLanes *lanes = g_new(KeyLanes, 1);
    *lanes = (KeyLanes){.touched = g_ptr_array_new(), .open = g_ptr_array_new()};
    lanes->changed = g_array_new(false, false, sizeof(uint64_t));
    lanes->highest = lanes->oldest_arrival = TIME_NONE;
    key_table_init(&lanes->waiting, sizeof(GPtrArray *));
    key_table_init(&lanes->by_key, sizeof(KeyLane *));
    return lanes;
}

static GPtrArray **waiting_at(const KeyLanes *lanes, uint32_t entry)
{
    return key_table_payload(&lanes->waiting, entry);
}

void key_lanes_free(KeyLanes *lanes)
{
    for (uint32_t number = 0; number < lanes->by_key.count; number++)
        g_clear_pointer(&key_lanes_at(lanes, number)->lane.windows, windows_free);
    key_table_free(&lanes->by_key);
    arena_free(&lanes->memory);
    g_ptr_array_unref(lanes->touched);
    g_array_unref(lanes->changed);
    g_ptr_array_unref(lanes->open);
    for (uint32_t entry = 0; entry < lanes->waiting.count; entry++)
        g_ptr_array_unref(*waiting_at(lanes, entry));
    key_table_free(&lanes->waiting);
    heap_free(&lanes->quiet);
    heap_free(&lanes->due);
    g_free(lanes);
}

size_t key_lanes_bytes(const KeyLanes *lanes)
{
    return key_table_bytes(&lanes->by_key) + lanes->memory.bytes + heap_bytes(&lanes->quiet) + heap_bytes(&lanes->due) +
           lanes->window_bytes;
}

size_t key_lanes_growth(const KeyLanes *lanes)
{
    size_t growth = 0;
    for (guint i = 0; i < lanes->touched->len; i++) {
        const KeyLane *lane = lanes->touched->pdata[i];
        growth += lane->lane.windows ? MAX(windows_bytes(lane->lane.windows), lane->bytes) - lane->bytes : 0;
    }
    return growth;
}

static KeyLane *lane_of_entry(KeyLanes *lanes, uint32_t number, Millis floor)
{
    KeyLane **lane = key_table_payload(&lanes->by_key, number);
    if (!*lane) {
        *lane = arena_array(&lanes->memory, KeyLane, 1);
        **lane = (KeyLane){.lane.watermark = floor, .pending = TIME_NONE, .highest = TIME_NONE, .number = number};
    }
    return *lane;
}

Quiet key_lane_quiet(const Plan *plan, const KeyLane *lane)
{
    Millis silence = MAX(plan->spec.watermark.quiet_after, lane->holder ? HOLD_PATIENCE : 0);
    return (Quiet){lane->pending, lane->heard, time_plus(lane->heard, silence)};
}

static void set_open(KeyLanes *lanes, KeyLane *lane, bool is_open)
{
    GPtrArray *open = lanes->open;
    if (is_open && !lane->open_place) {
        g_ptr_array_add(open, lane);
        lane->open_place = open->len;
    } else if (!is_open && lane->open_place) {
        ((KeyLane *)open->pdata[open->len - 1])->open_place = lane->open_place;
        g_ptr_array_remove_index_fast(open, lane->open_place - 1);
        lane->open_place = 0;
    }
}

/* Windows that have just emptied have changed in size, so the others need not be asked. */
static void count_windows(KeyLanes *lanes, KeyLane *lane)
{
    Windows **windows = &lane->lane.windows;
    if (!*windows || windows_bytes(*windows) == lane->bytes)
        return;
    if (windows_next_due(*windows) == TIME_NEVER)
        g_clear_pointer(windows, windows_free);
    set_open(lanes, lane, *windows != nullptr);
    lanes->window_bytes -= lane->bytes;
    lane->bytes = *windows ? windows_bytes(*windows) : 0;
    lanes->window_bytes += lane->bytes;
}

/* Brings the lane's memory and timers up to date after its windows have changed. */
static void review(KeyLanes *lanes, const Plan *plan, KeyLane *lane)
{
    count_windows(lanes, lane);
    lanes->highest = MAX(lanes->highest, lane->lane.watermark);
    if (lanes->has_floor)
        heap_schedule(&lanes->due, (HeapItem){lane_next_due(&lane->lane), lane->number, &lane->due});
    if (plan->spec.watermark.quiet_after == TIME_NEVER)
        return;
    Millis deadline = quiet_reaches(key_lane_quiet(plan, lane), lane_next_due(&lane->lane));
    heap_schedule(&lanes->quiet, (HeapItem){deadline, lane->number, &lane->quiet});
}

void key_lane_advance(Step *step, KeyLane *lane, Millis watermark)
{
    lane_advance(step, &lane->lane, watermark);
    review(step->query->key_lanes, step->plan, lane);
}

static void prefetch_windows(const KeyLane *lane, int depth)
{
    if (lane->lane.windows)
        windows_prefetch(lane->lane.windows, depth);
}

void key_lanes_touch(Step *step, const Key *keys, const uint32_t *rows, size_t count, uint32_t *numbers)
{
    KeyLanes *lanes = step->query->key_lanes;
    key_table_insert_rows(&lanes->by_key, keys, rows, count, numbers);
    for (size_t i = 0; i < count; i++)
        prefetch_bytes(lane_of_entry(lanes, numbers[i], step->query->watermark), sizeof(KeyLane));
    guint first_new = lanes->touched->len;
    for (size_t i = 0; i < count; i++) {
        KeyLane *lane = key_lanes_at(lanes, numbers[i]);
        if (lane->touched)
            continue;
        Millis quiet = quiet_watermark(key_lane_quiet(step->plan, lane), step->now);
        lane_advance(step, &lane->lane, MAX(quiet, step->query->watermark));
        lane->touched = true;
        lane->heard = step->now;
        lane->reference = lane->holder ? TIME_NONE : lane->highest;
        g_ptr_array_add(lanes->touched, lane);
    }
    for (int depth = 0; depth < WINDOWS_PREFETCH_DEPTHS; depth++)
        for (guint i = first_new; i < lanes->touched->len; i++)
            prefetch_windows(lanes->touched->pdata[i], depth);
}

static Key holder_key(const uint64_t *holder)
{
    return key_of((Bytes){(const char *)holder, sizeof *holder});
}

static void start_waiting(KeyLanes *lanes, KeyLane *lane)
{
    if (lane->waiting_place)
        return;
    Key holder = holder_key(&lane->holder);
    GPtrArray **list = waiting_at(lanes, key_table_insert(&lanes->waiting, &holder));
    if (!*list)
        *list = g_ptr_array_new();
    g_ptr_array_add(*list, lane);
    lane->waiting_place = (*list)->len;
}

static void stop_waiting(KeyLanes *lanes, KeyLane *lane)
{
    if (!lane->waiting_place)
        return;
    Key holder = holder_key(&lane->holder);
    uint32_t entry = key_table_find(&lanes->waiting, &holder);
    GPtrArray *list = *waiting_at(lanes, entry);
    ((KeyLane *)list->pdata[list->len - 1])->waiting_place = lane->waiting_place;
    g_ptr_array_remove_index_fast(list, lane->waiting_place - 1);
    lane->waiting_place = 0;
    if (!list->len) {
        g_ptr_array_unref(list);
        key_table_remove(&lanes->waiting, entry);
    }
}

static void advance_or_wait(Step *step, KeyLane *lane, bool awaits_period)
{
    if (lane->holder || awaits_period)
        start_waiting(step->query->key_lanes, lane);
    key_lane_advance(step, lane, lane->waiting_place ? TIME_NONE : lane->pending);
}

static void release_waiting(Step *step, uint64_t holder, bool await_period)
{
    KeyLanes *lanes = step->query->key_lanes;
    Key key = holder_key(&holder);
    uint32_t entry = key_table_find(&lanes->waiting, &key);
    if (entry == KEY_ABSENT)
        return;
    g_autoptr(GPtrArray) released = *waiting_at(lanes, entry);
    key_table_remove(&lanes->waiting, entry);
    for (guint i = 0; i < released->len; i++) {
        KeyLane *lane = released->pdata[i];
        lane->holder = lane->waiting_place = 0;
        advance_or_wait(step, lane, await_period);
    }
}

static void note_changed(KeyLanes *lanes, KeyLane *lane)
{
    if (!lane->changed)
        g_array_append_vals(lanes->changed, &(uint64_t){lane->number}, 1);
    lane->changed = true;
}

/* In order of number, which a snapshot keeps. */
void key_lanes_fire_changed(Step *step)
{
    KeyLanes *lanes = step->query->key_lanes;
    g_array_sort(lanes->changed, compare_unsigned);
    for (guint i = 0; i < lanes->changed->len; i++) {
        KeyLane *lane = key_lanes_at(lanes, (uint32_t)g_array_index(lanes->changed, uint64_t, i));
        lane->changed = false;
        lane_fire_changed(step, &lane->lane);
        key_lane_advance(step, lane, TIME_NONE);
    }
    g_array_set_size(lanes->changed, 0);
}

/* Looks at every lane only when that many events have paid for it. In between the bound stays true, as later input
 * arrives later. */
static void survey_arrivals(Step *step)
{
    KeyLanes *lanes = step->query->key_lanes;
    uint64_t events = step->query->counts.events;
    if (events < lanes->next_survey)
        return;
    lanes->next_survey = events + (uint64_t)lanes->by_key.count * EVENTS_PER_SURVEYED_LANE;
    Millis earliest = TIME_NEVER;
    for (uint32_t number = 0; number < lanes->by_key.count; number++) {
        Millis time = lane_earliest_time(&key_lanes_at(lanes, number)->lane);
        earliest = MIN(earliest, time);
    }
    Millis arrival = history_first_arrival(&step->query->history, earliest);
    lanes->oldest_arrival = MIN(arrival, step->input->at.wall);
}

void key_lanes_end_batch(Step *step, bool releases)
{
    KeyLanes *lanes = step->query->key_lanes;
    const Input *input = step->input;
    uint64_t source = XXH3_64bits_withSeed(input->source, strlen(input->source), input->stream) | 1;
    bool periodic = step->plan->spec.watermark.advance == ADVANCE_PERIODICALLY;
    for (guint i = 0; i < lanes->touched->len; i++) {
        KeyLane *lane = lanes->touched->pdata[i];
        lane->touched = false;
        note_changed(lanes, lane);
        if (input->hold && lane->holder != source) {
            stop_waiting(lanes, lane);
            lane->holder = source;
        }
        advance_or_wait(step, lane, periodic);
    }
    g_ptr_array_set_size(lanes->touched, 0);
    if (releases)
        release_waiting(step, source, periodic);
    survey_arrivals(step);
}

void key_lanes_end_period(Step *step)
{
    release_waiting(step, 0, false);
}

void key_lanes_raise_floor(Step *step, Millis watermark)
{
    KeyLanes *lanes = step->query->key_lanes;
    if (!lanes->has_floor) {
        lanes->has_floor = true;
        for (uint32_t number = 0; number < lanes->by_key.count; number++)
            review(lanes, step->plan, key_lanes_at(lanes, number));
    }
    while (heap_first_due(&lanes->due) <= watermark)
        key_lane_advance(step, heap_first(&lanes->due, KeyLane, due), watermark);
}

void key_lanes_run_quiet(Step *step)
{
    Heap *quiet = &step->query->key_lanes->quiet;
    while (heap_first_due(quiet) <= step->now) {
        KeyLane *lane = heap_first(quiet, KeyLane, quiet);
        key_lane_advance(step, lane, quiet_watermark(key_lane_quiet(step->plan, lane), step->now));
    }
}

void lane_save(const Lane *lane, Buffer *out)
{
    put_signed(out, lane->watermark);
    put_unsigned(out, lane->windows != nullptr);
    if (lane->windows)
        windows_save(lane->windows, out);
}

void lane_load(Lane *lane, const Plan *plan, Reader *reader)
{
    lane->watermark = get_time_or(reader, TIME_NONE);
    if (!get_unsigned(reader))
        return;
    if (plan_has_window(plan))
        lane->windows = windows_load(&plan->rules, reader);
    if (!lane->windows || lane_next_due(lane) <= lane->watermark)
        reader_fail(reader);
}

static void save_waiting(const KeyLanes *lanes, Buffer *out)
{
    size_t count = 0;
    for (uint32_t entry = 0; entry < lanes->waiting.count; entry++)
        count += (*waiting_at(lanes, entry))->len;
    put_unsigned(out, count);
    for (uint32_t entry = 0; entry < lanes->waiting.count; entry++) {
        const GPtrArray *list = *waiting_at(lanes, entry);
        for (guint i = 0; i < list->len; i++)
            put_unsigned(out, ((const KeyLane *)list->pdata[i])->number);
    }
}

void key_lanes_save(const KeyLanes *lanes, Buffer *out)
{
    put_unsigned(out, lanes->by_key.count);
    for (uint32_t number = 0; number < lanes->by_key.count; number++) {
        const KeyLane *lane = key_lanes_at(lanes, number);
        put_bytes(out, key_bytes(key_table_key(&lanes->by_key, number)));
        lane_save(&lane->lane, out);
        put_signed(out, lane->pending);
        put_signed(out, lane->highest);
        put_signed(out, lane->heard);
        put_unsigned(out, lane->holder);
    }
    save_waiting(lanes, out);
}

static bool load_key_lane(KeyLanes *lanes, const Plan *plan, Reader *reader)
{
    Key key = key_of(get_bytes(reader));
    if (key_table_find(&lanes->by_key, &key) != KEY_ABSENT)
        return reader_fail(reader);
    KeyLane *lane = lane_of_entry(lanes, key_table_insert(&lanes->by_key, &key), TIME_NONE);
    lane_load(&lane->lane, plan, reader);
    lane->pending = get_time_or(reader, TIME_NONE);
    lane->highest = get_time_or(reader, TIME_NONE);
    lane->heard = get_time(reader);
    lane->holder = get_unsigned(reader);
    if (lane->lane.windows)
        note_changed(lanes, lane);
    if (!reader->failed)
        review(lanes, plan, lane);
    return !reader->failed;
}

void key_lanes_load(KeyLanes *lanes, const Plan *plan, Millis floor, Reader *reader)
{
    lanes->has_floor = floor != TIME_NONE;
    for (size_t count = get_count(reader); count > 0; count--)
        if (!load_key_lane(lanes, plan, reader))
            return;
    for (size_t count = get_count(reader); count > 0 && !reader->failed; count--) {
        uint64_t number = get_unsigned(reader);
        if (number < lanes->by_key.count)
            start_waiting(lanes, key_lanes_at(lanes, (uint32_t)number));
        else
            reader_fail(reader);
    }
}
