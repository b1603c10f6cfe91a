/* Which journal each query's name belongs to. For any thread; a call may wait for the brokers. */
#pragma once

#include "server/cluster/register.h"

#include <glib.h>
#include <pthread.h>

typedef struct {
    Register claims;
    pthread_mutex_t lock;
    GHashTable *remembered;
} Names;

typedef struct {
    int journal; /* or NOBODY */
    uint64_t revision;
} Claim;

/* The caller opens and closes `claims`. */
void names_init(Names *names);
void names_free(Names *names);

/* Asks the brokers. */
bool names_look_up(Names *names, const char *name, Claim *claim, Error *error);
/* Asks them only for a name that is not remembered, so the answer may be out of date. */
bool names_recall(Names *names, const char *name, int *journal, Error *error);
void names_forget(Names *names, const char *name);

/* ERROR_CONFLICT if the name is claimed. */
bool names_claim(Names *names, const char *name, int journal, Error *error);
bool names_release(Names *names, const char *name, Claim claim, Error *error);
