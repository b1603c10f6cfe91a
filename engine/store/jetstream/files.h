/* Named files in one stream, so that one fence covers segments, snapshots and checkpoints alike. For any thread.
 *
 * - The files are a function of the changes that count (writer.h), in order.
 * - Now and then the directory is itself uploaded, as the file `listing`. Opening loads the last one and applies the
 *   messages from its first on, so none of those is ever deleted.
 * - A message is deleted only after the change that made it garbage is confirmed. It is then garbage to every later
 *   owner too, so a deposed owner that is still deleting does no harm. */
#pragma once

#include "engine/store/jetstream/directory.h"
#include "engine/store/jetstream/writer.h"

#include <pthread.h>

typedef struct {
    Stream stream;
    size_t chunk; /* the largest body of a message */

    /* Writers take turns in order, so that a large upload does not starve commits. The rest is the turn's. */
    Writer writer;
    uint64_t listed_from; /* the first message of the last listing, or 1 */
    size_t listing_size;
    uint64_t bytes_since_listing, garbage_bytes_at_listing;

    pthread_mutex_t lock; /* for the next four; never held while waiting for a broker */
    pthread_cond_t turn_passed;
    uint64_t turns_taken, turns_ended;
    Directory directory; /* includes what is sent and not yet confirmed */

    pthread_mutex_t sweeping;
} Files;

/* Becomes the stream's owner. Close it either way. */
bool files_open(Files *files, natsConnection *connection, const JetStreamOptions *options, Error *error);
void files_close(Files *files);

/* Sends a change, a long write as several, without waiting for it to be durable. */
bool files_change(Files *files, Change change, Error *error);
/* Waits for all changes so far. */
bool files_confirm(Files *files, Error *error);
/* The same, and then gives the brokers back the space of garbage. */
bool files_confirm_and_sweep(Files *files, Error *error);

/* Appends the names, each for g_free. */
void files_list(Files *files, GPtrArray *names);
/* 0 if there is no such file. */
uint64_t files_length(Files *files, const char *name);
uint64_t files_total_bytes(Files *files);
/* What does not exist reads as zeros. */
bool files_read(Files *files, const char *name, uint64_t offset, char *out, size_t length, Error *error);
/* Fills an empty buffer with one version of the file, or fails with ERROR_NOT_FOUND. */
bool files_load(Files *files, const char *name, Buffer *content, Error *error);
