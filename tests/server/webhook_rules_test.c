#include "server/webhook/cycle.h"

#include <criterion/criterion.h>
#include <unistd.h>

static bool allows(bool allow_private, const char *named, const char *host)
{
    AddressRules rules = {.allow_private = allow_private};
    Error error;
    cr_assert(address_rules_allow(&rules, named, &error), "%s", error.detail);
    return address_rules_check_host(&rules, host, &error);
}

Test(webhook_address, public_addresses_and_names_always_pass)
{
    const char *hosts[] = {"203.0.113.9",   "172.15.255.255",     "172.32.0.0",         "100.128.0.1", "169.255.0.1",
                           "[2001:db8::1]", "::ffff:203.0.113.9", "64:ff9b::cb00:7109", "example.com"};
    for (size_t i = 0; i < G_N_ELEMENTS(hosts); i++)
        cr_expect(allows(false, "", hosts[i]), "%s", hosts[i]);
}

Test(webhook_address, private_addresses_need_a_loopback_server_or_a_range)
{
    const char *hosts[] = {"127.0.0.1",      "127.255.0.9",      "0.0.0.0",      "10.1.2.3",   "172.16.0.0",
                           "172.31.255.255", "192.168.0.1",      "100.64.0.1",   "[::1]",      "::",
                           "fd12::1",        "::ffff:127.0.0.1", "::ffff:a00:1", "::10.0.0.1", "64:ff9b::7f00:1",
                           "2002:c0a8:1::",  "::ffff:0:10.0.0.1"};
    for (size_t i = 0; i < G_N_ELEMENTS(hosts); i++) {
        cr_expect_not(allows(false, "", hosts[i]), "%s", hosts[i]);
        cr_expect(allows(true, "", hosts[i]), "%s", hosts[i]);
        cr_expect(allows(false, "0.0.0.0/0, ::/0", hosts[i]), "%s", hosts[i]);
    }
}

Test(webhook_address, link_local_and_metadata_addresses_need_their_own_range)
{
    const char *hosts[] = {
        "169.254.169.254", "::ffff:169.254.169.254", "64:ff9b::a9fe:a9fe", "2002:a9fe:a9fe::1",  "fe80::1",
        "febf::1",         "fd00:ec2::254",          "fd20:ce::254",       "fd00:c1::a9fe:a9fe", "fd00:a9fe:a9fe::1",
        "fd00:42::42",     "100.100.100.200",        "224.0.0.1",          "255.255.255.255",    "ff02::1",
        "2001:0:1::1"};
    for (size_t i = 0; i < G_N_ELEMENTS(hosts); i++)
        cr_expect_not(allows(true, "0.0.0.0/0,::/0,fc00::/7", hosts[i]), "%s", hosts[i]);
    cr_expect(allows(false, "169.254.0.0/16", "169.254.7.7"));
    cr_expect(allows(false, "169.254.7.7", "::ffff:169.254.7.7"));
    cr_expect_not(allows(true, "169.254.7.7", "169.254.7.8"));
    cr_expect(allows(false, "fe80::/64", "[fe80::1]"));
}

Test(webhook_address, a_range_ends_at_its_prefix)
{
    cr_expect(allows(false, "10.0.0.0/9", "10.127.255.255"));
    cr_expect_not(allows(false, "10.0.0.0/9", "10.128.0.0"));
    cr_expect_not(allows(false, "::/0", "10.0.0.1"));
    cr_expect_not(allows(false, "127.0.0.1", "::1"));
}

Test(webhook_address, socket_addresses_are_judged_alike)
{
    AddressRules rules = {};
    Error error;
    struct sockaddr_in ipv4 = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr_in6 ipv6 = {.sin6_family = AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    cr_expect_not(address_rules_check(&rules, (struct sockaddr *)&ipv6, &error));
    cr_expect_not(address_rules_check(&rules, &(struct sockaddr){.sa_family = AF_UNIX}, &error));
    cr_expect_not(address_rules_check(&rules, (struct sockaddr *)&ipv4, &error));
    cr_expect_not_null(strstr(error.detail, "--webhook-allow 127.0.0.1"));
    rules.allow_private = true;
    cr_expect(address_rules_check(&rules, (struct sockaddr *)&ipv4, &error));
}

Test(webhook_address, malformed_ranges_are_refused)
{
    const char *lists[] = {"10.0.0.0/33", "10.0.0/8", "example.com", "::/129", "10.0.0.0/", "10.0.0.0/-1"};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        AddressRules rules = {};
        Error error;
        cr_expect_not(address_rules_allow(&rules, lists[i], &error), "%s", lists[i]);
    }
}

Test(webhook_backoff, doubles_from_a_second_to_five_minutes)
{
    cr_expect_eq(webhook_backoff(1, 0, 0), SECOND);
    cr_expect_eq(webhook_backoff(1, 0, 1), 800);
    cr_expect_eq(webhook_backoff(4, 0, 0), 8 * SECOND);
    cr_expect_eq(webhook_backoff(10, 0, 0), 5 * MINUTE);
    cr_expect_eq(webhook_backoff(UINT64_MAX, 0, 1), 4 * MINUTE);
    cr_expect_eq(webhook_backoff(1, 20 * MINUTE, 1), 20 * MINUTE);
    cr_expect_eq(webhook_backoff(4, SECOND, 0), 8 * SECOND);
}

static void keep_outcome(void *context, const DeliveryOutcome *outcome)
{
    *(DeliveryOutcome *)context = *outcome;
}

Test(webhook_attempt, a_name_is_judged_by_the_address_that_is_dialled)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t length = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    cr_assert(bind(listener, (struct sockaddr *)&address, length) == 0 && listen(listener, 1) == 0 &&
              getsockname(listener, (struct sockaddr *)&address, &length) == 0);
    g_autofree char *request =
        g_strdup_printf("{\"url\": \"http://localhost:%d/\", \"timeout\": \"5s\"}", ntohs(address.sin_port));
    Error error;
    WebhookSettings *settings = webhook_settings_read("q", bytes_of(request), &error);
    cr_assert_not_null(settings, "%s", error.detail);

    WebhookOptions public_only = {};
    DeliveryOutcome outcome = {};
    Message message = message_for_test(settings);
    Attempt *attempt = attempt_new(&public_only, settings, &message, (OutcomeHandler){keep_outcome, &outcome});
    CURLM *multi = curl_multi_init();
    attempt_start(attempt, multi);
    for (int running = 1; running; curl_multi_perform(multi, &running))
        curl_multi_poll(multi, nullptr, 0, 100, nullptr);
    attempts_conclude(multi);
    cr_expect_not_null(strstr(outcome.error, "is a loopback address"), "%s", outcome.error);
    cr_expect_eq(accept(listener, nullptr, nullptr), -1);

    attempt_free(attempt);
    curl_multi_cleanup(multi);
    webhook_settings_free(settings);
    close(listener);
}
