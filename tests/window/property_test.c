/* Seeded random runs, in which two players that should agree are given the same calls. */
#include "tests/window/player.h"

#include <criterion/criterion.h>

enum {
    STEPS = 40,
    LARGEST_BATCH = 300
};

typedef struct {
    GRand *random;
    guint32 seed;
    Millis tick, now, watermark;
    bool fractions; /* values whose sum depends on the order of merges */
    bool own_gaps;
    bool crowded; /* hundreds of keys, where the others have six */
    Player *players[2];
    const char *lines[2];
} Run;

static int pick(Run *run, int lowest, int highest)
{
    return g_rand_int_range(run->random, lowest, highest + 1);
}

static bool one_in(Run *run, int count)
{
    return pick(run, 1, count) == 1;
}

static Run run_start(guint32 seed)
{
    return (Run){.random = g_rand_new_with_seed(seed), .seed = seed, .tick = 1, .now = -30, .watermark = TIME_NONE};
}

static void run_end(Run *run)
{
    player_free(run->players[0]);
    player_free(run->players[1]);
    g_rand_free(run->random);
}

static WindowShape random_fixed_shape(Run *run, WindowType type)
{
    Millis slide = pick(run, 1, 6), size = type == WINDOW_CUMULATING ? slide * pick(run, 1, 6) : pick(run, 1, 40);
    WindowShape shape = {.type = type, .size.millis = size, .slide.millis = slide, .offset = pick(run, -9, 9)};
    if (one_in(run, 8)) {
        run->tick = DAY;
        shape = (WindowShape){.type = type, .size.months = 1, .slide.days = 1, .offset = pick(run, -9, 9) * HOUR};
    }
    if (type != WINDOW_CUMULATING && one_in(run, 3))
        shape.fill = pick(run, 1, 30) * run->tick;
    return shape;
}

static WindowRules random_rules(Run *run, WindowType type)
{
    WindowRules rules = {.shape.type = type};
    if (type == WINDOW_SESSION) {
        rules.shape.gap = pick(run, 1, 6);
        rules.shape.max_size = one_in(run, 3) ? pick(run, 1, 20) : 0;
        run->own_gaps = one_in(run, 3);
    } else if (type == WINDOW_COUNT) {
        rules.shape.count_size = (uint64_t)pick(run, 1, 12);
        rules.shape.count_slide = (uint64_t)pick(run, 0, 7);
    } else if (type != WINDOW_GLOBAL) {
        rules.shape = random_fixed_shape(run, type);
    }
    rules.allowed_lateness = one_in(run, 2) ? pick(run, 1, 25) * run->tick : 0;
    return rules;
}

static void start_any_kind(Run *run)
{
    WindowRules rules = random_rules(run, (WindowType)pick(run, WINDOW_TUMBLING, WINDOW_GLOBAL));
    if (one_in(run, 3)) {
        rules.trigger_count = (uint64_t)pick(run, 0, 4);
        rules.trigger_when = one_in(run, 2);
        rules.purge = one_in(run, 2);
    } else {
        rules.final_only = rules.shape.type != WINDOW_GLOBAL && one_in(run, 5);
    }
    bool unbounded = one_in(run, 3);
    run->fractions = true;
    run->crowded = rules.shape.type == WINDOW_SESSION && one_in(run, 3);
    run->players[0] = player_new(rules, unbounded);
    run->players[1] = player_new(rules, unbounded);
}

static const char *random_key(Run *run)
{
    static const char *const KEYS[] = {"a", "b", "c", "d", "a key too long to lie inline", "another that is as long"};
    if (!run->crowded)
        return KEYS[pick(run, 0, pick(run, 0, G_N_ELEMENTS(KEYS) - 1))];
    g_autofree char *key = g_strdup_printf("k%d", pick(run, 0, 200));
    return g_intern_string(key);
}

static size_t random_batch(Run *run, PlayedEvent *events)
{
    size_t count = (size_t)pick(run, 1, one_in(run, run->crowded ? 3 : 60) ? LARGEST_BATCH : 6);
    for (size_t i = 0; i < count; i++) {
        if (!run->crowded || one_in(run, 40))
            run->now += (one_in(run, 30) ? 50 : one_in(run, 2)) * run->tick;
        events[i] = (PlayedEvent){.key = random_key(run),
                                  .time = run->now - pick(run, 0, one_in(run, 4) ? 40 : 3) * run->tick,
                                  .value = pick(run, -9, 30) * (run->fractions ? 1e9 / 7 : 1),
                                  .gap = run->own_gaps ? pick(run, 1, 9) : 0};
    }
    return count;
}

