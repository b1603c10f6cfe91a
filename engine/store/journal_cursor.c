/* A cursor works in rounds. A round fixes a limit, the journal's end, and merges the topics' lists up to it, so
 * nothing committed meanwhile can come out of order. Records are fetched in batches that start small, since many
 * readers want only a few.
 *
 * A cursor pins nothing. If compaction takes away what it was about to read, the checksum fails, and it starts a new
 * round from the index as it is now. */
#include "engine/store/frame.h"
#include "engine/store/journal_state.h"

enum {
    FIRST_BATCH_PARTS = 64 /* of a full one */
};

/* One topic's place in the merge. */
typedef struct {
    Topic topic;
    RunCopy copy;
    RunWalk walk;
    RunEntry entry; /* its position is the limit once the lane has nothing more in this round */
} Lane;

struct JournalCursor {
    Journal *journal;
    Topic *topics; /* nullptr for all */
    size_t topic_count;
    Position next; /* everything before it has been returned */
    uint64_t first_ordinal, last_ordinal;

    Position limit;
    uint64_t removals; /* when the round began */
    GArray *lanes;     /* a heap by position */

    size_t batch_size;
    GArray *batch; /* of RunEntry; their frames lie in order in `frames` */
    guint returned;
    size_t returned_bytes;
    Buffer frames;
    GArray *pieces;
    Blocks scratch;
    Record record;
};

void run_copy_take(RunCopy *copy, const Run *run)
{
    copy->run = *run;
    copy->list.length = 0;
    if (!run->list_at)
        buffer_append(&copy->list, run->list, run->list_length);
}

bool run_copy_complete(RunCopy *copy, Log *log, Blocks *scratch, Error *error)
{
    const Run *run = &copy->run;
    if (!run->list_at)
        return true;
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(Piece));
    g_array_append_vals(pieces, &(Piece){run->list_at, run->list_length, 0}, 1);
    if (!log_fetch(log, pieces, buffer_reserve(&copy->list, run->list_length), scratch, error))
        return false;
    copy->list.length = run->list_length;
    return record_hash(buffer_bytes(&copy->list)) == run->list_hash || log_report_damage(log, run->list_at, error);
}

static void clear_lane(void *lane)
{
    buffer_free(&((Lane *)lane)->copy.list);
}

JournalCursor *journal_cursor_open(Journal *journal, const Topic *topics, size_t count, Position from)
{
    JournalCursor *cursor = g_new(JournalCursor, 1);
    *cursor = (JournalCursor){.journal = journal,
                              .topics = g_memdup2(topics, count * sizeof *topics),
                              .topic_count = count,
                              .next = from,
                              .last_ordinal = UINT64_MAX,
                              .lanes = g_array_new(false, false, sizeof(Lane)),
                              .batch_size = journal->log.store->sizes.transfer / FIRST_BATCH_PARTS,
                              .batch = g_array_new(false, false, sizeof(RunEntry)),
                              .pieces = g_array_new(false, false, sizeof(Piece))};
    g_array_set_clear_func(cursor->lanes, clear_lane);
    return cursor;
}

JournalCursor *journal_cursor_open_span(Journal *journal, Topic topic, uint64_t first, uint64_t last)
{
    JournalCursor *cursor = journal_cursor_open(journal, &topic, 1, journal_seek(journal, topic, first));
    cursor->first_ordinal = first;
    cursor->last_ordinal = last;
    return cursor;
}

void journal_cursor_close(JournalCursor *cursor)
{
    g_array_unref(cursor->lanes);
    g_array_unref(cursor->batch);
    g_array_unref(cursor->pieces);
    buffer_free(&cursor->frames);
    blocks_free(&cursor->scratch);
    g_free(cursor->topics);
    g_free(cursor);
}

static bool copy_run_from(JournalCursor *cursor, Lane *lane, Position from)
{
    Journal *journal = cursor->journal;
    pthread_mutex_lock(&journal->lock);
    TopicIndex *index = g_hash_table_lookup(journal->topics, &lane->topic);
    const Run *run = index ? topic_run_from(index, from) : nullptr;
    if (run)
        run_copy_take(&lane->copy, run);
    /* A reader that has come to the newest run will be back for what follows. */
    if (index && cursor->topics && (!run || run->last == index->last))
        index->cache_credit = journal->cache.budget;
    pthread_mutex_unlock(&journal->lock);
    return run != nullptr;
}

/* Moves the lane to its first record at or after `from`. */
static bool advance_lane(JournalCursor *cursor, Lane *lane, Position from, Error *error)
{
    for (;;) {
        while (run_walk_next(&lane->walk, &lane->entry))
            if (lane->entry.position >= from && lane->entry.next_ordinal > cursor->first_ordinal)
                return true;
        from = MAX(from, lane->copy.run.last + 1);
        if (!copy_run_from(cursor, lane, from)) {
            lane->entry.position = cursor->limit;
            return true;
        }
        if (!run_copy_complete(&lane->copy, &cursor->journal->log, &cursor->scratch, error))
            return false;
        lane->walk = run_walk(&lane->copy.run, lane->copy.list.data);
    }
}

