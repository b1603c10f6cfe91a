/* Finds where the log ends, and tells a torn tail from damage. */
#include "engine/base/order.h"
#include "engine/store/frame.h"
#include "engine/store/log.h"

#include <inttypes.h>

typedef struct {
    Log *log;
    Position from; /* the checkpoint: what lies before it was durable, and is only checked */
    RecordVisitor *visit;
    void *context;
    Error *error;

    Segment segment;
    Blocks window;
    uint64_t window_offset, window_length;
    GArray *records; /* of the commit being read */
    Position fault;  /* where that commit stopped making sense */
} Scan;

typedef enum {
    COMMIT_SOUND,
    COMMIT_BAD,
    COMMIT_UNREADABLE
} Verdict;

/* Bytes of the segment, valid until the next call. */
static const char *look_at(Scan *scan, uint64_t offset, uint64_t length)
{
    if (offset < scan->window_offset || offset + length > scan->window_offset + scan->window_length) {
        Store *store = scan->log->store;
        /* What the window held of a commit is read again, so it is several times the size of one. */
        uint64_t wanted = MAX(length, MIN(4 * store->sizes.transfer, scan->segment.length - offset));
        scan->window_offset = offset;
        scan->window_length = log_round_up(scan->log, wanted);
        char *data = blocks_reserve(&scan->window, scan->window_length);
        if (!store->operations->read(store, scan->segment.start, offset, data, scan->window_length, scan->error))
            return nullptr;
    }
    return scan->window.data + (offset - scan->window_offset);
}

static Verdict read_header(Scan *scan, uint64_t offset, CommitHeader *header)
{
    const char *data = look_at(scan, offset, sizeof *header);
    if (!data)
        return COMMIT_UNREADABLE;
    memcpy(header, data, sizeof *header);
    bool sound = header->position == scan->segment.start + offset && header->checksum == commit_checksum(header);
    return sound ? COMMIT_SOUND : COMMIT_BAD;
}

static bool read_frames(Scan *scan, const CommitHeader *header, const char *commit)
{
    Reader reader = reader_of((Bytes){commit + sizeof *header, header->length});
    g_array_set_size(scan->records, 0);
    for (;;) {
        scan->fault = header->position + (uint64_t)(reader.at - commit);
        if (reader_left(&reader) == 0)
            return true;
        Record record;
        if (!frame_get(&reader, scan->fault, &record))
            return false;
        g_array_append_val(scan->records, record);
    }
}

static void visit_records(Scan *scan, Position end_of_payload)
{
    const Record *records = (const Record *)scan->records->data;
    for (guint i = 0; i < scan->records->len; i++)
        scan->visit(scan->context, &records[i], i + 1 < scan->records->len ? records[i + 1].position : end_of_payload);
}

/* Moves `offset` past the commit if it is sound. */
static Verdict read_commit(Scan *scan, uint64_t *offset)
{
    CommitHeader header;
    scan->fault = scan->segment.start + *offset;
    Verdict verdict = read_header(scan, *offset, &header);
    if (verdict != COMMIT_SOUND)
        return verdict;
    uint64_t left = scan->segment.length - *offset;
    uint64_t used = sizeof header + header.length, length = log_round_up(scan->log, used);
    if (header.length > left || length > left)
        return COMMIT_BAD;
    const char *commit = look_at(scan, *offset, length);
    if (!commit)
        return COMMIT_UNREADABLE;
    if (!read_frames(scan, &header, commit) || !bytes_are_zeros((Bytes){commit + used, length - used}))
        return COMMIT_BAD;
    if (header.kind == COMMIT_RECORDS && header.position >= scan->from)
        visit_records(scan, header.position + used);
    *offset += length;
    return COMMIT_SOUND;
}

