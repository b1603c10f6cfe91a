/* Drives one Windows and writes down what it reports, a line each:
 *
 *     a [0,10) on_time final 2 7 5 replaces [0,4)
 *     closed a [0,10)
 *     late 3
 *
 * The values are count(*), sum(v), max(v) and, for unbounded states, count_distinct(v). */
#pragma once

#include "engine/window/windows.h"

#include <glib.h>

typedef struct {
    const char *key;
    Millis time;
    double value;
    Millis gap; /* or 0 in every event */
} PlayedEvent;

typedef struct {
    WindowRules rules;
    Aggregates *aggregates;
    size_t output_count;
    Windows *windows;
    WindowSink sink;
    GString *log, *late_log;
    const PlayedEvent *batch;
    uint64_t arrivals;
    size_t largest_call, peak_bytes;
    Arena scratch;
} Player;

/* `when` fires once the count is a multiple of 3. */
Player *player_new(WindowRules rules, bool unbounded);
void player_free(Player *player);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Player, player_free)

/* Each returns the lines that it caused, valid until the next call. */
const char *player_add(Player *player, const PlayedEvent *events, size_t count);
const char *player_advance(Player *player, Millis watermark);
const char *player_fire(Player *player);
const char *player_close_partial(Player *player);
const char *player_list(Player *player, size_t limit);

/* Replaces the windows with a saved and loaded copy. */
void player_reload(Player *player);

#define add_events(player, ...) \
    player_add(player, (PlayedEvent[]){__VA_ARGS__}, sizeof((PlayedEvent[]){__VA_ARGS__}) / sizeof(PlayedEvent))

/* Key "a" with the value 1. */
#define AT(when) ((PlayedEvent){.key = "a", .time = (when), .value = 1})
