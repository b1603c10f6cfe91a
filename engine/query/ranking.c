/* Each window has a page, with a group for each value of the `per` keys, which keeps its entries in order.
 *
 * Invariants: once settled, a group's `leaders` are its first n entries and each has its `rank`; any other's is 0. A
 * page whose firing was final is gone. A page holds every key that has fired, since a correction may bring any of them
 * to the top; but one that has had only final firings, the usual case, takes no key that is out of the running.
 *
 * Stored: a count of pages, each as its interval and a count of entries, each as key and values. */
#include "engine/query/ranking.h"

#include "engine/base/key_table.h"
#include "engine/base/time_codec.h"
#include "engine/query/pages.h"

enum {
    ENTRY_OVERHEAD_BYTES = 160, /* its node in the order, and its place in the page's table */
    GROUP_OVERHEAD_BYTES = 256
};

typedef struct {
    Key key;              /* a long one's bytes follow the entry */
    Buffer values;        /* in their stored form */
    Value score;          /* borrows from `values` or `key` */
    GSequenceIter *place; /* nullptr while it is not ranked */
    uint64_t rank;
    bool changed;
} Entry;

typedef struct {
    GSequence *order;
    GPtrArray *leaders;
    const Entry *last_in_running;     /* nullptr if unknown, or fewer than n */
    uint64_t moved_from, moved_until; /* no leader outside these places has changed since it was settled */
    bool unsettled;
} Group;

typedef struct {
    Interval window;
    KeyTable entries, groups; /* of pointers */
    GPtrArray *unsettled;     /* groups */
    Timing timing;            /* like `final`, of the latest firing */
    bool final, provisional;
    size_t bytes;
} Page;

struct Ranking {
    const Plan *plan;
    Pages pages;
    GPtrArray *unsettled; /* pages */
    Buffer group_key;
    size_t bytes;
};

static Value nth_value(Bytes stored, size_t index)
{
    Reader reader = reader_of(stored);
    for (; index > 0; index--)
        get_value(&reader);
    return get_value(&reader);
}

/* Null comes last in either order, and a tie goes to the lower key. */
static int compare_entries(const void *left_entry, const void *right_entry, void *context)
{
    const Entry *left = left_entry, *right = right_entry;
    const Ranking *ranking = context;
    int order = (left->score.type == VALUE_NULL) - (right->score.type == VALUE_NULL);
    if (!order)
        order = ranking->plan->spec.top.ascending ? value_compare(left->score, right->score)
                                                  : value_compare(right->score, left->score);
    return order ? order : key_compare(&left->key, &right->key);
}

static void *pointer_at(const KeyTable *table, uint32_t entry)
{
    return *(void **)key_table_payload(table, entry);
}

static void **pointer_for(KeyTable *table, const Key *key)
{
    uint32_t entry = key_table_insert(table, key);
    return key_table_payload(table, entry);
}

static void account(Ranking *ranking, Page *page, size_t bytes)
{
    page->bytes += bytes;
    ranking->bytes += bytes;
}

static Page *page_for(Ranking *ranking, Interval window)
{
    Page *page = pages_find(&ranking->pages, window);
    if (page)
        return page;
    page = g_new(Page, 1);
    *page = (Page){.window = window, .unsettled = g_ptr_array_new()};
    key_table_init(&page->entries, sizeof(Entry *));
    key_table_init(&page->groups, sizeof(Group *));
    pages_add(&ranking->pages, page);
    account(ranking, page, sizeof *page + PAGE_OVERHEAD_BYTES);
    return page;
}

static void drop_page(Ranking *ranking, Page *page)
{
    for (uint32_t i = 0; i < page->groups.count; i++) {
        Group *group = pointer_at(&page->groups, i);
        g_sequence_free(group->order);
        g_ptr_array_unref(group->leaders);
        g_free(group);
    }
    for (uint32_t i = 0; i < page->entries.count; i++) {
        Entry *entry = pointer_at(&page->entries, i);
        buffer_free(&entry->values);
        g_free(entry);
    }
    key_table_free(&page->groups);
    key_table_free(&page->entries);
    g_ptr_array_unref(page->unsettled);
    ranking->bytes -= page->bytes;
    pages_remove(&ranking->pages, page);
    g_free(page);
}

static Group *group_for(Ranking *ranking, Page *page, const Key *key)
{
    const Plan *plan = ranking->plan;
    ranking->group_key.length = 0;
    for (size_t i = 0; i < plan->spec.top.per.count; i++)
        put_value(&ranking->group_key, nth_value(key_bytes(key), plan->top_per[i]));
    Key group_key = key_of(buffer_bytes(&ranking->group_key));
    void **group = pointer_for(&page->groups, &group_key);
    if (!*group) {
        *group = g_memdup2(&(Group){.order = g_sequence_new(nullptr), .leaders = g_ptr_array_new()}, sizeof(Group));
        account(ranking, page, sizeof(Group) + GROUP_OVERHEAD_BYTES);
    }
    return *group;
}

