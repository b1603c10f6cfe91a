#include "engine/event/field.h"

#include <criterion/criterion.h>
#include <glib.h>

Test(field, a_path_ends_where_an_expression_goes_on)
{
    const struct {
        const char *text;
        size_t length;
    } cases[] = {{"user.id > 1", 7},
                 {"items[0].sku)", 12},
                 {"@timestamp", 10},
                 {"größe+1", 7},
                 {"`a``b`.c d", 8},
                 {"a.", 1},
                 {"a[x]", 1},
                 {"a[1", 1},
                 {"1a", 0},
                 {"`open", 0},
                 {"", 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        cr_expect_eq(field_path_length(bytes_of(cases[i].text)), cases[i].length, "%s", cases[i].text);
}

Test(field, spellings_of_one_path_share_a_slot)
{
    FieldSet *set = field_set_new();
    Error error;
    cr_assert_eq(field_set_add(set, bytes_of("`user`.`tags`[01]"), &error), 0);
    cr_assert_eq(field_set_add(set, bytes_of("user.tags[1]"), &error), 0);
    cr_assert_eq(field_set_add(set, bytes_of("`user.tags`"), &error), 1);
    cr_assert_eq(field_set_add(set, bytes_of("user"), &error), 2);
    cr_assert_str_eq(field_set_name(set, 0), "user.tags[1]");
    cr_assert_eq(field_set_find(set, "`user.tags`"), 1);
    cr_assert_eq(field_set_find(set, "user.tags"), -1);
    cr_assert_eq(field_set_add(set, bytes_of("event-time"), &error), -1);
    cr_assert(strstr(error.detail, "`event-time`"));
    field_set_unref(set);
}

Test(field, a_union_covers_its_parts)
{
    FieldSet *left = field_set_new(), *right = field_set_new();
    field_set_add(left, bytes_of("a"), &(Error){});
    field_set_add(right, bytes_of("`b``c`[2]"), &(Error){});
    field_set_add(right, bytes_of("a"), &(Error){});
    cr_assert_not(field_set_covers(left, right));
    field_set_add_all(left, right);
    cr_assert(field_set_covers(left, right));
    cr_assert_eq(field_set_count(left), 2);
    field_set_unref(left);
    field_set_unref(right);
}
