/* Closing a socket while its client is still sending resets the connection, and the client never sees the reply. */
#pragma once

#include "engine/base/error.h"

/* On the main thread, before the first linger_on. */
bool linger_start(Error *error);
/* Keeps a copy of the socket open on the main loop, and discards what arrives until the client is done or a few
 * seconds have passed. Nothing else may read the socket any more. Any thread. */
void linger_on(int socket);
