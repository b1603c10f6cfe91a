#include "server/linger.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <stdatomic.h>
#include <stdbool.h>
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

static gboolean discard(GSource *source, G_GNUC_UNUSED GSourceFunc callback, G_GNUC_UNUSED void *context)
{
    static char ignored[DISCARD_BYTES];
    int socket = ((Lingering *)source)->socket;
    ssize_t length = recv(socket, ignored, sizeof ignored, MSG_DONTWAIT | MSG_TRUNC);
    bool still_sending = length > 0 || (length < 0 && errno == EAGAIN);
    if (still_sending && g_source_get_time(source) < g_source_get_ready_time(source))
        return G_SOURCE_CONTINUE;
    close(socket);
    lingering_count--;
    return G_SOURCE_REMOVE;
}

static gboolean watch_socket(void *context)
{
    static GSourceFuncs functions = {.dispatch = discard};
    GSource *source = g_source_new(&functions, sizeof(Lingering));
    ((Lingering *)source)->socket = GPOINTER_TO_INT(context);
    g_source_add_unix_fd(source, GPOINTER_TO_INT(context), G_IO_IN);
    g_source_set_ready_time(source, g_get_monotonic_time() + (gint64)LINGER_SECONDS * G_USEC_PER_SEC);
    g_source_attach(source, NULL);
    g_source_unref(source);
    return G_SOURCE_REMOVE;
}

void linger_on(int socket)
{
    int copy = lingering_count < MOST_LINGERING ? fcntl(socket, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy < 0)
        return;
    lingering_count++;
    g_idle_add_full(G_PRIORITY_DEFAULT, watch_socket, GINT_TO_POINTER(copy), NULL);
}
