/* On a calendar, boundaries are laid out on the zone's clock and then turned into instants. Only the steps of a
 * cumulating window that are not whole days count elapsed time, so that a 25-hour day has 25 hourly steps. */
#include "engine/window/grid.h"

#include <glib.h>

constexpr Millis WEEK = 7 * DAY;
constexpr Millis FIRST_MONDAY = 4 * DAY;
constexpr Millis MEAN_MONTH = 2'629'746 * SECOND;
constexpr Millis LONGEST_MONTH = 31 * DAY;
constexpr Millis LONGEST_CLOCK_SHIFT = 3 * HOUR; /* a period that gains more than this has a longer last step */

enum {
    EPOCH_YEAR = 1970,
    MONTHS_PER_YEAR = 12
};

static Millis usual_length(Period period)
{
    return period.millis + period.days * DAY + period.weeks * WEEK + period.months * MEAN_MONTH;
}

static bool follows_calendar(Period period, const Zone *zone)
{
    return period.months || (zone && !period.millis);
}

static Period slide_of(const WindowShape *shape)
{
    return shape->type == WINDOW_TUMBLING ? shape->size : shape->slide;
}

static int64_t steps_per_period(const Grid *grid)
{
    Period size = grid->shape->size, step = grid->shape->slide;
    if (!grid->on_calendar || step.months)
        return grid->size / grid->slide;
    Millis longest = size.months ? size.months * LONGEST_MONTH : grid->size;
    if (grid->zone && step.millis)
        longest += LONGEST_CLOCK_SHIFT;
    return (longest + grid->slide - 1) / grid->slide;
}

Grid grid_of(const WindowShape *shape, const Zone *zone)
{
    Grid grid = {.shape = shape,
                 .zone = zone,
                 .size = usual_length(shape->size),
                 .slide = usual_length(slide_of(shape)),
                 .on_calendar = follows_calendar(shape->size, zone) || follows_calendar(slide_of(shape), zone)};
    if (shape->type == WINDOW_CUMULATING)
        grid.steps = steps_per_period(&grid);
    return grid;
}

static Millis month_start(int64_t month)
{
    int64_t years = floor_divide(month, MONTHS_PER_YEAR);
    return days_from_date(EPOCH_YEAR + years, (int)(month - years * MONTHS_PER_YEAR) + 1, 1) * DAY;
}

/* What the clock shows, before the offset, where the period with this number starts. */
static Millis clock_at_period(const Grid *grid, Period period, int64_t number)
{
    if (period.months)
        return month_start(number * period.months);
    return number * usual_length(period) + (period.weeks && grid->zone ? FIRST_MONDAY : 0);
}

/* A month after January 30th is the end of February. */
static Millis clock_plus(Millis clock, Period period, int64_t times)
{
    if (!period.months)
        return clock + times * usual_length(period);
    int64_t year;
    int month, day;
    date_from_days(floor_divide(clock, DAY), &year, &month, &day);
    int64_t from = (year - EPOCH_YEAR) * MONTHS_PER_YEAR + month - 1, to = from + times * period.months;
    return MIN(month_start(to) + clock - month_start(from), month_start(to + 1));
}

static Millis instant_of(const Grid *grid, Millis clock)
{
    return zone_from_local(grid->zone, clock + grid->shape->offset);
}

static Interval calendar_step(const Grid *grid, int64_t number)
{
    Period size = grid->shape->size, step = grid->shape->slide;
    int64_t period = floor_divide(number, grid->steps), steps = number - period * grid->steps + 1;
    Millis clock = clock_at_period(grid, size, period);
    Interval whole = {instant_of(grid, clock), instant_of(grid, clock_at_period(grid, size, period + 1))};
    if (steps == grid->steps)
        return whole;
    Millis end = step.millis ? whole.start + steps * step.millis : instant_of(grid, clock_plus(clock, step, steps));
    return (Interval){whole.start, MIN(end, whole.end)};
}

static Interval calendar_window(const Grid *grid, int64_t number)
{
    if (grid->steps)
        return calendar_step(grid, number);
    Millis clock = clock_at_period(grid, slide_of(grid->shape), number);
    return (Interval){instant_of(grid, clock), instant_of(grid, clock_plus(clock, grid->shape->size, 1))};
}

