/* A stream's last events. The journal reads forward only, so this goes back a growing span of batches at a time. */
#include "engine/runtime/core.h"

enum {
    SPAN_MAX_BATCHES = 64
};

constexpr uint64_t NEWEST_MAX_BYTES = 16 * MIB;

typedef struct {
    GQueue lines; /* of Buffer, oldest first */
    size_t limit;
    uint64_t bytes;
} Tail;

static void free_line(void *line)
{
    buffer_free(line);
    g_free(line);
}

static bool is_full(const Tail *tail)
{
    return tail->lines.length >= tail->limit || tail->bytes >= NEWEST_MAX_BYTES;
}

/* The newest line stays, however long it is. */
static void drop_surplus(Tail *tail)
{
    while (tail->lines.length > tail->limit || (tail->lines.length > 1 && tail->bytes > NEWEST_MAX_BYTES)) {
        Buffer *line = g_queue_pop_head(&tail->lines);
        tail->bytes -= line->length;
        free_line(line);
    }
}

static bool append_batch(Tail *tail, const Record *record, FieldSet *no_fields, Error *error)
{
    Batch *batch = batch_parse(record->body, no_fields, error);
    if (!batch)
        return record_refuse(record, error);
    for (size_t i = batch->count - MIN(batch->count, tail->limit); i < batch->count; i++) {
        Buffer *line = g_new0(Buffer, 1);
        event_write_minified(line, batch->events[i]);
        buffer_append_byte(line, '\n');
        g_queue_push_tail(&tail->lines, line);
        tail->bytes += line->length;
        drop_surplus(tail);
    }
    batch_free(batch);
    return true;
}

/* Puts the last events of the batches numbered from `first` and below `end` before those that `tail` has. */
static bool prepend_span(Journal *journal, Topic topic, uint64_t first, uint64_t end, Tail *tail, Error *error)
{
    Tail span = {.limit = tail->limit - tail->lines.length};
    FieldSet *no_fields = field_set_new();
    JournalCursor *cursor = journal_cursor_open_span(journal, topic, first, end - 1);
    error->kind = ERROR_NONE;
    for (const Record *record; (record = journal_cursor_next(cursor, error));)
        if (record->count && !append_batch(&span, record, no_fields, error))
            break;
    journal_cursor_close(cursor);
    field_set_unref(no_fields);
    tail->bytes += span.bytes;
    while (span.lines.length)
        g_queue_push_head(&tail->lines, g_queue_pop_tail(&span.lines));
    return error->kind == ERROR_NONE;
}

bool runtime_newest_events(Runtime *runtime, const char *name, size_t limit, Buffer *out, Error *error)
{
    runtime_lock(runtime);
    const Stream *stream = catalog_stream(&runtime->catalog, name, error);
    bool read = stream != nullptr;
    Topic topic = stream ? input_topic(stream->id) : 0;
    runtime_unlock(runtime);
    TopicInfo kept = journal_topic(runtime->journal, topic);
    Tail tail = {.limit = limit};
    for (uint64_t end = kept.next_ordinal, span = 1; read && end > kept.first_ordinal && !is_full(&tail);) {
        uint64_t first = end - MIN(span, end - kept.first_ordinal);
        read = prepend_span(runtime->journal, topic, first, end, &tail, error);
        end = first;
        span = MIN(2 * span, SPAN_MAX_BATCHES);
    }
    drop_surplus(&tail);
    for (const GList *link = tail.lines.head; read && link; link = link->next)
        buffer_append(out, ((Buffer *)link->data)->data, ((Buffer *)link->data)->length);
    g_queue_clear_full(&tail.lines, free_line);
    return read;
}
