/* Plays a story twice: undisturbed, and with the disk failing and the power going. A client repeats whatever was not
 * acknowledged. The feeds must come out the same, and an entry that was once read must be there after every crash.
 *
 * SIMULATION_SEEDS and SIMULATION_FIRST_SEED choose the seeds. */
#include "engine/runtime/core.h"
#include "tests/runtime/script.h"
#include "tests/support/rig.h"

#include <criterion/criterion.h>
#include <errno.h>

typedef enum {
    FAULT_POWER_LOSS,
    FAULT_KILL,
    FAULT_IO_ERROR,
    FAULT_NO_SPACE,
    FAULT_COUNT
} Fault;

typedef struct {
    const Script *script;
    uint32_t seed;
    Rig *rig;
    GRand *random;
    Fault fault;
    size_t faults_left, faults_met;
    uint64_t fault_gap;   /* the most I/O calls until the next of them */
    GHashTable *read;     /* what the client has seen of each feed, by "NAME/FEED" */
    GString *transcript;  /* each feed as it was at its end */
    uint64_t calls, kept; /* at the end: I/O calls, and batches that stream "a" still has */
} Run;

static void plan_fault(Run *run, Fault fault, uint64_t calls_from_now)
{
    uint64_t call = memory_disk_calls(run->rig->disk) + calls_from_now;
    run->fault = fault;
    if (fault == FAULT_POWER_LOSS || fault == FAULT_KILL)
        memory_disk_fail_from(run->rig->disk, call);
    else
        memory_disk_fail_call(run->rig->disk, call, fault == FAULT_NO_SPACE ? ENOSPC : EIO);
}

static void plan_next_fault(Run *run)
{
    if (run->faults_left == 0)
        return;
    run->faults_left--;
    Fault fault = (Fault)g_rand_int_range(run->random, 0, FAULT_COUNT);
    plan_fault(run, fault, (uint64_t)g_rand_int_range(run->random, 1, (int)run->fault_gap));
}

/* False if the feed could not be read. */
static bool check_feed(Run *run, const char *query, FeedKind feed)
{
    const char *now = rig_feed(run->rig, query, feed, 0);
    char *name = g_strdup_printf("%s/%d", query, feed);
    const char *before = g_hash_table_lookup(run->read, name);
    cr_assert(now || run->rig->error.kind != ERROR_GONE, "seed %u: %s", run->seed, run->rig->error.detail);
    cr_assert(!now || !before || g_str_has_prefix(now, before), "seed %u: %s was\n%s\nand is\n%s", run->seed, name,
              before, now);
    if (now)
        g_hash_table_insert(run->read, name, g_strdup(now));
    else
        g_free(name);
    return now != nullptr;
}

static bool check_feeds(Run *run, const char *query)
{
    return check_feed(run, query, FEED_RESULTS) && check_feed(run, query, FEED_LATE);
}

static void reopen(Run *run)
{
    do {
        cr_assert(memory_disk_has_failed(run->rig->disk), "seed %u: %s", run->seed, run->rig->error.detail);
        rig_close(run->rig);
        run->faults_met++;
        if (run->fault == FAULT_KILL)
            memory_disk_heal(run->rig->disk);
        else
            memory_disk_lose_power(run->rig->disk, g_rand_int(run->random));
        plan_next_fault(run);
    } while (!rig_open(run->rig));
    for (guint i = 0; i < run->script->queries->len; i++)
        check_feeds(run, run->script->queries->pdata[i]);
}

static bool is_healthy(const Run *run)
{
    RuntimeStats stats = runtime_stats(run->rig->runtime);
    return !stats.failed && !stats.disk_full;
}

static void recover(Run *run)
{
    Rig *rig = run->rig;
    bool only_full = rig->error.kind == ERROR_FULL || runtime_stats(rig->runtime).disk_full;
    for (int tries = 0; tries < 3 && runtime_stats(rig->runtime).disk_full; tries++) {
        rig->now.service += SECOND;
        rig_settle(rig);
    }
    if (only_full && run->fault == FAULT_NO_SPACE && is_healthy(run)) {
        run->faults_met++;
        memory_disk_heal(rig->disk);
        plan_next_fault(run);
    } else {
        reopen(run);
    }
    rig->error.kind = ERROR_NONE;
}

