/* collect: the earliest `limit` values, by event time and then arrival.
 *
 * The items are a binary heap with the latest on top, so that an earlier one replaces it in logarithmic time.
 * Stored form: the limit and the count, then each item's time (signed), arrival (unsigned) and value. */
#include "engine/aggregate/kept.h"
#include "engine/base/json_write.h"
#include "engine/base/order.h"

#include <glib.h>

typedef struct {
    Millis time;
    uint64_t arrival;
    Kept value;
} Item;

typedef struct PART {
    Item *items;
    uint32_t count, capacity, limit;
} Collection;

static int compare_items(const void *left_item, const void *right_item)
{
    const Item *left = left_item, *right = right_item;
    if (left->time != right->time)
        return left->time < right->time ? -1 : 1;
    return SIGN_OF_DIFFERENCE(left->arrival, right->arrival);
}

static void push(Collection *collection, Item item, size_t *heap_bytes)
{
    if (collection->count == collection->capacity) {
        uint32_t capacity = MIN(MAX(2 * collection->capacity, 2), collection->limit);
        collection->items =
            heap_resize(collection->items, collection->capacity * sizeof(Item), capacity * sizeof(Item), heap_bytes);
        collection->capacity = capacity;
    }
    Item *items = collection->items;
    size_t hole = collection->count++;
    for (; hole > 0 && compare_items(&items[(hole - 1) / 2], &item) < 0; hole = (hole - 1) / 2)
        items[hole] = items[(hole - 1) / 2];
    items[hole] = item;
}

static void replace_latest(Collection *collection, Item item)
{
    Item *items = collection->items;
    size_t hole = 0;
    for (size_t child = 1; child < collection->count; child = 2 * hole + 1) {
        child += child + 1 < collection->count && compare_items(&items[child + 1], &items[child]) > 0;
        if (compare_items(&items[child], &item) <= 0)
            break;
        items[hole] = items[child];
        hole = child;
    }
    items[hole] = item;
}

static void offer(Collection *collection, Millis time, uint64_t arrival, Value value, size_t *heap_bytes)
{
    Item item = {.time = time, .arrival = arrival};
    if (collection->count < collection->limit) {
        kept_set(&item.value, value, heap_bytes);
        push(collection, item, heap_bytes);
    } else if (compare_items(&item, &collection->items[0]) < 0) {
        item.value = collection->items[0].value;
        kept_set(&item.value, value, heap_bytes);
        replace_latest(collection, item);
    }
}

static void collection_add(const Addition *addition)
{
    for (size_t i = 0; i < addition->count; i++) {
        size_t row = addition->rows[i];
        if (addition->values[row].type == VALUE_NULL)
            continue;
        Collection *collection = addition_part(addition, i);
        collection->limit = (uint32_t)addition->limit;
        offer(collection, addition_time(addition, row), addition->first_arrival + row, addition->values[row],
              addition->heap_bytes);
    }
}

static void collection_merge(void *into, const void *from, size_t *heap_bytes)
{
    Collection *collection = into;
    const Collection *other = from;
    collection->limit = MAX(collection->limit, other->limit);
    for (size_t i = 0; i < other->count; i++) {
        const Item *item = &other->items[i];
        offer(collection, item->time, item->arrival, kept_value(&item->value), heap_bytes);
    }
}

static void collection_release(void *part, size_t *heap_bytes)
{
    Collection *collection = part;
    for (size_t i = 0; i < collection->count; i++)
        kept_set(&collection->items[i].value, value_null(), heap_bytes);
    heap_resize(collection->items, collection->capacity * sizeof(Item), 0, heap_bytes);
}

static void collection_save(const void *part, Buffer *out)
{
    const Collection *collection = part;
    put_unsigned(out, collection->limit);
    put_unsigned(out, collection->count);
    for (size_t i = 0; i < collection->count; i++) {
        put_signed(out, collection->items[i].time);
        put_unsigned(out, collection->items[i].arrival);
        put_value(out, kept_value(&collection->items[i].value));
    }
}

static void collection_load(void *part, Reader *reader, size_t *heap_bytes)
{
    Collection *collection = part;
    collection->limit = (uint32_t)get_unsigned(reader);
    size_t count = get_count(reader);
    if (count > collection->limit)
        reader_fail(reader);
    for (size_t i = 0; i < count && !reader->failed; i++) {
        Millis time = get_signed(reader);
        uint64_t arrival = get_unsigned(reader);
        offer(collection, time, arrival, get_checked_value(reader), heap_bytes);
    }
}

Value finish_collect(void *part, [[maybe_unused]] double fraction, Arena *scratch)
{
    const Collection *collection = part;
    size_t count = collection->count;
    if (count == 0)
        return value_null();
    g_autofree Item *items = g_memdup2(collection->items, count * sizeof(Item));
    qsort(items, count, sizeof(Item), compare_items);
    Buffer json = {};
    for (size_t i = 0; i < count; i++) {
        buffer_append_byte(&json, i ? ',' : '[');
        json_write_value(&json, kept_value(&items[i].value));
    }
    buffer_append_byte(&json, ']');
    Value array = json.length > UINT32_MAX
                      ? value_null()
                      : value_of_bytes(VALUE_JSON, (Bytes){arena_copy(scratch, buffer_bytes(&json)), json.length});
    buffer_free(&json);
    return array;
}

const AccumulatorKind COLLECTION = {sizeof(Collection), CONVERT_NOTHING,    false,           collection_add,
                                    collection_merge,   collection_release, collection_save, collection_load};
