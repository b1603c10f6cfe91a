/* Invariants: a source is in `active` unless it is idle, and in exactly the queue that queue_of names. Sources join a
 * queue at its tail as they are heard, so the head is the next to fall idle, and no step looks at every source.
 *
 * Stored: highest, highest_pending, heard; a count of sources, each as kind, stream, name, watermark, pending, highest,
 * heard, flags (1 idle, 2 holding, 4 deferred); then, queue by queue, the sources' numbers in that list. */
#include "engine/window/watermark.h"

#include "engine/base/name.h"
#include "engine/base/time_codec.h"

enum {
    ID_MAX_BYTES = VARINT_MAX_BYTES + NAME_SIZE,
    FLAG_IDLE = 1,
    FLAG_HOLDING = 2,
    FLAG_DEFERRED = 4
};

static Key key_of_id(SourceId id, char bytes[static ID_MAX_BYTES])
{
    char *name = write_varint(bytes, id.stream * SOURCE_KIND_COUNT + id.kind);
    size_t length = strnlen(id.name, NAME_MAX_LENGTH);
    memcpy(name, id.name, length);
    return key_of((Bytes){bytes, (size_t)(name - bytes) + length});
}

static uint32_t entry_of(const Watermarks *watermarks, SourceId id)
{
    char bytes[ID_MAX_BYTES];
    Key key = key_of_id(id, bytes);
    return key_table_find(&watermarks->by_id, &key);
}

static GQueue *queue_of(Watermarks *watermarks, const Source *source)
{
    if (source->id.kind == SOURCE_UPSTREAM)
        return &watermarks->upstream;
    if (source->idle)
        return &watermarks->idle;
    return source->holding ? &watermarks->holding : &watermarks->speaking;
}

static void rank(Watermarks *watermarks, Source *source)
{
    if (source->idle)
        heap_remove(&watermarks->active, &source->rank);
    else
        heap_set(&watermarks->active, (HeapItem){.due = source->watermark, .link = &source->rank});
}

static void set_standing(Watermarks *watermarks, Source *source, bool idle, bool holding)
{
    g_queue_unlink(queue_of(watermarks, source), &source->by_silence);
    source->idle = idle;
    source->holding = holding;
    g_queue_push_tail_link(queue_of(watermarks, source), &source->by_silence);
    rank(watermarks, source);
}

static size_t source_size(SourceId id)
{
    return sizeof(Source) + strlen(id.name) + 1;
}

static Source *add_source(Watermarks *watermarks, SourceId id)
{
    Source *source = g_malloc(source_size(id));
    *source = (Source){.id = id, .watermark = TIME_NONE, .pending = TIME_NONE, .highest = TIME_NONE};
    source->id.name = memcpy(source + 1, id.name, strlen(id.name) + 1);
    source->by_silence.data = source->by_deferral.data = source;
    char bytes[ID_MAX_BYTES];
    Key key = key_of_id(id, bytes);
    uint32_t entry = key_table_insert(&watermarks->by_id, &key);
    *(Source **)key_table_payload(&watermarks->by_id, entry) = source;
    g_queue_push_tail_link(queue_of(watermarks, source), &source->by_silence);
    watermarks->source_bytes += source_size(id);
    return source;
}

void watermarks_init(Watermarks *watermarks, WatermarkRules rules)
{
    *watermarks = (Watermarks){.rules = rules, .highest = TIME_NONE, .highest_pending = TIME_NONE};
    key_table_init(&watermarks->by_id, sizeof(Source *));
}

void watermarks_free(Watermarks *watermarks)
{
    for (size_t i = 0; i < watermarks_source_count(watermarks); i++)
        g_free(watermarks_source(watermarks, i));
    key_table_free(&watermarks->by_id);
    heap_free(&watermarks->active);
}

size_t watermarks_bytes(const Watermarks *watermarks)
{
    return watermarks->source_bytes + key_table_bytes(&watermarks->by_id) + heap_bytes(&watermarks->active);
}

Source *watermarks_find(const Watermarks *watermarks, SourceId id)
{
    uint32_t entry = entry_of(watermarks, id);
    return entry == KEY_ABSENT ? nullptr : watermarks_source(watermarks, entry);
}

