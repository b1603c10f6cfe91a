/* The rules for addresses other than loopback, which the HTTP tests never listen on. */
#include "server/access.h"
#include "server/address.h"

#include <criterion/criterion.h>
#include <glib.h>

static bool needs_token_on(const char *listen)
{
    Address address;
    Access access;
    Error error;
    cr_assert(address_parse(listen, &address, &error), "%s", error.detail);
    cr_assert(access_init(&access, &(Options){}, address_is_loopback(&address), &error));
    bool needs_token = access.needs_token;
    access_free(&access);
    return needs_token;
}

Test(access, loopback_needs_no_token)
{
    const char *addresses[] = {"127.0.0.1:7171", "127.8.9.1:0", "[::1]:7171", "7171"};
    for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++)
        cr_expect_not(needs_token_on(addresses[i]), "%s", addresses[i]);
}

Test(access, every_other_address_needs_one)
{
    const char *addresses[] = {"0.0.0.0:7171", ":7171",       "[::]:7171",
                               "192.0.2.1:80", "128.0.0.1:1", "[2001:db8::1]:443"};
    for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++)
        cr_expect(needs_token_on(addresses[i]), "%s", addresses[i]);
}

Test(access, an_address_prints_as_in_a_url)
{
    const char *forms[][2] = {{":80", "0.0.0.0:80"}, {"[0::1]:1", "[::1]:1"}, {"9", "127.0.0.1:9"}};
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        Address address;
        Error error;
        cr_assert(address_parse(forms[i][0], &address, &error));
        g_autofree char *text = address_text(&address);
        cr_expect_str_eq(text, forms[i][1]);
    }
}
