#include "server/files/batch_reader.h"

#include "api/clock.h"
#include "engine/base/size.h"

#include <glib.h>
#include <inttypes.h>

enum {
    MAX_EVENT_BYTES = 64 * MIB,
    LINGER = 100 /* milliseconds for which live events wait for others to share their batch */
};

bool batch_reader_open(BatchReader *reader, const char *path, size_t batch_size, Error *error)
{
    *reader = (BatchReader){.name = strcmp(path, "-") == 0 ? "standard input" : path,
                            .file = input_file_open(path, error),
                            .batch_size = batch_size,
                            .line = 1};
    return reader->file || batch_reader_locate(reader, error);
}

void batch_reader_close(BatchReader *reader)
{
    g_clear_pointer(&reader->file, input_file_close);
    buffer_free(&reader->batch);
    buffer_free(&reader->text);
}

bool batch_reader_locate(const BatchReader *reader, Error *error)
{
    if (!error->line)
        return error_prefix(error, "%s: ", reader->name);
    /* The parser's own count, which opens its message, starts at the batch. */
    g_autofree char *counted = g_strdup_printf("line %zu", error->line);
    g_autofree char *rest = g_str_has_prefix(error->detail, counted) ? g_strdup(error->detail + strlen(counted))
                                                                     : g_strconcat(": ", error->detail, nullptr);
    return error_set(error, error->kind, "%s:%" PRIu64 "%s", reader->name, reader->line + error->line - 1, rest);
}

static uint64_t count_lines(const char *text, size_t length)
{
    uint64_t count = 0;
    for (size_t at = 0; at < length; count++) {
        const char *newline = memchr(text + at, '\n', length - at);
        if (!newline)
            break;
        at = (size_t)(newline - text) + 1;
    }
    return count;
}

static bool blame(const BatchReader *reader, size_t offset, Error *error)
{
    error->line = 1 + count_lines(reader->text.data, offset);
    return false;
}

static bool read_more(BatchReader *reader, Millis patience, Error *error)
{
    EventCutter *cutter = &reader->cutter;
    size_t most = reader->batch_size - reader->text.length % reader->batch_size;
    if (!input_file_read(reader->file, most, patience, &reader->text, error))
        return false;
    /* A regular file is scanned at fixed lengths, however much each read gives. */
    bool ended = input_file_has_ended(reader->file);
    if (!ended && !input_file_is_live(reader->file) && reader->text.length % reader->batch_size != 0)
        return true;
    if (!cutter_scan(cutter, &reader->text, error))
        return blame(reader, cutter->scanned, error);
    if (reader->text.length - cutter->complete > MAX_EVENT_BYTES)
        return error_set(error, ERROR_TOO_LARGE, "The event that starts here is larger than %s, or is never closed.",
                         size_text(MAX_EVENT_BYTES).text) ||
               blame(reader, cutter->complete, error);
    return !ended || cutter_finish(cutter, &reader->text, error) || blame(reader, cutter->complete, error);
}

/* The two buffers change places, so that only the unfinished event is copied. */
static void cut_batch(BatchReader *reader)
{
    Buffer whole = reader->text;
    size_t cut = reader->cutter.complete;
    reader->text = reader->batch;
    buffer_append(&reader->text, whole.data + cut, whole.length - cut);
    reader->batch = whole;
    reader->batch.length = cut;
    cutter_forget_complete(&reader->cutter);
}

ReadResult batch_reader_next(BatchReader *reader, Millis patience, Error *error)
{
    reader->line += count_lines(reader->batch.data, reader->batch.length);
    reader->batch.length = 0;
    Millis now = steady_now(), deadline = now + MIN(patience, HOUR);
    bool live = input_file_is_live(reader->file);
    while (!input_file_has_ended(reader->file)) {
        if (!read_more(reader, MAX(deadline - now, 0), error)) {
            batch_reader_locate(reader, error);
            return READ_FAILED;
        }
        now = steady_now();
        if (reader->cutter.complete > 0)
            deadline = MIN(deadline, now + LINGER);
        if ((reader->cutter.complete > 0 && reader->text.length >= reader->batch_size) || (live && now >= deadline))
            break;
    }
    if (reader->cutter.complete == 0)
        return input_file_has_ended(reader->file) ? READ_END : READ_NOTHING_YET;
    cut_batch(reader);
    return READ_BATCH;
}