static void advance(Run *run, Millis watermark)
{
    run->watermark = MAX(run->watermark, watermark);
    for (int i = 0; i < 2; i++) {
        bool due = windows_next_due(run->players[i]->windows) <= watermark;
        run->lines[i] = player_advance(run->players[i], watermark);
        Millis next = windows_next_due(run->players[i]->windows);
        if ((*run->lines[i] && !due) || (next <= watermark && next != TIME_NEVER))
            cr_assert_fail("seed %u: windows_next_due was wrong", run->seed);
    }
}

static void play_step(Run *run)
{
    PlayedEvent events[LARGEST_BATCH];
    int choice = pick(run, 1, 40);
    if (choice > 24) {
        advance(run, run->now - pick(run, -2, 8) * run->tick);
        return;
    }
    size_t count = random_batch(run, events);
    for (int i = 0; i < 2; i++)
        run->lines[i] = choice == 1   ? player_close_partial(run->players[i])
                        : choice <= 3 ? player_fire(run->players[i])
                                      : player_add(run->players[i], events, count);
}

static void assert_same(const Run *run, const char *left, const char *right)
{
    if (strcmp(left, right) != 0)
        cr_assert_fail("seed %u:\n%s\nagainst\n%s", run->seed, left, right);
}

static int compare_lines(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Without the order among keys, and without the mention of results that need not exist. */
static char *essence_of(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    for (char **line = lines; *line; line++) {
        char *replaces = strstr(*line, " replaces");
        if (replaces)
            *replaces = '\0';
    }
    qsort(lines, g_strv_length(lines), sizeof *lines, compare_lines);
    return g_strjoinv("\n", lines);
}

static void assert_same_essence(const Run *run, const char *left_text, const char *right_text)
{
    g_autofree char *left = essence_of(left_text), *right = essence_of(right_text);
    assert_same(run, left, right);
}

static void assert_same_status(const Run *run)
{
    const Windows *left = run->players[0]->windows, *right = run->players[1]->windows;
    if (windows_open_count(left) != windows_open_count(right) || windows_next_due(left) != windows_next_due(right) ||
        windows_closing_watermark(left) != windows_closing_watermark(right))
        cr_assert_fail("seed %u: the status differs", run->seed);
}

/* A trigger that never fires makes the second player keep a state for each window, and take events one by one. */
Test(property, slices_and_shortcuts_agree_with_the_plain_form)
{
    for (guint32 seed = 0; seed < 400; seed++) {
        Run run = run_start(seed);
        WindowRules rules = random_rules(&run, (WindowType)pick(&run, WINDOW_TUMBLING, WINDOW_SESSION));
        bool unbounded = one_in(&run, 3);
        run.players[0] = player_new(rules, unbounded);
        rules.trigger_count = UINT32_MAX;
        run.players[1] = player_new(rules, unbounded);
        for (int step = 0; step < STEPS; step++) {
            play_step(&run);
            assert_same_essence(&run, run.lines[0], run.lines[1]);
            assert_same_status(&run);
            if (one_in(&run, 20))
                assert_same_essence(&run, player_list(run.players[0], SIZE_MAX), player_list(run.players[1], SIZE_MAX));
        }
        advance(&run, TIME_NEVER);
        assert_same_essence(&run, run.lines[0], run.lines[1]);
        run_end(&run);
    }
}

static void list_some(Run *run, Player *player)
{
    size_t limit = (size_t)pick(run, 0, 30), listed = 0;
    for (const char *line = player_list(player, limit); *line; line = strchr(line, '\n') + 1, listed++) {
        const char *window = memchr(line, '[', strcspn(line, "\n"));
        if (window && g_ascii_strtoll(window + 1, nullptr, 10) < windows_earliest_time(player->windows))
            cr_assert_fail("seed %u: a window starts before the earliest time", run->seed);
    }
    if (listed != MIN(limit, windows_open_count(player->windows)))
        cr_assert_fail("seed %u: listed %zu with a limit of %zu", run->seed, listed, limit);
}

Test(property, saving_loading_and_listing_change_nothing)
{
    for (guint32 seed = 0; seed < 600; seed++) {
        Run run = run_start(seed);
        start_any_kind(&run);
        for (int step = 0; step < STEPS; step++) {
            play_step(&run);
            assert_same(&run, run.lines[0], run.lines[1]);
            if (one_in(&run, 3))
                list_some(&run, run.players[1]);
            if (one_in(&run, 3))
                player_reload(run.players[1]);
            assert_same_status(&run);
        }
        run_end(&run);
    }
}

Test(property, closing_every_window_gives_all_memory_back)
{
    for (guint32 seed = 0; seed < 200; seed++) {
        Run run = run_start(seed);
        start_any_kind(&run);
        Player *player = run.players[0];
        size_t empty = windows_bytes(player->windows);
        for (int step = 0; step < STEPS; step++)
            play_step(&run);
        if (player->rules.shape.type != WINDOW_GLOBAL) {
            player_close_partial(player);
            player_advance(player, player->rules.shape.fill ? TIME_NEVER : windows_closing_watermark(player->windows));
            cr_assert(windows_bytes(player->windows) == empty && !windows_open_count(player->windows), "seed %u", seed);
        }
        run_end(&run);
    }
}

static Player *player_for(GHashTable *players, const char *interned_key, const WindowRules *rules, Millis watermark)
{
    Player *player = g_hash_table_lookup(players, interned_key);
    if (!player) {
        g_hash_table_insert(players, (void *)interned_key, player = player_new(*rules, false));
        player_advance(player, watermark);
    }
    return player;
}

static char *advance_all(GHashTable *players, Millis watermark)
{
    GString *lines = g_string_new("");
    g_autoptr(GList) all = g_hash_table_get_values(players);
    for (const GList *link = all; link; link = link->next)
        g_string_append(lines, player_advance(link->data, watermark));
    return g_string_free(lines, false);
}

/* Many keys share their timers loosely, and one key alone does not. */
Test(property, keys_do_not_affect_each_others_sessions)
{
    for (guint32 seed = 0; seed < 12; seed++) {
        Run run = run_start(seed);
        WindowRules rules = random_rules(&run, WINDOW_SESSION);
        run.crowded = true;
        g_autoptr(Player) together = player_new(rules, false);
        g_autoptr(GHashTable) apart = g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)player_free);
        for (int step = 0; step < STEPS / 2; step++) {
            PlayedEvent events[LARGEST_BATCH];
            size_t count = random_batch(&run, events);
            g_autoptr(GString) lines = g_string_new("");
            for (size_t i = 0; i < count; i++)
                g_string_append(lines,
                                player_add(player_for(apart, events[i].key, &rules, run.watermark), &events[i], 1));
            assert_same_essence(&run, player_add(together, events, count), lines->str);
            run.watermark = MAX(run.watermark, run.now - 4);
            g_autofree char *fired = advance_all(apart, run.watermark);
            assert_same_essence(&run, player_advance(together, run.watermark), fired);
        }
        g_rand_free(run.random);
    }
}

