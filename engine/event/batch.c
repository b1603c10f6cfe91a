#include "engine/event/batch.h"

#include "engine/base/simdjson_bridge.h"
#include "engine/event/batch_fault.h"
#include "engine/event/json_scan.h"
#include "engine/event/json_text.h"
#include "engine/event/layout_reader.h"

#include <glib.h>

enum {
    FIRST_ROWS = 4,
    ROW_GROWTH_MAX = 4096 /* a few short events at the start of a large body must not reserve gigabytes */
};

typedef struct {
    Bytes body;
    const char *end;
    const FieldNode *root;
    Layouts *layouts; /* nullptr reads every event the general way */
    size_t capacity;
    Bytes *events;
    Row row;
    Error *error;
} BatchReader;

/* The first rows lie in the arena, which makes a small batch one allocation. More come from calloc, so a column that
 * stays null, as it does for a field that these events lack, takes no memory however many events there are. */
static void *grow_column(BatchReader *reader, void *old, size_t size)
{
    size_t count = reader->row.index;
    if (count == 0)
        return memset(arena_alloc(reader->row.memory, size * FIRST_ROWS), 0, size * FIRST_ROWS);
    char *rows = g_malloc0_n(reader->capacity, size);
    if (!bytes_are_zeros((Bytes){old, size * count}))
        memcpy(rows, old, size * count);
    if (count > FIRST_ROWS)
        g_free(old);
    return rows;
}

/* The events up to `at` tell how many there will be, so the columns of a large batch are seldom moved. */
static void add_rows(BatchReader *reader, const char *at)
{
    Row *row = &reader->row;
    size_t count = row->index;
    reader->capacity = FIRST_ROWS;
    if (count) {
        size_t expected = count * reader->body.length / (size_t)(at - reader->body.data);
        reader->capacity = CLAMP(expected + expected / 8, count + count / 2, count * ROW_GROWTH_MAX);
    }
    reader->events = grow_column(reader, reader->events, sizeof(Bytes));
    for (size_t slot = 0; slot < row->column_count; slot++)
        row->columns[slot] = grow_column(reader, count ? row->columns[slot] : nullptr, sizeof(Value));
}

/* Reads an object of any layout. simdjson does not say where text goes wrong, and refuses some that is JSON, so the
 * scanner looks again at what it refuses. */
static const char *read_any_event(BatchReader *reader, const char *start)
{
    size_t depth;
    const char *end = json_value_end(start, reader->end, &depth), *fault;
    Bytes event = {start, (size_t)(end - start)};
    bool accepted = depth <= MAX_NESTING && simdjson_accepts(event.data, event.length);
    if (!accepted && !scan_value(start, reader->end, MAX_NESTING, &fault)) {
        refuse_syntax(reader->body, start, fault, reader->error);
        return nullptr;
    }
    row_read_fields(&reader->row, reader->root, event);
    return end;
}

/* Gives the start of what follows the event, or nullptr with the error set. */
static const char *read_event(BatchReader *reader, const char *start)
{
    if (*start != '{') {
        refuse_item(reader->body, start, reader->error);
        return nullptr;
    }
    if (reader->row.index == reader->capacity)
        add_rows(reader, start);
    const char *end = reader->layouts ? layout_read_event(reader->layouts, start, reader->end, &reader->row) : nullptr;
    if (!end)
        end = read_any_event(reader, start);
    if (!end)
        return nullptr;
    reader->events[reader->row.index++] = (Bytes){start, (size_t)(end - start)};
    return skip_space(end, reader->end);
}

static const char *read_array(BatchReader *reader, const char *start)
{
    const char *end = reader->end, *at = skip_space(start + 1, end);
    bool may_close = true;
    while (at < end && *at != ']' && *at != ',') {
        at = read_event(reader, at);
        if (!at)
            return nullptr;
        may_close = at == end || *at != ',';
        if (may_close)
            break;
        at = skip_space(at + 1, end);
    }
    if (may_close && at < end && *at == ']')
        return skip_space(at + 1, end);
    refuse_syntax(reader->body, start, at, reader->error);
    return nullptr;
}

