#include "engine/store/upkeep.h"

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
} Upkeep;

static Run *find_run(Journal *journal, RunName name)
{
    const TopicIndex *index = g_hash_table_lookup(journal->topics, &name.topic);
    Run *run = index ? topic_run_from(index, name.first) : NULL;
    return run && run->first == name.first ? run : NULL;
}

static void make_room_for_frames(Upkeep *upkeep)
{
    RunWalk walk = run_walk(&upkeep->copy.run, upkeep->copy.list.data);
    for (RunEntry entry; run_walk_next(&walk, &entry);) {
        g_array_append_vals(upkeep->pieces, &(Piece){entry.address, entry.length, upkeep->payload.length}, 1);
        g_array_append_val(upkeep->positions, entry.position);
        buffer_reserve(&upkeep->payload, entry.length);
        upkeep->payload.length += entry.length;
    }
}

static bool add_run(Upkeep *upkeep, RunName name, Error *error)
{
    Journal *journal = upkeep->journal;
    pthread_mutex_lock(&journal->lock);
    const Run *run = find_run(journal, name);
    if (run)
        run_copy_take(&upkeep->copy, run);
    pthread_mutex_unlock(&journal->lock);
    if (!run)
        return true;
    if (!run_copy_complete(&upkeep->copy, &journal->log, &upkeep->scratch, error))
        return false;

    Placement placement = {.name = name, .frames = upkeep->payload.length};
    if (upkeep->moves_frames)
        make_room_for_frames(upkeep);
    Bytes list = buffer_bytes(&upkeep->copy.list);
    placement.files_list = upkeep->copy.run.list_at || list.length > journal->log.store->sizes.listed_in_memory;
    if (placement.files_list) {
        placement.list = upkeep->payload.length;
        placement.list_hash = record_hash(list);
        buffer_append(&upkeep->payload, list.data, list.length);
    }
    g_array_append_val(upkeep->placements, placement);
    return true;
}

/* Damage is reported where it lies, and not carried along. */
static bool fetch_frames(Upkeep *upkeep, Error *error)
{
    Log *log = &upkeep->journal->log;
    g_autoptr(GArray) reordered = g_array_copy(upkeep->pieces);
    if (!log_fetch(log, reordered, upkeep->payload.data, &upkeep->scratch, error))
        return false;
    for (guint i = 0; i < upkeep->pieces->len; i++) {
        const Piece *piece = &g_array_index(upkeep->pieces, Piece, i);
        Reader reader = reader_of((Bytes){upkeep->payload.data + piece->offset, piece->length});
        Record record;
        if (!frame_get(&reader, g_array_index(upkeep->positions, Position, i), &record))
            return log_report_damage(log, piece->address, error);
    }
    return true;
}

static void point_index_at(Upkeep *upkeep, Position payload)
{
    Journal *journal = upkeep->journal;
    pthread_mutex_lock(&journal->lock);
    for (guint i = 0; i < upkeep->placements->len; i++) {
        const Placement *placement = &g_array_index(upkeep->placements, Placement, i);
        Run *run = find_run(journal, placement->name);
        if (run && upkeep->moves_frames)
            run->moved_to = payload + placement->frames;
        if (run && placement->files_list)
            run_file_list(run, payload + placement->list, placement->list_hash);
    }
    journal->end = journal->log.end;
    pthread_mutex_unlock(&journal->lock);
}

static bool commit_payload(Upkeep *upkeep, Error *error)
{
    Journal *journal = upkeep->journal;
    Record carrier = {.body = buffer_bytes(&upkeep->payload)};
    carrier.body_hash = record_hash(carrier.body);
    Buffer prefix = {0};
    pthread_mutex_lock(&journal->writing);
    carrier.position = log_next_payload(&journal->log);
    frame_put_prefix(&prefix, &carrier);
    Bytes parts[] = {buffer_bytes(&prefix), carrier.body};
    bool committed =
        log_append(&journal->log, COMMIT_UPKEEP, parts, 2, upkeep->moves_frames ? RESERVE_ALL : RESERVE_NONE, error);
    if (committed)
        point_index_at(upkeep, carrier.position + prefix.length);
    pthread_mutex_unlock(&journal->writing);
    buffer_free(&prefix);
    return committed;
}

static bool flush(Upkeep *upkeep, Error *error)
{
    bool done = upkeep->payload.length == 0 || (fetch_frames(upkeep, error) && commit_payload(upkeep, error));
    upkeep->payload.length = 0;
    g_array_set_size(upkeep->placements, 0);
    g_array_set_size(upkeep->pieces, 0);
    g_array_set_size(upkeep->positions, 0);
    return done;
}

/* In commits of a modest size, so that none holds up a user's for long. */
static bool rewrite(Journal *journal, const GArray *names, bool moves_frames, Error *error)
{
    Upkeep upkeep = {.journal = journal,
                     .moves_frames = moves_frames,
                     .placements = g_array_new(false, false, sizeof(Placement)),
                     .pieces = g_array_new(false, false, sizeof(Piece)),
                     .positions = g_array_new(false, false, sizeof(Position))};
    bool done = true;
    for (guint i = 0; done && i < names->len; i++) {
        done = add_run(&upkeep, g_array_index(names, RunName, i), error);
        if (done && (upkeep.payload.length >= journal->log.store->sizes.transfer / 2 || i + 1 == names->len))
            done = flush(&upkeep, error);
    }
    buffer_free(&upkeep.payload);
    buffer_free(&upkeep.copy.list);
    blocks_free(&upkeep.scratch);
    g_array_unref(upkeep.placements);
    g_array_unref(upkeep.pieces);
    g_array_unref(upkeep.positions);
    return done;
}

bool upkeep_file_lists(Journal *journal, const GArray *names, Error *error)
{
    return rewrite(journal, names, false, error);
}

bool upkeep_move_runs(Journal *journal, const GArray *names, Error *error)
{
    return rewrite(journal, names, true, error);
}