static bool check_torn(Scan *scan, uint64_t offset)
{
    size_t block = scan->log->store->sizes.block;
    for (offset += block; offset < scan->segment.length; offset += block) {
        CommitHeader header;
        Verdict verdict = read_header(scan, offset, &header);
        if (verdict != COMMIT_BAD)
            return verdict == COMMIT_SOUND && log_report_damage(scan->log, scan->fault, scan->error);
    }
    return true;
}

/* Shortens the last segment to what is sound. */
static bool scan_segment(Scan *scan, Segment *segment, uint64_t offset, bool is_last)
{
    scan->segment = *segment;
    scan->window_offset = scan->window_length = 0;
    while (offset < segment->length) {
        Verdict verdict = read_commit(scan, &offset);
        if (verdict == COMMIT_UNREADABLE)
            return false;
        if (verdict == COMMIT_SOUND)
            continue;
        if (!is_last || segment->start + offset < scan->from)
            return log_report_damage(scan->log, scan->fault, scan->error);
        segment->length = offset;
        return check_torn(scan, offset);
    }
    return true;
}

static bool report_gap(Log *log, Position position, Error *error)
{
    Segment before = g_array_index(log->segments, Segment, segment_index(log->segments, position));
    if (before.start > position)
        return error_set(error, ERROR_IO, "%s lacks its checkpoint, or a segment before %s; restore it from a backup",
                         log->store->location, segment_name(before.start).text);
    return error_set(error, ERROR_IO,
                     "%s/%s is cut short at offset %" PRIu64 ", or a segment after it is missing; "
                     "restore the data from a backup",
                     log->store->location, segment_name(before.start).text, before.length);
}

static bool check_present(Log *log, const GArray *needed, Error *error)
{
    for (guint i = 0; i < needed->len; i++) {
        Segment wanted = g_array_index(needed, Segment, i);
        Segment found = g_array_index(log->segments, Segment, segment_index(log->segments, wanted.start));
        if (found.start != wanted.start)
            return error_set(error, ERROR_IO, "%s/%s is missing; restore the data from a backup", log->store->location,
                             segment_name(wanted.start).text);
        if (found.length < wanted.length)
            return log_report_damage(log, found.start + found.length, error);
    }
    return true;
}

static bool scan_segments(Scan *scan)
{
    Log *log = scan->log;
    Segment *segments = (Segment *)log->segments->data;
    guint first = segment_index(log->segments, scan->from);
    if (segments[first].start > scan->from)
        return report_gap(log, scan->from, scan->error);
    uint64_t before = scan->from - segments[first].start, allowed = log->store->sizes.verified;
    uint64_t offset = before <= allowed ? 0 : before;
    while (first > 0 && before + segments[first - 1].length <= allowed)
        before += segments[--first].length;

    log->end = scan->from;
    for (guint i = first; i < log->segments->len; i++, offset = 0) {
        if (segments[i].start > scan->from && segments[i].start != log->end)
            return report_gap(log, log->end, scan->error);
        if (!scan_segment(scan, &segments[i], offset, i + 1 == log->segments->len))
            return false;
        log->end = segments[i].start + segments[i].length;
    }
    return log->end >= scan->from || report_gap(log, log->end, scan->error);
}

bool log_recover(Log *log, Position from, const GArray *needed, RecordVisitor *visit, void *context, Error *error)
{
    if (!log->store->operations->list_segments(log->store, log->segments, error))
        return false;
    if (log->segments->len == 0)
        g_array_append_vals(log->segments, &(Segment){LOG_START, 0}, 1);
    g_array_sort(log->segments, compare_unsigned); /* by start */

    g_autoptr(GArray) records = g_array_new(false, false, sizeof(Record));
    Scan scan = {.log = log, .from = from, .visit = visit, .context = context, .error = error, .records = records};
    bool sound = check_present(log, needed, error) && scan_segments(&scan);
    blocks_free(&scan.window);
    for (guint i = 0; i < log->segments->len; i++)
        log->bytes += g_array_index(log->segments, Segment, i).length;
    return sound;
}