Interval grid_window(const Grid *grid, int64_t number)
{
    if (grid->on_calendar)
        return calendar_window(grid, number);
    Millis at = grid->shape->offset + number * grid->slide;
    if (grid->steps)
        return (Interval){grid->shape->offset + floor_divide(number, grid->steps) * grid->size, at + grid->slide};
    return (Interval){at, at + grid->size};
}

bool grid_has_window(const Grid *grid, int64_t number)
{
    if (!grid->on_calendar)
        return true;
    Interval window = calendar_window(grid, number), previous = calendar_window(grid, number - 1);
    return window.start < window.end && !interval_equal(window, previous);
}

/* On a calendar, a window that spans a day which its zone skipped is longer by that day. */
int64_t grid_widest_slice(const Grid *grid)
{
    if (grid->steps)
        return grid->steps;
    return (grid->on_calendar ? 2 * (grid->size + DAY) : grid->size) / grid->slide + 1;
}

typedef enum {
    EDGE_START,
    EDGE_END
} Edge;

static bool edge_is_after(const Grid *grid, int64_t number, Edge edge, Millis time)
{
    Interval window = calendar_window(grid, number);
    return (edge == EDGE_START ? window.start : window.end) > time;
}

/* Widens a bracket around the guess, and then halves it. */
static int64_t search_calendar(const Grid *grid, Edge edge, Millis time, int64_t guess)
{
    int64_t before = guess - 1, after = guess;
    for (int64_t stride = 1; edge_is_after(grid, before, edge, time); stride *= 2) {
        after = before;
        before -= stride;
    }
    for (int64_t stride = 1; !edge_is_after(grid, after, edge, time); stride *= 2) {
        before = after;
        after += stride;
    }
    while (after - before > 1) {
        int64_t middle = before + (after - before) / 2;
        *(edge_is_after(grid, middle, edge, time) ? &after : &before) = middle;
    }
    return after;
}

static int64_t first_with_edge_after(const Grid *grid, Edge edge, Millis time)
{
    Millis since = time - grid->shape->offset;
    int64_t number;
    if (grid->steps) {
        int64_t period = floor_divide(since, grid->size);
        number =
            period * grid->steps + (edge == EDGE_START ? grid->steps : (since - period * grid->size) / grid->slide);
    } else {
        number = floor_divide(edge == EDGE_START ? since : since - grid->size, grid->slide) + 1;
    }
    return grid->on_calendar ? search_calendar(grid, edge, time, number) : number;
}

int64_t grid_first_ending_after(const Grid *grid, Millis time)
{
    return first_with_edge_after(grid, EDGE_END, time);
}

Slice grid_slice_at(const Grid *grid, Millis time)
{
    int64_t first = first_with_edge_after(grid, EDGE_END, time);
    if (grid->shape->type == WINDOW_TUMBLING)
        return (Slice){grid_window(grid, first), first, first};
    int64_t last = first_with_edge_after(grid, EDGE_START, time) - 1;
    Millis entered = grid_window(grid, last).start, left = grid_window(grid, first - 1).end;
    Millis enters = grid_window(grid, last + 1).start, leaves = grid_window(grid, first).end;
    return (Slice){{MAX(entered, left), MIN(enters, leaves)}, first, last};
}

static bool step_divides_size(const Grid *grid)
{
    Period size = grid->shape->size, step = grid->shape->slide;
    if (step.months)
        return size.months && size.months % step.months == 0;
    return (size.months ? DAY : grid->size) % grid->slide == 0;
}

bool grid_check(const Grid *grid, Error *error)
{
    const char *slide_name = grid->shape->type == WINDOW_CUMULATING ? "step" : "slide";
    if (grid->shape->type == WINDOW_CUMULATING && !step_divides_size(grid))
        error_set(error, ERROR_INVALID, "The step must divide the size%s. Choose one that does.",
                  grid->shape->size.months ? ", which for months means whole months, a day or an even part of a day"
                                           : "");
    else if ((grid->size - 1) / grid->slide >= MAX_WINDOWS_PER_EVENT)
        error_set(error, ERROR_INVALID,
                  "Each event would be in more than %d windows, which is the limit. Use a %s of at least %s, or a "
                  "smaller size.",
                  MAX_WINDOWS_PER_EVENT, slide_name,
                  duration_text((grid->size + MAX_WINDOWS_PER_EVENT - 1) / MAX_WINDOWS_PER_EVENT).text);
    else
        return true;
    return error_point_at(error, "/window/%s", slide_name);
}
