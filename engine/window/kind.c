#include "engine/window/kind.h"

void table_init(Windows *windows, KeyTable *table, const PayloadType *type)
{
    key_table_init(table, type->size(windows));
    table->account = &windows->bytes;
}

void table_clear(Windows *windows, KeyTable *table, const PayloadType *type)
{
    for (uint32_t entry = 0; type->clear && entry < table->count; entry++)
        type->clear(windows, key_table_payload(table, entry));
    key_table_free(table);
}

void table_save(const Windows *windows, const KeyTable *table, const PayloadType *type, Buffer *out)
{
    put_unsigned(out, table->count);
    for (uint32_t entry = 0; entry < table->count; entry++) {
        put_bytes(out, key_bytes(key_table_key(table, entry)));
        type->save(windows, key_table_payload(table, entry), out);
    }
}

void table_load(Windows *windows, KeyTable *table, const PayloadType *type, Reader *reader)
{
    size_t count = get_count(reader);
    for (uint32_t entry = 0; entry < count && !reader->failed; entry++) {
        Key key = key_of(get_bytes(reader));
        if (key_table_insert(table, &key) == entry)
            type->load(windows, key_table_payload(table, entry), reader);
        else
            reader_fail(reader);
    }
}

int64_t get_between(Reader *reader, int64_t lowest, int64_t highest)
{
    int64_t number = get_signed(reader);
    if (number < lowest || number > highest)
        reader_fail(reader);
    return reader->failed ? lowest : number;
}
