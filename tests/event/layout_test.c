#include "engine/event/layout_reader.h"
#include "tests/support/batch_agreement.h"

#include <criterion/criterion.h>
#include <glib.h>

#define PICK(random, choices) (choices)[g_rand_int_range(random, 0, G_N_ELEMENTS(choices))]

static const char *const PADDINGS[] = {"\"}", "0", "}", "1.5", "\xff", " ", "e}", "\\", ",\"a\":1}", "]}", "a"};

static bool one_in(GRand *random, int odds)
{
    return g_rand_int_range(random, 0, odds) == 0;
}

static void add_space(GRand *random, GString *out)
{
    const char *spaces[] = {" ", "\r\n", "\t ", "\n                                        "};
    if (one_in(random, 12))
        g_string_append(out, PICK(random, spaces));
}

static void add_digits(GRand *random, GString *out, int lowest_first)
{
    g_string_append_c(out, '0' + g_rand_int_range(random, lowest_first, 10));
    for (int more = g_rand_int_range(random, 0, one_in(random, 2) ? 6 : 24); more > 0; more--)
        g_string_append_c(out, '0' + g_rand_int_range(random, 0, 10));
}

static void add_number(GRand *random, GString *out)
{
    if (one_in(random, 4))
        g_string_append_c(out, '-');
    if (one_in(random, 8))
        g_string_append_c(out, '0');
    else
        add_digits(random, out, 1);
    if (one_in(random, 3)) {
        g_string_append_c(out, '.');
        add_digits(random, out, 0);
    }
    if (one_in(random, 12))
        g_string_append_printf(out, one_in(random, 2) ? "e%d" : "E%+d", g_rand_int_range(random, -400, 400));
}

static void add_string(GRand *random, GString *out)
{
    const char *pieces[] = {"x",   "x",   "some words", "é",    "😀",      "\\\"",           "\\\\",
                            "\\n", "\\/", "{[,:]}",     "\x7f", "\\u00e9", "\\ud83d\\ude00", "\\ud83d"};
    g_string_append_c(out, '"');
    for (int count = g_rand_int_range(random, 0, one_in(random, 4) ? 20 : 3); count > 0; count--)
        g_string_append(out, PICK(random, pieces));
    g_string_append_c(out, '"');
}

static void add_integer_array(GRand *random, GString *out)
{
    const char *integers[] = {"0", "7", "10", "100", "1234567"};
    g_string_append_c(out, '[');
    for (int left = g_rand_int_range(random, 0, 20); left > 0; left--)
        g_string_append_printf(out, "%s%s", PICK(random, integers), left > 1 ? "," : "");
    g_string_append_c(out, ']');
}

static void add_container(GRand *random, GString *out, bool named, int depth);

static void add_value(GRand *random, GString *out, int depth)
{
    const char *literals[] = {
        "true", "false", "null", "9223372036854775807", "9223372036854775808", "-9223372036854775808"};
    int kind = g_rand_int_range(random, 0, depth < 4 ? 10 : 7);
    if (kind < 3)
        add_number(random, out);
    else if (kind < 5)
        add_string(random, out);
    else if (kind < 6)
        g_string_append(out, PICK(random, literals));
    else if (kind < 7)
        add_integer_array(random, out);
    else
        add_container(random, out, one_in(random, 2), depth + 1);
}

static void add_container(GRand *random, GString *out, bool named, int depth)
{
    const char *names[] = {"a",
                           "a",
                           "b",
                           "c",
                           "c",
                           "d",
                           "",
                           "\\u0061",
                           "é\\\"",
                           "a name of some length",
                           "a name of some lengtH",
                           "a name that is longer than a step's head: 1",
                           "a name that is longer than a step's head: 2"};
    g_string_append_c(out, named ? '{' : '[');
    for (int left = g_rand_int_range(random, 0, 5); left > 0; left--) {
        add_space(random, out);
        if (named) {
            g_string_append_printf(out, "\"%s\"", PICK(random, names));
            add_space(random, out);
            g_string_append_c(out, ':');
            add_space(random, out);
        }
        add_value(random, out, depth);
        add_space(random, out);
        g_string_append(out, left > 1 ? "," : "");
    }
    add_space(random, out);
    g_string_append_c(out, named ? '}' : ']');
}

