/* Serving the files that are part of the program. */
#include "api/embedded.h"

#include "api/handlers.h"

#include <glib.h>

/* Nothing inline, nothing from elsewhere, no framing, and no way for a string to become markup. */
static const char POLICY[] = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
                             "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
                             "require-trusted-types-for 'script'";

static const char *content_type_of(const char *path)
{
    static const Field types[] = {{".html", "text/html; charset=utf-8"},
                                  {".css", "text/css; charset=utf-8"},
                                  {".js", "text/javascript; charset=utf-8"},
                                  {".svg", "image/svg+xml"}};
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (g_str_has_suffix(path, types[i].name))
            return types[i].value;
    return "application/octet-stream";
}

static const EmbeddedFile *find_file(const char *path)
{
    for (const EmbeddedFile *file = embedded_files; file->path; file++)
        if (strcmp(file->path, path) == 0)
            return file;
    return nullptr;
}

static void reply_file(Exchange *exchange, const char *path)
{
    const EmbeddedFile *file = find_file(path);
    if (!file) {
        reply_problem(exchange, 404, "The dashboard has no file %.200s. It starts at /.", exchange->request.path);
        return;
    }
    const char *cached = request_header(exchange, "If-None-Match");
    if (cached && strstr(cached, file->etag))
        reply_begin(exchange, 304, nullptr);
    else
        buffer_append(reply_begin(exchange, 200, content_type_of(path)), file->data, file->length);
    reply_header(exchange, "ETag", file->etag);
    reply_header(exchange, "Cache-Control", "no-cache"); /* so that an upgrade shows at once */
    reply_header(exchange, "Content-Security-Policy", POLICY);
}

void get_dashboard(Exchange *exchange)
{
    reply_file(exchange, "web/index.html");
}

void get_dashboard_file(Exchange *exchange)
{
    const char *const *parts = exchange->request.captures;
    reply_file(exchange, exchange_printf(exchange, "web/%s/%s", parts[0], parts[1]));
}

void get_openapi(Exchange *exchange)
{
    const EmbeddedFile *file = find_file("api/openapi.json");
    buffer_append(reply_json(exchange, 200), file->data, file->length);
}
