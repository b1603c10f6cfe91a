/* The store in a local folder. */
#pragma once

#include "engine/store/journal.h"

/* The file system calls that the store makes, so that tests can fail them. */
typedef struct Disk Disk;

Disk *disk_real();

/* Creates the folder if need be, for its owner alone, and locks it. One of a newer format is refused untouched. */
Store *folder_store_open(Disk *disk, const char *path, Error *error);
