/* Each side keeps its events on pages, one for each stretch of time about as long as an event's reach. So an event
 * looks at no more than three pages of the other side, in whatever order events arrive, and a page's memory is freed
 * at once when the watermark has passed the reach of all that is on it.
 *
 * Invariants: a key's events on a page are one tree. `waiting` holds the left events of a left or anti join that have
 * no match yet, due when the watermark rules one out, which is before their page is freed.
 *
 * Stored: the arrival count; for each side a count of pages, each a count of keys, each as the key and its events, each
 * as a 1, time, arrival, whether it waits, and carried values, and after them a 0. */
#include "engine/query/join.h"

#include "engine/base/key_table.h"
#include "engine/base/time_codec.h"
#include "engine/query/join_tree.h"
#include "engine/query/pages.h"

constexpr Millis SHORTEST_PAGE = 256; /* or narrow bounds would cost a page for each event */

enum {
    PAGES_PER_EVENT = 4, /* the most it looks at, and then the one it is stored on */
    PREFETCH_ROWS = 12
};

typedef struct {
    Interval span;
    Millis expiry;
    KeyTable trees; /* of their roots */
    Arena events;
} Page;

struct Join {
    const Plan *plan;
    Millis page_length;
    Pages pages[SIDE_COUNT];
    Heap waiting;
    uint64_t arrivals;
    size_t page_bytes;
    Interval recent_slice; /* of a window join: the times that have `recent_reach` */
    Reach recent_reach;
    const Page
        *visited[SIDE_COUNT][PAGES_PER_EVENT]; /* by each side's last event, as a guess for its next; or nullptr */
};

static Reach reach_of(Join *join, Side side, Millis time)
{
    const JoinSpec *spec = &join->plan->spec.join;
    if (!is_window_join(join->plan))
        return side == SIDE_LEFT ? (Reach){time + spec->lower, time + spec->upper}
                                 : (Reach){time - spec->upper, time - spec->lower};
    if (!interval_contains(join->recent_slice, time)) {
        Slice slice = grid_slice_at(&join->plan->join_grid, time);
        join->recent_slice = slice.span;
        join->recent_reach = reach_of_slice(&join->plan->join_grid, slice);
    }
    return join->recent_reach;
}

static Interval page_span(const Join *join, Millis time)
{
    Millis start = floor_divide(time, join->page_length) * join->page_length;
    return (Interval){start, start + join->page_length};
}

static size_t page_bytes(const Page *page)
{
    return sizeof *page + PAGE_OVERHEAD_BYTES + key_table_bytes(&page->trees) + page->events.bytes;
}

static Page *page_for(Join *join, Side side, Millis time)
{
    Page *page = (Page *)join->pages[side].recent;
    if (page && interval_contains(page->span, time))
        return page;
    Interval span = page_span(join, time);
    page = pages_find(&join->pages[side], span);
    if (page)
        return page;
    page = g_new(Page, 1);
    *page = (Page){.span = span, .expiry = TIME_NONE};
    key_table_init(&page->trees, sizeof(JoinEvent *));
    pages_add(&join->pages[side], page);
    join->page_bytes += page_bytes(page);
    return page;
}

static void drop_page(Join *join, Side side, Page *page)
{
    join->page_bytes -= page_bytes(page);
    memset(join->visited, 0, sizeof join->visited);
    pages_remove(&join->pages[side], page);
    key_table_free(&page->trees);
    arena_free(&page->events);
    g_free(page);
}

static JoinEvent *copy_event(Arena *arena, const JoinEvent *event)
{
    size_t size = sizeof *event + event->length;
    return memcpy(arena_alloc(arena, size), event, size);
}

static void store(Join *join, Side side, const Key *key, const JoinEvent *event, bool waits)
{
    Millis expiry = reach_of(join, side, event->time).last;
    Page *page = page_for(join, side, event->time);
    join->page_bytes -= page_bytes(page);
    join->visited[side][PAGES_PER_EVENT - 1] = page;
    JoinEvent *stored = copy_event(&page->events, event);
    uint32_t entry = key_table_insert(&page->trees, key);
    join_tree_insert(key_table_payload(&page->trees, entry), stored);
    page->expiry = MAX(page->expiry, expiry);
    join->page_bytes += page_bytes(page);
    if (waits)
        heap_set(&join->waiting, (HeapItem){expiry, stored->arrival, &stored->waiting});
}

static void hand_on(Pairs *pairs)
{
    if (pairs->count)
        pairs->ready(pairs->context, (const Value *const *)pairs->columns, pairs->times, pairs->count);
    pairs->count = 0;
}

