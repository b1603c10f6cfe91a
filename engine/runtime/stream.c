#include "engine/runtime/stream.h"

#include <stdlib.h>

constexpr Millis HOLD_STAYS_FRESH = 10 * MINUTE;

typedef struct {
    StreamSource counts;
    Millis held_at; /* or 0; not saved */
    GList link;
    char name[];
} Source;

Stream *stream_new(const char *name, uint64_t id, Millis created)
{
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){
        .id = id,
        .retention = DEFAULT_RETENTION,
        .created = created,
        .last_arrival = TIME_NONE,
        .sources = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, g_free),
        .readers = g_ptr_array_new(),
        .writers = g_ptr_array_new(),
    };
    g_strlcpy(stream->name, name, NAME_SIZE);
    return stream;
}

void stream_free(Stream *stream)
{
    g_clear_pointer(&stream->fields, field_set_unref);
    g_hash_table_destroy(stream->sources);
    g_ptr_array_unref(stream->readers);
    g_ptr_array_unref(stream->writers);
    g_free(stream->last_refusal);
    g_free(stream);
}

static Source *add_source(Stream *stream, const char *name)
{
    if (stream->sources_by_silence.length == MAX_SOURCES_PER_STREAM) {
        const Source *longest_silent = g_queue_pop_head_link(&stream->sources_by_silence)->data;
        g_hash_table_remove(stream->sources, longest_silent->name);
    }
    size_t size = strlen(name) + 1;
    Source *source = g_malloc0(sizeof *source + size);
    source->counts.name = memcpy(source->name, name, size);
    source->link.data = source;
    g_hash_table_insert(stream->sources, source->name, source);
    return source;
}

static Source *hear_from(Stream *stream, const char *name)
{
    Source *source = g_hash_table_lookup(stream->sources, name);
    if (source)
        g_queue_unlink(&stream->sources_by_silence, &source->link);
    else
        source = add_source(stream, name);
    g_queue_push_tail_link(&stream->sources_by_silence, &source->link);
    return source;
}

void stream_note_input(Stream *stream, const Record *record, const InputHead *head)
{
    stream->untrimmed_bytes += record_bytes(record);
    if (record->type != RECORD_BATCH && record->type != RECORD_WATERMARK)
        return;
    Source *source = hear_from(stream, head->source);
    source->held_at = head->hold ? record->at.wall : 0;
    source->counts.batches += record->count;
    source->counts.events += head->events;
    stream->batches += record->count;
    stream->events += head->events;
    source->counts.last_arrival = stream->last_arrival = record->at.wall;
}

bool stream_has_fresh_hold(const Stream *stream, const char *source, Millis now)
{
    const Source *known = g_hash_table_lookup(stream->sources, source);
    return known && now - known->held_at < HOLD_STAYS_FRESH;
}

void stream_note_refusal(Stream *stream, const Error *cause)
{
    stream->refused++;
    g_free(stream->last_refusal);
    stream->last_refusal = g_strdup(cause->detail);
}

static int compare_sources(const void *left, const void *right)
{
    return strcmp(((const StreamSource *)left)->name, ((const StreamSource *)right)->name);
}

void stream_view(const Stream *stream, Arena *arena, StreamView *view)
{
    StreamSource *sources = arena_array(arena, StreamSource, stream->sources_by_silence.length);
    size_t count = 0;
    for (const GList *link = stream->sources_by_silence.head; link; link = link->next) {
        const Source *source = link->data;
        sources[count] = source->counts;
        sources[count++].name = arena_copy(arena, bytes_of(source->name));
    }
    qsort(sources, count, sizeof *sources, compare_sources);
    *view = (StreamView){
        .name = arena_copy(arena, bytes_of(stream->name)),
        .batches = stream->batches,
        .events = stream->events,
        .duplicates = stream->duplicates,
        .refused = stream->refused,
        .last_refusal = stream->last_refusal ? arena_copy(arena, bytes_of(stream->last_refusal)) : nullptr,
        .last_arrival = stream->last_arrival,
        .retention = stream->retention,
        .sources = sources,
        .source_count = count,
    };
}

void stream_save(const Stream *stream, Buffer *out)
{
    put_bytes(out, bytes_of(stream->name));
    put_unsigned(out, stream->id);
    put_signed(out, stream->created);
    retention_put(out, stream->retention);
    put_signed(out, stream->last_arrival);
    put_unsigned(out, stream->batches);
    put_unsigned(out, stream->events);
    put_unsigned(out, stream->duplicates);
    put_unsigned(out, stream->sources_by_silence.length);
    for (const GList *link = stream->sources_by_silence.head; link; link = link->next) {
        const Source *source = link->data;
        put_bytes(out, bytes_of(source->name));
        put_unsigned(out, source->counts.batches);
        put_unsigned(out, source->counts.events);
        put_signed(out, source->counts.last_arrival);
    }
}

Stream *stream_load(Reader *reader)
{
    char name[NAME_SIZE];
    name_get(reader, name);
    uint64_t id = get_unsigned(reader);
    Stream *stream = stream_new(name, id, get_time(reader));
    stream->retention = retention_get(reader);
    stream->last_arrival = get_time_or(reader, TIME_NONE);
    stream->batches = get_unsigned(reader);
    stream->events = get_unsigned(reader);
    stream->duplicates = get_unsigned(reader);
    for (size_t left = get_count(reader); left && !reader->failed; left--) {
        name_get(reader, name);
        StreamSource *source = &hear_from(stream, name)->counts;
        source->batches = get_unsigned(reader);
        source->events = get_unsigned(reader);
        source->last_arrival = get_time(reader);
    }
    return stream;
}
