/* watermark.scope "key": a lane for each key. The query's own watermark, which then follows only explicit watermarks
 * and upstream queries, is a floor under all of them. A lane rises to it when that makes something due, or else with
 * its next event. */
#pragma once

#include "engine/query/state.h"

typedef struct {
    Lane lane;
    Millis pending;   /* what its watermark becomes when it next advances */
    Millis highest;   /* timestamp */
    Millis reference; /* `highest` before the current batch */
    Millis heard;
    uint64_t holder; /* the source that holds its watermark, as a hash of its id; or 0 */
    size_t bytes;    /* of its windows, as last counted */
    HeapLink quiet, due;
    uint32_t number;
    uint32_t open_place, waiting_place; /* in those lists, from 1; 0 while it is not there */
    bool touched, changed;
} KeyLane;

struct KeyLanes {
    KeyTable by_key; /* of KeyLane pointers; an entry's number is its lane's */
    Arena memory;
    GPtrArray *touched; /* by the current batch */
    GArray *changed;    /* uint64_t numbers: at least those with events since key_lanes_fire_changed */
    GPtrArray *open;    /* those that have windows, in no order */
    KeyTable waiting;   /* for each holder, a GPtrArray of those it holds; for 0, of those that await the period */
    Heap quiet;         /* by when quiet time brings something due */
    Heap due;           /* by the watermark that does; empty until there is a floor */
    bool has_floor;
    Millis highest; /* watermark */
    size_t window_bytes;
    Millis oldest_arrival; /* no open window holds an earlier input; TIME_NONE until surveyed */
    uint64_t next_survey;  /* a count of events */
};

KeyLanes *key_lanes_new();
void key_lanes_free(KeyLanes *lanes);
size_t key_lanes_bytes(const KeyLanes *lanes);
/* What the current batch has added so far, which key_lanes_bytes counts only at its end. */
size_t key_lanes_growth(const KeyLanes *lanes);

static inline KeyLane *key_lanes_at(const KeyLanes *lanes, uint32_t number)
{
    return *(KeyLane **)key_table_payload(&lanes->by_key, number);
}

/* Finds or makes the lane of keys[rows[i]], notes that it was heard, and puts its number in numbers[i]. */
void key_lanes_touch(Step *step, const Key *keys, const uint32_t *rows, size_t count, uint32_t *numbers);
/* Raises the lane's watermark, and frees its windows once they are empty. */
void key_lane_advance(Step *step, KeyLane *lane, Millis watermark);
/* Advances the lanes that the batch touched, or leaves them waiting. `releases` if it ends its source's hold. */
void key_lanes_end_batch(Step *step, bool releases);
void key_lanes_end_period(Step *step);
void key_lanes_fire_changed(Step *step);
void key_lanes_raise_floor(Step *step, Millis watermark);

Quiet key_lane_quiet(const Plan *plan, const KeyLane *lane);
void key_lanes_run_quiet(Step *step);

void key_lanes_save(const KeyLanes *lanes, Buffer *out);
void key_lanes_load(KeyLanes *lanes, const Plan *plan, Millis floor, Reader *reader);

void lane_save(const Lane *lane, Buffer *out);
void lane_load(Lane *lane, const Plan *plan, Reader *reader);