static Entry *entry_for(Ranking *ranking, Page *page, const Key *key)
{
    void **held = pointer_for(&page->entries, key);
    if (!*held) {
        Bytes bytes = key_bytes(key);
        Entry *entry = g_malloc0(sizeof *entry + bytes.length);
        entry->key = key_of((Bytes){memcpy(entry + 1, bytes.data, bytes.length), bytes.length});
        account(ranking, page, sizeof *entry + bytes.length + ENTRY_OVERHEAD_BYTES);
        *held = entry;
    }
    return *held;
}

/* As in min and max, a quoted number counts as that number. */
static Value score_of(Value value)
{
    Value number = value.type == VALUE_TEXT ? value_as_number(value) : value;
    return number.type == VALUE_NULL ? value : number;
}

static Value key_score(const Plan *plan, const Key *key)
{
    return nth_value(key_bytes(key), plan->top_by - plan->output_count);
}

static bool is_out_of_running(Ranking *ranking, Group *group, const Key *key, const Value *values)
{
    const Plan *plan = ranking->plan;
    if (!group->last_in_running) {
        if ((uint64_t)g_sequence_get_length(group->order) < plan->spec.top.n)
            return false;
        group->last_in_running = g_sequence_get(g_sequence_get_iter_at_pos(group->order, (int)plan->spec.top.n - 1));
    }
    Entry offered = {.key = *key};
    offered.score = score_of(plan->top_by < plan->output_count ? values[plan->top_by] : key_score(plan, key));
    return compare_entries(&offered, group->last_in_running, ranking) > 0;
}

static void insert_entry(Ranking *ranking, Page *page, Group *group, Entry *entry, const Value *values)
{
    const Plan *plan = ranking->plan;
    size_t capacity = entry->values.capacity;
    entry->values.length = 0;
    for (size_t i = 0; i < plan->output_count; i++)
        put_value(&entry->values, values[i]);
    account(ranking, page, entry->values.capacity - capacity);
    entry->score = score_of(plan->top_by < plan->output_count ? nth_value(buffer_bytes(&entry->values), plan->top_by)
                                                              : key_score(plan, &entry->key));
    entry->place = g_sequence_insert_sorted(group->order, entry, compare_entries, ranking);
    entry->changed = true;
}

/* Counted from 0, and n for an entry that is not among the first n. */
static uint64_t place_in_top(const Entry *entry, uint64_t n)
{
    return entry->place ? MIN((uint64_t)g_sequence_iter_get_position(entry->place), n) : n;
}

/* A move shifts only the entries between its two places. */
static void note_move(Group *group, uint64_t from, uint64_t to, uint64_t n)
{
    if (from == n && to == n)
        return;
    uint64_t first = MIN(from, to), until = MAX(from, to) + 1;
    group->moved_from = group->moved_until ? MIN(group->moved_from, first) : first;
    group->moved_until = MAX(group->moved_until, until);
}

static void place_entry(Ranking *ranking, Page *page, Group *group, Entry *entry, const Value *values)
{
    uint64_t n = ranking->plan->spec.top.n;
    bool has_leaders = group->leaders->len > 0; /* or else every place is new, and none need be looked up */
    uint64_t from = has_leaders ? place_in_top(entry, n) : 0;
    g_clear_pointer(&entry->place, g_sequence_remove);
    group->last_in_running = nullptr;
    if (values)
        insert_entry(ranking, page, group, entry, values);
    note_move(group, from, has_leaders ? place_in_top(entry, n) : n, n);
}

void ranking_offer(Ranking *ranking, const Firing *firing, const Value *values)
{
    Page *page = page_for(ranking, firing->window);
    Group *group = group_for(ranking, page, firing->key);
    page->timing = firing->timing;
    page->final = firing->final;
    page->provisional |= !firing->final;
    if (!page->unsettled->len)
        g_ptr_array_add(ranking->unsettled, page);
    if (!group->unsettled)
        g_ptr_array_add(page->unsettled, group);
    group->unsettled = true;
    if (page->provisional || (values && !is_out_of_running(ranking, group, firing->key, values)))
        place_entry(ranking, page, group, entry_for(ranking, page, firing->key), values);
}

static void read_values(const Plan *plan, Reader *reader, Value *values)
{
    for (size_t i = 0; i < plan->output_count; i++)
        values[i] = get_value(reader);
}

static void report(const Ranking *ranking, const Page *page, const Entry *entry, const RankingSink *sink)
{
    if (!sink)
        return;
    Value *values = nullptr;
    if (entry->rank) {
        Reader stored = reader_of(buffer_bytes(&entry->values));
        values = arena_array(sink->scratch, Value, ranking->plan->output_count + 1);
        read_values(ranking->plan, &stored, values);
        values[ranking->plan->output_count] = value_int((int64_t)entry->rank);
    }
    Firing firing = {.key = &entry->key,
                     .window = page->window,
                     .timing = page->timing,
                     .final = page->final,
                     .supersedes = &page->window,
                     .supersedes_count = 1};
    sink->changed(sink->context, &firing, values);
}

