#include "api/handlers.h"
#include "api/json_out.h"
#include "api/version.h"

void reply_healthy(Exchange *exchange, bool disk_full)
{
    Buffer *out = reply_json(exchange, 200);
    json_open_object(out, nullptr);
    json_put_text(out, "status", disk_full ? "disk_full" : "ok");
    json_put_text(out, "version", TIDEMARK_VERSION);
    json_close_object(out);
}

/* A server whose disk is full is still ready, since reads and the deletes that make room go on. */
void get_health(Exchange *exchange)
{
    RuntimeStats stats = runtime_stats(exchange->service->runtime);
    if (stats.failed)
        reply_problem(exchange, 503, "The store has failed and the server is stopping. Its log says why.");
    else
        reply_healthy(exchange, stats.disk_full);
}

/* A node of a cluster answers before it comes to this. */
void get_cluster(Exchange *exchange)
{
    reply_problem(exchange, 404, "This server is not part of a cluster. --cluster makes it one's node.");
}
