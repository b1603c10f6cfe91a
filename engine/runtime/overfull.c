/* A stream is overfull while a query that is paused or behind keeps it from coming down to its retention size.
 *
 * A query's output is never refused, so the senders to turn away are those of the stream itself, and those of every
 * stream that leads to it by `into`. */
#include "engine/runtime/core.h"

/* A query that is catching up lets go as it reads, so it is given as much again before senders must wait. */
static bool has_room(const Runtime *runtime, const Stream *stream, Error *error)
{
    if (!stream || !stream->held_past_size)
        return true;
    uint64_t kept = journal_topic(runtime->journal, input_topic(stream->id)).bytes, size = stream->retention.size;
    for (guint i = 0; i < stream->readers->len; i++) {
        const Runner *reader = stream->readers->pdata[i];
        if (reader->state == QUERY_PAUSED && kept > size)
            return error_set(error, ERROR_FULL,
                             "Stream \"%s\" is at its retention size of %s, and the paused query \"%s\" still needs "
                             "its oldest batches. Raise --max-state or the retention, or replace or delete the query.",
                             stream->name, size_text(size).text, runner_spec(reader)->name);
        if (reader->state == QUERY_CATCHING_UP && kept / 2 > size)
            return error_set(error, ERROR_BUSY,
                             "Stream \"%s\" is at twice its retention size of %s while the query \"%s\" catches up. "
                             "Nothing was stored: send it again shortly.",
                             stream->name, size_text(size).text, runner_spec(reader)->name);
    }
    return true;
}

void overfull_mark_upstream(Runtime *runtime, Stream *overfull)
{
    if (has_room(runtime, overfull, &(Error){}))
        return;
    GQueue ahead = G_QUEUE_INIT;
    for (const Stream *stream = overfull; stream; stream = g_queue_pop_head(&ahead)) {
        for (guint i = 0; i < stream->writers->len; i++) {
            const Runner *writer = stream->writers->pdata[i];
            for (size_t input = 0; input < writer->origin.stream_count; input++) {
                Stream *upstream = find_by_id(runtime->catalog.streams_by_id, topic_owner(writer->topics[input]));
                if (!upstream->leads_to_overfull) {
                    upstream->leads_to_overfull = overfull->id;
                    g_queue_push_tail(&ahead, upstream);
                }
            }
        }
    }
}

/* An empty batch with `hold`, in the refused one's place, keeps its source from counting as silent. */
static void hold_watermark(Runtime *runtime, const Stream *stream, const Submission *refused)
{
    InputHead sent;
    if (refused->record.type != RECORD_BATCH || !input_head_read(refused->record.head, &sent) ||
        stream_has_fresh_hold(stream, sent.source, refused->record.at.wall))
        return;
    InputHead head = {.hold = true, .watermark = TIME_NONE};
    g_strlcpy(head.source, sent.source, NAME_SIZE);
    Submission *hold = submission_new(RECORD_BATCH, refused->record.topic);
    g_strlcpy(hold->target, stream->name, NAME_SIZE);
    hold->record.at = refused->record.at;
    input_head_put(&hold->head, &head);
    submission_seal(hold);
    queue_put_back(&runtime->committer.inputs, &(SubmissionQueue){hold, hold, 1});
}

bool admit_growth(Runtime *runtime, const Stream *stream, const Submission *input, Error *error)
{
    bool is_own_hold = !input->handler.call;
    const Stream *downstream =
        stream->leads_to_overfull ? find_by_id(runtime->catalog.streams_by_id, stream->leads_to_overfull) : nullptr;
    if (is_own_hold || (has_room(runtime, stream, error) && has_room(runtime, downstream, error)))
        return true;
    hold_watermark(runtime, stream, input);
    return false;
}
