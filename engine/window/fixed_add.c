/* Assigns events to fixed windows. Most go in bulk into one table each; those that may fire a window go one by one. */
#include "engine/window/fixed.h"

enum {
    ROUTE_COUNT = 64
};

/* What becomes of the events in one slice of time, under the current watermark. */
typedef struct {
    Interval span;
    KeyTable *table; /* takes them in bulk, or nullptr */
    bool bulk_only;  /* nothing below applies */
    bool missed;     /* they enter no window */
    WindowRange one_by_one;
    int64_t fill_window;
    Millis fill_start;
} Route;

/* A cache of routes for one call. A time's place in it is about the number of its slice, found without dividing. */
typedef struct {
    Millis origin;
    double per_slide, end_phase;
    uint64_t known; /* a bit for each route */
    Route routes[ROUTE_COUNT];
} Router;

/* Rows on their way into single windows. They are looked up together, so that their cache misses overlap. */
typedef struct {
    size_t count;
    uint32_t rows[RUN_ROWS];
    int64_t numbers[RUN_ROWS];
    KeyTable *tables[RUN_ROWS];
    uint64_t known; /* a bit for each of `opened` */
    struct {
        int64_t number;
        KeyTable *table;
    } opened[ROUTE_COUNT];
} Visits;

/* Opens the pane that the route leads to, so an event must follow it. */
static Route plan_route(Fixed *fixed, Millis time)
{
    if (!interval_contains(fixed->recent.span, time))
        fixed->recent = grid_slice_at(&fixed->grid, time);
    Slice slice = fixed->recent;
    Route route = {.span = slice.span, .one_by_one = {MAX(slice.first, fixed->first_open), slice.last}};
    route.missed = route.one_by_one.first > slice.last;
    bool in_bulk = fixed->slices || (slice.first == slice.last && !has_event_trigger(fixed->base.rules));
    if (in_bulk && !route.missed && slice.last >= fixed->unfired) {
        Panes *panes = fixed->slices ? &fixed->slices->waiting : &fixed->panes;
        route.table = &panes_open(&fixed->base, panes, (WindowRange){slice.first, slice.last})->table;
        route.one_by_one.last = fixed->unfired - 1;
        route.bulk_only = route.one_by_one.first > route.one_by_one.last && !fixed->fill;
    }
    if (fixed->fill) {
        route.fill_window = MAX(slice.last + 1, fixed->unfired);
        route.fill_start = grid_window(&fixed->grid, route.fill_window).start;
    }
    return route;
}

static void router_init(Router *router, const Grid *grid)
{
    Millis offset = grid->shape->offset;
    router->origin = offset + floor_divide(TIME_MIN - offset, grid->slide) * grid->slide;
    router->per_slide = 1 / (double)grid->slide;
    router->end_phase = 1 - (double)(grid->size % grid->slide) * router->per_slide;
    router->known = 0;
}

static inline const Route *route_of(Fixed *fixed, Router *router, Millis time)
{
    double slides = ((double)(time - router->origin) + 0.5) * router->per_slide;
    uint64_t place = (uint64_t)((int64_t)slides + (int64_t)(slides + router->end_phase)) % ROUTE_COUNT;
    Route *route = &router->routes[place];
    if (G_UNLIKELY(!(router->known >> place & 1) || !interval_contains(route->span, time))) {
        *route = plan_route(fixed, time);
        router->known |= (uint64_t)1 << place;
    }
    return route;
}

static void fire_if_due(Fixed *fixed, int64_t number, const Key *key, Tally *tally, Outbox *outbox)
{
    bool late = number < fixed->unfired;
    if (late || trigger_fires(outbox, key, tally->fresh, tally->state)) {
        Firing firing = fixed_firing(fixed, number, late ? TIMING_LATE : TIMING_EARLY);
        firing.key = key;
        tally_fire(outbox, &firing, tally);
    }
}

static void make_visits(Fixed *fixed, Visits *visits, const WindowEvents *events, Outbox *outbox)
{
    uint32_t entries[RUN_ROWS];
    key_tables_insert_rows(visits->tables, events->keys, visits->rows, visits->count, entries);
    Additions additions;
    additions.count = 0;
    for (size_t i = 0; i < visits->count; i++) {
        Tally *tally = tally_at(visits->tables[i], entries[i]);
        additions_note(&additions, tally, visits->rows[i]);
        if (visits->numbers[i] < fixed->unfired || trigger_may_fire(&fixed->base, tally)) {
            additions_apply(&fixed->base, &additions, events);
            fire_if_due(fixed, visits->numbers[i], &events->keys[visits->rows[i]], tally, outbox);
        }
    }
    additions_apply(&fixed->base, &additions, events);
    visits->count = 0;
}

