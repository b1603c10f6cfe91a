/* One journal on a memory disk for each test. */
#pragma once

#include "engine/store/store.h"
#include "tests/support/memory_disk.h"

#include <criterion/criterion.h>

extern MemoryDisk *disk;
extern Journal *journal;
extern Error error;

void fixture_start_tiny();
void fixture_start_full_size();
void fixture_end();
/* Closes the journal if it is open. */
void shut();
bool try_reopen();
void reopen();

/* Commits `records` records of one ordinal each, with bodies of `length` bytes. Returns the last position, or 0. */
Position try_add(Topic topic, size_t length, size_t records, Millis wall, bool essential);
Position add(Topic topic, size_t length);
/* Reads the topic until its end or an error. */
size_t count_records(Topic topic, Position from);
void maintain_fully();