/* Whether the bytes loaded. Windows that do must also work. */
static bool try_bytes(Run *run, Bytes bytes)
{
    Player *player = run->players[1];
    Reader reader = reader_of(bytes);
    Windows *loaded = windows_load(&player->rules, &reader);
    if (reader.failed != !loaded)
        cr_assert_fail("seed %u: the reader and the result disagree", run->seed);
    if (!loaded)
        return false;
    windows_free(player->windows);
    player->windows = loaded;
    PlayedEvent events[LARGEST_BATCH];
    list_some(run, player);
    player_add(player, events, random_batch(run, events));
    player_fire(player);
    player_advance(player, run->now + 100 * run->tick);
    return true;
}

Test(property, damaged_bytes_are_refused_or_harmless)
{
    for (guint32 seed = 0; seed < 100; seed++) {
        Run run = run_start(seed);
        start_any_kind(&run);
        for (int step = 0; step < STEPS / 2; step++)
            play_step(&run);
        Buffer saved = {};
        windows_save(run.players[0]->windows, &saved);
        cr_assert_not(try_bytes(&run, (Bytes){saved.data, (size_t)pick(&run, 0, (int)saved.length - 1)}));
        for (int attempt = 0; attempt < 20; attempt++) {
            char *byte = &saved.data[pick(&run, 0, (int)saved.length - 1)], original = *byte;
            *byte = (char)(one_in(&run, 2) ? pick(&run, 0, 255) : original + pick(&run, -2, 2));
            try_bytes(&run, buffer_bytes(&saved));
            *byte = original;
        }
        buffer_free(&saved);
        run_end(&run);
    }
}
