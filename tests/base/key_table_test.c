#include "engine/base/key_table.h"

#include <criterion/criterion.h>
#include <glib.h>

static const Key *key_for(Value value, Arena *arena)
{
    return keys_from_columns((const Value *[]){&value}, 1, 1, arena);
}

Test(key, equal_numbers_are_one_key_and_text_is_another)
{
    Arena arena = {};
    cr_assert(key_equal(key_for(value_int(1), &arena), key_for(value_float(1.0), &arena)));
    cr_assert_not(key_equal(key_for(value_int(1), &arena), key_for(value_text(bytes_of("1")), &arena)));
    cr_assert_lt(key_compare(key_for(value_int(9), &arena), key_for(value_float(10.5), &arena)), 0);
    arena_free(&arena);
}

static Value random_part(GRand *random)
{
    int64_t integer = (int64_t)((uint64_t)g_rand_int(random) << 32 | g_rand_int(random));
    Bytes text = {"\xf0\x9f\x8c\x8a"
                  "abcdefghijklmnopq",
                  (size_t)g_rand_int_range(random, 0, 18)};
    Value choices[] = {value_int(integer >> g_rand_int_range(random, 0, 64)), value_text(text), value_null()};
    return choices[g_rand_int_range(random, 0, G_N_ELEMENTS(choices))];
}

Test(key, is_the_stored_form_of_its_parts)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Arena arena = {};
    Buffer stored = {};
    for (int round = 0; round < 20000; round++) {
        Value parts[] = {random_part(random), random_part(random), random_part(random)};
        size_t count = (size_t)round % (G_N_ELEMENTS(parts) + 1);
        stored.length = 0;
        for (size_t part = 0; part < count; part++)
            put_value(&stored, parts[part]);
        Key expected = key_of(buffer_bytes(&stored));
        if (!key_equal(keys_from_columns((const Value *[]){parts, parts + 1, parts + 2}, count, 1, &arena), &expected))
            cr_assert_fail("round %d", round);
    }
    buffer_free(&stored);
    arena_free(&arena);
}

Test(key_table, keeps_every_entry_as_it_grows_large_and_shrinks)
{
    enum {
        KEYS = 300000
    };
    KeyTable table;
    size_t account = 0;
    key_table_init(&table, sizeof(uint32_t));
    table.account = &account;
    for (uint32_t number = 0, entry; number < KEYS; number++) {
        Key key = key_of((Bytes){(const char *)&number, sizeof number});
        key_table_insert_rows(&table, &key, &(uint32_t){}, 1, &entry);
        *(uint32_t *)key_table_payload(&table, entry) = number;
    }
    cr_assert_eq(account, key_table_bytes(&table));
    for (uint32_t number = 0; number < KEYS; number++) {
        Key key = key_of((Bytes){(const char *)&number, sizeof number});
        uint32_t entry = key_table_find(&table, &key);
        if (entry == KEY_ABSENT || *(uint32_t *)key_table_payload(&table, entry) != number)
            cr_assert_fail("key %u", number);
        key_table_remove(&table, entry);
    }
    cr_assert_eq(account, 0);
}

Test(key_table, agrees_with_an_array_under_random_changes)
{
    enum {
        KEYS = 3000
    };
    Arena arena = {};
    static Key keys[KEYS];
    static bool present[KEYS];
    for (int i = 0; i < KEYS; i++) {
        char text[40];
        g_snprintf(text, sizeof text, "%0*d", i % 30, i);
        keys[i] = *key_for(value_text(bytes_of(text)), &arena);
    }
    KeyTable table;
    key_table_init(&table, sizeof(uint32_t));
    GRand *random = g_rand_new_with_seed(1);
    for (int step = 0; step < 200000; step++) {
        uint32_t which = (uint32_t)g_rand_int_range(random, 0, KEYS), entry = key_table_find(&table, &keys[which]);
        bool growing = step / 20000 % 2 == 0;
        if ((entry != KEY_ABSENT) != present[which] ||
            (present[which] && *(uint32_t *)key_table_payload(&table, entry) != which))
            cr_assert_fail("step %d", step);
        if (growing) {
            key_table_insert_rows(&table, keys, &which, 1, &entry);
            *(uint32_t *)key_table_payload(&table, entry) = which;
        } else if (present[which]) {
            key_table_remove(&table, entry);
        }
        present[which] = growing;
    }
    while (table.count)
        key_table_remove(&table, 0);
    cr_assert_eq(key_table_bytes(&table), 0);
    g_rand_free(random);
    arena_free(&arena);
}
