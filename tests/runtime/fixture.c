#include "tests/runtime/fixture.h"

Rig *rig;

void set_up()
{
    rig = rig_new();
    cr_assert(rig_open(rig));
}

void tear_down()
{
    rig_free(rig);
}

void restart()
{
    rig_kill(rig);
    cr_assert(rig_open(rig), "%s", rig->error.detail);
    rig_settle(rig);
}

size_t results_of(const char *query)
{
    const char *feed = rig_feed(rig, query, FEED_RESULTS, AFTER_OLDEST);
    cr_assert(feed, "%s", rig->error.detail);
    return count_lines(feed);
}

void expect_error(const Error *error, ErrorKind kind, const char *words)
{
    cr_assert(error->kind == kind && strstr(error->detail, words), "kind %d: %s", error->kind, error->detail);
}

Answer post_keys(const char *stream, int time, int first, int count)
{
    GString *events = g_string_new(nullptr);
    for (int key = first; key < first + count; key++)
        g_string_append_printf(events, "{'t':%d,'k':%d}\n", time, key);
    Answer answer = rig_post(rig, stream, events->str);
    g_string_free(events, true);
    return answer;
}
