#include "engine/store/census.h"

/* A stretch of the log, with both ends in it. */
typedef struct {
    Position first, last;
} Span;

static Span span_of_frames(const Run *run)
{
    return run->moved_to ? (Span){run->moved_to, run->moved_to + run->bytes - 1} : (Span){run->first, run->last};
}

static Span span_of_list(const Run *run)
{
    return (Span){run->list_at, run->list_at + run->list_length - 1};
}

/* A run that was open when a segment was removed may since have grown across the gap. */
static void spread(Census *census, Span span, uint64_t bytes, bool open)
{
    guint last = segment_index(census->segments, span.last);
    for (guint i = segment_index(census->segments, span.first); i <= last; i++) {
        Segment segment = g_array_index(census->segments, Segment, i);
        Position from = MAX(segment.start, span.first), to = MIN(segment.start + segment.length, span.last + 1);
        double share = to > from ? (double)(to - from) / (double)(span.last + 1 - span.first) : 0;
        census->uses[i].live_bytes += share * (double)bytes;
        census->uses[i].open_runs += open ? share : 0;
    }
}

Census census_take(Journal *journal)
{
    Census census = {.segments = log_segments(&journal->log)};
    census.uses = g_new0(SegmentUse, census.segments->len);
    GHashTableIter topics;
    g_hash_table_iter_init(&topics, journal->topics);
    for (TopicIndex *index; g_hash_table_iter_next(&topics, nullptr, (void **)&index);) {
        for (guint i = 0; i < index->runs->len; i++) {
            const Run *run = topic_run(index, i);
            spread(&census, span_of_frames(run), run->bytes, !run->closed);
            if (run->list_at)
                spread(&census, span_of_list(run), run->list_length, false);
        }
    }
    return census;
}

void census_free(Census *census)
{
    g_array_unref(census->segments);
    g_free(census->uses);
}

static bool span_touches_chosen(const Census *census, Span span)
{
    guint last = segment_index(census->segments, span.last);
    for (guint i = segment_index(census->segments, span.first); i <= last; i++)
        if (census->uses[i].chosen)
            return true;
    return false;
}

bool census_touches_chosen(const Census *census, const Run *run)
{
    return span_touches_chosen(census, span_of_frames(run)) ||
           (run->list_at && span_touches_chosen(census, span_of_list(run)));
}
