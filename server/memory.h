/* The process's memory: kept from one batch to the next while busy, and given back when idle. */
#pragma once

#include <stdint.h>

/* The machine's memory, or the limit of the process's control group if that is lower. */
uint64_t memory_available();

/* Before any other thread starts. */
void memory_tune();
/* Gives free memory back to the system, including the reserve of the calling thread. */
void memory_release();

/* Processor time in microseconds. All zeros to begin with. */
typedef struct {
    int64_t at_last_look, at_last_release;
} IdleGauge;

/* To be asked every few seconds: true when the process has worked since the last release, and is now quiet. */
bool memory_release_is_due(IdleGauge *gauge);