/* Files that were joined end to end leave byte-order marks, and arrays, one after another. */
static bool read_body(BatchReader *reader)
{
    static const char MARK[] = {'\xef', '\xbb', '\xbf'};
    const char *at = skip_space(reader->body.data, reader->end);
    while (at && at < reader->end) {
        if (*at == MARK[0] && memcmp(at, MARK, sizeof MARK) == 0)
            at = skip_space(at + sizeof MARK, reader->end);
        else
            at = *at == '[' ? read_array(reader, at) : read_event(reader, at);
    }
    return at != nullptr;
}

static Batch *parse(Bytes text, FieldSet *fields, Layouts *layouts, Error *error)
{
    if (text.length == 0)
        text.data = "";
    if (!is_utf8(text.data, text.length)) {
        refuse_encoding(text, error);
        return nullptr;
    }
    Arena memory = {};
    Batch *batch = arena_array(&memory, Batch, 1);
    BatchReader reader = {.body = text,
                          .end = text.data + text.length,
                          .root = field_set_root(fields),
                          .layouts = layouts,
                          .error = error};
    size_t column_count = field_set_count(fields);
    reader.row = (Row){arena_array(&memory, Value *, column_count), column_count, .memory = &memory};
    add_rows(&reader, text.data);
    bool sound = read_body(&reader);
    *batch = (Batch){.count = reader.row.index,
                     .events = reader.events,
                     .fields = field_set_ref(fields),
                     .columns = (const Value **)reader.row.columns,
                     .column_count = column_count,
                     .memory = memory,
                     .has_grown = reader.capacity > FIRST_ROWS};
    if (batch->has_grown)
        batch->memory.bytes += reader.capacity * (sizeof(Bytes) + column_count * sizeof(Value));
    if (sound)
        return batch;
    batch_free(batch);
    return nullptr;
}

Batch *batch_parse(Bytes text, FieldSet *fields, Error *error)
{
    return parse(text, fields, layouts_for(fields), error);
}

Batch *batch_parse_plainly(Bytes text, FieldSet *fields, Error *error)
{
    return parse(text, fields, nullptr, error);
}

void batch_free(Batch *batch)
{
    if (!batch)
        return;
    if (batch->has_grown) {
        g_free((void *)batch->events);
        for (size_t slot = 0; slot < batch->column_count; slot++)
            g_free((void *)batch->columns[slot]);
    }
    field_set_unref(batch->fields);
    Arena memory = batch->memory; /* the batch lies within it */
    arena_free(&memory);
}

void event_write_minified(Buffer *out, Bytes event)
{
    if (event.length == 0)
        return;
    char *end = json_text_minify(event, buffer_reserve(out, event.length));
    out->length = (size_t)(end - out->data);
}

typedef struct {
    Buffer path;
    Arena *arena;
    const char **names;
    size_t count, limit;
} NameList;

/* An array's first element stands for them all. */
static void list_names(NameList *list, Bytes container)
{
    size_t parent_length = list->path.length;
    JsonItems items = json_items_of(container);
    while (list->count < list->limit && json_items_next(&items)) {
        list->path.length = parent_length;
        if (items.named)
            field_path_append(&list->path, json_text_unescape(items.name, list->arena));
        else
            buffer_append_text(&list->path, "[0]");
        list->names[list->count++] = arena_copy(list->arena, buffer_bytes(&list->path));
        if (items.value.data[0] == '{' || items.value.data[0] == '[')
            list_names(list, items.value);
        if (!items.named)
            break;
    }
}

size_t event_field_names(Bytes event, Arena *arena, const char **names, size_t limit)
{
    NameList list = {.arena = arena, .names = names, .limit = limit};
    list_names(&list, event);
    buffer_free(&list.path);
    return list.count;
}
