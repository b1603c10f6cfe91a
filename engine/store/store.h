/* Where a journal keeps its bytes: segments, which grow at their end, and named objects, which are replaced whole.
 * A store knows nothing of what they hold.
 *
 * One thread at a time calls write, sync and cut, and one at a time set_aside; the rest is for any thread.
 * Every operation may fail with ERROR_IO or ERROR_UNAVAILABLE, and those that take space with ERROR_FULL. */
#pragma once

#include "engine/base/size.h"
#include "engine/store/journal.h"

#include <glib.h>

/* A stretch of the journal's positions, named by its start. */
typedef struct {
    Position start;
    uint64_t length;
} Segment;

/* What suits the medium. Only `block` is part of the stored format. */
typedef struct {
    size_t block;                               /* reads and writes are aligned to it, in memory too; a power of two */
    size_t transfer;                            /* the most to write at once, and about the most to read */
    size_t read_gap;                            /* unwanted bytes that cost less than another read */
    uint64_t smallest_segment, largest_segment; /* segments grow with the journal */
    uint64_t verified;                          /* how much before the checkpoint is checked on opening */
    uint32_t run_records, run_bytes;            /* the most that one entry of a topic's index covers */
    size_t listed_in_memory;                    /* a list up to this long always stays out of the log */
    size_t cache;                               /* for the newest records of topics that someone follows */
} StoreSizes;

#define STORE_DEFAULT_SIZES                    \
    ((StoreSizes){.block = 4 * KIB,            \
                  .transfer = 2 * MIB,         \
                  .read_gap = 32 * KIB,        \
                  .smallest_segment = MIB,     \
                  .largest_segment = 64 * MIB, \
                  .verified = 256 * MIB,       \
                  .run_records = 512,          \
                  .run_bytes = MIB,            \
                  .listed_in_memory = 64,      \
                  .cache = 4 * MIB})

typedef struct {
    /* Appends a Segment for each, in any order. Called once, first. The last may end in a torn write or in zeros. */
    bool (*list_segments)(Store *store, GArray *segments, Error *error);
    /* Durably gives the segment this length, creating it if need be, and makes it the one that is written to. */
    bool (*cut)(Store *store, Position segment, uint64_t length, Error *error);
    /* Adds to the end of that segment. After ERROR_FULL, from here or from sync, the next call is a cut. */
    bool (*write)(Store *store, Bytes data, Error *error);
    bool (*sync)(Store *store, Error *error);
    /* What does not exist reads as zeros. */
    bool (*read)(Store *store, Position segment, uint64_t offset, char *out, size_t length, Error *error);
    /* After a crash it may be back, whole. */
    bool (*remove_segment)(Store *store, Position segment, Error *error);

    /* Durably replaces the object by the parts joined, or leaves the former one. */
    bool (*save)(Store *store, const char *name, const Bytes *parts, size_t count, Error *error);
    /* Fills an empty buffer, or fails with ERROR_NOT_FOUND. */
    bool (*load)(Store *store, const char *name, Buffer *content, Error *error);
    /* Succeeds if there is no such object. */
    bool (*remove_object)(Store *store, const char *name, Error *error);
    /* Appends the names, each for g_free. */
    bool (*list_objects)(Store *store, GPtrArray *names, Error *error);

    /* Keeps this much space from everything else, until it is called with less. */
    bool (*set_aside)(Store *store, uint64_t bytes, Error *error);
    void (*close)(Store *store);
} StoreOperations;

struct Store {
    const StoreOperations *operations;
    StoreSizes sizes;
    char *location; /* in messages, a segment or an object is called LOCATION/NAME */
};

/* Sixteen hexadecimal digits and ".log". */
ShortText segment_name(Position start);
bool segment_name_parse(const char *name, Position *start);

#define STORE_FORMAT_TEXT "tidemark 1"

/* The version that such a text names, or 0. */
uint64_t store_format_version(const char *text);
/* Refuses a format that is newer than this program's. */
bool store_check_version(const char *location, uint64_t version, Error *error);
/* Sets ERROR_IO, and returns false. */
bool store_report_damage(const Store *store, const char *name, uint64_t offset, Error *error);
/* For a store that no journal has taken over. */
void store_close(Store *store);
