#include "server/webhook/address_rules.h"

#include <arpa/inet.h>
#include <glib.h>
#include <string.h>

enum {
    ADDRESS_BITS = 128,
    MAPPED_BITS = 96
};

typedef struct {
    const char *range;
    const char *kind;
    bool only_when_named; /* by a range within this one, so that a wide range never opens it by accident */
} Guard;

/* The first that holds an address decides. */
static const Guard guards[] = {
    {"169.254.0.0/16", "link-local", true},
    {"fe80::/10", "link-local", true},
    {"fd00:ec2::/32", "cloud metadata", true},
    {"fd20:ce::254", "cloud metadata", true},
    {"fd00:c1::a9fe:a9fe", "cloud metadata", true},
    {"fd00:a9fe:a9fe::1", "cloud metadata", true},
    {"fd00:42::42", "cloud metadata", true},
    {"100.100.100.200", "cloud metadata", true},
    {"168.63.129.16", "cloud metadata", true},
    {"192.0.0.0/24", "reserved", true},
    {"224.0.0.0/3", "multicast or reserved", true},
    {"ff00::/8", "multicast", true},
    {"64:ff9b:1::/48", "translated", true}, /* where its IPv4 address lies is each site's choice */
    {"2001::/32", "tunnelled", true},
    {"127.0.0.0/8", "loopback", false},
    {"0.0.0.0/8", "loopback", false},
    {"::/127", "loopback", false},
    {"10.0.0.0/8", "private", false},
    {"100.64.0.0/10", "private", false},
    {"172.16.0.0/12", "private", false},
    {"192.168.0.0/16", "private", false},
    {"198.18.0.0/15", "private", false},
    {"fc00::/7", "private", false},
    {"fec0::/10", "private", false},
};

/* IPv6 ranges whose addresses lead to the IPv4 address that follows the prefix. */
static const char *const wrappers[] = {"::/96", "::ffff:0:0:0/96", "64:ff9b::/96", "2002::/16"};

static struct in6_addr map_ipv4(const void *four_bytes)
{
    struct in6_addr mapped = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
    memcpy(mapped.s6_addr + MAPPED_BITS / 8, four_bytes, 4);
    return mapped;
}

static bool range_parse(const char *text, AddressRange *range)
{
    g_autofree char *address = g_strndup(text, strcspn(text, "/"));
    const char *slash = strchr(text, '/');
    struct in_addr ipv4;
    unsigned implied = 0;
    if (inet_pton(AF_INET, address, &ipv4) == 1) {
        range->start = map_ipv4(&ipv4);
        implied = MAPPED_BITS;
    } else if (inet_pton(AF_INET6, address, &range->start) != 1) {
        return false;
    }
    guint64 bits = ADDRESS_BITS - implied;
    if (slash && !g_ascii_string_to_unsigned(slash + 1, 10, 0, ADDRESS_BITS - implied, &bits, nullptr))
        return false;
    range->bits = implied + (unsigned)bits;
    return true;
}

static AddressRange range_of(const char *valid_text)
{
    AddressRange range = {};
    range_parse(valid_text, &range);
    return range;
}

static bool range_holds(AddressRange range, const struct in6_addr *address)
{
    unsigned whole = range.bits / 8, rest = range.bits % 8;
    return memcmp(range.start.s6_addr, address->s6_addr, whole) == 0 &&
           (rest == 0 || (range.start.s6_addr[whole] ^ address->s6_addr[whole]) >> (8 - rest) == 0);
}

bool address_rules_allow(AddressRules *rules, const char *list, Error *error)
{
    g_auto(GStrv) items = g_strsplit_set(list, ", ", -1);
    for (char **item = items; *item; item++) {
        if (!**item)
            continue;
        if (rules->allowed_count == MAX_ALLOWED_RANGES)
            return error_set(error, ERROR_INVALID, "At most %d ranges can be allowed. Use wider ones.",
                             MAX_ALLOWED_RANGES);
        if (!range_parse(*item, &rules->allowed[rules->allowed_count]))
            return error_set(error, ERROR_INVALID, "\"%.64s\" is not an address or a range such as 10.0.0.0/8.", *item);
        rules->allowed_count++;
    }
    return true;
}

static struct in6_addr unwrap(struct in6_addr address)
{
    if (IN6_IS_ADDR_LOOPBACK(&address) || IN6_IS_ADDR_UNSPECIFIED(&address))
        return address;
    for (size_t i = 0; i < G_N_ELEMENTS(wrappers); i++) {
        AddressRange wrapper = range_of(wrappers[i]);
        if (range_holds(wrapper, &address))
            return map_ipv4(address.s6_addr + wrapper.bits / 8);
    }
    return address;
}

static bool is_let_through(const AddressRules *rules, const Guard *guard, const struct in6_addr *address)
{
    unsigned least_bits = guard->only_when_named ? range_of(guard->range).bits : 0;
    /* ::/0 holds the mapped form of every IPv4 address, and is not meant to name any. */
    if (IN6_IS_ADDR_V4MAPPED(address))
        least_bits = MAX(least_bits, MAPPED_BITS);
    for (size_t i = 0; i < rules->allowed_count; i++)
        if (rules->allowed[i].bits >= least_bits && range_holds(rules->allowed[i], address))
            return true;
    return rules->allow_private && !guard->only_when_named;
}

static bool refuse(const Guard *guard, const struct in6_addr *address, Error *error)
{
    char text[INET6_ADDRSTRLEN];
    if (IN6_IS_ADDR_V4MAPPED(address))
        inet_ntop(AF_INET, address->s6_addr + MAPPED_BITS / 8, text, sizeof text);
    else
        inet_ntop(AF_INET6, address, text, sizeof text);
    return error_set(error, ERROR_INVALID,
                     "%s is a %s address. To let webhooks reach it, start the server with --webhook-allow %s.", text,
                     guard->kind, text);
}

static bool check(const AddressRules *rules, struct in6_addr dialled, Error *error)
{
    struct in6_addr address = unwrap(dialled);
    for (const Guard *guard = guards; guard < guards + G_N_ELEMENTS(guards); guard++)
        if (range_holds(range_of(guard->range), &address))
            return is_let_through(rules, guard, &address) || refuse(guard, &address, error);
    return true;
}

bool address_rules_check(const AddressRules *rules, const struct sockaddr *address, Error *error)
{
    if (address->sa_family == AF_INET)
        return check(rules, map_ipv4(&((const struct sockaddr_in *)address)->sin_addr), error);
    if (address->sa_family == AF_INET6)
        return check(rules, ((const struct sockaddr_in6 *)address)->sin6_addr, error);
    return error_set(error, ERROR_INVALID, "Webhooks reach only IPv4 and IPv6 addresses.");
}

bool address_rules_check_host(const AddressRules *rules, const char *host, Error *error)
{
    g_autofree char *bare = host[0] == '[' ? g_strndup(host + 1, strcspn(host + 1, "]")) : g_strdup(host);
    AddressRange literal;
    return !range_parse(bare, &literal) || check(rules, literal.start, error);
}
