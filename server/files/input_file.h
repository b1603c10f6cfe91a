/* A file or standard input as plain bytes, decompressed if it starts as gzip or zstd does. */
#pragma once

#include "engine/query/spec.h"

typedef struct InputFile InputFile;

/* The paths among a command's operands, which are all but the first; "-" alone if there are none. */
TextList input_paths(TextList operands);
/* Whether the watermark is held until the input ends. Standard input alone may never end. */
bool input_is_held(TextList paths, bool ordered);
/* Finds a wrong path before any work is done, and adds the file's size, where it has one, to `total`. */
bool input_check(const char *path, uint64_t *total, Error *error);

/* "-" is standard input. */
InputFile *input_file_open(const char *path, Error *error);
void input_file_close(InputFile *file);

/* Whether its bytes come when they come, as from a pipe or a terminal. */
bool input_file_is_live(const InputFile *file);
/* Of the file as it is stored. */
uint64_t input_file_position(const InputFile *file);
bool input_file_has_ended(const InputFile *file);
/* Appends up to `most` bytes, possibly none, and waits for them no longer than `patience`, which may be TIME_NEVER. */
bool input_file_read(InputFile *file, size_t most, Millis patience, Buffer *out, Error *error);
