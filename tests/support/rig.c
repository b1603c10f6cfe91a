#include "tests/support/rig.h"

#include "api/definition.h"
#include "engine/base/size.h"

#include <glib.h>

static Stamp read_clock(void *rig)
{
    return ((Rig *)rig)->now;
}

Rig *rig_new()
{
    Rig *rig = g_new0(Rig, 1);
    rig->disk = memory_disk_new();
    rig->now = RIG_START;
    rig->options = (RuntimeOptions){
        .compile = definition_compile, .max_state = GIB, .max_keys = 1000, .read_clock = read_clock, .context = rig};
    return rig;
}

void rig_free(Rig *rig)
{
    rig_close(rig);
    memory_disk_free(rig->disk);
    buffer_free(&rig->text);
    arena_free(&rig->memory);
    g_free(rig);
}

bool rig_open(Rig *rig)
{
    Store *store = memory_disk_open_tiny(rig->disk, &rig->error);
    rig->runtime = store ? runtime_open(store, &rig->options, &rig->error) : nullptr;
    return rig->runtime != nullptr;
}

void rig_close(Rig *rig)
{
    g_clear_pointer(&rig->runtime, runtime_close);
}

void rig_kill(Rig *rig)
{
    memory_disk_fail_from(rig->disk, memory_disk_calls(rig->disk) + 1);
    rig_close(rig);
    memory_disk_heal(rig->disk);
}

void rig_settle(Rig *rig)
{
    while (runtime_step(rig->runtime))
        continue;
}

void rig_wait(Rig *rig, Millis duration)
{
    rig->now.wall += duration;
    rig->now.service += duration;
    rig_settle(rig);
}

static void take_answer(void *context, const Receipt *receipt, const Error *error)
{
    Answer *answer = context;
    g_assert(!answer->given);
    *answer = (Answer){.given = true};
    if (error) {
        answer->error = *error;
        return;
    }
    answer->receipt = *receipt;
    answer->receipt.queries = nullptr;
    if (receipt->query_count && receipt->queries[0].state == QUERY_RUNNING)
        answer->first_query = receipt->queries[0];
    else if (receipt->query_count)
        answer->first_query.state = receipt->queries[0].state;
}

ReceiptHandler answer_into(Answer *answer)
{
    answer->given = false;
    return (ReceiptHandler){take_answer, answer};
}

bool rig_await(Rig *rig, const Answer *answer)
{
    while (!answer->given) {
        if (runtime_step(rig->runtime))
            continue;
        /* Only a full disk leaves a sender waiting, until the next try. Service time stands still meanwhile. */
        g_assert(runtime_stats(rig->runtime).disk_full);
        rig->now.service += SECOND;
    }
    if (answer->error.kind != ERROR_NONE)
        rig->error = answer->error;
    return answer->error.kind == ERROR_NONE;
}

static Buffer with_double_quotes(const char *text)
{
    Buffer json = {};
    for (; *text; text++)
        buffer_append_byte(&json, *text == '\'' ? '"' : *text);
    return json;
}

bool rig_define(Rig *rig, const char *definition, bool replace)
{
    Buffer json = with_double_quotes(definition);
    Plan *plan = definition_compile(buffer_bytes(&json), &rig->error);
    buffer_free(&json);
    if (!plan)
        g_error("%s: %s", definition, rig->error.detail);
    Defined defined;
    return runtime_define_query(rig->runtime, plan, replace, &defined, &rig->error);
}

void rig_submit(Rig *rig, BatchOptions options, const char *events, Answer *answer)
{
    Buffer body = with_double_quotes(events);
    if (!options.source)
        options.source = "default";
    runtime_post_batch(rig->runtime, &options, &body, answer_into(answer));
}

Answer rig_post(Rig *rig, const char *stream, const char *events)
{
    Answer answer;
    rig_submit(rig, (BatchOptions){.stream = stream, .wait = true}, events, &answer);
    rig_await(rig, &answer);
    return answer;
}

Answer rig_signal(Rig *rig, const char *query, InputKind signal)
{
    Answer answer;
    runtime_signal_query(rig->runtime, query, signal, answer_into(&answer));
    rig_await(rig, &answer);
    return answer;
}

static bool write_span(void *out, const FeedSpan *span, [[maybe_unused]] const FeedOrigin *origin)
{
    return feed_span_write_json(span, '\n', out);
}

const char *rig_feed(Rig *rig, const char *query, FeedKind feed, uint64_t after)
{
    rig->text.length = 0;
    FeedRead read = {query, feed, after, UINT64_MAX, write_span, &rig->text};
    FeedPage page;
    return runtime_read_feed(rig->runtime, &read, &page, &rig->error) ? buffer_text(&rig->text) : nullptr;
}

QueryView rig_query(Rig *rig, const char *name)
{
    QueryView view;
    if (!runtime_view_query(rig->runtime, name, &rig->memory, &view, &rig->error))
        g_error("%s", rig->error.detail);
    return view;
}

StreamView rig_stream(Rig *rig, const char *name)
{
    StreamView view;
    if (!runtime_view_stream(rig->runtime, name, &rig->memory, &view, &rig->error))
        g_error("%s", rig->error.detail);
    return view;
}

size_t count_lines(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}