/* Service time stands still while the server is down, so it is brought to where the story has it. */
static void set_clocks(Run *run, Millis at)
{
    Rig *rig = run->rig;
    rig->now.wall = RIG_START.wall + at;
    rig->now.service += at - clock_now(&rig->runtime->clock).service;
}

static bool settle(Run *run)
{
    rig_settle(run->rig);
    return is_healthy(run);
}

static bool send_batches(Run *run, const Round *round)
{
    Answer answers[ROUND_MAX_BATCHES];
    for (size_t i = 0; i < round->batch_count; i++) {
        const ScriptBatch *batch = &round->batches[i];
        rig_submit(run->rig, (BatchOptions){batch->stream, batch->source, batch->key, batch->hold, round->wait},
                   batch->events, &answers[i]);
    }
    bool all = true;
    for (size_t i = 0; i < round->batch_count; i++)
        all &= rig_await(run->rig, &answers[i]);
    return all;
}

static void transcribe(Run *run, const char *query)
{
    for (int feed = 0; feed < FEED_COUNT; feed++) {
        char *name = g_strdup_printf("%s/%d", query, feed);
        g_string_append_printf(run->transcript, "%s\n%s", name, (char *)g_hash_table_lookup(run->read, name));
        g_hash_table_remove(run->read, name);
        g_free(name);
    }
}

static bool delete_query(Run *run, const char *query)
{
    Rig *rig = run->rig;
    bool deleted = settle(run) && check_feeds(run, query) && runtime_delete_query(rig->runtime, query, &rig->error);
    if (!deleted && !(is_healthy(run) && rig->error.kind == ERROR_NOT_FOUND))
        return false;
    transcribe(run, query);
    return true;
}

static bool play_round(Run *run, const Round *round)
{
    Rig *rig = run->rig;
    /* A 429 for part of a round would change the order of its batches, so the queries catch up first. */
    const Stream *trimmed = catalog_stream(&rig->runtime->catalog, "a", nullptr);
    if (trimmed && trimmed->held_past_size && !settle(run))
        return false;
    Answer answer;
    switch (round->kind) {
    case ROUND_BATCHES:
        return send_batches(run, round);
    case ROUND_WATERMARK:
        runtime_post_watermark(rig->runtime, "a", "x", round->watermark, answer_into(&answer));
        return rig_await(rig, &answer);
    case ROUND_FLUSH:
    case ROUND_FIRE:
        answer = rig_signal(rig, round->query, round->kind == ROUND_FLUSH ? INPUT_FLUSH : INPUT_FIRE);
        return answer.error.kind == ERROR_NONE;
    case ROUND_DEFINE:
        return settle(run) && rig_define(rig, round->definition, true);
    case ROUND_DELETE:
        return delete_query(run, round->query);
    default:
        return runtime_set_retention(rig->runtime, "a", (Retention){20 * SECOND, 2 * KIB}, &rig->error);
    }
}

static bool read_everything(Run *run)
{
    bool read = settle(run);
    for (guint i = 0; read && i < run->script->queries->len; i++)
        read = check_feeds(run, run->script->queries->pdata[i]);
    return read;
}

/* Lets the workers go in any order and leaves them behind by any amount, so that faults meet work in every stage. */
static void idle_and_look(Run *run)
{
    static bool (*const workers[])(Runtime *) = {committer_work, pool_work, pool_work, upkeep_work};
    Runtime *runtime = run->rig->runtime;
    int first = g_rand_boolean(run->random);
    runtime_lock(runtime);
    for (int steps = g_rand_int_range(run->random, 0, 30); steps > 0; steps--)
        workers[g_rand_int_range(run->random, first, G_N_ELEMENTS(workers))](runtime);
    runtime_unlock(runtime);
    const GPtrArray *queries = run->script->queries;
    check_feeds(run, queries->pdata[g_rand_int_range(run->random, 0, (int)queries->len)]);
}

