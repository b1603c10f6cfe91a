#include "engine/store/rewrite.h"

#include "engine/store/frame.h"

/* Where in the payload a run's parts are. */
typedef struct {
    RunName name;
    size_t frames, list;
    bool files_list;
    uint64_t list_hash;
} Placement;

typedef struct {
    Journal *journal;
    bool moves_frames;
    Buffer payload;
    GArray *placements;
    GArray *pieces;    /* the frames that the payload has room for */
    GArray *positions; /* of their records, in the payload's order */
    RunCopy copy;
    Blocks scratch;
} Rewrite;

static Run *find_run(Journal *journal, RunName name)
{
    const TopicIndex *index = g_hash_table_lookup(journal->topics, &name.topic);
    Run *run = index ? topic_run_from(index, name.first) : nullptr;
    return run && run->first == name.first ? run : nullptr;
}

static void make_room_for_frames(Rewrite *rewrite)
{
    RunWalk walk = run_walk(&rewrite->copy.run, rewrite->copy.list.data);
    for (RunEntry entry; run_walk_next(&walk, &entry);) {
        g_array_append_vals(rewrite->pieces, &(Piece){entry.address, entry.length, rewrite->payload.length}, 1);
        g_array_append_val(rewrite->positions, entry.position);
        buffer_reserve(&rewrite->payload, entry.length);
        rewrite->payload.length += entry.length;
    }
}

static bool add_run(Rewrite *rewrite, RunName name, Error *error)
{
    Journal *journal = rewrite->journal;
    pthread_mutex_lock(&journal->lock);
    const Run *run = find_run(journal, name);
    if (run)
        run_copy_take(&rewrite->copy, run);
    pthread_mutex_unlock(&journal->lock);
    if (!run)
        return true;
    if (!run_copy_complete(&rewrite->copy, &journal->log, &rewrite->scratch, error))
        return false;

    Placement placement = {.name = name, .frames = rewrite->payload.length};
    if (rewrite->moves_frames)
        make_room_for_frames(rewrite);
    Bytes list = buffer_bytes(&rewrite->copy.list);
    placement.files_list = rewrite->copy.run.list_at ||
                           run_list_belongs_in_log(&rewrite->copy.run, list.length, &journal->log.store->sizes);
    if (placement.files_list) {
        placement.list = rewrite->payload.length;
        placement.list_hash = record_hash(list);
        buffer_append(&rewrite->payload, list.data, list.length);
    }
    g_array_append_val(rewrite->placements, placement);
    return true;
}

/* Damage is reported where it lies, and not carried along. */
static bool fetch_frames(Rewrite *rewrite, Error *error)
{
    Log *log = &rewrite->journal->log;
    g_autoptr(GArray) reordered = g_array_copy(rewrite->pieces);
    if (!log_fetch(log, reordered, rewrite->payload.data, &rewrite->scratch, error))
        return false;
    for (guint i = 0; i < rewrite->pieces->len; i++) {
        const Piece *piece = &g_array_index(rewrite->pieces, Piece, i);
        Reader reader = reader_of((Bytes){rewrite->payload.data + piece->offset, piece->length});
        Record record;
        if (!frame_get(&reader, g_array_index(rewrite->positions, Position, i), &record))
            return log_report_damage(log, piece->address, error);
    }
    return true;
}

static void point_index_at(Rewrite *rewrite, Position payload)
{
    Journal *journal = rewrite->journal;
    pthread_mutex_lock(&journal->lock);
    for (guint i = 0; i < rewrite->placements->len; i++) {
        const Placement *placement = &g_array_index(rewrite->placements, Placement, i);
        Run *run = find_run(journal, placement->name);
        if (run && rewrite->moves_frames)
            run->moved_to = payload + placement->frames;
        if (run && placement->files_list)
            run_file_list(run, payload + placement->list, placement->list_hash);
    }
    journal->end = journal->log.end;
    pthread_mutex_unlock(&journal->lock);
}

static bool commit_payload(Rewrite *rewrite, Error *error)
{
    Journal *journal = rewrite->journal;
    Record carrier = {.body = buffer_bytes(&rewrite->payload)};
    carrier.body_hash = record_hash(carrier.body);
    Buffer prefix = {};
    pthread_mutex_lock(&journal->writing);
    carrier.position = log_next_payload(&journal->log);
    frame_put_prefix(&prefix, &carrier);
    Bytes parts[] = {buffer_bytes(&prefix), carrier.body};
    bool committed =
        log_append(&journal->log, COMMIT_COPIES, parts, 2, rewrite->moves_frames ? RESERVE_ALL : RESERVE_NONE, error);
    if (committed)
        point_index_at(rewrite, carrier.position + prefix.length);
    pthread_mutex_unlock(&journal->writing);
    buffer_free(&prefix);
    return committed;
}

static bool flush(Rewrite *rewrite, Error *error)
{
    bool done = rewrite->payload.length == 0 || (fetch_frames(rewrite, error) && commit_payload(rewrite, error));
    rewrite->payload.length = 0;
    g_array_set_size(rewrite->placements, 0);
    g_array_set_size(rewrite->pieces, 0);
    g_array_set_size(rewrite->positions, 0);
    return done;
}

/* In commits of a modest size, so that none holds up a user's for long. */
static bool rewrite_runs(Journal *journal, const GArray *names, bool moves_frames, Error *error)
{
    Rewrite rewrite = {.journal = journal,
                       .moves_frames = moves_frames,
                       .placements = g_array_new(false, false, sizeof(Placement)),
                       .pieces = g_array_new(false, false, sizeof(Piece)),
                       .positions = g_array_new(false, false, sizeof(Position))};
    bool done = true;
    for (guint i = 0; done && i < names->len; i++) {
        done = add_run(&rewrite, g_array_index(names, RunName, i), error);
        if (done && (rewrite.payload.length >= journal->log.store->sizes.transfer / 2 || i + 1 == names->len))
            done = flush(&rewrite, error);
    }
    buffer_free(&rewrite.payload);
    buffer_free(&rewrite.copy.list);
    blocks_free(&rewrite.scratch);
    g_array_unref(rewrite.placements);
    g_array_unref(rewrite.pieces);
    g_array_unref(rewrite.positions);
    return done;
}

bool rewrite_lists(Journal *journal, const GArray *names, Error *error)
{
    return rewrite_runs(journal, names, false, error);
}

bool rewrite_frames(Journal *journal, const GArray *names, Error *error)
{
    return rewrite_runs(journal, names, true, error);
}
