/* Words the refusal of a batch. Each function sets the error, with its line, and returns false. */
#pragma once

#include "engine/base/bytes.h"
#include "engine/base/error.h"

bool refuse_encoding(Bytes body, Error *error);
/* What stands at `at`, where an event should start, is not an object. */
bool refuse_item(Bytes body, const char *at, Error *error);
/* The JSON that starts at `start`, an event or the array of them, goes wrong at `fault`. */
bool refuse_syntax(Bytes body, const char *start, const char *fault, Error *error);
