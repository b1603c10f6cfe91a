#include "tests/window/player.h"

#include <criterion/criterion.h>
#include <inttypes.h>

static const char *const OUTPUTS[] = {"count(*)", "sum(v)", "max(v)", "count_distinct(v)"};
static const char *const TIMINGS[] = {"early", "on_time", "late"};

static void log_window(GString *log, Interval window)
{
    if (window.start == TIME_NONE)
        g_string_append(log, " -");
    else
        g_string_append_printf(log, " [%" PRId64 ",%" PRId64 ")", window.start, window.end);
}

static void log_key(GString *log, const Key *key)
{
    Reader reader = reader_of(key_bytes(key));
    Value text = get_value(&reader);
    if (value_has_bytes(text))
        g_string_append_len(log, text.text, text.length);
}

static void log_value(GString *log, Value value)
{
    if (value_is_number(value))
        g_string_append_printf(log, " %.17g", value_to_double(value));
    else
        g_string_append(log, " null");
}

static void on_fired(void *context, const Firing *firings, void *const *states, size_t count)
{
    Player *player = context;
    Arena scratch = {};
    const Value *const *columns = aggregates_finish(player->aggregates, states, count, &scratch);
    for (size_t i = 0; i < count; i++) {
        log_key(player->log, firings[i].key);
        log_window(player->log, firings[i].window);
        g_string_append_printf(player->log, " %s%s", TIMINGS[firings[i].timing], firings[i].final ? " final" : "");
        for (size_t output = 0; output < player->output_count; output++)
            log_value(player->log, columns[output][i]);
        g_string_append(player->log, firings[i].supersedes_count ? " replaces" : "");
        for (size_t replaced = 0; replaced < firings[i].supersedes_count; replaced++)
            log_window(player->log, firings[i].supersedes[replaced]);
        g_string_append_c(player->log, '\n');
    }
    player->largest_call = MAX(player->largest_call, count);
    player->peak_bytes = MAX(player->peak_bytes, windows_bytes(player->windows));
    arena_free(&scratch);
}

static void on_late(void *context, uint32_t row)
{
    Player *player = context;
    g_string_append_printf(player->late_log, "late %" PRId64 "\n", player->batch[row].time);
}

static void on_closed(void *context, const Key *key, Interval window)
{
    GString *log = ((Player *)context)->log;
    g_string_append(log, "closed ");
    log_key(log, key);
    log_window(log, window);
    g_string_append_c(log, '\n');
}

static bool count_is_multiple_of_3(void *context, const Key *key [[maybe_unused]], void *state)
{
    Player *player = context;
    return aggregates_finish(player->aggregates, &state, 1, &player->scratch)[0][0].integer % 3 == 0;
}

static int only_column(void *context [[maybe_unused]], Bytes path [[maybe_unused]], Error *error [[maybe_unused]])
{
    return 0;
}

Player *player_new(WindowRules rules, bool unbounded)
{
    Player *player = g_new0(Player, 1);
    Error error = {};
    player->aggregates = aggregates_new();
    player->output_count = G_N_ELEMENTS(OUTPUTS) - !unbounded;
    for (size_t i = 0; i < player->output_count; i++)
        if (!aggregates_add_output(player->aggregates, OUTPUTS[i], &(ExprScope){.find_column = only_column}, &error))
            cr_assert_fail("%s", error.detail);
    player->rules = rules;
    player->rules.aggregates = player->aggregates;
    if (!window_rules_check(&player->rules, &error))
        cr_assert_fail("%s", error.detail);
    player->windows = windows_new(&player->rules);
    player->sink = (WindowSink){
        .fired = on_fired, .late = on_late, .when = count_is_multiple_of_3, .closed = on_closed, .context = player};
    player->log = g_string_new("");
    player->late_log = g_string_new("");
    return player;
}

void player_free(Player *player)
{
    windows_free(player->windows);
    aggregates_free(player->aggregates);
    g_string_free(player->log, true);
    g_string_free(player->late_log, true);
    arena_free(&player->scratch);
    g_free(player);
}

static const WindowSink *fresh_sink(Player *player)
{
    g_string_truncate(player->log, 0);
    g_string_truncate(player->late_log, 0);
    return &player->sink;
}

const char *player_add(Player *player, const PlayedEvent *events, size_t count)
{
    Arena *scratch = &player->scratch;
    arena_reset(scratch);
    Value *keys = arena_array(scratch, Value, count), *values = arena_array(scratch, Value, count);
    Millis *times = arena_array(scratch, Millis, count), *gaps = arena_array(scratch, Millis, count);
    uint32_t *rows = arena_array(scratch, uint32_t, count);
    for (uint32_t row = 0; row < count; row++) {
        keys[row] = value_text(bytes_of(events[row].key));
        values[row] = value_canonical(value_float(events[row].value));
        times[row] = events[row].time;
        gaps[row] = events[row].gap;
        rows[row] = row;
    }
    Rows columns = {count, (const Value *[]){values}, times, scratch, &(NotNumbers){}};
    WindowEvents batch = {.keys = keys_from_columns((const Value *[]){keys}, 1, count, scratch),
                          .times = times,
                          .gaps = events[0].gap ? gaps : nullptr,
                          .input = aggregates_prepare(player->aggregates, &columns, player->arrivals)};
    player->arrivals += count;
    player->batch = events;
    windows_add(player->windows, &batch, rows, count, fresh_sink(player));
    return g_string_append(player->log, player->late_log->str)->str;
}

const char *player_advance(Player *player, Millis watermark)
{
    windows_advance(player->windows, watermark, fresh_sink(player));
    return player->log->str;
}

const char *player_fire(Player *player)
{
    windows_fire_changed(player->windows, fresh_sink(player));
    return player->log->str;
}

const char *player_close_partial(Player *player)
{
    windows_close_partial(player->windows, fresh_sink(player));
    return player->log->str;
}

const char *player_list(Player *player, size_t limit)
{
    windows_list(player->windows, limit, fresh_sink(player));
    return player->log->str;
}

void player_reload(Player *player)
{
    Buffer saved = {};
    windows_save(player->windows, &saved);
    windows_free(player->windows);
    Reader reader = reader_of(buffer_bytes(&saved));
    player->windows = windows_load(&player->rules, &reader);
    if (!player->windows || reader_left(&reader))
        cr_assert_fail("what was saved did not load");
    buffer_free(&saved);
}
