#include "engine/base/key_table.h"

#include <criterion/criterion.h>
#include <glib.h>

static const Key *key_for(Value value, Arena *arena)
{
    return keys_from_columns((const Value *[]){&value}, 1, 1, arena);
}

Test(key, equal_numbers_are_one_key_and_text_is_another)
{
    Arena arena = {0};
    cr_assert(key_equal(key_for(value_int(1), &arena), key_for(value_float(1.0), &arena)));
    cr_assert_not(key_equal(key_for(value_int(1), &arena), key_for(value_text(bytes_of("1")), &arena)));
    cr_assert_lt(key_compare(key_for(value_int(9), &arena), key_for(value_float(10.5), &arena)), 0);
    arena_free(&arena);
}

Test(key_table, agrees_with_an_array_under_random_changes)
{
    enum {
        KEYS = 3000
    };
    Arena arena = {0};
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
