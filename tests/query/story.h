/* Tells a query's story in few words. JSON is written with single quotes, and times are in seconds.
 *
 * A result reads  key[start,end)=values  and then whichever apply of: early, late, open (it is not final), replaces
 * and their seqs, passing, over. A late entry reads  reason@time. Entries are separated by "; ". */
#pragma once

#include "tests/support/query_driver.h"

#include <criterion/criterion.h>

/* Members of definitions. WATERMARK takes further members of `watermark`, each with a comma before it. */
#define TIME "'time': {'field': 'ts', 'unit': 's'}, "
#define WATERMARK(more) TIME "'watermark': {'delay': '0s'" more "}, "
#define ORDERED WATERMARK("")
#define BY_K "'key_by': ['k'], "
#define COUNT "'aggregates': {'n': 'count(*)'}"
#define TUMBLING "'window': {'type': 'tumbling', 'size': '10s'}, "

/* The server's clock when a story begins, in seconds. */
#define START (DRIVER_START.wall / SECOND)

extern QueryDriver *story;

/* Starts a query from the members of its definition, and ends the one before. */
void begin(const char *members);
void end_story();
/* The pointer of the error that the definition is refused with, or "accepted". */
const char *refusal(const char *members, Error *error);

/* Events are JSON, or words such as "12", "a@12" and "a@12=5": an optional `k`, then `ts`, then an optional `v`. */
[[gnu::format(printf, 2, 3)]] void feed(Input input, const char *format, ...);
#define send_events(...) feed((Input){.kind = INPUT_BATCH}, __VA_ARGS__)
#define send_from(name, ...) feed((Input){.kind = INPUT_BATCH, .source = (name)}, __VA_ARGS__)
#define send_held(name, ...) feed((Input){.kind = INPUT_BATCH, .source = (name), .hold = true}, __VA_ARGS__)
#define send_right(...) feed((Input){.kind = INPUT_BATCH, .stream = 1}, __VA_ARGS__)
void promise(const char *source, size_t stream, double seconds);
void signal_query(InputKind kind);
void wait_for(Millis duration);

/* What has come since the last call. */
const char *told(FeedKind kind);
const char *double_quoted(const char *text);

#define expect_results(expected) expect_text(told(FEED_RESULTS), expected, __LINE__)
#define expect_late(expected) expect_text(told(FEED_LATE), expected, __LINE__)
#define expect_into(expected) expect_text(driver_take_into(story), double_quoted(expected), __LINE__)
#define expect_waiting_for(part) expect_part(driver_status(story).waiting_for, part, __LINE__)
#define expect_warning(part) expect_part(all_warnings(), part, __LINE__)
const char *all_warnings();
void expect_text(const char *actual, const char *expected, int line);
void expect_part(const char *actual, const char *part, int line);
