#include "server/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <glib.h>
#include <netdb.h>
#include <stdint.h>
#include <unistd.h>

/* Of a name's addresses IPv4 is preferred, since that is where clients look for "localhost" without fail. */
static bool resolve(const char *host, const char *port, Address *address, Error *error)
{
    struct addrinfo *found;
    int failure = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (failure)
        return error_set(error, ERROR_INVALID, "--listen: cannot resolve \"%s\": %s", host, gai_strerror(failure));
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next)
        chosen = chosen->ai_next;
    *address = (Address){.length = chosen->ai_addrlen};
    memcpy(&address->v6, chosen->ai_addr, chosen->ai_addrlen);
    freeaddrinfo(found);
    return true;
}

bool address_parse(const char *text, Address *address, Error *error)
{
    const char *colon = strrchr(text, ':');
    const char *port = colon ? colon + 1 : text;
    size_t length = colon ? (size_t)(colon - text) : 0;
    bool bracketed = length > 2 && text[0] == '[' && text[length - 1] == ']';
    g_autofree char *host = bracketed ? g_strndup(text + 1, length - 2) : g_strndup(text, length);
    if (!g_ascii_string_to_unsigned(port, 10, 0, UINT16_MAX, nullptr, nullptr) || (!bracketed && strpbrk(host, ":/")))
        return error_set(error, ERROR_INVALID, "--listen: \"%s\" is not of the form 127.0.0.1:7171 or [::1]:7171",
                         text);
    if (!colon)
        return resolve("127.0.0.1", port, address, error);
    return resolve(*host ? host : "0.0.0.0", port, address, error);
}

bool address_is_loopback(const Address *address)
{
    if (address->any.sa_family == AF_INET)
        return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

char *address_text(const Address *address)
{
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getnameinfo(&address->any, address->length, host, sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    return g_strdup_printf(address->any.sa_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

int address_listen(Address *address, Error *error)
{
    int listener = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener >= 0 && setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(listener, &address->any, address->length) == 0 && listen(listener, INT_MAX) == 0 &&
        getsockname(listener, &address->any, &address->length) == 0)
        return listener;
    const char *cause = g_strerror(errno);
    g_autofree char *text = address_text(address);
    error_set(error, ERROR_IO, "cannot listen on %s: %s; choose another address with --listen", text, cause);
    if (listener >= 0)
        close(listener);
    return -1;
}

bool host_is_loopback(const char *host)
{
    bool bracketed = host[0] == '[';
    const char *start = host + bracketed;
    size_t length = strcspn(start, bracketed ? "]" : ":");
    char name[NI_MAXHOST];
    if (length >= sizeof name)
        return false;
    for (size_t i = 0; i < length; i++)
        name[i] = g_ascii_tolower(start[i]);
    name[length] = '\0';
    Address address = {};
    address.any.sa_family = bracketed ? AF_INET6 : AF_INET;
    void *number = bracketed ? (void *)&address.v6.sin6_addr : (void *)&address.v4.sin_addr;
    if (inet_pton(address.any.sa_family, name, number) == 1)
        return address_is_loopback(&address);
    return strcmp(name, "localhost") == 0 || g_str_has_suffix(name, ".localhost");
}
