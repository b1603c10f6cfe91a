/* A disk in memory that holds one folder, loses power, fails calls and fills up. For any thread.
 *
 * A crash in the middle of a run:
 *     memory_disk_fail_from(disk, memory_disk_calls(disk) + n);   the machine dies at the nth call from now
 *     ... run until something fails, and close the journal ...
 *     memory_disk_lose_power(disk, seed);
 *     ... open it again ... */
#pragma once

#include "engine/store/folder_store.h"

typedef struct MemoryDisk MemoryDisk;

MemoryDisk *memory_disk_new();
void memory_disk_free(MemoryDisk *disk);
/* For folder_store_open, with any path. */
Disk *memory_disk_interface(MemoryDisk *disk);
/* Opens the folder store on it, with store_make_tiny applied. */
Store *memory_disk_open_tiny(MemoryDisk *disk, Error *error);
/* Shrinks a store's thresholds, before a journal takes it over, so that a few dozen small commits bring about
 * segments, checkpoints, trimming and compaction. */
void store_make_tiny(Store *store);

/* How many calls that could fail it has had. The first is number 1. */
uint64_t memory_disk_calls(MemoryDisk *disk);
/* Fails that one call with an errno such as EIO or ENOSPC. A write that fails is half done, and a sync that fails
 * drops what it should have written, so that repeating it would succeed and save nothing. */
void memory_disk_fail_call(MemoryDisk *disk, uint64_t number, int code);
/* Fails that call and every later one with EIO, and changes nothing more, as if the process had died there. */
void memory_disk_fail_from(MemoryDisk *disk, uint64_t number);
/* Whether a planned failure has happened. */
bool memory_disk_has_failed(MemoryDisk *disk);
/* Forgets planned failures and keeps what was not synced, as when only the process died. */
void memory_disk_heal(MemoryDisk *disk);
/* Heals it, and by the seed keeps, drops or tears each write and change of the folder that was not synced.
 * Everything must be closed. */
void memory_disk_lose_power(MemoryDisk *disk, uint32_t seed);

/* Growing the files beyond this total fails with ENOSPC. UINT64_MAX at first. */
void memory_disk_set_capacity(MemoryDisk *disk, uint64_t bytes);
uint64_t memory_disk_used(MemoryDisk *disk);
uint64_t memory_disk_bytes_read(MemoryDisk *disk);

/* The names of the files in order, for g_strfreev. */
char **memory_disk_names(MemoryDisk *disk);
/* A file's content until its next change; `data` is nullptr if there is no such file. */
Bytes memory_disk_content(MemoryDisk *disk, const char *name);
/* Durably replaces or creates a file, or with nullptr `data` removes it. */
void memory_disk_put(MemoryDisk *disk, const char *name, Bytes content);
