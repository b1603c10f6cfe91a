#include "engine/store/topic_index.h"

enum {
    RUNS_PER_TOPIC = 8,    /* at least, once it is past the next two */
    SMALL_RUN_PARTS = 256, /* of the largest run: 4 KiB */
    SHORT_RUN_MILLIS = 1000,
    BYTES_PER_LISTED_BYTE = 4096
};

RunWalk run_walk(const Run *run, const char *list)
{
    return (RunWalk){reader_of((Bytes){list, run->list_length}), run->first, run->moved_to, run->ordinal};
}

bool run_walk_next(RunWalk *walk, RunEntry *entry)
{
    walk->position += get_unsigned(&walk->list);
    entry->position = walk->position;
    entry->address = walk->next_moved ? walk->next_moved : walk->position;
    entry->length = get_unsigned(&walk->list);
    entry->count = get_unsigned(&walk->list);
    entry->next_ordinal = walk->next_ordinal += entry->count;
    if (walk->next_moved)
        walk->next_moved += entry->length;
    return !walk->list.failed;
}

static void clear_run(void *item)
{
    Run *run = item;
    if (!run->list_at)
        g_free(run->list);
}

/* That of a few large records stays, since it would cost each reader of one of them a second read. */
bool run_list_belongs_in_log(const Run *run, size_t list_length, const StoreSizes *sizes)
{
    return list_length > MAX(sizes->listed_in_memory, run->bytes / BYTES_PER_LISTED_BYTE);
}

void run_file_list(Run *run, Position address, uint64_t hash)
{
    clear_run(run);
    run->list_at = address;
    run->list_hash = hash;
}

static void free_index(void *item)
{
    TopicIndex *index = item;
    g_array_unref(index->runs);
    g_free(index);
}

GHashTable *topic_table_new()
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, nullptr, free_index);
}

static TopicIndex *start_topic(GHashTable *table, Topic topic)
{
    TopicIndex *index = g_new(TopicIndex, 1);
    *index = (TopicIndex){.topic = topic, .runs = g_array_new(false, false, sizeof(Run)), .trimmed_through = TIME_NONE};
    g_array_set_clear_func(index->runs, clear_run);
    g_hash_table_replace(table, &index->topic, index);
    return index;
}

static uint64_t time_between(Millis earlier, Millis later)
{
    return later > earlier ? (uint64_t)later - (uint64_t)earlier : 0;
}

static bool run_has_room(const TopicIndex *index, const Run *run, Millis wall, uint64_t length, const StoreSizes *sizes)
{
    uint64_t most_bytes = CLAMP(index->bytes / RUNS_PER_TOPIC, sizes->run_bytes / SMALL_RUN_PARTS, sizes->run_bytes);
    uint64_t most_time = MAX(time_between(topic_run(index, 0)->first_wall, wall) / RUNS_PER_TOPIC, SHORT_RUN_MILLIS);
    return !run->closed && run->records < sizes->run_records && run->bytes + length <= most_bytes &&
           time_between(run->first_wall, wall) <= most_time;
}

static Run *run_for(TopicIndex *index, const Record *record, uint64_t length, const StoreSizes *sizes)
{
    if (index->runs->len > 0) {
        Run *last = topic_run(index, index->runs->len - 1);
        if (run_has_room(index, last, record->at.wall, length, sizes))
            return last;
        last->closed = true;
    }
    Run run = {
        .first = record->position, .last = record->position, .ordinal = record->ordinal, .first_wall = record->at.wall};
    g_array_append_val(index->runs, run);
    return topic_run(index, index->runs->len - 1);
}

static void add_to_run(Run *run, const Record *record, uint64_t length)
{
    char entry[3 * VARINT_MAX_BYTES];
    char *end = write_varint(write_varint(write_varint(entry, record->position - run->last), length), record->count);
    size_t added = (size_t)(end - entry);
    run->list = g_realloc(run->list, run->list_length + added);
    memcpy(run->list + run->list_length, entry, added);
    run->list_length += (uint32_t)added;
    run->last = record->position;
    run->last_wall = record->at.wall;
    run->bytes += length;
    run->records++;
}

