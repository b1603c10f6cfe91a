#include "tests/jetstream/brokers.h"

TestSuite(connect, .init = brokers_prepare, .fini = brokers_end);

/* `options.urls` lacks the port. With `words`, expects a refusal that holds them. */
static void expect(BrokerOptions options, const char *words)
{
    g_autofree char *url = g_strdup_printf("%s:%d", options.urls, brokers.ports[0]);
    options.urls = url;
    Error error = {};
    natsConnection *connection = broker_connect(&options, &error);
    natsConnection_Destroy(connection);
    cr_assert_eq(connection == nullptr, words != nullptr, "%s: %s", url, error.detail);
    cr_assert(!words || (error.kind == ERROR_INVALID && strstr(error.detail, words)), "%s: %s", url, error.detail);
    cr_assert_null(strstr(error.detail, "sesame"));
}

Test(connect, with_a_password)
{
    brokers_start(1, "authorization { user: ada, password: sesame }");
    expect((BrokerOptions){.urls = "nats://ada:sesame@127.0.0.1"}, nullptr);
    expect((BrokerOptions){.urls = "nats://ada:sesame2@127.0.0.1"}, "refused the credentials");
    expect((BrokerOptions){.urls = "nats://127.0.0.1"}, "refused the credentials");
    expect((BrokerOptions){.urls = "tls://ada:sesame@127.0.0.1"}, "TLS");
    expect((BrokerOptions){.urls = "nats://127.0.0.1", .credentials = "absent.creds"}, "absent.creds does not exist");
    expect((BrokerOptions){.urls = ",nats://127.0.0.1"}, "not valid");
}

static char *make_certificate(const char *name, const char *host)
{
    g_autofree char *command = g_strdup_printf("openssl req -x509 -newkey ed25519 -nodes -days 2 -subj /CN=%s -addext "
                                               "subjectAltName=%s -keyout %s.key -out %s.pem",
                                               name, host, name, name);
    run_in_folder(command);
    return g_strdup_printf("%s/%s.pem", brokers.folder, name);
}

Test(connect, with_certificates_on_both_sides)
{
    g_autofree char *broker = make_certificate("broker", "IP:127.0.0.1");
    g_autofree char *node = make_certificate("node", "DNS:node");
    g_autofree char *key = g_strdup_printf("%s/node.key", brokers.folder);
    brokers_start(1,
                  "tls { cert_file: broker.pem, key_file: broker.key, ca_file: node.pem, verify: true, timeout: 20 }");
    expect((BrokerOptions){.urls = "tls://127.0.0.1", .authority = broker, .certificate = node, .key = key}, nullptr);
    expect((BrokerOptions){.urls = "tls://localhost", .authority = broker, .certificate = node, .key = key}, "TLS");
    expect((BrokerOptions){.urls = "tls://127.0.0.1", .authority = node, .certificate = node, .key = key}, "TLS");
    expect((BrokerOptions){.urls = "nats://127.0.0.1", .certificate = node, .key = key}, "TLS");
    expect((BrokerOptions){.urls = "tls://127.0.0.1", .authority = broker, .certificate = node}, "with its key");
}

Test(connect, to_a_broker_that_is_down_is_worth_another_try)
{
    brokers_start(1, "");
    broker_kill(0);
    Error error;
    cr_assert_null(broker_connect(&(BrokerOptions){.urls = brokers.urls}, &error));
    cr_assert_eq(error.kind, ERROR_UNAVAILABLE);
}
