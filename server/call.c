/* libmicrohttpd calls once with the headers, once for each piece of the body, and then without a piece until a reply
 * is queued. A reply can be queued on the first call, which also closes the connection, or on those last ones.
 *
 *     headers ─┬─ RECEIVING ── ANSWERING: the handler, its waits, the reply
 *              │      │             │
 *              └── REFUSED ─────────┘   the reply is ready, and the rest of the body is thrown away
 *
 * A request whose headers are refused is answered at once if it has a body, so that nobody waits for a useless upload.
 * A body's share of the site's `upload_bytes` is held until the handler has taken the body or the call ends. */
#include "server/call.h"

#include "engine/base/size.h"
#include "server/linger.h"

enum {
    /* Bodies up to this size are outside the budget, so that large uploads cannot lock small requests out. */
    SMALL_BODY = 16 << 10,
    /* Bytes a millisecond that an upload must average, beyond one timeout, so that a trickle cannot hold the budget. */
    SLOWEST_UPLOAD = 8,
    MOST_DISCARDED = 256 << 20,
    /* For a connection past the limit to make its request, before it must leave its place to the next. */
    SURPLUS_TIMEOUT_SECONDS = 2,
    STREAM_BLOCK = 16 << 10
};

typedef enum {
    CALL_RECEIVING,
    CALL_REFUSED,
    CALL_ANSWERING
} Phase;

typedef struct {
    Visit visit; /* first, so that an exchange leads to its call */
    Site *site;
    Phase phase;
    Millis began;
    uint64_t declared; /* by Content-Length, or 0 */
    uint64_t received;
    size_t longest_piece;
    uint64_t room;     /* that the body has */
    uint64_t budgeted; /* of that, what counts toward `upload_bytes` */
    size_t streamed;   /* of the reply's body so far */
    bool cut_short;    /* answered before its body was read */
} Call;

static const char *find_header(const Exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(((const Visit *)exchange)->connection, MHD_HEADER_KIND, name);
}

static const Transport transport = {.header = find_header, .wake = worker_wake};

/* ---- Connections ---- */

/* A connection's state is set if it came past the limit. */
void call_on_connection(void *context, struct MHD_Connection *connection, void **state,
                        enum MHD_ConnectionNotificationCode event)
{
    Site *site = context;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        site->connections--;
    } else if (++site->connections > site->max_connections) {
        *state = site;
        MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, SURPLUS_TIMEOUT_SECONDS);
    }
}