static void plan_visit(Fixed *fixed, Visits *visits, int64_t number, uint32_t row)
{
    uint64_t place = (uint64_t)number % ROUTE_COUNT;
    if (!(visits->known >> place & 1) || visits->opened[place].number != number) {
        visits->opened[place].number = number;
        visits->opened[place].table = fixed_open_window(fixed, number);
        visits->known |= (uint64_t)1 << place;
    }
    visits->rows[visits->count] = row;
    visits->numbers[visits->count] = number;
    visits->tables[visits->count++] = visits->opened[place].table;
}

/* Touches no table that takes rows in bulk, so those rows can wait. */
static void add_one_by_one(Fixed *fixed, const Route *route, Visits *visits, const WindowEvents *events, uint32_t row,
                           Outbox *outbox)
{
    Millis time = events->times[row];
    if (route->missed && event_is_late(&fixed->base, time)) {
        outbox->sink->late(outbox->sink->context, row);
        return;
    }
    const WindowSink *sink = outbox->sink;
    int64_t further = route->one_by_one.last - route->one_by_one.first;
    if (further > 0 && sink->has_room && !sink->has_room(sink->context, (uint64_t)further))
        return;
    for (int64_t number = route->one_by_one.first; number <= route->one_by_one.last; number++) {
        if (grid_has_window(&fixed->grid, number))
            plan_visit(fixed, visits, number, row);
        if (visits->count == RUN_ROWS)
            make_visits(fixed, visits, events, outbox);
    }
    if (fixed->fill)
        fill_note(&fixed->base, fixed->fill, &events->keys[row], time, route->fill_window, route->fill_start);
}

/* The table that takes all the rows in bulk, as it does for most runs of a stream in rough order; or nullptr. */
static KeyTable *common_table(Fixed *fixed, Router *router, const Millis *times, const uint32_t *rows, size_t count)
{
    const Route *route = route_of(fixed, router, times[rows[0]]);
    if (!route->bulk_only)
        return nullptr;
    Interval span = route->span;
    for (size_t i = 1; i < count; i++)
        if (!interval_contains(span, times[rows[i]]))
            return nullptr;
    return route->table;
}

static void add_run_to_table(Fixed *fixed, KeyTable *table, const WindowEvents *events, const uint32_t *rows,
                             size_t count)
{
    uint32_t entries[RUN_ROWS];
    key_table_insert_rows(table, events->keys, rows, count, entries);
    Additions bulk;
    bulk.count = 0;
    for (size_t i = 0; i < count; i++)
        additions_note(&bulk, tally_at(table, entries[i]), rows[i]);
    additions_apply(&fixed->base, &bulk, events);
}

static void add_run(Fixed *fixed, Router *router, Visits *visits, const WindowEvents *events, const uint32_t *rows,
                    size_t count, Outbox *outbox)
{
    Additions bulk;
    KeyTable *tables[RUN_ROWS];
    size_t bulk_count = 0;
    for (size_t i = 0; i < count; i++) {
        const Route *route = route_of(fixed, router, events->times[rows[i]]);
        tables[bulk_count] = route->table;
        bulk.rows[bulk_count] = rows[i];
        bulk_count += route->table != nullptr;
        if (!route->bulk_only)
            add_one_by_one(fixed, route, visits, events, rows[i], outbox);
    }
    uint32_t entries[RUN_ROWS];
    key_tables_insert_rows(tables, events->keys, bulk.rows, bulk_count, entries);
    bulk.count = 0;
    for (size_t i = 0; i < bulk_count; i++)
        additions_note(&bulk, tally_at(tables[i], entries[i]), bulk.rows[i]);
    additions_apply(&fixed->base, &bulk, events);
}

void fixed_add(Windows *windows, const WindowEvents *events, const uint32_t *rows, size_t count, Outbox *outbox)
{
    Fixed *fixed = (Fixed *)windows;
    Router router;
    router_init(&router, &fixed->grid);
    Visits visits;
    visits.count = visits.known = 0;
    for (size_t done = 0; done < count; done += RUN_ROWS) {
        size_t length = MIN(count - done, (size_t)RUN_ROWS);
        KeyTable *table = common_table(fixed, &router, events->times, rows + done, length);
        if (table)
            add_run_to_table(fixed, table, events, rows + done, length);
        else
            add_run(fixed, &router, &visits, events, rows + done, length, outbox);
    }
    if (visits.count)
        make_visits(fixed, &visits, events, outbox);
}
