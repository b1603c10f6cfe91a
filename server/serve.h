/* `tidemark serve`. */
#pragma once

#include "server/options.h"

/* Returns the exit code. */
int serve(const Options *options);
