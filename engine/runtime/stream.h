/* What is known of one stream, besides its batches. Used under the runtime's lock. */
#pragma once

#include "engine/runtime/records.h"

#include <glib.h>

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
    FieldSet *fields;             /* that the readers use; nullptr until it is next asked for */
    uint64_t untrimmed_bytes;     /* committed since retention last looked */
    bool held_past_size;          /* a reader keeps retention from bringing it down to its size */
    uint64_t leads_to_overfull;   /* the id of such a stream that its readers write to, in any number of steps; or 0 */
} Stream;

Stream *stream_new(const char *name, uint64_t id, Millis created);
void stream_free(Stream *stream);

void stream_note_input(Stream *stream, const Record *record, const InputHead *head);
/* Whether the source holds the watermark, by a batch recent enough that the hold need not be renewed. */
bool stream_has_fresh_hold(const Stream *stream, const char *source, Millis now);
void stream_note_refusal(Stream *stream, const Error *cause);
/* The counts and the sources. */
void stream_view(const Stream *stream, Arena *arena, StreamView *view);

void stream_save(const Stream *stream, Buffer *out);
/* Never nullptr; check the reader. */
Stream *stream_load(Reader *reader);
