/* Batches go one at a time, so that the stream has them in the order of the input.
 *
 * A batch's idempotency key is a hash of the file up to the end of the batch's first event. So the same file has the
 * same keys under any name, compressed or not, and so has its last batch once the file has grown. The server then
 * refuses the key, and says how many events it took under it; if just those are a duplicate, the rest goes as a batch
 * of its own. If they are not, this is another file that starts alike, and the key takes in more of it.
 *
 * Other input has no identity beyond this run, so its hash starts from a random number and its keys serve only for
 * retries. */
#include "server/files/send.h"

#include "server/files/batch_reader.h"
#include "server/files/send_client.h"
#include "server/log.h"

#include <glib.h>
#include <inttypes.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    BAR_WIDTH = 30,
    REDRAW_MICROSECONDS = 100 * 1000
};

/* What one query made of the batches. */
typedef struct {
    uint64_t late, future, invalid;
    char *detail;  /* the first */
    bool unjudged; /* it was catching up or paused for some of them */
} Verdict;

typedef struct {
    const Options *options;
    SendClient *client;
    bool hold;
    uint64_t events, batches, duplicates;
    uint64_t known_events;            /* in the last part of this batch, if that was there already; or 0 */
    GTree *verdicts;                  /* by query */
    uint64_t bytes_done, bytes_total; /* of earlier files; of all whose size is known */
    bool draws;
    gint64 drawn_at;
} Sending;

/* ---- Receipts ---- */

static uint64_t count_in(const cJSON *object, const char *name)
{
    double count = cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(object, name));
    return count >= 0 && count <= UINT32_MAX ? (uint64_t)count : 0;
}

static void verdict_free(void *pointer)
{
    g_free(((Verdict *)pointer)->detail);
    g_free(pointer);
}

static int compare_names(const void *left, const void *right, [[maybe_unused]] void *context)
{
    return strcmp(left, right);
}

static void note_outcome(Sending *sending, const cJSON *outcome)
{
    Verdict *verdict = g_tree_lookup(sending->verdicts, outcome->string);
    if (!verdict) {
        verdict = g_new0(Verdict, 1);
        g_tree_insert(sending->verdicts, g_strdup(outcome->string), verdict);
    }
    verdict->late += count_in(outcome, "late");
    verdict->future += count_in(outcome, "future");
    verdict->invalid += count_in(outcome, "invalid");
    verdict->unjudged |= !cJSON_HasObjectItem(outcome, "late");
    if (!verdict->detail)
        verdict->detail = g_strdup(cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(outcome, "detail")));
}

static bool post(Sending *sending, Bytes batch, const char *key, bool hold, Error *error)
{
    cJSON *receipt = send_client_post(sending->client, batch, key, hold, error);
    if (!receipt)
        return false;
    sending->batches++;
    bool is_duplicate = cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(receipt, "duplicate"));
    uint64_t accepted = count_in(receipt, "accepted");
    sending->duplicates += is_duplicate;
    sending->events += is_duplicate ? 0 : accepted;
    sending->known_events = is_duplicate ? accepted : 0;
    const cJSON *queries = cJSON_GetObjectItemCaseSensitive(receipt, "queries");
    for (const cJSON *outcome = cJSON_IsObject(queries) ? queries->child : nullptr; outcome; outcome = outcome->next)
        note_outcome(sending, outcome);
    cJSON_Delete(receipt);
    return true;
}

/* Returns whether every event counted. */
static bool report(const Sending *sending)
{
    printf("Sent %" PRIu64 " events to %s.", sending->events, sending->options->operands.items[0]);
    if (sending->duplicates)
        printf(" %" PRIu64 " batches were there already.", sending->duplicates);
    putchar('\n');
    fflush(stdout);
    bool clean = true;
    for (GTreeNode *node = g_tree_node_first(sending->verdicts); node; node = g_tree_node_next(node)) {
        const char *query = g_tree_node_key(node);
        const Verdict *verdict = g_tree_node_value(node);
        if (verdict->unjudged)
            complain("query %s is catching up or paused; its status will show what was late or invalid", query);
        if (verdict->late + verdict->future + verdict->invalid == 0)
            continue;
        complain("query %s: %" PRIu64 " late, %" PRIu64 " dated in the future, %" PRIu64
                 " invalid, all kept in /v1/queries/%s/late. %s",
                 query, verdict->late, verdict->future, verdict->invalid, query,
                 verdict->detail ? verdict->detail : "");
        clean = false;
    }
    return clean;
}

/* ---- Progress ---- */

#define CLEAR_LINE "\033[K"

static void draw_progress(Sending *sending, uint64_t bytes)
{
    gint64 now = g_get_monotonic_time();
    if (!sending->draws || now - sending->drawn_at < REDRAW_MICROSECONDS)
        return;
    sending->drawn_at = now;
    g_autoptr(GString) line = g_string_new(CLEAR_LINE);
    if (bytes <= sending->bytes_total && sending->bytes_total > 0) {
        g_autofree char *bar = g_strnfill(bytes * BAR_WIDTH / sending->bytes_total, '#');
        g_string_append_printf(line, "[%-*s] %3" PRIu64 "%%  ", BAR_WIDTH, bar, bytes * 100 / sending->bytes_total);
    }
    g_autofree char *size = g_format_size(bytes);
    fprintf(stderr, "%s%s  %" PRIu64 " events\r", line->str, size, sending->events);
}

/* ---- Files ---- */

