/* Real nats-server processes on loopback, which end with the test. */
#pragma once

#include "engine/store/jetstream_store.h"

#include <criterion/criterion.h>
#include <glib.h>

enum {
    MOST_BROKERS = 3
};

typedef struct {
    char *folder;
    int count;
    int ports[MOST_BROKERS];
    GPid processes[MOST_BROKERS]; /* 0 while one is down */
    char *urls;
} Brokers;

extern Brokers brokers;

/* Makes `brokers.folder`, for files that the settings name. */
void brokers_prepare();
/* `settings` are added to each one's configuration. Returns once they accept connections. */
void brokers_start(int count, const char *settings);
void brokers_end();
void broker_start(int which);
void broker_kill(int which);

natsConnection *brokers_connect();
/* For jsStreamInfo_Destroy. Waits for the stream to have a leader. */
jsStreamInfo *brokers_stream_info(natsConnection *connection, const char *stream);
int brokers_leader(natsConnection *connection, const char *stream);
/* Runs a program to its end in `brokers.folder`. */
void run_in_folder(const char *command);
