/* The address that the server listens on. */
#pragma once

#include "engine/base/error.h"

#include <netinet/in.h>

typedef struct {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    };
    socklen_t length;
} Address;

/* "HOST:PORT" or "[IPv6]:PORT"; ":PORT" is every IPv4 address, and a bare port is on loopback. */
bool address_parse(const char *text, Address *address, Error *error);
bool address_is_loopback(const Address *address);
/* As in a URL; for g_free. */
char *address_text(const Address *address);
/* A listening socket that does not block, or -1. A port of 0 is replaced by the one that the system chose. */
int address_listen(Address *address, Error *error);

/* Whether a Host header, with or without a port, can only mean this machine. Resolves nothing. */
bool host_is_loopback(const char *host);
