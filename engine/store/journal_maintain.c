/* Maintenance moves what is alive out of mostly dead segments, files long lists, saves a checkpoint, and then removes
 * the segments that the checkpoint does not need. */
#include "engine/store/census.h"
#include "engine/store/rewrite.h"

enum {
    SEGMENTS_PER_CHECKPOINT = 4, /* while they are of the smallest size */
    LOG_PER_CHECKPOINT_BYTE = 8, /* so that saving the index stays a small part of all writing */
    /* Moving an open run closes it. It weighs this part of the largest run, so that compaction does not leave
     * thousands of slow topics with a run for every record. */
    OPEN_RUN_PARTS = 16
};

bool journal_needs_maintenance(Journal *journal)
{
    uint64_t segment = log_segment_size(&journal->log), smallest = journal->log.store->sizes.smallest_segment;
    pthread_mutex_lock(&journal->lock);
    uint64_t enough = MAX(segment, (uint64_t)LOG_PER_CHECKPOINT_BYTE * journal->checkpoint_size);
    bool needed = journal->compaction_left || journal->released >= enough ||
                  journal->end - journal->checkpointed >= MAX(2 * enough, SEGMENTS_PER_CHECKPOINT * smallest);
    pthread_mutex_unlock(&journal->lock);
    return needed;
}

static double weight_of(const SegmentUse *use, const StoreSizes *sizes, bool eagerly)
{
    return use->live_bytes + (eagerly ? 0 : use->open_runs * sizes->run_bytes / OPEN_RUN_PARTS);
}

/* A copy takes at least a block, so moving less than that again and again would gain nothing. */
static bool is_mostly_dead(const Census *census, guint which, const StoreSizes *sizes, bool eagerly)
{
    double weight = weight_of(&census->uses[which], sizes, eagerly);
    double length = (double)g_array_index(census->segments, Segment, which).length;
    return weight > 0 ? 2 * (weight + (double)sizes->block) < length : length > 0;
}

/* The segment being written is given up early only for a gain worth a new one. */
static bool seal_if_mostly_dead(Journal *journal, bool eagerly, Error *error)
{
    const StoreSizes *sizes = &journal->log.store->sizes;
    pthread_mutex_lock(&journal->lock);
    Census census = census_take(journal);
    pthread_mutex_unlock(&journal->lock);
    guint last = census.segments->len - 1;
    uint64_t least = eagerly ? sizes->smallest_segment / 4 : sizes->smallest_segment;
    bool worthwhile =
        g_array_index(census.segments, Segment, last).length >= least && is_mostly_dead(&census, last, sizes, eagerly);
    census_free(&census);
    if (!worthwhile)
        return true;
    pthread_mutex_lock(&journal->writing);
    bool sealed = log_seal(&journal->log, error);
    pthread_mutex_unlock(&journal->writing);
    return sealed;
}

/* Chooses the emptiest, up to half a segment's worth of live bytes, which the reserve can take.
 * Returns whether any were left for another time. */
static bool choose_segments(Census *census, Log *log, bool eagerly)
{
    double allowed = (double)log_segment_size(log) / 2;
    for (double taken = 0;;) {
        SegmentUse *emptiest = nullptr;
        for (guint i = 0; i + 1 < census->segments->len; i++) {
            SegmentUse *use = &census->uses[i];
            if (!use->chosen && use->live_bytes > 0 && is_mostly_dead(census, i, &log->store->sizes, eagerly) &&
                (!emptiest || use->live_bytes < emptiest->live_bytes))
                emptiest = use;
        }
        if (!emptiest || (taken > 0 && taken + emptiest->live_bytes > allowed))
            return emptiest != nullptr;
        emptiest->chosen = true;
        taken += emptiest->live_bytes;
    }
}

