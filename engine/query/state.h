/* A query's state, and the stages that an input passes through. For this folder only.
 *
 *   intake.c     timestamps, the future guard, sources and their watermarks (key_lanes.c: each key's)
 *   join.c       events to pairs; a join's duplicates are dropped before it
 *   pipeline.c   where, dedupe, keys; then windows, or select
 *   results.c    having, top (ranking.c), changes, replaces (standing.c)
 *   outlet.c     the feeds and `into`
 *
 * query.c runs the timers, and moves the watermark through the stages in the same order. */
#pragma once

#include "engine/query/dedupe.h"
#include "engine/query/disorder.h"
#include "engine/query/history.h"
#include "engine/query/join.h"
#include "engine/query/ranking.h"
#include "engine/query/standing.h"
#include "engine/query/workspace.h"
#include "engine/window/watermark.h"

/* Windows under one watermark. A query has one lane, or with watermark.scope "key" one for each key. */
typedef struct {
    Windows *windows; /* nullptr until needed */
    Millis watermark;
} Lane;

typedef struct KeyLanes KeyLanes;

typedef struct {
    uint64_t events, late, future, invalid;
    uint64_t kept;     /* rows that passed `where`; each one's number breaks ties in first and last */
    uint64_t withheld; /* results that did not pass `having` */
    uint64_t pairs;
} Counts;

/* Timers run on one clock, so that their order is fixed: service time under event time, or else wall time. */
struct Query {
    const Plan *plan;
    ResultLayout layout;
    uint64_t first_seq[FEED_COUNT];
    OutputNumbers next;
    bool started;
    Millis wall_offset;           /* wall time less the timers' clock, at the last input that was no tick */
    Millis period_at, trigger_at; /* watermark.advance and trigger.every; TIME_NEVER while they have no work */
    Millis watermark;             /* of the input; the lane's trails it by what a join needs */
    Millis into_watermark;        /* the last one passed on */
    Millis into_active_at;        /* when an event last went into the stream */
    Millis last_input_at;

    Watermarks sources;
    Join *join; /* like the other pointers, nullptr unless the plan has one */
    Dedupe dedupe[SIDE_COUNT];
    Lane lane;
    KeyLanes *key_lanes;
    Ranking *ranking;
    KeyTable passing; /* for `changes`: each key that passes, with the end of the latest window it was judged on */
    Standing standing;

    Counts counts;
    char *last_fault; /* the cause of a recent future or invalid event, or nullptr */
    NotNumbers not_numbers;
    Disorder disorder;
    History history;
};

/* A run of events or pairs, of which those that passed `where` are ready for the windows. */
typedef struct {
    Rows rows;                /* the ones kept */
    const uint32_t *origins;  /* each kept row's place in the whole run */
    const uint32_t *kept_by;  /* how many rows were kept before each place; nullptr without `where` */
    const Bytes *events;      /* by place; nullptr for pairs */
    uint32_t *lanes;          /* by kept row, with a lane for each key */
    WindowEvents columns;     /* by kept row */
    const Value *const *maps; /* the columns of `select` */
    DedupeRows dedupe;
    uint32_t *fresh;
} Run;

/* One input on its way through a query. */
typedef struct {
    Query *query;
    const Plan *plan;
    const Input *input;
    Outcome *outcome;
    Workspace *work;
    Outlet outlet;
    Millis now; /* on the timers' clock; while a timer runs, its deadline */
    Run run;
    Pairs pairs;
    Lane *lane;         /* the one that takes events */
    uint64_t unweighed; /* bytes that windows may have gained since the state was last compared with its ceiling */
} Step;

static inline Millis query_clock(const Query *query, Stamp stamp)
{
    return plan_has_event_time(query->plan) ? stamp.service : stamp.wall;
}

/* state.c */
size_t query_lane_count(const Query *query);
const Lane *query_lane(const Query *query, size_t number);
/* With a lane for each key, the highest of theirs. */
Millis query_shown_watermark(const Query *query);

/* query.c */
void step_advance(Step *step, Millis watermark);
/* Sets a timer that is not running to the next multiple of `period` on the wall clock. */
void step_arm(Step *step, Millis *timer, Millis period);
/* The watermark that the sources, or the server's clock, allow. */
Millis query_allowed_watermark(const Query *query, Millis now);
/* The lowest watermark at which a stage has something to do, or TIME_NEVER. */
Millis query_next_due(const Query *query);

/* intake.c */
void intake_batch(Step *step);
/* Sends an event to the late feed. */
void step_reject(Step *step, LateReason reason, const char *detail, Bytes event, Millis time);

/* pipeline.c */
void pipeline_prepare(Step *step, const Value *const *columns, const Millis *times, size_t count, const Bytes *events);
DedupeRows pipeline_dedupe_rows(const Plan *plan, Side side, const Rows *rows, const uint32_t *lanes);
/* As dedupe_filter, under the query's watermarks. */
size_t pipeline_drop_duplicates(Query *query, Side side, const DedupeRows *events, const uint32_t *rows, size_t count,
                                uint32_t *fresh);
bool pipeline_keeps(const Run *run, size_t place);
/* Passes on the prepared rows from one place up to another, under the current watermark. */
void pipeline_take(Step *step, size_t from, size_t to);
void lane_advance(Step *step, Lane *lane, Millis watermark);
Millis lane_next_due(const Lane *lane);
Millis lane_earliest_time(const Lane *lane);
void lane_fire_changed(Step *step, Lane *lane);
void lane_close_partial(Step *step, Lane *lane);

/* results.c */
typedef enum {
    FIRED_ALONE,   /* by an event: each firing is ranked at once */
    FIRED_BY_END,  /* by the watermark, so one window after another */
    FIRED_TOGETHER /* by a signal or the clock */
} FiringOrder;

/* Columns of outputs, by firing. Follow the last call for one cause with results_settle. */
void results_add(Step *step, const Firing *firings, const Value *const *outputs, size_t count, FiringOrder order);
void results_settle(Step *step);
/* Whether a condition over output and key names holds, for each firing. */
const Value *results_test(Step *step, const Expr *condition, const Firing *firings, const Value *const *outputs,
                          size_t count);
void results_window_closed(Step *step, const Key *key, Interval window);
/* For a query without a window: the listed rows of the current run. */
void results_add_mapped(Step *step, const uint32_t *rows, size_t count);