/* White space after the last event is left out, since a file may gain some there. */
static Bytes events_of(const Buffer *batch)
{
    const char *last = memrchr(batch->data, '}', batch->length);
    return (Bytes){batch->data, last ? (size_t)(last - batch->data) + 1 : 0};
}

/* A log that is sent again and again lies on the server in many small parts. Offering all the rest of the batch in
 * order to find each of them would upload it that many times. */
static Bytes part_to_offer(const Sending *sending, Bytes rest)
{
    Bytes start = cutter_first_events(rest, 2 * sending->known_events);
    return start.length ? start : rest;
}

/* Sends a start of what follows `*sent` in the batch, or finds that one is there already, and moves `*sent` on. */
static bool send_part(Sending *sending, Bytes batch, uint64_t seed, size_t *sent, Error *error)
{
    Bytes rest = {batch.data + *sent, batch.length - *sent}, offered = part_to_offer(sending, rest);
    for (size_t named_events = 1;; named_events += MIN(named_events, rest.length), seed++) {
        size_t named = cutter_first_events(rest, named_events).length;
        XXH128_hash_t hash = XXH3_128bits_withSeed(batch.data, named ? *sent + named : batch.length, seed);
        g_autofree char *key = g_strdup_printf("%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
        Bytes part = offered;
        bool taken = post(sending, part, key, sending->hold, error);
        if (!taken && error->kind == ERROR_KEY_REUSED) {
            part = cutter_first_events(rest, error->accepted);
            taken = part.length && part.length != offered.length && post(sending, part, key, sending->hold, error);
        }
        if (taken || error->kind != ERROR_KEY_REUSED) {
            *sent += taken ? part.length : 0;
            return taken;
        }
    }
}

static bool send_batch(Sending *sending, Bytes batch, uint64_t seed, Error *error)
{
    sending->known_events = 0;
    for (size_t sent = 0; sent < batch.length;) {
        if (send_part(sending, batch, seed, &sent, error))
            continue;
        for (size_t at = 0; error->line && at < sent; at++)
            error->line += batch.data[at] == '\n';
        return false;
    }
    return true;
}

static bool send_batches(Sending *sending, BatchReader *reader, uint64_t seed, Error *error)
{
    for (ReadResult result; (result = batch_reader_next(reader, TIME_NEVER, error)) != READ_END;) {
        if (result == READ_FAILED)
            return false;
        if (result == READ_NOTHING_YET)
            continue;
        if (!send_batch(sending, events_of(&reader->batch), seed, error))
            return batch_reader_locate(reader, error);
        seed = XXH3_64bits_withSeed(reader->batch.data, reader->batch.length, seed);
        draw_progress(sending, sending->bytes_done + input_file_position(reader->file));
    }
    sending->bytes_done += input_file_position(reader->file);
    return true;
}

static bool send_file(Sending *sending, const char *path, Error *error)
{
    BatchReader reader;
    bool sent = batch_reader_open(&reader, path, sending->options->batch_size, error);
    if (sent) {
        bool nameless = strcmp(path, "-") == 0 || input_file_is_live(reader.file);
        sent = send_batches(sending, &reader, nameless ? (uint64_t)g_random_int() << 32 | g_random_int() : 0, error);
    }
    if (!sent && reader.line > 1)
        complain("the events of %s before line %" PRIu64 " were sent", reader.name, reader.line);
    batch_reader_close(&reader);
    return sent;
}

static int send_all(Sending *sending, TextList paths)
{
    Error error;
    bool sent = true;
    for (size_t i = 0; sent && i < paths.count; i++)
        sent = send_file(sending, paths.items[i], &error);
    if (sent && sending->hold)
        sent = post(sending, bytes_of(""), nullptr, false, &error);
    if (sending->draws)
        fputs(CLEAR_LINE, stderr);
    bool clean = report(sending);
    if (sent)
        return clean ? EXIT_SUCCESS : EXIT_FAILURE;
    complain("%s", error.detail);
    if (sending->hold && sending->batches)
        complain("the watermark stays held, so that the rest is not late; a rerun skips what has arrived");
    return error.kind == ERROR_UNAVAILABLE || error.kind == ERROR_CONFLICT ? EXIT_NOT_SENT : EXIT_BAD_INPUT;
}

/* A file's name is often a valid name for a stream, and the command would wait on standard input for no reason. */
static bool check_stream_is_named(TextList operands, Error *error)
{
    const char *stream = operands.items[0];
    return operands.count > 1 || !strchr(stream, '.') || !g_file_test(stream, G_FILE_TEST_IS_REGULAR) ||
           error_set(error, ERROR_INVALID, "%s is a file: name the stream first. For a stream of that name, add -",
                     stream);
}

int send_events(const Options *options)
{
    TextList paths = input_paths(options->operands);
    Sending sending = {
        .options = options, .hold = input_is_held(paths, options->ordered), .draws = isatty(STDERR_FILENO)};
    Error error;
    bool readable = check_stream_is_named(options->operands, &error);
    for (size_t i = 0; readable && i < paths.count; i++)
        readable = input_check(paths.items[i], &sending.bytes_total, &error);
    sending.client = readable ? send_client_new(options, options->operands.items[0], &error) : nullptr;
    if (!sending.client) {
        complain("%s", error.detail);
        return EXIT_USAGE;
    }
    sending.verdicts = g_tree_new_full(compare_names, nullptr, g_free, verdict_free);
    int status = send_all(&sending, paths);
    g_tree_unref(sending.verdicts);
    send_client_free(sending.client);
    return status;
}
