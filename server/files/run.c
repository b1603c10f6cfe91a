#include "server/files/run.h"

#include "api/definition.h"
#include "api/offline.h"
#include "server/files/batch_reader.h"
#include "server/log.h"

#include <errno.h>
#include <glib.h>
#include <inttypes.h>

typedef struct {
    const char *path;
    size_t stream;
} Operand;

typedef struct {
    const Options *options;
    Offline offline;
    Operand *operands;
    size_t operand_count;
    bool hold;
    FILE *outputs[FEED_COUNT]; /* the late feed's may be nullptr */
    int write_error;           /* an errno, or 0 */
    Buffer lines;
    char *first_causes[LATE_INVALID + 1]; /* by LateReason */
    const char *file_name;                /* being read */
} Run;

/* ---- Output ---- */

static void note_late_entry(void *context, [[maybe_unused]] uint64_t seq, const LateEntry *entry)
{
    Run *run = context;
    if (!run->first_causes[entry->reason])
        run->first_causes[entry->reason] = g_strdup_printf(
            "in %s, is %.*s%s: %.*s", run->file_name, (int)MIN(entry->event.length, 200), entry->event.data,
            entry->event.length > 200 ? "..." : "", (int)entry->detail.length, entry->detail.data);
}

static bool take_entries(void *context, const FeedSpan *span)
{
    Run *run = context;
    if (span->feed == FEED_LATE)
        feed_span_visit(span, &(FeedVisitor){.late = note_late_entry, .context = run});
    if (!run->outputs[span->feed])
        return true;
    run->lines.length = 0;
    feed_span_write_json(span, '\n', &run->lines);
    if (fwrite(run->lines.data, 1, run->lines.length, run->outputs[span->feed]) != run->lines.length)
        run->write_error = errno;
    return !run->write_error;
}

static bool flush_outputs(Run *run, Error *error)
{
    if (fflush(nullptr) != 0)
        run->write_error = errno;
    return !run->write_error ||
           error_set(error, ERROR_FULL, "cannot write the output: %s", g_strerror(run->write_error));
}

static void summarise(const Run *run)
{
    static const char *const reasons[] = {"late", "dated in the future", "invalid"};
    Arena arena = {};
    QueryStatus status;
    query_status(run->offline.query, run->offline.now, &arena, &status);
    const uint64_t counts[] = {status.late, status.future, status.invalid};
    for (size_t reason = 0; reason < G_N_ELEMENTS(counts); reason++)
        if (counts[reason])
            complain("%" PRIu64 " of %" PRIu64 " events were %s; the first, %s", counts[reason], status.events,
                     reasons[reason], run->first_causes[reason]);
    if (status.events == 0)
        complain("the input held no events");
    if (status.late && !run->hold)
        complain("for input in any order, give it as a file and leave out --ordered");
    if (run->offline.entries[FEED_LATE] && !run->outputs[FEED_LATE])
        complain("--late FILE keeps every such event");
    for (size_t i = 0; i < status.warnings.count; i++)
        complain("warning: %s", status.warnings.items[i]);
    arena_free(&arena);
}

/* ---- Input ---- */

static bool read_batches(Run *run, BatchReader *reader, size_t stream, Error *error)
{
    run->file_name = reader->name;
    for (;;) {
        ReadResult result = batch_reader_next(reader, offline_time_to_tick(&run->offline), error);
        if (result == READ_END || result == READ_FAILED)
            return result == READ_END;
        if (result == READ_NOTHING_YET)
            offline_apply(&run->offline, (Input){.kind = INPUT_TICK});
        else if (!offline_apply_batch(&run->offline, (Input){.stream = stream, .hold = run->hold}, &reader->batch,
                                      error))
            return batch_reader_locate(reader, error);
        if (!flush_outputs(run, error))
            return false;
    }
}

