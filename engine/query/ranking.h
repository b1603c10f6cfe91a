/* `top`: holds the latest values of each window's keys, and tells how the best of them have changed. */
#pragma once

#include "engine/query/compiled.h"

typedef struct Ranking Ranking;

/* `values` end with the rank, or are nullptr for a key that has left the top. */
typedef struct {
    void (*changed)(void *context, const Firing *firing, const Value *values);
    void *context;
    Arena *scratch;
} RankingSink;

Ranking *ranking_new(const Plan *plan);
void ranking_free(Ranking *ranking);
size_t ranking_bytes(const Ranking *ranking);

/* Notes a key's new values, or with nullptr that it is no longer to be ranked. */
void ranking_offer(Ranking *ranking, const Firing *firing, const Value *values);
/* Whether the offers not yet settled are for some other window. */
bool ranking_is_on_another_window(const Ranking *ranking, Interval window);
/* Reports, best first, each key whose values or rank the offers since the last call have changed. */
void ranking_settle(Ranking *ranking, const RankingSink *sink);
/* Forgets the windows that the watermark closes. Like saving, only when settled. */
void ranking_close(Ranking *ranking, Millis watermark);

void ranking_save(const Ranking *ranking, Buffer *out);
void ranking_load(Ranking *ranking, Reader *reader);