bool watermarks_stream_has_others(const Watermarks *watermarks, const Source *source)
{
    for (size_t i = 0; i < watermarks_source_count(watermarks); i++) {
        const Source *other = watermarks_source(watermarks, i);
        if (other != source && other->id.stream == source->id.stream)
            return true;
    }
    return false;
}

void watermarks_forget(Watermarks *watermarks, Source *source)
{
    if (!source)
        return;
    g_queue_unlink(queue_of(watermarks, source), &source->by_silence);
    if (source->deferred)
        g_queue_unlink(&watermarks->deferred, &source->by_deferral);
    heap_remove(&watermarks->active, &source->rank);
    key_table_remove(&watermarks->by_id, entry_of(watermarks, source->id));
    watermarks->source_bytes -= source_size(source->id);
    g_free(source);
}

static Source *longest_silent(const Watermarks *watermarks)
{
    const GList *link = watermarks->idle.head;
    if (!link)
        link = watermarks->speaking.head ? watermarks->speaking.head : watermarks->holding.head;
    return link ? link->data : nullptr;
}

Source *watermarks_hear(Watermarks *watermarks, SourceId id, Millis now)
{
    Source *source = watermarks_find(watermarks, id);
    if (!source) {
        watermarks_forget(watermarks, watermarks_find(watermarks, (SourceId){SOURCE_AWAITED, id.stream, ""}));
        if (watermarks_source_count(watermarks) >= watermarks->rules.max_sources)
            watermarks_forget(watermarks, longest_silent(watermarks));
        source = add_source(watermarks, id);
    }
    watermarks->heard = source->heard = now;
    set_standing(watermarks, source, false, source->holding);
    return source;
}

void watermarks_set_holding(Watermarks *watermarks, Source *source, bool holding)
{
    if (source->holding != holding)
        set_standing(watermarks, source, false, holding);
}

void watermarks_propose(Watermarks *watermarks, Source *source, Millis watermark)
{
    source->pending = MAX(source->pending, watermark);
    watermarks->highest_pending = MAX(watermarks->highest_pending, watermark);
}

void watermarks_raise(Watermarks *watermarks, Source *source, Millis watermark)
{
    if (watermark <= source->watermark)
        return;
    watermarks_propose(watermarks, source, watermark);
    source->watermark = watermark;
    watermarks->highest = MAX(watermarks->highest, watermark);
    rank(watermarks, source);
}

void watermarks_defer(Watermarks *watermarks, Source *source)
{
    if (!source->deferred)
        g_queue_push_tail_link(&watermarks->deferred, &source->by_deferral);
    source->deferred = true;
}

void watermarks_end_period(Watermarks *watermarks)
{
    while (watermarks->deferred.head) {
        Source *source = g_queue_pop_head_link(&watermarks->deferred)->data;
        source->deferred = false;
        if (!source->holding)
            watermarks_raise(watermarks, source, source->pending);
    }
}

Millis watermarks_idle_at(const Watermarks *watermarks, const Source *source)
{
    if (source->id.kind == SOURCE_UPSTREAM)
        return TIME_NEVER;
    return time_plus(source->heard, MAX(watermarks->rules.idle_timeout, source->holding ? HOLD_PATIENCE : 0));
}

static Millis head_idle_at(const Watermarks *watermarks, const GQueue *queue)
{
    return queue->head ? watermarks_idle_at(watermarks, queue->head->data) : TIME_NEVER;
}

Millis watermarks_next_idle(const Watermarks *watermarks)
{
    return MIN(head_idle_at(watermarks, &watermarks->speaking), head_idle_at(watermarks, &watermarks->holding));
}

void watermarks_leave_out_idle(Watermarks *watermarks, Millis now)
{
    while (head_idle_at(watermarks, &watermarks->speaking) <= now)
        set_standing(watermarks, watermarks->speaking.head->data, true, false);
    while (head_idle_at(watermarks, &watermarks->holding) <= now)
        set_standing(watermarks, watermarks->holding.head->data, true, true);
}