static bool read_operands(Run *run, Error *error)
{
    for (size_t i = 0; i < run->operand_count; i++) {
        BatchReader reader;
        bool read = batch_reader_open(&reader, run->operands[i].path, run->options->batch_size, error) &&
                    read_batches(run, &reader, run->operands[i].stream, error);
        batch_reader_close(&reader);
        if (!read)
            return false;
    }
    offline_apply(&run->offline, (Input){.kind = INPUT_END});
    return flush_outputs(run, error);
}

/* ---- The command line ---- */

static bool read_definition(const char *path, Buffer *text, Error *error)
{
    InputFile *file = input_file_open(path, error);
    bool read = file != nullptr;
    while (read && !input_file_has_ended(file) && text->length <= MAX_DEFINITION_BYTES)
        read = input_file_read(file, MAX_DEFINITION_BYTES, TIME_NEVER, text, error);
    g_clear_pointer(&file, input_file_close);
    return read &&
           (text->length <= MAX_DEFINITION_BYTES ||
            error_set(error, ERROR_TOO_LARGE, "This is too large for a query. Name the query first, then the events."));
}

static bool open_query(Run *run, const char *path, Error *error)
{
    Buffer text = {};
    bool opened = read_definition(path, &text, error) &&
                  offline_open(&run->offline, buffer_bytes(&text), (EntrySink){take_entries, run}, error);
    buffer_free(&text);
    return opened || error_prefix(error, "%s: ", path);
}

static bool name_stream(const Run *run, Operand *operand, Error *error)
{
    TextList streams = plan_streams(run->offline.plan);
    if (streams.count == 1)
        return true;
    const char *sign = strchr(operand->path, '=');
    if (!sign || run->options->ordered)
        return error_set(error, ERROR_INVALID,
                         "the query reads several streams: give each file as STREAM=FILE, such as %s=%s.ndjson, and "
                         "leave --ordered out",
                         streams.items[0], streams.items[0]);
    g_autofree char *name = g_strndup(operand->path, (size_t)(sign - operand->path));
    operand->path = sign + 1;
    return offline_find_stream(&run->offline, name, &operand->stream, error);
}

static bool open_late_file(Run *run, Error *error)
{
    const char *path = run->options->late;
    if (!path)
        return true;
    /* Otherwise `--late a.ndjson b.ndjson`, meant as a flag and two inputs, would empty the first. */
    run->outputs[FEED_LATE] = fopen(path, g_file_test(path, G_FILE_TEST_IS_REGULAR) ? "wxe" : "we");
    return run->outputs[FEED_LATE] ||
           error_set(error, ERROR_IO, "--late: cannot create %s: %s", path, g_strerror(errno));
}

static bool prepare(Run *run, Error *error)
{
    TextList paths = input_paths(run->options->operands);
    if (!open_query(run, run->options->operands.items[0], error))
        return false;
    run->hold = input_is_held(paths, run->options->ordered);
    run->operands = g_new0(Operand, paths.count);
    run->operand_count = paths.count;
    for (size_t i = 0; i < paths.count; i++) {
        run->operands[i].path = paths.items[i];
        if (!name_stream(run, &run->operands[i], error) || !input_check(run->operands[i].path, &(uint64_t){}, error))
            return false;
    }
    return open_late_file(run, error);
}

int run_offline(const Options *options)
{
    Run run = {.options = options, .outputs = {[FEED_RESULTS] = stdout}};
    Error error;
    int status = EXIT_SUCCESS;
    if (!prepare(&run, &error))
        status = EXIT_USAGE;
    else if (!read_operands(&run, &error))
        status = run.write_error ? EXIT_FAILURE : EXIT_BAD_INPUT;
    if (status == EXIT_SUCCESS)
        summarise(&run);
    else
        complain("%s", error.detail);
    offline_close(&run.offline);
    if (run.outputs[FEED_LATE])
        fclose(run.outputs[FEED_LATE]);
    for (size_t reason = 0; reason < G_N_ELEMENTS(run.first_causes); reason++)
        g_free(run.first_causes[reason]);
    buffer_free(&run.lines);
    g_free(run.operands);
    return status;
}
