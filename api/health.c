#include "api/handlers.h"
#include "api/json_out.h"
#include "api/version.h"

/* A server whose disk is full is still ready, since reads and the deletes that make room go on. */
void get_health(Exchange *exchange)
{
    RuntimeStats stats = runtime_stats(exchange->service->runtime);
    if (stats.failed) {
        reply_problem(exchange, 503, "The store has failed and the server is stopping. Its log says why.");
        return;
    }
    Buffer *out = reply_json(exchange, 200);
    json_open_object(out, NULL);
    json_put_text(out, "status", stats.disk_full ? "disk_full" : "ok");
    json_put_text(out, "version", TIDEMARK_VERSION);
    json_close_object(out);
}