static void play(Run *run)
{
    if (!rig_open(run->rig))
        reopen(run);
    Millis at = 0;
    for (guint i = 0; i < run->script->rounds->len; i++) {
        const Round *round = &g_array_index(run->script->rounds, Round, i);
        at = round->at;
        while (!is_healthy(run) || (set_clocks(run, at), !play_round(run, round)))
            recover(run);
        idle_and_look(run);
    }
    while (!is_healthy(run) || (set_clocks(run, at + MINUTE), !read_everything(run)))
        recover(run);
    for (guint i = 0; i < run->script->queries->len; i++)
        transcribe(run, run->script->queries->pdata[i]);
    cr_assert_eq(rig_stream(run->rig, "a").events, run->script->events[0], "seed %u", run->seed);
    cr_assert_eq(rig_stream(run->rig, "b").events, run->script->events[1], "seed %u", run->seed);
    run->calls = memory_disk_calls(run->rig->disk);
    run->kept = rig_stream(run->rig, "a").kept_batches;
}

static Run run_new(const Script *script, uint32_t seed)
{
    Run run = {script,
               seed,
               rig_new(),
               g_rand_new_with_seed(seed),
               .read = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
               .transcript = g_string_new(nullptr)};
    run.rig->options.snapshot_input = 24 * KIB;
    run.rig->options.max_keys = 40;
    return run;
}

static void run_free(Run *run)
{
    rig_free(run->rig);
    g_rand_free(run->random);
    g_hash_table_destroy(run->read);
    g_string_free(run->transcript, true);
}

static void expect_same(const Run *run, const Run *reference)
{
    const char *got = run->transcript->str, *wanted = reference->transcript->str;
    size_t same = 0;
    for (size_t i = 0; got[i] && got[i] == wanted[i]; i++)
        same = got[i] == '\n' ? i + 1 : same;
    cr_assert(strcmp(got, wanted) == 0, "seed %u: the feeds go on with\n%.600s\ninstead of\n%.600s", run->seed,
              got + same, wanted + same);
}

static uint32_t setting(const char *name, uint32_t fallback)
{
    return g_getenv(name) ? (uint32_t)g_ascii_strtoull(g_getenv(name), nullptr, 10) : fallback;
}

Test(simulation, feeds_equal_an_undisturbed_run)
{
    uint32_t first = setting("SIMULATION_FIRST_SEED", 1), count = setting("SIMULATION_SEEDS", 150);
    size_t faults = 0, entries = 0;
    for (uint32_t seed = first; seed < first + count; seed++) {
        Script script = script_new(seed, 50, 5);
        Run reference = run_new(&script, seed), run = run_new(&script, seed);
        play(&reference);
        run.faults_left = 8;
        run.fault_gap = reference.calls / 4;
        plan_next_fault(&run);
        play(&run);
        expect_same(&run, &reference);
        faults += run.faults_met;
        entries += count_lines(reference.transcript->str);
        run_free(&run);
        run_free(&reference);
        script_free(&script);
    }
    cr_log_info("%u seeds, %zu faults, %zu feed entries", count, faults, entries);
    cr_assert_gt(faults, count);
    cr_assert_gt(entries, 50 * count);
}

static void fail_every_call(Fault fault)
{
    Script script = script_new(7, 14, 1);
    Run reference = run_new(&script, 7);
    play(&reference);
    cr_assert_lt(reference.kept, rig_stream(reference.rig, "a").batches, "the story must get as far as trimming");
    for (uint64_t call = 1; call <= reference.calls; call++) {
        Run run = run_new(&script, 7);
        run.seed = (uint32_t)call;
        plan_fault(&run, fault, call);
        play(&run);
        expect_same(&run, &reference);
        run_free(&run);
    }
    run_free(&reference);
    script_free(&script);
}

Test(simulation, power_is_lost_at_every_call)
{
    fail_every_call(FAULT_POWER_LOSS);
}

Test(simulation, every_call_fails)
{
    fail_every_call(FAULT_IO_ERROR);
}

Test(simulation, every_call_finds_the_disk_full)
{
    fail_every_call(FAULT_NO_SPACE);
}
