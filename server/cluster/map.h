/* The cluster's map: its nodes, and which of them owns each journal. A plain value, without I/O. */
#pragma once

#include "engine/base/name.h"
#include "engine/base/time.h"

enum {
    MAX_NODES = 64,
    MAX_JOURNALS = 256,
    NOBODY = -1
};

typedef struct {
    char name[NAME_SIZE];
    char instance[40]; /* tells a node from an earlier process of the same name */
    char url[320];
    char pin[64];     /* of its TLS key, as libcurl takes it; empty without TLS */
    uint64_t renewed; /* changes with each renewal of its lease */
    bool leaving;
    Millis heard; /* not stored: when this node first saw that value of `renewed`, on its own clock */
} Member;

typedef enum {
    JOURNAL_UNOWNED,
    JOURNAL_OPENING,
    JOURNAL_SERVING,
    JOURNAL_FAILED, /* its owner keeps trying to open it */
    JOURNAL_CLOSING,
    JOURNAL_STATE_COUNT
} JournalState;

typedef struct {
    int owner; /* among the members, or NOBODY */
    JournalState state;
} Placement;

typedef struct {
    char secret[80]; /* by which nodes know each other */
    int member_count, journal_count;
    Member members[MAX_NODES]; /* oldest first */
    Placement journals[MAX_JOURNALS];
    uint64_t acknowledged[MAX_JOURNALS]; /* each journal's last sequence, as of its owner's last renewal */
} Map;

const char *journal_state_name(JournalState state);

/* A stream's name up to its first colon. */
Bytes stream_prefix(const char *stream);
/* Part of the stored format: it must never change. */
int journal_of_stream(const char *stream, int journal_count);

/* With no members. */
void map_init(Map *map, int journal_count, const char *secret);
bool map_read(Map *map, Bytes text, Error *error);
void map_write(const Map *map, Buffer *out);

/* These two return NOBODY if there is none. */
int map_find_instance(const Map *map, const char *instance);
int map_find_name(const Map *map, const char *name);
/* Leaves its journals unowned, and renumbers the younger members. */
void map_remove(Map *map, int member);

/* Moves one member toward its even share: it takes unowned journals, or marks some of its own as closing. */
void map_balance(Map *map, int member);
/* Every member has its share, and no journal is on its way from one to another. */
bool map_is_settled(const Map *map);