/* `right` is nullptr for an unmatched event. */
static void add_pair(const Plan *plan, Pairs *pairs, const JoinEvent *left, const JoinEvent *right)
{
    if (!pairs->times) {
        pairs->times = arena_array(pairs->memory, Millis, RUN_ROWS);
        pairs->columns = arena_array(pairs->memory, Value *, plan->column_count);
        for (size_t column = 0; column < plan->column_count; column++)
            pairs->columns[column] = arena_array(pairs->memory, Value, RUN_ROWS);
    }
    const JoinEvent *events[SIDE_COUNT] = {left, right};
    for (Side side = 0; side < SIDE_COUNT; side++) {
        Reader values = reader_of(events[side] ? (Bytes){events[side]->values, events[side]->length} : (Bytes){"", 0});
        for (size_t column = side; column < plan->column_count; column += SIDE_COUNT)
            pairs->columns[column][pairs->count] = reader_left(&values) ? get_value(&values) : value_null();
    }
    pairs->times[pairs->count] = right ? MAX(left->time, right->time) : left->time;
    if (++pairs->count == RUN_ROWS)
        hand_on(pairs);
}

/* One event looking for its matches. */
typedef struct {
    Join *join;
    Pairs *pairs;
    Side side;
    const JoinEvent *event;
    Reach reach;
    bool matched;
} Probe;

static void pair_with(void *context, JoinEvent *other)
{
    Probe *probe = context;
    probe->matched = true;
    heap_remove(&probe->join->waiting, &other->waiting);
    if (probe->side == SIDE_LEFT)
        add_pair(probe->join->plan, probe->pairs, probe->event, other);
    else
        add_pair(probe->join->plan, probe->pairs, other, probe->event);
}

static void stop_waiting(void *waiting, JoinEvent *left)
{
    heap_remove(waiting, &left->waiting);
}

/* An anti join has no use for a left event once it is matched, and a busy key must not keep stepping over them. */
static void match_in_tree(Probe *probe, JoinEvent **root)
{
    if (probe->join->plan->spec.join.type != JOIN_ANTI) {
        join_tree_visit(*root, probe->reach, pair_with, probe);
    } else if (probe->side == SIDE_LEFT) {
        probe->matched |= join_tree_has(*root, probe->reach);
    } else if (join_tree_has(*root, probe->reach)) {
        join_tree_visit(*root, probe->reach, stop_waiting, &probe->join->waiting);
        join_tree_remove(root, probe->reach);
    }
}

static void find_matches(Probe *probe, const Key *key)
{
    Join *join = probe->join;
    Pages *others = &join->pages[probe->side == SIDE_LEFT ? SIDE_RIGHT : SIDE_LEFT];
    size_t visits = 0;
    for (Interval span = page_span(join, probe->reach.first); span.start <= probe->reach.last;
         span = (Interval){span.end, span.end + join->page_length}) {
        Page *page = pages_find(others, span);
        join->visited[probe->side][visits++ % PAGES_PER_EVENT] = page;
        uint32_t entry = page ? key_table_find(&page->trees, key) : KEY_ABSENT;
        if (entry != KEY_ABSENT)
            match_in_tree(probe, key_table_payload(&page->trees, entry));
    }
}

static const JoinEvent *make_event(Join *join, Side side, const JoinRun *run, size_t row)
{
    size_t count = join->plan->sides[side].carried_count, bound = 0;
    for (size_t i = 0; i < count; i++)
        bound += value_encoded_bound(run->carried[i][row]);
    JoinEvent *event = arena_alloc(run->scratch, sizeof *event + bound);
    *event = (JoinEvent){.time = run->times[row], .arrival = join->arrivals++};
    char *end = event->values;
    for (size_t i = 0; i < count; i++)
        end = write_value(end, run->carried[i][row]);
    event->length = (uint32_t)(end - event->values);
    return event;
}

static void add_event(Join *join, Side side, const JoinRun *run, size_t row, Millis watermark, Pairs *pairs)
{
    JoinType type = join->plan->spec.join.type;
    const Key *key = &run->match.keys[row];
    Probe probe = {join, pairs, side, make_event(join, side, run, row), reach_of(join, side, run->times[row]), false};
    bool can_match = !run->match.has_null[row] && probe.reach.first <= probe.reach.last;
    if (can_match)
        find_matches(&probe, key);

    bool waits = side == SIDE_LEFT && type != JOIN_INNER && !probe.matched;
    bool may_pair = can_match && (side == SIDE_RIGHT || type != JOIN_ANTI);
    if (probe.reach.last > watermark && (waits || may_pair))
        store(join, side, key, probe.event, waits);
    else if (waits)
        add_pair(join->plan, pairs, probe.event, nullptr);
}

static void prefetch(const Join *join, Side side, const Key *key)
{
    for (size_t i = 0; i < PAGES_PER_EVENT; i++)
        if (join->visited[side][i])
            key_table_prefetch(&join->visited[side][i]->trees, key);
}

