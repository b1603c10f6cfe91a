#include "tests/support/query_samples.h"

#include <inttypes.h>

#define EVENT_TIME(more) \
    "'time': {'field': 'ts', 'unit': 'ms'}, 'watermark': {'delay': '1s', 'idle_timeout': '4s'" more "}, "
#define QUIET ", 'quiet_after': '3s'"
#define CLOCK "'time': 'processing', "
#define LATENESS "'allowed_lateness': '4s', "
#define TUMBLING "'window': {'type': 'tumbling', 'size': '5s'}, "
#define SLIDING "'window': {'type': 'sliding', 'size': '6s', 'slide': '2s'}, "
#define SESSION "'window': {'type': 'session', 'gap': '2s'}, "
#define TOTALS "'key_by': ['k'], 'aggregates': {'n': 'count(*)', 'total': 'sum(v)', 'last': 'last(v)'}"
#define PAIR_TOTALS "'key_by': ['left.k'], 'aggregates': {'n': 'count(*)', 'last': 'last(right.v)'}"
#define JOIN(members) "'join': {'stream': 'r', 'on': ['k'], " members "}, "
#define DEDUPE "'dedupe': {'by': ['v'], 'within': '2s'}, "

static const char *const DEFINITIONS[] = {
    EVENT_TIME(QUIET) LATENESS TUMBLING "'having': 'total > 0', 'into': 'next', " TOTALS,
    EVENT_TIME(QUIET ", 'advance': '700ms', 'sources': ['a', 'z']") SLIDING "'trigger': {'every': '1500ms'}, " TOTALS,
    EVENT_TIME(QUIET ", 'advance': 'event'") LATENESS SESSION DEDUPE "'into': 'next', 'where': 'v <> 3', " TOTALS,
    EVENT_TIME(", 'field': 'mark'") "'stream': ['s', 't'], 'emit': 'final', " LATENESS SLIDING TOTALS,
    EVENT_TIME(QUIET ", 'scope': 'key'") LATENESS SESSION DEDUPE "'where': 'v <> 3', " TOTALS,
    EVENT_TIME(QUIET ", 'scope': 'key', 'advance': '700ms'") TUMBLING "'trigger': {'every': '1s'}, " TOTALS,
    EVENT_TIME(QUIET) LATENESS SLIDING "'top': {'n': 2, 'by': 'total'}, 'having': 'n < 4', 'into': 'next', " TOTALS,
    EVENT_TIME(QUIET) LATENESS SESSION "'emit': 'changes', 'having': 'total > 0', 'trigger': {'count': 2}, " TOTALS,
    EVENT_TIME(QUIET) JOIN("'type': 'left', 'within': ['-1s', '3s']") TUMBLING "'into': 'next', " PAIR_TOTALS,
    EVENT_TIME(QUIET) JOIN("'type': 'anti', 'window': {'type': 'sliding', 'size': '2s', 'slide': '3s'}")
        SESSION PAIR_TOTALS,
    EVENT_TIME(", 'advance': 'event'") "'join': {'stream': 's', 'on': ['k'], 'type': 'left', 'within': ['1ms', '2s']}",
    CLOCK JOIN("'type': 'left', 'within': ['0s', '2s']") SLIDING "'trigger': {'every': '1s'}, " PAIR_TOTALS,
    CLOCK
    "'window': {'type': 'tumbling', 'size': '2s', 'fill': '5s'}, 'trigger': {'every': '1s', 'purge': true}, " TOTALS,
    "'window': {'type': 'global'}, 'trigger': {'every': '2s', 'when': 'n % 5 = 0'}, 'top': {'n': 2, 'by': "
    "'last'}, " TOTALS,
    "'window': {'type': 'count', 'size': 3, 'slide': 2}, " DEDUPE TOTALS,
};

size_t sample_query_count()
{
    return G_N_ELEMENTS(DEFINITIONS);
}

QueryDriver *sample_query(size_t number)
{
    g_autofree char *definition = g_strdup_printf("{%s}", DEFINITIONS[number]);
    return driver_new(g_strdelimit(definition, "'", '"'), nullptr);
}

static bool one_in(GRand *random, int odds)
{
    return g_rand_int_range(random, 0, odds) == 0;
}

static void write_events(GRand *random, Millis time, SampleInput *sample)
{
    static const char *const keys[] = {"1", "2", "3", "\"a key too long to lie inline\"", "null"};
    size_t length = 0;
    for (int count = g_rand_int_range(random, 0, 7); count > 0; count--) {
        Millis stamp = time - g_rand_int_range(random, 0, one_in(random, 5) ? 9000 : 1500);
        const char *key = keys[g_rand_int_range(random, 0, G_N_ELEMENTS(keys))];
        int value = g_rand_int_range(random, -9, 10);
        length += (size_t)g_snprintf(sample->events + length, sizeof sample->events - length,
                                     "{\"%s\": %" PRId64 ", \"k\": %s, \"v\": %d, \"mark\": %" PRId64 "}",
                                     one_in(random, 30) ? "tz" : "ts", stamp, key, value, stamp - 1000);
    }
}

SampleInput sample_input(GRand *random, const Plan *plan, Millis *time)
{
    static const InputKind others[] = {INPUT_WATERMARK, INPUT_WATERMARK, INPUT_FIRE, INPUT_FIRE, INPUT_FLUSH};
    static const char *const sources[] = {"a", "a", "b"};
    SampleInput sample = {.pause = g_rand_int_range(random, 0, one_in(random, 6) ? 12000 : 800)};
    sample.downtime = one_in(random, 20) ? g_rand_int_range(random, 1, 9000) : 0;
    *time += sample.pause + g_rand_int_range(random, 0, 600);
    sample.input.kind = one_in(random, 8) ? others[g_rand_int_range(random, 0, G_N_ELEMENTS(others))] : INPUT_BATCH;
    sample.input.stream = (size_t)g_rand_int_range(random, 0, (int)plan_streams(plan).count);
    sample.input.source = sources[g_rand_int_range(random, 0, G_N_ELEMENTS(sources))];
    sample.input.hold = one_in(random, 15);
    sample.input.watermark = *time - 2000;
    write_events(random, *time, &sample);
    return sample;
}

void sample_apply(QueryDriver *driver, const SampleInput *sample)
{
    driver_apply(driver, sample->input, sample->input.kind == INPUT_BATCH ? sample->events : nullptr);
}
