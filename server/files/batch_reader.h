/* Reads a file of any size, or standard input, as batches of whole events in bounded memory.
 *
 * Where a regular file is cut depends on its content and the batch size alone. */
#pragma once

#include "server/files/event_cutter.h"
#include "server/files/input_file.h"

typedef struct {
    const char *name; /* for messages */
    InputFile *file;
    size_t batch_size;
    Buffer batch;  /* the one last read */
    uint64_t line; /* at which it starts, from 1 */
    Buffer text;   /* what has been read after it */
    EventCutter cutter;
} BatchReader;

typedef enum {
    READ_BATCH,
    READ_NOTHING_YET,
    READ_END,
    READ_FAILED
} ReadResult;

/* "-" is standard input. Close the reader also after a failure. Errors name the file and, where known, the line. */
bool batch_reader_open(BatchReader *reader, const char *path, size_t batch_size, Error *error);
void batch_reader_close(BatchReader *reader);
/* Waits for live input no longer than about `patience`, which may be TIME_NEVER. */
ReadResult batch_reader_next(BatchReader *reader, Millis patience, Error *error);
/* Puts the file's name and line before an error about the batch last read, and returns false. */
bool batch_reader_locate(const BatchReader *reader, Error *error);