void join_add(Join *join, const JoinRun runs[SIDE_COUNT], size_t from, size_t to, Millis watermark, Pairs *pairs)
{
    /* The right side first, so that an event joined with its own stream is there to be found by itself. */
    for (size_t row = from; row < to; row++) {
        for (Side side = SIDE_COUNT; side-- > 0;) {
            if (!join_takes(&runs[side], row))
                continue;
            if (row + PREFETCH_ROWS < to)
                prefetch(join, side, &runs[side].match.keys[row + PREFETCH_ROWS]);
            add_event(join, side, &runs[side], row, watermark, pairs);
        }
    }
    hand_on(pairs);
}

static Millis first_expiry(const Join *join, Side side)
{
    const Page *page = pages_first(&join->pages[side]);
    return page ? page->expiry : TIME_NEVER;
}

void join_advance(Join *join, Millis watermark, Pairs *pairs)
{
    while (heap_first_due(&join->waiting) <= watermark) {
        JoinEvent *left = heap_first(&join->waiting, JoinEvent, waiting);
        heap_remove(&join->waiting, &left->waiting);
        add_pair(join->plan, pairs, left, nullptr);
    }
    hand_on(pairs);
    for (Side side = 0; side < SIDE_COUNT; side++)
        while (first_expiry(join, side) <= watermark)
            drop_page(join, side, pages_first(&join->pages[side]));
}

Millis join_next_due(const Join *join)
{
    Millis left = first_expiry(join, SIDE_LEFT), right = first_expiry(join, SIDE_RIGHT);
    return MIN(join_next_unmatched(join), MIN(left, right));
}

Millis join_next_unmatched(const Join *join)
{
    return heap_first_due(&join->waiting);
}

Millis join_last_unmatched(const Join *join)
{
    Millis last = TIME_NONE;
    for (uint32_t i = 0; i < join->waiting.count; i++)
        last = MAX(last, join->waiting.items[i].due);
    return last;
}

Join *join_new(const Plan *plan)
{
    const JoinSpec *spec = &plan->spec.join;
    Millis reach = is_window_join(plan) ? plan->join_grid.size : spec->upper - spec->lower;
    return g_memdup2(&(Join){.plan = plan, .page_length = MAX(reach, SHORTEST_PAGE)}, sizeof(Join));
}

void join_free(Join *join)
{
    for (Side side = 0; side < SIDE_COUNT; side++)
        while (pages_count(&join->pages[side]))
            drop_page(join, side, pages_first(&join->pages[side]));
    heap_free(&join->waiting);
    g_free(join);
}

size_t join_bytes(const Join *join)
{
    return join->page_bytes + heap_bytes(&join->waiting);
}

static void save_event(void *out, JoinEvent *event)
{
    put_unsigned(out, 1);
    put_signed(out, event->time);
    put_unsigned(out, event->arrival);
    put_unsigned(out, event->waiting.place != 0);
    put_bytes(out, (Bytes){event->values, event->length});
}

static void save_page(const Page *page, Buffer *out)
{
    put_unsigned(out, page->trees.count);
    for (uint32_t entry = 0; entry < page->trees.count; entry++) {
        JoinEvent **root = key_table_payload(&page->trees, entry);
        put_bytes(out, key_bytes(key_table_key(&page->trees, entry)));
        join_tree_visit(*root, (Reach){page->span.start, page->span.end - 1}, save_event, out);
        put_unsigned(out, 0);
    }
}

void join_save(const Join *join, Buffer *out)
{
    put_unsigned(out, join->arrivals);
    for (const Pages *pages = join->pages; pages < join->pages + SIDE_COUNT; pages++) {
        put_unsigned(out, pages_count(pages));
        for (const Page *page = pages_first(pages); page; page = pages_next(pages, page))
            save_page(page, out);
    }
}

static void load_tree(Join *join, Side side, Reader *reader, Arena *scratch)
{
    Key key = key_of(get_bytes(reader));
    while (get_unsigned(reader)) {
        JoinEvent head = {.time = get_time(reader)};
        head.arrival = get_unsigned(reader);
        bool waits = get_unsigned(reader) && side == SIDE_LEFT;
        Bytes values = get_bytes(reader);
        head.length = (uint32_t)values.length;
        arena_reset(scratch);
        JoinEvent *event = memcpy(arena_alloc(scratch, sizeof head + values.length), &head, sizeof head);
        memcpy(event->values, values.data, values.length);
        store(join, side, &key, event, waits);
    }
}

void join_load(Join *join, Reader *reader)
{
    Arena scratch = {};
    join->arrivals = get_unsigned(reader);
    for (Side side = 0; side < SIDE_COUNT; side++)
        for (size_t pages = get_count(reader); pages > 0 && !reader->failed; pages--)
            for (size_t keys = get_count(reader); keys > 0 && !reader->failed; keys--)
                load_tree(join, side, reader, &scratch);
    arena_free(&scratch);
}