/* Withdrawals come first, so that a consumer's table never holds more than n. */
static void settle_group(const Ranking *ranking, const Page *page, Group *group, const RankingSink *sink)
{
    uint64_t n = ranking->plan->spec.top.n;
    GPtrArray *leaders = group->leaders;
    for (uint64_t i = group->moved_from; i < MIN(group->moved_until, leaders->len); i++) {
        Entry *entry = leaders->pdata[i];
        if (place_in_top(entry, n) == n) {
            entry->rank = 0;
            report(ranking, page, entry, sink);
        }
    }
    uint64_t ranked = (uint64_t)g_sequence_get_length(group->order);
    g_ptr_array_set_size(leaders, (int)MIN(ranked, n));
    GSequenceIter *place = g_sequence_get_iter_at_pos(group->order, (int)group->moved_from);
    for (uint64_t rank = group->moved_from + 1; rank <= MIN(group->moved_until, leaders->len); rank++) {
        Entry *entry = leaders->pdata[rank - 1] = g_sequence_get(place);
        if (entry->changed || entry->rank != rank) {
            entry->rank = rank;
            entry->changed = false;
            report(ranking, page, entry, sink);
        }
        place = g_sequence_iter_next(place);
    }
    group->moved_from = group->moved_until = 0;
    group->unsettled = false;
}

bool ranking_is_on_another_window(const Ranking *ranking, Interval window)
{
    return ranking->unsettled->len && !interval_equal(((const Page *)ranking->unsettled->pdata[0])->window, window);
}

void ranking_settle(Ranking *ranking, const RankingSink *sink)
{
    if (!ranking->unsettled->len)
        return;
    for (guint i = 0; i < ranking->unsettled->len; i++) {
        Page *page = ranking->unsettled->pdata[i];
        for (guint j = 0; j < page->unsettled->len; j++)
            settle_group(ranking, page, page->unsettled->pdata[j], sink);
        g_ptr_array_set_size(page->unsettled, 0);
        if (page->final)
            drop_page(ranking, page);
    }
    g_ptr_array_set_size(ranking->unsettled, 0);
}

void ranking_close(Ranking *ranking, Millis watermark)
{
    while (pages_first_closing(&ranking->pages, ranking->plan->spec.allowed_lateness) <= watermark)
        drop_page(ranking, pages_first(&ranking->pages));
}

Ranking *ranking_new(const Plan *plan)
{
    return g_memdup2(&(Ranking){.plan = plan, .unsettled = g_ptr_array_new()}, sizeof(Ranking));
}

void ranking_free(Ranking *ranking)
{
    while (pages_count(&ranking->pages))
        drop_page(ranking, pages_first(&ranking->pages));
    g_ptr_array_unref(ranking->unsettled);
    buffer_free(&ranking->group_key);
    g_free(ranking);
}

size_t ranking_bytes(const Ranking *ranking)
{
    return ranking->bytes;
}

static void save_page(const Page *page, Buffer *out)
{
    size_t ranked = 0;
    for (uint32_t i = 0; i < page->groups.count; i++)
        ranked += (size_t)g_sequence_get_length(((const Group *)pointer_at(&page->groups, i))->order);
    put_signed(out, page->window.start);
    put_signed(out, page->window.end);
    put_unsigned(out, ranked);
    for (uint32_t i = 0; i < page->entries.count; i++) {
        const Entry *entry = pointer_at(&page->entries, i);
        if (entry->place) {
            put_bytes(out, key_bytes(&entry->key));
            buffer_append(out, entry->values.data, entry->values.length);
        }
    }
}

void ranking_save(const Ranking *ranking, Buffer *out)
{
    put_unsigned(out, pages_count(&ranking->pages));
    for (const Page *page = pages_first(&ranking->pages); page; page = pages_next(&ranking->pages, page))
        save_page(page, out);
}

/* The ranks follow from the values, so settling without a sink restores them. */
void ranking_load(Ranking *ranking, Reader *reader)
{
    g_autofree Value *values = g_new(Value, ranking->plan->output_count);
    for (size_t pages = get_count(reader); pages > 0 && !reader->failed; pages--) {
        Interval window = {.start = get_time_or(reader, TIME_NONE)};
        window.end = get_time_or(reader, TIME_NONE);
        for (size_t entries = get_count(reader); entries > 0 && !reader->failed; entries--) {
            Key key = key_of(get_bytes(reader));
            read_values(ranking->plan, reader, values);
            ranking_offer(ranking, &(Firing){.key = &key, .window = window}, values);
        }
    }
    ranking_settle(ranking, nullptr);
}