/* A stream that a query writes into is never quiet, or what that query sends next could be late. */
Quiet watermarks_quiet(const Watermarks *watermarks)
{
    Quiet quiet = {watermarks->highest_pending, watermarks->heard,
                   time_plus(watermarks->heard, watermarks->rules.quiet_after)};
    if (watermarks->holding.tail) {
        const Source *latest_holder = watermarks->holding.tail->data;
        quiet.from = MAX(quiet.from, latest_holder->heard + HOLD_PATIENCE);
    }
    if (watermarks->upstream.length)
        quiet.from = TIME_NEVER;
    return quiet;
}

Millis watermarks_allowed(const Watermarks *watermarks, Millis now)
{
    Millis spoken = watermarks->active.count ? heap_first_due(&watermarks->active) : watermarks->highest;
    Millis quiet = quiet_watermark(watermarks_quiet(watermarks), now);
    return MAX(spoken, quiet);
}

static void save_source(const Source *source, Buffer *out)
{
    put_unsigned(out, source->id.kind);
    put_unsigned(out, source->id.stream);
    put_bytes(out, bytes_of(source->id.name));
    put_signed(out, source->watermark);
    put_signed(out, source->pending);
    put_signed(out, source->highest);
    put_signed(out, source->heard);
    put_unsigned(out, source->idle * FLAG_IDLE + source->holding * FLAG_HOLDING + source->deferred * FLAG_DEFERRED);
}

void watermarks_save(const Watermarks *watermarks, Buffer *out)
{
    put_signed(out, watermarks->highest);
    put_signed(out, watermarks->highest_pending);
    put_signed(out, watermarks->heard);
    put_unsigned(out, watermarks_source_count(watermarks));
    for (size_t i = 0; i < watermarks_source_count(watermarks); i++)
        save_source(watermarks_source(watermarks, i), out);
    const GQueue *queues[] = {&watermarks->speaking, &watermarks->holding, &watermarks->idle, &watermarks->upstream};
    for (size_t i = 0; i < G_N_ELEMENTS(queues); i++)
        for (const GList *link = queues[i]->head; link; link = link->next)
            put_unsigned(out, entry_of(watermarks, ((const Source *)link->data)->id));
}

static bool load_source(Watermarks *watermarks, size_t stream_count, Reader *reader)
{
    uint64_t kind = get_unsigned(reader), stream = get_unsigned(reader);
    Bytes stored_name = get_bytes(reader);
    if (kind >= SOURCE_KIND_COUNT || stream >= stream_count || stored_name.length > NAME_MAX_LENGTH)
        return reader_fail(reader);
    char name[NAME_SIZE] = "";
    memcpy(name, stored_name.data, stored_name.length);
    SourceId id = {(SourceKind)kind, stream, name};
    if (watermarks_find(watermarks, id))
        return reader_fail(reader);

    Source *source = add_source(watermarks, id);
    source->watermark = get_time_or(reader, TIME_NONE);
    source->pending = get_time_or(reader, TIME_NONE);
    source->highest = get_time_or(reader, TIME_NONE);
    source->heard = get_time(reader);
    uint64_t flags = get_unsigned(reader);
    set_standing(watermarks, source, flags & FLAG_IDLE, flags & FLAG_HOLDING);
    if (flags & FLAG_DEFERRED)
        watermarks_defer(watermarks, source);
    return true;
}

void watermarks_load(Watermarks *watermarks, size_t stream_count, Reader *reader)
{
    watermarks->highest = get_time_or(reader, TIME_NONE);
    watermarks->highest_pending = get_time_or(reader, TIME_NONE);
    watermarks->heard = get_time(reader);
    size_t count = get_count(reader);
    for (size_t i = 0; i < count && !reader->failed; i++)
        load_source(watermarks, stream_count, reader);
    for (size_t i = 0; i < count && !reader->failed; i++) {
        uint64_t number = get_unsigned(reader);
        if (number >= count) {
            reader_fail(reader);
            return;
        }
        Source *source = watermarks_source(watermarks, number);
        set_standing(watermarks, source, source->idle, source->holding);
    }
}