TopicIndex *topic_table_add_record(GHashTable *table, const Record *record, uint64_t length, const StoreSizes *sizes)
{
    TopicIndex *index = g_hash_table_lookup(table, &record->topic);
    /* Ordinals that start again show a drop that no checkpoint recorded. */
    if (!index || index->next_ordinal != record->ordinal)
        index = start_topic(table, record->topic);
    add_to_run(run_for(index, record, length, sizes), record, length);
    index->next_ordinal = record->ordinal + record->count;
    index->bytes += length;
    index->last = record->position;
    return index;
}

typedef bool RunTest(const Run *run, const void *bound);

/* How many of the oldest runs pass a test that none passes after one has failed. */
static guint count_leading(const TopicIndex *index, RunTest *passes, const void *bound)
{
    guint low = 0, high = index->runs->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (passes(topic_run(index, middle), bound))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool ends_before_position(const Run *run, const void *position)
{
    return run->last < *(const Position *)position;
}

static bool ends_before_wall(const Run *run, const void *wall)
{
    return run->last_wall < *(const Millis *)wall;
}

static bool starts_by_ordinal(const Run *run, const void *ordinal)
{
    return run->ordinal <= *(const uint64_t *)ordinal;
}

Run *topic_run_from(const TopicIndex *index, Position position)
{
    guint before = count_leading(index, ends_before_position, &position);
    return before < index->runs->len ? topic_run(index, before) : nullptr;
}

TopicInfo topic_info(const TopicIndex *index)
{
    return (TopicInfo){.first_ordinal = index->runs->len ? topic_run(index, 0)->ordinal : index->next_ordinal,
                       .next_ordinal = index->next_ordinal,
                       .bytes = index->bytes,
                       .kept_from = index->kept_from,
                       .last = index->last,
                       .trimmed_through = index->trimmed_through};
}

Position topic_seek(const TopicIndex *index, uint64_t ordinal)
{
    guint started = count_leading(index, starts_by_ordinal, &ordinal);
    if (started == 0)
        return index->kept_from;
    const Run *run = topic_run(index, started - 1);
    if (run->list_at)
        return run->first;
    RunWalk walk = run_walk(run, run->list);
    RunEntry entry = {.position = run->first};
    while (walk.next_ordinal <= ordinal && run_walk_next(&walk, &entry))
        continue;
    return entry.position;
}

static Position cut_after(const TopicIndex *index, guint runs)
{
    return runs ? topic_run(index, runs - 1)->last + 1 : index->kept_from;
}

Position topic_cut_for_age(const TopicIndex *index, Millis wall)
{
    return cut_after(index, count_leading(index, ends_before_wall, &wall));
}

Position topic_cut_for_size(const TopicIndex *index, uint64_t bytes)
{
    guint runs = 0;
    for (uint64_t kept = index->bytes; kept > bytes && runs + 1 < index->runs->len; runs++)
        kept -= topic_run(index, runs)->bytes;
    return cut_after(index, runs);
}

void topic_trim(TopicIndex *index, Position position)
{
    guint runs = count_leading(index, ends_before_position, &position);
    if (runs == 0)
        return;
    index->kept_from = cut_after(index, runs);
    index->trimmed_through = topic_run(index, runs - 1)->last_wall;
    for (guint i = 0; i < runs; i++)
        index->bytes -= topic_run(index, i)->bytes;
    g_array_remove_range(index->runs, 0, runs);
}

/* Differences wrap around, so any values come back as they were. */
static void save_run(const Run *run, const Run *previous, Buffer *out)
{
    put_unsigned(out, run->first - previous->last);
    put_unsigned(out, run->last - run->first);
    put_unsigned(out, run->ordinal - previous->ordinal);
    put_unsigned(out, (uint64_t)run->first_wall - (uint64_t)previous->last_wall);
    put_unsigned(out, (uint64_t)run->last_wall - (uint64_t)run->first_wall);
    put_unsigned(out, run->bytes);
    put_unsigned(out, run->closed ? 0 : run->records);
    put_unsigned(out, run->moved_to);
    put_unsigned(out, run->list_at);
    put_unsigned(out, run->list_length);
    if (run->list_at)
        put_fixed64(out, run->list_hash);
    else
        buffer_append(out, run->list, run->list_length);
}

static bool lies_before(Position start, uint64_t length, Position end)
{
    return start <= end && length <= end - start;
}

static bool is_consistent(const Run *run, Position end)
{
    if (run->last < run->first || run->last >= end || run->bytes == 0 || !lies_before(run->moved_to, run->bytes, end) ||
        (!run->closed && (run->list_at || run->moved_to)))
        return false;
    if (run->list_at)
        return lies_before(run->list_at, run->list_length, end);
    RunWalk walk = run_walk(run, run->list);
    uint64_t left = run->bytes;
    for (RunEntry entry; run_walk_next(&walk, &entry); left -= entry.length)
        if (entry.length > left || entry.position > run->last)
            return false;
    return left == 0;
}

static Run load_run(Reader *reader, const Run *previous, Position end)
{
    Run run = {.first = previous->last + get_unsigned(reader)};
    run.last = run.first + get_unsigned(reader);
    run.ordinal = previous->ordinal + get_unsigned(reader);
    run.first_wall = (Millis)((uint64_t)previous->last_wall + get_unsigned(reader));
    run.last_wall = (Millis)((uint64_t)run.first_wall + get_unsigned(reader));
    run.bytes = get_unsigned(reader);
    run.records = (uint16_t)get_unsigned(reader);
    run.moved_to = get_unsigned(reader);
    run.list_at = get_unsigned(reader);
    run.list_length = (uint32_t)get_unsigned(reader);
    run.closed = run.records == 0;
    if (run.list_at) {
        run.list_hash = get_fixed64(reader);
    } else {
        Bytes list = get_raw(reader, run.list_length);
        run.list = g_memdup2(list.data, list.length);
    }
    if (!reader->failed && (run.first <= previous->last || !is_consistent(&run, end)))
        reader_fail(reader);
    return run;
}

void topic_table_save(GHashTable *table, Buffer *out)
{
    put_unsigned(out, g_hash_table_size(table));
    GHashTableIter topics;
    g_hash_table_iter_init(&topics, table);
    for (TopicIndex *index; g_hash_table_iter_next(&topics, nullptr, (void **)&index);) {
        put_unsigned(out, index->topic);
        put_unsigned(out, index->next_ordinal);
        put_unsigned(out, index->kept_from);
        put_unsigned(out, index->last);
        put_signed(out, index->trimmed_through);
        put_unsigned(out, index->runs->len);
        for (guint i = 0; i < index->runs->len; i++)
            save_run(topic_run(index, i), i ? topic_run(index, i - 1) : &(Run){}, out);
    }
}

bool topic_table_load(GHashTable *table, Reader *reader, Position end)
{
    for (size_t topics = get_count(reader); topics > 0 && !reader->failed; topics--) {
        TopicIndex *index = start_topic(table, get_unsigned(reader));
        index->next_ordinal = get_unsigned(reader);
        index->kept_from = get_unsigned(reader);
        index->last = get_unsigned(reader);
        index->trimmed_through = get_signed(reader);
        Run run = {};
        for (size_t runs = get_count(reader); runs > 0 && !reader->failed; runs--) {
            run = load_run(reader, &run, end);
            g_array_append_val(index->runs, run);
            index->bytes += run.bytes;
        }
    }
    return !reader->failed;
}
