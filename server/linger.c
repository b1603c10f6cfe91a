#include "server/linger.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <stdatomic.h>
#include <sys/socket.h>

enum {
    MOST_LINGERING = 256,
    LINGER_SECONDS = 10,
    DISCARD_BYTES = 256 << 10
};

typedef struct {
    GSource source;
    int socket;
} Lingering;

static atomic_int lingering_count;
/* A pipe of descriptors, so that only the main thread touches its loop. It never fills, since few linger. */
static int handover[2] = {-1, -1};

static void stop_lingering(int socket)
{
    close(socket);
    lingering_count--;
}

static gboolean discard(GSource *source, [[maybe_unused]] GSourceFunc callback, [[maybe_unused]] void *context)
{
    static char ignored[DISCARD_BYTES];
    int socket = ((Lingering *)source)->socket;
    ssize_t length = recv(socket, ignored, sizeof ignored, MSG_DONTWAIT | MSG_TRUNC);
    bool still_sending = length > 0 || (length < 0 && errno == EAGAIN);
    if (still_sending && g_source_get_time(source) < g_source_get_ready_time(source))
        return G_SOURCE_CONTINUE;
    stop_lingering(socket);
    return G_SOURCE_REMOVE;
}

static gboolean watch_socket(int pipe, [[maybe_unused]] GIOCondition condition, [[maybe_unused]] void *context)
{
    static GSourceFuncs functions = {.dispatch = discard};
    int socket;
    if (read(pipe, &socket, sizeof socket) != sizeof socket)
        return G_SOURCE_CONTINUE;
    GSource *source = g_source_new(&functions, sizeof(Lingering));
    ((Lingering *)source)->socket = socket;
    g_source_add_unix_fd(source, socket, G_IO_IN);
    g_source_set_ready_time(source, g_get_monotonic_time() + (gint64)LINGER_SECONDS * G_USEC_PER_SEC);
    g_source_attach(source, nullptr);
    g_source_unref(source);
    return G_SOURCE_CONTINUE;
}

bool linger_start(Error *error)
{
    if (handover[0] >= 0)
        return true;
    if (pipe2(handover, O_NONBLOCK | O_CLOEXEC) < 0)
        return error_set(error, ERROR_IO, "cannot start the HTTP server: %s", g_strerror(errno));
    g_unix_fd_add(handover[0], G_IO_IN, watch_socket, nullptr);
    return true;
}

void linger_on(int socket)
{
    int copy = lingering_count < MOST_LINGERING ? fcntl(socket, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy < 0)
        return;
    lingering_count++;
    if (write(handover[1], &copy, sizeof copy) != sizeof copy)
        stop_lingering(copy);
}
