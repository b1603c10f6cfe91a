/* What is known of one stream, besides its batches. Used under the runtime's lock. */
#pragma once

#include "engine/runtime/records.h"

#include <glib.h>

enum {
    MAX_SOURCES = 10000
};

typedef struct {
    char name[NAME_SIZE];
    uint64_t id;
    Retention retention;
    Millis created, last_arrival;
    uint64_t batches, events, duplicates, refused;
    char *last_refusal;
    GHashTable *sources;
    GQueue sources_by_silence; /* the longest silent first */

    GPtrArray *readers, *writers; /* of Runner */
    FieldSet *fields;             /* that the readers use; NULL until it is next asked for */
    uint64_t untrimmed_bytes;     /* committed since retention last looked */
    bool held_past_size;          /* a reader keeps retention from bringing it down to its size */
} Stream;

Stream *stream_new(const char *name, uint64_t id, Millis created);
void stream_free(Stream *stream);

void stream_note_input(Stream *stream, const Record *record, const InputHead *head);
void stream_note_refusal(Stream *stream, const Error *cause);
/* The counts and the sources. */
void stream_view(const Stream *stream, Arena *arena, StreamView *view);

void stream_save(const Stream *stream, Buffer *out);
/* Never NULL; check the reader. */
Stream *stream_load(Reader *reader);
