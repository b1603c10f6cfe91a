/* Which addresses a webhook may dial. Pure: nothing here touches the network. */
#pragma once

#include "engine/base/error.h"

#include <netinet/in.h>

/* An IPv4 range is held in its IPv4-mapped form. */
typedef struct {
    struct in6_addr start;
    unsigned bits;
} AddressRange;

enum {
    MAX_ALLOWED_RANGES = 64
};

typedef struct {
    bool allow_private; /* the server listens on loopback, so its users can reach such addresses themselves */
    AddressRange allowed[MAX_ALLOWED_RANGES];
    size_t allowed_count;
} AddressRules;

/* Adds a list such as "10.0.0.0/8, fd00::/8, 192.168.1.7". */
bool address_rules_allow(AddressRules *rules, const char *list, Error *error);
/* Judges an IPv4 or IPv6 socket address; any other kind is refused. */
bool address_rules_check(const AddressRules *rules, const struct sockaddr *address, Error *error);
/* Judges a URL's host if it is an address. A name passes: only what it resolves to can be judged. */
bool address_rules_check_host(const AddressRules *rules, const char *host, Error *error);