static void sift_down(GArray *heap, guint parent)
{
    Lane *lanes = (Lane *)heap->data;
    for (guint child; (child = 2 * parent + 1) < heap->len; parent = child) {
        if (child + 1 < heap->len && lanes[child + 1].entry.position < lanes[child].entry.position)
            child++;
        if (lanes[parent].entry.position <= lanes[child].entry.position)
            return;
        Lane lower = lanes[parent];
        lanes[parent] = lanes[child];
        lanes[child] = lower;
    }
}

static bool start_round(JournalCursor *cursor, Position limit, Error *error)
{
    cursor->limit = limit;
    cursor->removals = cursor->journal->log.removals;
    size_t count = cursor->topic_count;
    g_autofree Topic *all = cursor->topics ? nullptr : journal_topics(cursor->journal, &count);
    const Topic *topics = cursor->topics ? cursor->topics : all;
    g_array_set_size(cursor->lanes, 0);
    for (size_t i = 0; i < count; i++) {
        g_array_append_vals(cursor->lanes, &(Lane){.topic = topics[i]}, 1);
        if (!advance_lane(cursor, &g_array_index(cursor->lanes, Lane, i), cursor->next, error))
            return false;
    }
    for (guint i = cursor->lanes->len / 2; i-- > 0;)
        sift_down(cursor->lanes, i);
    return true;
}

static bool has_more_in_round(const JournalCursor *cursor)
{
    if (!cursor->lanes->len)
        return false;
    const RunEntry *first = &g_array_index(cursor->lanes, Lane, 0).entry;
    return first->position < cursor->limit && first->next_ordinal - first->count <= cursor->last_ordinal;
}

static bool plan_batch(JournalCursor *cursor, Error *error)
{
    Lane *first = (Lane *)cursor->lanes->data;
    Position from = cursor->next;
    while (has_more_in_round(cursor) && cursor->frames.length < cursor->batch_size) {
        if (first->entry.position >= from) { /* or else its topic was named twice */
            g_array_append_val(cursor->batch, first->entry);
            buffer_reserve(&cursor->frames, first->entry.length + RECORD_PADDING);
            cursor->frames.length += first->entry.length;
            from = first->entry.position + 1;
        }
        if (!advance_lane(cursor, first, from, error))
            return false;
        sift_down(cursor->lanes, 0);
    }
    return true;
}

static bool fetch_batch(JournalCursor *cursor, Error *error)
{
    Journal *journal = cursor->journal;
    cursor->batch_size = MIN(2 * cursor->batch_size, journal->log.store->sizes.transfer);
    g_array_set_size(cursor->pieces, 0);
    pthread_mutex_lock(&journal->lock);
    size_t offset = 0;
    for (guint i = 0; i < cursor->batch->len; i++) {
        const RunEntry *entry = &g_array_index(cursor->batch, RunEntry, i);
        const char *cached = tail_cache_find(&journal->cache, entry->position);
        if (cached)
            memcpy(cursor->frames.data + offset, cached, entry->length);
        else
            g_array_append_vals(cursor->pieces, &(Piece){entry->address, entry->length, offset}, 1);
        offset += entry->length;
    }
    pthread_mutex_unlock(&journal->lock);
    memset(cursor->frames.data + offset, 0, RECORD_PADDING);
    return log_fetch(&journal->log, cursor->pieces, cursor->frames.data, &cursor->scratch, error);
}

static void empty_batch(JournalCursor *cursor)
{
    g_array_set_size(cursor->batch, 0);
    cursor->returned = 0;
    cursor->returned_bytes = cursor->frames.length = 0;
}

/* Leaves the batch empty at the end of the journal. */
static bool refill(JournalCursor *cursor, Error *error)
{
    empty_batch(cursor);
    for (;;) {
        if (!plan_batch(cursor, error))
            return false;
        if (cursor->batch->len)
            return fetch_batch(cursor, error);
        cursor->next = MAX(cursor->next, cursor->limit);
        Position end = journal_end(cursor->journal);
        if (end <= cursor->next)
            break;
        if (!start_round(cursor, end, error))
            return false;
    }
    /* A reader may wait here for long, beside thousands of others. */
    buffer_free(&cursor->frames);
    blocks_free(&cursor->scratch);
    return true;
}

static bool take_record(JournalCursor *cursor, Error *error)
{
    const RunEntry *entry = &g_array_index(cursor->batch, RunEntry, cursor->returned);
    Reader reader = reader_of((Bytes){cursor->frames.data + cursor->returned_bytes, entry->length});
    if (!frame_get(&reader, entry->position, &cursor->record))
        return log_report_damage(&cursor->journal->log, entry->address, error);
    cursor->returned++;
    cursor->returned_bytes += entry->length;
    cursor->next = entry->position + 1;
    return true;
}

const Record *journal_cursor_next(JournalCursor *cursor, Error *error)
{
    do {
        error->kind = ERROR_NONE;
        if (cursor->returned < cursor->batch->len || refill(cursor, error)) {
            if (cursor->batch->len == 0)
                return nullptr;
            if (take_record(cursor, error))
                return &cursor->record;
        }
        empty_batch(cursor);
        cursor->limit = 0;
    } while (cursor->removals != cursor->journal->log.removals);
    return nullptr;
}
