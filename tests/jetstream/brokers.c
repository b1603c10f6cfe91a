#include "tests/jetstream/brokers.h"

#include <arpa/inet.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

Brokers brokers;

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}, {}};
}

/* The socket stays bound and never listens, which keeps the port from anyone but a broker that asks for it. */
static int reserve_port()
{
    struct sockaddr_in address = loopback(0);
    socklen_t length = sizeof address;
    int holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    cr_assert_eq(bind(holder, (struct sockaddr *)&address, length), 0);
    cr_assert_eq(setsockopt(holder, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)), 0);
    cr_assert_eq(getsockname(holder, (struct sockaddr *)&address, &length), 0);
    return ntohs(address.sin_port);
}

static bool is_listening(int port)
{
    struct sockaddr_in address = loopback(port);
    int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool listening = connect(probe, (struct sockaddr *)&address, sizeof address) == 0;
    close(probe);
    return listening;
}

static void end_with_parent(void *unused [[maybe_unused]])
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

void broker_start(int which)
{
    g_autofree char *settings = g_strdup_printf("%d.conf", which);
    g_autofree char *on_path = g_find_program_in_path("nats-server");
    char *arguments[] = {on_path ? on_path : "/usr/sbin/nats-server", "-c", settings, nullptr};
    cr_assert(g_spawn_async(brokers.folder, arguments, nullptr, G_SPAWN_DO_NOT_REAP_CHILD, end_with_parent, nullptr,
                            &brokers.processes[which], nullptr));
    while (!is_listening(brokers.ports[which])) {
        cr_assert_eq(waitpid(brokers.processes[which], nullptr, WNOHANG), 0, "nats-server ended");
        g_usleep(10000);
    }
}

void broker_kill(int which)
{
    GPid process = brokers.processes[which];
    brokers.processes[which] = 0;
    if (process && kill(process, SIGKILL) == 0)
        waitpid(process, nullptr, 0);
}

void brokers_prepare()
{
    brokers.folder = g_dir_make_tmp("tidemark-XXXXXX", nullptr);
}

void brokers_start(int count, const char *settings)
{
    int route_ports[MOST_BROKERS];
    g_autoptr(GString) routes = g_string_new("");
    GString *urls = g_string_new("");
    for (int i = 0; i < count; i++) {
        g_string_append_printf(routes, "\"nats://127.0.0.1:%d\"\n", route_ports[i] = reserve_port());
        g_string_append_printf(urls, "%snats://127.0.0.1:%d", i ? "," : "", brokers.ports[i] = reserve_port());
    }
    brokers.count = count;
    brokers.urls = g_string_free(urls, false);
    for (int i = 0; i < count; i++) {
        g_autoptr(GString) text = g_string_new(settings);
        g_string_append_printf(text, "\nserver_name: b%d\nlisten: \"127.0.0.1:%d\"\nlog_file: \"%d.txt\"\n", i,
                               brokers.ports[i], i);
        g_string_append_printf(text, "jetstream { store_dir: \"%s/%d\" }\n", brokers.folder, i);
        if (count > 1)
            g_string_append_printf(text, "cluster { name: test, listen: \"127.0.0.1:%d\", routes: [%s] }\n",
                                   route_ports[i], routes->str);
        g_autofree char *path = g_strdup_printf("%s/%d.conf", brokers.folder, i);
        cr_assert(g_file_set_contents(path, text->str, -1, nullptr));
        broker_start(i);
    }
}

void run_in_folder(const char *command)
{
    g_auto(GStrv) arguments = g_strsplit(command, " ", -1);
    int status = -1;
    g_spawn_sync(brokers.folder, arguments, nullptr, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, nullptr, nullptr,
                 nullptr, nullptr, &status, nullptr);
    cr_assert_eq(status, 0, "%s", command);
}

void brokers_end()
{
    for (int i = 0; i < brokers.count; i++)
        broker_kill(i);
    g_spawn_sync(nullptr, (char *[]){"rm", "-r", brokers.folder, nullptr}, nullptr, G_SPAWN_SEARCH_PATH, nullptr,
                 nullptr, nullptr, nullptr, nullptr, nullptr);
    g_free(brokers.folder);
    g_free(brokers.urls);
}

natsConnection *brokers_connect()
{
    Error error;
    natsConnection *connection = broker_connect(&(BrokerOptions){.urls = brokers.urls}, &error);
    cr_assert(connection, "%s", error.detail);
    return connection;
}

jsStreamInfo *brokers_stream_info(natsConnection *connection, const char *stream)
{
    jsCtx *jetstream;
    jsStreamInfo *info = nullptr;
    cr_assert_eq(natsConnection_JetStream(&jetstream, connection, nullptr), NATS_OK);
    while (js_GetStreamInfo(&info, jetstream, stream, nullptr, nullptr) != NATS_OK ||
           (info->Cluster && !info->Cluster->Leader)) {
        jsStreamInfo_Destroy(g_steal_pointer(&info));
        g_usleep(100000);
    }
    jsCtx_Destroy(jetstream);
    return info;
}

int brokers_leader(natsConnection *connection, const char *stream)
{
    jsStreamInfo *info = brokers_stream_info(connection, stream);
    int leader = info->Cluster->Leader[1] - '0';
    jsStreamInfo_Destroy(info);
    return leader;
}
