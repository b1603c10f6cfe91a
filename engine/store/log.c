#include "engine/store/log.h"

#include "engine/base/order.h"

#include <sys/mman.h>

enum {
    MEMORY_ALIGNMENT = 4096,
    HUGE_PAGE = 2 << 20,
    SEGMENTS_PER_LOG = 8 /* until they reach their largest size */
};

typedef struct {
    Log *log;
    CommitHeader header;
    const Bytes *parts;
    size_t count;
    size_t staged; /* bytes in the staging memory */
} Commit;

char *blocks_reserve(Blocks *blocks, size_t length)
{
    if (length > blocks->capacity) {
        blocks_free(blocks);
        *blocks = (Blocks){g_aligned_alloc(1, length, length >= HUGE_PAGE ? HUGE_PAGE : MEMORY_ALIGNMENT), length};
        /* Direct I/O pins each page and hands it to the device by itself, so one huge page saves hundreds of both. */
        if (length >= HUGE_PAGE)
            madvise(blocks->data, length, MADV_HUGEPAGE);
    }
    return blocks->data;
}

void blocks_free(Blocks *blocks)
{
    g_aligned_free(blocks->data);
    *blocks = (Blocks){};
}

void log_init(Log *log, Store *store)
{
    *log = (Log){.store = store, .segments = g_array_new(false, false, sizeof(Segment))};
    pthread_mutex_init(&log->lock, nullptr);
    pthread_mutex_init(&log->reserve_lock, nullptr);
}

void log_close(Log *log)
{
    store_close(log->store);
    g_array_unref(log->segments);
    blocks_free(&log->staging);
    pthread_mutex_destroy(&log->lock);
    pthread_mutex_destroy(&log->reserve_lock);
}

guint segment_index(const GArray *segments, Position position)
{
    guint low = 0, high = segments->len;
    while (high - low > 1) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(segments, Segment, middle).start <= position)
            low = middle;
        else
            high = middle;
    }
    return low;
}

static Segment segment_at(Log *log, Position position)
{
    pthread_mutex_lock(&log->lock);
    Segment segment = g_array_index(log->segments, Segment, segment_index(log->segments, position));
    pthread_mutex_unlock(&log->lock);
    return segment;
}

GArray *log_segments(Log *log)
{
    pthread_mutex_lock(&log->lock);
    GArray *copy = g_array_copy(log->segments);
    pthread_mutex_unlock(&log->lock);
    return copy;
}

static uint64_t share_of_log(Log *log, uint64_t least)
{
    pthread_mutex_lock(&log->lock);
    uint64_t share = log->bytes / SEGMENTS_PER_LOG;
    pthread_mutex_unlock(&log->lock);
    return CLAMP(share, least, log->store->sizes.largest_segment);
}

uint64_t log_segment_size(Log *log)
{
    return share_of_log(log, log->store->sizes.smallest_segment);
}

/* Enough to move what is alive in a mostly dead segment. A power of two, so that it seldom changes. */
static uint64_t reserve_wanted(Log *log)
{
    uint64_t share = share_of_log(log, log->store->sizes.smallest_segment / 2);
    return (uint64_t)1 << g_bit_storage(share - 1);
}

static bool set_aside(Log *log, uint64_t bytes, Error *error)
{
    bool done = log->store->operations->set_aside(log->store, bytes, error);
    log->reserved = done ? bytes : 0;
    return done;
}

static bool retry_on_reserve(Log *log, uint64_t untouched, StoreChange *change, void *context, Error *error)
{
    pthread_mutex_lock(&log->reserve_lock);
    bool done = false;
    uint64_t left = log->reserved ? log->reserved : reserve_wanted(log);
    uint64_t step = MAX(left / 64, log->store->sizes.block);
    for (; !done && left > untouched && error->kind == ERROR_FULL; step *= 2) {
        left -= MIN(step, left - untouched);
        done = set_aside(log, left, error) && change(context, error);
    }
    pthread_mutex_unlock(&log->reserve_lock);
    return done;
}

static bool restore_reserve(Log *log, uint64_t least, uint64_t most, Error *error)
{
    pthread_mutex_lock(&log->reserve_lock);
    bool enough = (log->reserved >= least && log->reserved <= most) || set_aside(log, least, error);
    pthread_mutex_unlock(&log->reserve_lock);
    return enough;
}

bool log_spend(Log *log, ReserveUse use, StoreChange *change, void *context, Error *error)
{
    uint64_t whole = reserve_wanted(log);
    uint64_t untouched = use == RESERVE_NONE ? whole : use == RESERVE_HALF ? whole / 2 : 0;
    if (untouched > 0 && !restore_reserve(log, untouched, whole, error))
        return false;
    return change(context, error) || (use != RESERVE_NONE && retry_on_reserve(log, untouched, change, context, error));
}

static bool cut_at_end(void *context, Error *error)
{
    Log *log = context;
    Segment last = segment_at(log, log->end);
    return log->store->operations->cut(log->store, last.start, last.length, error);
}

bool log_start_writing(Log *log, Error *error)
{
    return log_spend(log, RESERVE_ALL, cut_at_end, log, error);
}

static bool start_segment(void *context, Error *error)
{
    Log *log = context;
    Segment fresh = {log->end, 0};
    if (segment_at(log, log->end).length == 0)
        return true;
    if (!cut_at_end(log, error) || !log->store->operations->cut(log->store, fresh.start, 0, error))
        return false;
    pthread_mutex_lock(&log->lock);
    g_array_append_val(log->segments, fresh);
    pthread_mutex_unlock(&log->lock);
    return true;
}