static bool is_past_limit(const Call *call)
{
    return MHD_get_connection_info(call->visit.connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static bool check_connection(Call *call)
{
    Exchange *exchange = &call->visit.exchange;
    if (worker_is_stopping(call->visit.worker))
        reply_problem(exchange, 503, "The server is stopping. Try again once it is back.");
    else if (is_past_limit(call))
        reply_problem(exchange, 503,
                      "The server is at its limit of %" G_GUINT64_FORMAT " connections. Reuse or close some, or raise "
                      "--max-connections.",
                      call->site->max_connections);
    else
        return true;
    reply_header(exchange, "Connection", "close");
    return false;
}

/* ---- The body ---- */

static void release_budget(Call *call)
{
    if (call->budgeted)
        call->site->upload_bytes -= call->budgeted;
    call->budgeted = 0;
}

static bool claim_budget(Call *call, uint64_t room)
{
    uint64_t more = room - call->budgeted;
    call->budgeted = room;
    if (atomic_fetch_add(&call->site->upload_bytes, more) + more <= call->site->max_uploads)
        return true;
    release_budget(call);
    Error cause;
    error_set(&cause, ERROR_BUSY,
              "Other uploads fill the %s of --max-uploads. Nothing was stored: send this again in a moment.",
              size_text(call->site->max_uploads).text);
    return route_refuse(&call->visit.exchange, &cause);
}

/* A body of known length gets its room once; one that comes in chunks doubles it. */
static bool make_room(Call *call, uint64_t length)
{
    Exchange *exchange = &call->visit.exchange;
    if (length <= call->room)
        return true;
    uint64_t limit = route_body_limit(exchange);
    if (length > limit)
        return route_refuse_as_too_large(exchange);
    uint64_t room = CLAMP(2 * call->room, length, limit);
    if (room > SMALL_BODY && !claim_budget(call, room))
        return false;
    Buffer *body = &exchange->request.body;
    body->capacity = room + BATCH_PADDING + 1;
    body->data = g_realloc(body->data, body->capacity);
    call->room = room;
    return true;
}

/* After a short read libmicrohttpd waits for the socket's next event, so it misses a close that came with the data. */
static bool is_abandoned(Call *call, size_t piece_length)
{
    bool may_be_short = piece_length != call->longest_piece;
    call->longest_piece = MAX(call->longest_piece, piece_length);
    return may_be_short && call->received < call->declared &&
           recv(visit_socket(&call->visit), &(char){}, 1, MSG_PEEK | MSG_DONTWAIT) == 0;
}

/* Returns false to drop the connection. */
static bool receive(Call *call, Bytes piece)
{
    Buffer *body = &call->visit.exchange.request.body;
    call->received += piece.length;
    if (call->phase == CALL_RECEIVING && make_room(call, call->received)) {
        buffer_append(body, piece.data, piece.length);
    } else {
        call->phase = CALL_REFUSED;
        buffer_free(body);
        release_budget(call);
        if (call->received > call->room + MOST_DISCARDED)
            return false;
    }
    Millis allowed = call->site->client_timeout + (Millis)(call->received / SLOWEST_UPLOAD);
    return worker_now(call->visit.worker) - call->began <= allowed && !is_abandoned(call, piece.length);
}

/* ---- The reply ---- */

/* Runs the step that a finished wait asked for. Returns false if the exchange waits, in which case it is parked. */
static bool carry_on(Call *call)
{
    Exchange *exchange = &call->visit.exchange;
    if (call->visit.parked)
        return false;
    if (!exchange->waiting)
        return true;
    exchange->waiting = false;
    if (exchange->wait.resume)
        exchange->wait.resume(exchange);
    if (exchange->waiting)
        worker_park(&call->visit);
    return !call->visit.parked;
}

static ssize_t read_stream(void *context, [[maybe_unused]] uint64_t position, char *out, size_t room)
{
    Call *call = context;
    Exchange *exchange = &call->visit.exchange;
    Reply *reply = &exchange->reply;
    if (!carry_on(call))
        return 0;
    while (call->streamed == reply->body.length) {
        if (!reply->more)
            return reply->broken ? MHD_CONTENT_READER_END_WITH_ERROR : MHD_CONTENT_READER_END_OF_STREAM;
        reply->body.length = call->streamed = 0;
        reply->more(exchange);
        if (exchange->waiting) {
            worker_park(&call->visit);
            return 0;
        }
    }
    size_t length = MIN(room, reply->body.length - call->streamed);
    memcpy(out, reply->body.data + call->streamed, length);
    call->streamed += length;
    return (ssize_t)length;
}

static enum MHD_Result send_reply(Call *call)
{
    Exchange *exchange = &call->visit.exchange;
    const Reply *reply = &exchange->reply;
    struct MHD_Response *response =
        reply->more ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK, read_stream, call, nullptr)
                    : MHD_create_response_from_buffer(reply->body.length, reply->body.data, MHD_RESPMEM_PERSISTENT);
    if (!response)
        return MHD_NO;
    /* libmicrohttpd ends a chunked reply with an empty chunk even for HEAD, where it would be taken for the start of
     * the next reply. This flag makes it close the connection instead. */
    if (reply->more && strcmp(exchange->request.method, "HEAD") == 0)
        MHD_set_response_options(response, MHD_RF_HTTP_VERSION_1_0_ONLY, MHD_RO_END);
    access_add_cors_headers(call->site->access, exchange);
    for (size_t i = 0; i < reply->header_count; i++)
        MHD_add_response_header(response, reply->headers[i].name, reply->headers[i].value);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    enum MHD_Result queued = MHD_queue_response(call->visit.connection, reply->status, response);
    MHD_destroy_response(response);
    return queued;
}

/* The body of a GET means nothing, and a reader that waits would hold on to it, and to its budget, without end. */
static void dispatch(Exchange *exchange)
{
    if (strcmp(exchange->route->method, "GET") == 0)
        buffer_free(&exchange->request.body);
    exchange->service->dispatch(exchange);
}

static enum MHD_Result answer(Call *call)
{
    Exchange *exchange = &call->visit.exchange;
    if (call->phase == CALL_ANSWERING)
        return carry_on(call) ? send_reply(call) : MHD_YES;
    if (call->phase == CALL_RECEIVING)
        dispatch(exchange);
    call->phase = CALL_ANSWERING;
    worker_count_owed(call->visit.worker, +1);
    if (!exchange->request.body.data)
        release_budget(call);
    if (!exchange->waiting)
        return send_reply(call);
    worker_park(&call->visit);
    return MHD_YES;
}

/* ---- The headers ---- */

static enum MHD_Result take_parameter(void *context, [[maybe_unused]] enum MHD_ValueKind kind, const char *name,
                                      const char *value)
{
    return route_take_parameter(context, name, value) ? MHD_YES : MHD_NO;
}

/* Returns false with the reply filled in. */
static bool admit(Call *call)
{
    Exchange *exchange = &call->visit.exchange;
    const Access *access = call->site->access;
    if (!check_connection(call) || !access_check_site(access, exchange) || !route_find(exchange) ||
        !access_check_right(access, exchange, exchange->route->right))
        return false;
    MHD_get_connection_values(call->visit.connection, MHD_GET_ARGUMENT_KIND, take_parameter, exchange);
    return exchange->reply.status == 0 && route_check_encoding(exchange);
}

static enum MHD_Result begin(Call *call)
{
    const Exchange *exchange = &call->visit.exchange;
    bool chunked = request_header(exchange, "Transfer-Encoding") != nullptr;
    const char *declared = request_header(exchange, "Content-Length");
    call->declared = declared && !chunked ? g_ascii_strtoull(declared, nullptr, 10) : 0;
    if (admit(call) && make_room(call, call->declared))
        return MHD_YES;
    call->phase = CALL_REFUSED;
    call->cut_short = chunked || call->declared > 0;
    return call->cut_short ? answer(call) : MHD_YES;
}

enum MHD_Result call_on_request(void *context, struct MHD_Connection *connection, const char *path, const char *method,
                                [[maybe_unused]] const char *version, const char *upload, size_t *upload_size,
                                void **state)
{
    Call *call = *state;
    if (!call) {
        Site *site = worker_site(context);
        *state = call = g_new(Call, 1);
        *call = (Call){.visit = {.connection = connection, .worker = context}, .site = site};
        call->visit.exchange =
            (Exchange){.transport = &transport, .service = site->service, .request = {.method = method, .path = path}};
        call->began = worker_now(context);
        return begin(call);
    }
    if (*upload_size == 0)
        return answer(call);
    Bytes piece = {upload, *upload_size};
    *upload_size = 0;
    return receive(call, piece) ? MHD_YES : MHD_NO;
}

void call_on_completed([[maybe_unused]] void *context, [[maybe_unused]] struct MHD_Connection *connection, void **state,
                       enum MHD_RequestTerminationCode reason)
{
    Call *call = g_steal_pointer(state);
    if (!call)
        return;
    g_assert(!call->visit.parked);
    if (call->cut_short && reason == MHD_REQUEST_TERMINATED_COMPLETED_OK)
        linger_on(visit_socket(&call->visit));
    if (call->phase == CALL_ANSWERING)
        worker_count_owed(call->visit.worker, -1);
    release_budget(call);
    exchange_free(&call->visit.exchange);
    g_free(call);
}