static void damage(GRand *random, GString *text)
{
    const char bytes[] = "\"\\{}[],:.-+e0 \nt\x01";
    gssize at = g_rand_int_range(random, 0, (int)text->len);
    int kind = g_rand_int_range(random, 0, 4);
    if (kind == 0)
        g_string_truncate(text, at);
    if (kind == 1 || kind == 2)
        g_string_erase(text, at, 1);
    if (kind >= 2)
        g_string_insert_c(text, at, PICK(random, bytes));
}

static bool read_alike(const GString *body, FieldSet *fields, const char *padding)
{
    bool accepted;
    const char *problem = batch_disagreement((Bytes){body->str, body->len}, fields, padding, &accepted);
    if (problem)
        cr_assert_fail("%s: %s", problem, body->str);
    return accepted;
}

Test(layout, random_events_and_damaged_copies_read_as_in_the_general_way)
{
    FieldSet *fields = agreement_fields();
    GRand *random = g_rand_new_with_seed(1);
    GString *body = g_string_new(nullptr);
    int refused = 0, valid_refused = 0;
    for (int round = 0; round < 4000; round++) {
        g_string_truncate(body, 0);
        for (int count = g_rand_int_range(random, 1, 4); count > 0; count--)
            add_container(random, body, true, 0);
        valid_refused += !read_alike(body, fields, PICK(random, PADDINGS));
        /* The steps of the sound text are now the ones expected, which is when a wrong guess could pass. */
        for (int copy = 0; copy < 8; copy++) {
            GString *damaged = g_string_new(body->str);
            damage(random, damaged);
            refused += !read_alike(damaged, fields, PICK(random, PADDINGS));
            g_string_free(damaged, true);
        }
    }
    cr_assert_eq(valid_refused, 0);
    cr_assert_gt(refused, 10000);
    g_string_free(body, true);
    g_rand_free(random);
    field_set_unref(fields);
}

Test(layout, padding_never_completes_an_event)
{
    const char *event = "{\"a\":12345678901234567,\"b\":\"x\\u00e9y\",\"c\":[1.25,true,{\"a\":null}],\"e\":-1e5}";
    FieldSet *fields = agreement_fields();
    GString *body = g_string_new(event);
    cr_assert(read_alike(body, fields, " "));
    for (size_t length = strlen(event) - 1; length > 0; length--)
        cr_assert_not(read_alike(g_string_truncate(body, length), fields, event + length), "%s", body->str);
    g_string_free(body, true);
    field_set_unref(fields);
}

Test(layout, names_that_never_repeat_are_read_correctly)
{
    FieldSet *fields = agreement_fields();
    GString *body = g_string_new("{");
    for (int i = 0; i < 5000; i++)
        g_string_append_printf(body, "\"wide%d\":%d,", i, i);
    g_string_append(body, "\"a\":1}");
    for (int i = 0; i < 5000; i++)
        g_string_append_printf(body, "{\"id%d\":{\"x\":0},\"a\":%d}", i, i);
    cr_assert(read_alike(body, fields, " "));
    g_string_free(body, true);
    field_set_unref(fields);
}

/* The general way gives the same columns, so nothing else would notice the fast way giving up. */
Test(layout, usual_events_are_not_left_to_the_general_way)
{
    const char events[][80 + BATCH_PADDING] = {
        "{}",
        "{\"a\":1,\"b\":\"x\"}",
        "{\"b\": null, \"a\": -2.5e3}",
        "{\n  \"a\": [\n    1\n  ],\n  \"z\": [ ]\n}",
        "{\"z\":[1,[],{}],\"a\":{\"b\":\"\\n\"}}",
        "{\"z\":[],\"a\":18446744073709551616}",
    };
    FieldSet *fields = field_set_new();
    field_set_add(fields, bytes_of("a"), &(Error){});
    Arena memory = {};
    Value cell, *column = &cell;
    Row row = {.columns = &column, .column_count = 1, .memory = &memory};
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(events); i++) {
        const char *start = events[i % G_N_ELEMENTS(events)], *end = start + strlen(start);
        cr_assert_eq(layout_read_event(layouts_for(fields), start, end, &row), end, "%s", start);
    }
    arena_free(&memory);
    field_set_unref(fields);
}
