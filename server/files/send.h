/* `tidemark send`: files or standard input to a server's stream. */
#pragma once

#include "server/options.h"

int send_events(const Options *options);
