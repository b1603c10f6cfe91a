/* The most that libmicrohttpd can do: reads each request and answers "{}". Prints its loopback port, then serves. */
#include <arpa/inet.h>
#include <microhttpd.h>
#include <stdio.h>
#include <unistd.h>

static enum MHD_Result answer(void *reply, struct MHD_Connection *connection, [[maybe_unused]] const char *url,
                              [[maybe_unused]] const char *method, [[maybe_unused]] const char *version,
                              [[maybe_unused]] const char *upload, size_t *upload_size, void **begun)
{
    if (*begun && *upload_size == 0)
        return MHD_queue_response(connection, MHD_HTTP_OK, reply);
    *begun = reply;
    *upload_size = 0;
    return MHD_YES;
}

int main()
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct MHD_Response *reply = MHD_create_response_from_buffer(2, "{}", MHD_RESPMEM_PERSISTENT);
    struct MHD_Daemon *server = MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD, 0, nullptr, nullptr, answer, reply,
                                                 MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_THREAD_POOL_SIZE,
                                                 (unsigned)sysconf(_SC_NPROCESSORS_ONLN), MHD_OPTION_END);
    if (!server)
        return 1;
    printf("%d\n", MHD_get_daemon_info(server, MHD_DAEMON_INFO_BIND_PORT)->port);
    fflush(stdout);
    return pause();
}
