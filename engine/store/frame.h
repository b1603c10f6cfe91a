/* A record as it is stored:
 *
 *   fixed64 checksum | topic, type, count, ordinal | signed wall, service | head length, head | body length | body
 *
 * The checksum covers everything between itself and the body, and is seeded with the body's hash and the record's
 * position. So a body is hashed once, and a frame checks out only as the record at that position, wherever it lies. */
#pragma once

#include "engine/base/codec.h"
#include "engine/store/journal.h"

/* Appends all but the body. */
void frame_put_prefix(Buffer *out, const Record *record);
/* Reads the frame of the record at `position`, which then points into the reader's bytes. False if it is damaged. */
bool frame_get(Reader *reader, Position position, Record *record);
