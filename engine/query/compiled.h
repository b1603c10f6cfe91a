/* What a plan holds. For this folder only; everyone else goes through plan.h. */
#pragma once

#include "engine/query/feed_block.h"
#include "engine/query/plan.h"
#include "engine/window/grid.h"

enum {
    RUN_ROWS = 2048, /* rows that pass through the stages together: their columns stay in the cache */
    NO_SLOT = -1,
    WHOLE_EVENT = -2 /* in place of a slot */
};

/* Without a join there is only the left one. */
typedef enum {
    SIDE_LEFT,
    SIDE_RIGHT,
    SIDE_COUNT
} Side;

typedef struct {
    Expr **items;
    size_t count;
} ExprList;

/* What is read from the events of one side. */
typedef struct {
    FieldSet *fields;
    int time_slot, watermark_slot;
    ExprList join_key, dedupe_key;
    /* The slots that a join carries into its pairs: carried[i] is their column i * SIDE_COUNT + side. */
    int *carried;
    size_t carried_count;
} SidePlan;

typedef struct {
    FieldSet *fields;
    bool feeds[SIDE_COUNT]; /* both, when a stream is joined with itself */
} StreamPlan;

struct Plan {
    QuerySpec spec;
    TextList stream_names;
    StreamPlan *streams;
    SidePlan sides[SIDE_COUNT];
    TimeFormat *time_format; /* nullptr on the server's clock */

    /* Over events, whose columns are the left side's slots; or over a join's pairs. */
    size_t column_count;
    Expr *where, *gap_by;
    ExprList keys, select;
    Aggregates *aggregates;

    /* Over results, whose columns are the outputs and then the keys. */
    size_t output_count; /* without the rank that `top` adds */
    Expr *having, *when;
    size_t top_by;   /* a column */
    size_t *top_per; /* numbers of keys */

    Zone *zone, *join_zone;
    WindowRules rules;
    size_t window_bytes; /* about what a key takes in a window that it has just opened */
    Grid join_grid;
    ResultLayout layout;
    bool *key_goes_into; /* false where the event written `into` a stream has that name already */
    bool names_ts;       /* an output or a key stands for the `ts` of that event */
    int own_ts_slot;     /* of `ts` where whole events go `into` a stream, or NO_SLOT */
    bool own_ts_is_used; /* by the definition too */
};

static inline bool plan_has_window(const Plan *plan)
{
    return plan->spec.window.shape.type != WINDOW_NONE;
}

static inline bool plan_has_join(const Plan *plan)
{
    return plan->spec.join.stream != nullptr;
}

static inline bool plan_has_event_time(const Plan *plan)
{
    return plan->spec.time.kind == TIME_EVENT;
}

/* Refuses operators that cannot work together. Needs only the plan's spec and stream names. */
bool plan_check_combinations(const Plan *plan, Error *error);

/* What names mean in expressions over events or pairs, and over results. Resolving a field adds it to the plan. */
ExprScope plan_event_scope(Plan *plan);
ExprScope plan_result_scope(Plan *plan);
/* The column of results that a name stands for, or -1 with an error. */
int plan_result_column(const Plan *plan, Bytes name, Error *error);
/* Compiles an item of `join.on` into one expression for each side. */
bool plan_compile_join_term(Plan *plan, const char *text, Expr *terms[SIDE_COUNT], Error *error);
/* Compiles an item of `dedupe.by` for the side whose fields it names, or for both if it names no side. */
bool plan_compile_dedupe_term(Plan *plan, const char *text, Expr *terms[SIDE_COUNT], Error *error);
/* The pairs' column for a slot of one side. */
int plan_carry(Plan *plan, Side side, int slot);