static bool plan(Journal *journal, bool eagerly, GArray *to_move, GArray *to_file)
{
    pthread_mutex_lock(&journal->lock);
    Census census = census_take(journal);
    bool more = choose_segments(&census, &journal->log, eagerly);
    GHashTableIter topics;
    g_hash_table_iter_init(&topics, journal->topics);
    for (TopicIndex *index; g_hash_table_iter_next(&topics, nullptr, (void **)&index);) {
        for (guint i = 0; i < index->runs->len; i++) {
            Run *run = topic_run(index, i);
            RunName name = {index->topic, run->first};
            if (census_touches_chosen(&census, run)) {
                run->closed = true;
                g_array_append_val(to_move, name);
            } else if (run->closed && !run->list_at &&
                       run_list_belongs_in_log(run, run->list_length, &journal->log.store->sizes)) {
                g_array_append_val(to_file, name);
            }
        }
    }
    pthread_mutex_unlock(&journal->lock);
    census_free(&census);
    return more;
}

static bool compact(Journal *journal, bool eagerly, bool *more, Error *error)
{
    if (!seal_if_mostly_dead(journal, eagerly, error))
        return false;
    g_autoptr(GArray) to_move = g_array_new(false, false, sizeof(RunName));
    g_autoptr(GArray) to_file = g_array_new(false, false, sizeof(RunName));
    *more = plan(journal, eagerly, to_move, to_file);
    return rewrite_frames(journal, to_move, error) &&
           (rewrite_lists(journal, to_file, error) || error->kind == ERROR_FULL);
}

/* A commit may be in the log and not yet in the index, so only what lies before the journal's end is judged. */
static void sort_segments(Journal *journal, GArray *needed, GArray *dead)
{
    Census census = census_take(journal);
    for (guint i = 0; i < census.segments->len; i++) {
        Segment segment = g_array_index(census.segments, Segment, i);
        if (census.uses[i].live_bytes > 0)
            g_array_append_val(needed, segment);
        else if (i + 1 < census.segments->len && segment.start + segment.length <= journal->end)
            g_array_append_val(dead, segment);
    }
    census_free(&census);
}

static bool checkpoint(Journal *journal, Error *error)
{
    g_autoptr(GArray) needed = g_array_new(false, false, sizeof(Segment));
    g_autoptr(GArray) dead = g_array_new(false, false, sizeof(Segment));
    Buffer content = {};
    pthread_mutex_lock(&journal->lock);
    sort_segments(journal, needed, dead);
    checkpoint_encode(journal, needed, &content);
    Position end = journal->end;
    uint64_t released = journal->released;
    bool unchanged = end == journal->checkpointed && released == 0;
    pthread_mutex_unlock(&journal->lock);

    bool done = unchanged || sealed_save(&journal->log, CHECKPOINT_NAME, buffer_bytes(&content), RESERVE_ALL, error);
    if (done) {
        pthread_mutex_lock(&journal->lock);
        journal->checkpointed = end;
        journal->checkpoint_size = content.length;
        journal->released -= released;
        pthread_mutex_unlock(&journal->lock);
    }
    buffer_free(&content);
    for (guint i = 0; done && i < dead->len; i++)
        done = log_remove_segment(&journal->log, g_array_index(dead, Segment, i).start, error);
    return done;
}

static bool maintain(Journal *journal, bool eagerly, bool *more, Error *error)
{
    /* On a full disk, what is wholly dead must go before copies use up the room that a checkpoint needs. */
    if (eagerly && !checkpoint(journal, error))
        return false;
    if (compact(journal, eagerly, more, error))
        return checkpoint(journal, error);
    if (error->kind == ERROR_FULL)
        checkpoint(journal, error);
    return false;
}

bool journal_maintain(Journal *journal, bool eagerly, Error *error)
{
    if (!eagerly && !journal_needs_maintenance(journal))
        return true;
    bool more = false;
    Error cause;
    bool done = maintain(journal, eagerly, &more, &cause);
    pthread_mutex_lock(&journal->lock);
    journal->compaction_left = done && more;
    pthread_mutex_unlock(&journal->lock);
    if (!done)
        *error = cause;
    return done;
}