static bool flush(Commit *commit, Error *error)
{
    Store *store = commit->log->store;
    Bytes data = {commit->log->staging.data, commit->staged};
    commit->staged = 0;
    return data.length == 0 || store->operations->write(store, data, error);
}

/* The one copy that a record's bytes undergo, into aligned memory that stays in the processor's cache. */
static bool stage(Commit *commit, Bytes part, Error *error)
{
    size_t capacity = commit->log->store->sizes.transfer;
    char *staging = blocks_reserve(&commit->log->staging, capacity);
    for (size_t done = 0; done < part.length;) {
        size_t length = MIN(part.length - done, capacity - commit->staged);
        memcpy(staging + commit->staged, part.data + done, length);
        commit->staged += length;
        done += length;
        if (commit->staged == capacity && !flush(commit, error))
            return false;
    }
    return true;
}

static bool write_and_sync(Commit *commit, Error *error)
{
    Log *log = commit->log;
    commit->staged = 0;
    if (!stage(commit, (Bytes){(const char *)&commit->header, sizeof commit->header}, error))
        return false;
    for (size_t i = 0; i < commit->count; i++)
        if (!stage(commit, commit->parts[i], error))
            return false;
    size_t padded = log_round_up(log, commit->staged);
    memset(log->staging.data + commit->staged, 0, padded - commit->staged);
    commit->staged = padded;
    return flush(commit, error) && log->store->operations->sync(log->store, error);
}

static bool try_commit(void *context, Error *error)
{
    Commit *commit = context;
    Log *log = commit->log;
    if (segment_at(log, log->end).length >= log_segment_size(log) && !start_segment(log, error))
        return false;
    if (write_and_sync(commit, error))
        return true;
    if (error->kind == ERROR_FULL && !cut_at_end(log, error) && error->kind == ERROR_FULL)
        error->kind = ERROR_IO; /* a part of it may be there */
    return false;
}

static bool change_log(Log *log, ReserveUse reserve, StoreChange *change, void *context, Error *error)
{
    Error cause = log->failure;
    if (cause.kind == ERROR_NONE && log_spend(log, reserve, change, context, &cause))
        return true;
    if (cause.kind != ERROR_FULL)
        log->failure = cause;
    *error = cause;
    return false;
}

bool log_append(Log *log, CommitKind kind, const Bytes *parts, size_t count, ReserveUse reserve, Error *error)
{
    Commit commit = {log, {.position = log->end, .kind = kind}, parts, count, 0};
    for (size_t i = 0; i < count; i++)
        commit.header.length += parts[i].length;
    commit.header.checksum = commit_checksum(&commit.header);
    if (!change_log(log, reserve, try_commit, &commit, error))
        return false;
    uint64_t length = log_round_up(log, sizeof commit.header + commit.header.length);
    pthread_mutex_lock(&log->lock);
    g_array_index(log->segments, Segment, log->segments->len - 1).length += length;
    log->bytes += length;
    pthread_mutex_unlock(&log->lock);
    log->end += length;
    return true;
}

bool log_seal(Log *log, Error *error)
{
    return change_log(log, RESERVE_ALL, start_segment, log, error);
}

bool log_remove_segment(Log *log, Position start, Error *error)
{
    log->removals++;
    if (!log->store->operations->remove_segment(log->store, start, error))
        return false;
    pthread_mutex_lock(&log->lock);
    guint index = segment_index(log->segments, start);
    log->bytes -= g_array_index(log->segments, Segment, index).length;
    g_array_remove_index(log->segments, index);
    pthread_mutex_unlock(&log->lock);
    return true;
}

/* How many of the pieces one read should serve; none if the first is not in the segment. */
static size_t count_neighbours(const StoreSizes *sizes, Segment segment, const Piece *pieces, size_t count)
{
    size_t taken = 0;
    for (; taken < count; taken++) {
        const Piece *piece = &pieces[taken];
        if (piece->address < segment.start || piece->address + piece->length > segment.start + segment.length)
            break;
        if (taken > 0 && (piece->address - (piece[-1].address + piece[-1].length) > sizes->read_gap ||
                          piece->address + piece->length - pieces->address > sizes->transfer))
            break;
    }
    return taken;
}

static bool fetch_neighbours(Log *log, Segment segment, const Piece *pieces, size_t count, char *out, Blocks *scratch,
                             Error *error)
{
    Position from = pieces->address & ~(uint64_t)(log->store->sizes.block - 1);
    size_t length = log_round_up(log, pieces[count - 1].address + pieces[count - 1].length) - from;
    char *data = blocks_reserve(scratch, length);
    if (!log->store->operations->read(log->store, segment.start, from - segment.start, data, length, error))
        return false;
    for (size_t i = 0; i < count; i++)
        memcpy(out + pieces[i].offset, data + (pieces[i].address - from), pieces[i].length);
    return true;
}

bool log_fetch(Log *log, GArray *pieces, char *out, Blocks *scratch, Error *error)
{
    g_array_sort(pieces, compare_unsigned); /* by address */
    for (size_t done = 0; done < pieces->len;) {
        const Piece *first = &g_array_index(pieces, Piece, done);
        Segment segment = segment_at(log, first->address);
        size_t count = count_neighbours(&log->store->sizes, segment, first, pieces->len - done);
        if (count == 0)
            memset(out + first->offset, 0, first->length);
        else if (!fetch_neighbours(log, segment, first, count, out, scratch, error))
            return false;
        done += MAX(count, 1);
    }
    return true;
}

bool log_report_damage(Log *log, Position address, Error *error)
{
    Position start = segment_at(log, address).start;
    return store_report_damage(log->store, segment_name(start).text, address - start, error);
}
