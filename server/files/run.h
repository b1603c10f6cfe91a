/* `tidemark run`: one query over files or standard input, without a server. */
#pragma once

#include "server/options.h"

int run_offline(const Options *options);
