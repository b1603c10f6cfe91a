/* Takes each request to the journal that it is about, on this node or another.
 *
 * A request from a client is held and routed again for a few seconds if its journal is between owners, so a handover
 * shows as a pause. A request from a node is answered here or turned back, and never passed on. */
#include "api/handlers.h"
#include "api/routes.h"
#include "server/access.h"
#include "server/cluster/gather.h"
#include "server/cluster/guest.h"
#include "server/cluster/node.h"

enum {
    LONGEST_HOLD = 3 * SECOND,
    FIRST_PAUSE = 2,
    LONGEST_PAUSE = 100
};

typedef enum {
    ABOUT_NOTHING, /* needs no journal */
    ABOUT_STREAM,
    ABOUT_QUERY,
    ABOUT_DELETION,
    ABOUT_DEFINITION,
    ABOUT_PREVIEW,
    ABOUT_LISTS,
    ABOUT_METRICS,
    ABOUT_HEALTH,
    ABOUT_CLUSTER
} Subject;

/* The exchange's state until a handler runs. */
typedef struct {
    Cluster *cluster;
    Subject subject;
    const char *query;  /* or nullptr */
    const char *stream; /* one of those that it is about, or nullptr */
    Millis give_up_at, pause;
} Passage;

static Subject subject_of(const Route *route)
{
    static const struct {
        Step handler;
        Subject subject;
    } special[] = {
        {post_query, ABOUT_DEFINITION}, {put_query, ABOUT_DEFINITION}, {delete_query, ABOUT_DELETION},
        {post_preview, ABOUT_PREVIEW},  {get_metrics, ABOUT_METRICS},  {get_health, ABOUT_HEALTH},
        {get_cluster, ABOUT_CLUSTER},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(special); i++)
        if (route->handler == special[i].handler)
            return special[i].subject;
    if (strstr(route->pattern, "{stream}"))
        return ABOUT_STREAM;
    if (strstr(route->pattern, "{query}"))
        return ABOUT_QUERY;
    return g_str_has_prefix(route->pattern, "/v1/") ? ABOUT_LISTS : ABOUT_NOTHING;
}

/* ---- What a request is about ---- */

static bool check_prefix(const char *first, const char *other, const char *pointer, Error *error)
{
    if (!other || bytes_equal(stream_prefix(first), stream_prefix(other)))
        return true;
    error_set(
        error, ERROR_INVALID,
        "The streams \"%s\" and \"%s\" do not share a prefix. In a cluster a query runs on one node, so the names "
        "of its streams must agree up to the first \":\", as shop:orders and shop:paid do.",
        first, other);
    return error_point_at(error, "%s", pointer);
}

static bool check_prefixes(const QuerySpec *spec, Error *error)
{
    const char *first = spec->streams.items[0];
    for (size_t i = 1; i < spec->streams.count; i++)
        if (!check_prefix(first, spec->streams.items[i], "/stream", error))
            return false;
    return check_prefix(first, spec->join.stream, "/join/stream", error) &&
           check_prefix(first, spec->into, "/into", error);
}

/* Returns false with the reply filled in. */
static bool read_definition(Exchange *exchange, Passage *passage)
{
    if (!route_inflate(exchange))
        return false;
    Error error;
    bool is_preview = passage->subject == ABOUT_PREVIEW;
    Plan *plan = is_preview ? previewed_plan(exchange, &error) : requested_plan(exchange, &error);
    bool valid = plan && check_prefixes(plan_spec(plan), &error);
    if (valid) {
        passage->stream = arena_copy(&exchange->memory, bytes_of(plan_spec(plan)->streams.items[0]));
        passage->query = is_preview ? nullptr : arena_copy(&exchange->memory, bytes_of(plan_spec(plan)->name));
    } else {
        reply_error(exchange, &error);
    }
    g_clear_pointer(&plan, plan_free);
    return valid;
}

static int home_of(const Passage *passage)
{
    return journal_of_stream(passage->stream, passage->cluster->journal_count);
}

/* A name that nobody has claimed goes to some journal, which refuses it as a single server would. */
static bool find_journal(const Passage *passage, int *journal, Error *error)
{
    Cluster *cluster = passage->cluster;
    *journal = NOBODY;
    if (passage->query && !names_recall(&cluster->names, passage->query, journal, error))
        return false;
    if (*journal == NOBODY || *journal >= cluster->journal_count)
        *journal = journal_of_stream(passage->stream ? passage->stream : passage->query, cluster->journal_count);
    return true;
}

/* Returns false if the journal has no owner. */
static bool find_owner(Cluster *cluster, Exchange *exchange, int journal, Destination *destination)
{
    pthread_mutex_lock(&cluster->lock);
    int owner = cluster->map.journals[journal].owner;
    if (owner != NOBODY)
        *destination = (Destination){cluster->map.members[owner], journal,
                                     arena_copy(&exchange->memory, bytes_of(cluster->map.secret))};
    pthread_mutex_unlock(&cluster->lock);
    return owner != NOBODY;
}

/* ---- On this node ---- */

static bool run_handler(Exchange *exchange, const Passage *passage, Error *error)
{
    if (passage->subject == ABOUT_QUERY)
        return naming_use(passage->cluster, exchange, passage->query, error);
    if (passage->subject == ABOUT_DELETION)
        return naming_delete(passage->cluster, exchange, passage->query, error);
    if (passage->subject == ABOUT_DEFINITION)
        return naming_define(passage->cluster, exchange, passage->query, home_of(passage), error);
    route_dispatch(exchange);
    return true;
}

/* Returns false if nothing was done. */
static bool serve_here(Exchange *exchange, const Passage *passage, int journal, Error *error)
{
    bool served = guest_enter(exchange, passage->cluster->hosts[journal])
                      ? run_handler(exchange, passage, error)
                      : error_set(error, ERROR_UNAVAILABLE, "Journal %d is being opened or handed over.", journal);
    if (served)
        guest_stay(exchange);
    else
        guest_turn_back(exchange);
    return served;
}

static bool is_from_node(Cluster *cluster, const Exchange *exchange)
{
    const char *offered = request_header(exchange, SECRET_HEADER);
    pthread_mutex_lock(&cluster->lock);
    bool known = offered && *cluster->map.secret && is_token(bytes_of(offered), cluster->map.secret);
    pthread_mutex_unlock(&cluster->lock);
    return known;
}

static void answer_node(Exchange *exchange, const Passage *passage, const char *journal_text)
{
    Cluster *cluster = passage->cluster;
    uint64_t journal, count = (uint64_t)cluster->journal_count;
    Error error;
    if (count == 0)
        reply_problem(exchange, STATUS_MISDIRECTED, "This node has not joined the cluster yet.");
    else if (!is_from_node(cluster, exchange))
        reply_problem(exchange, 403, "The header " JOURNAL_HEADER " is for the cluster's own nodes. Leave it out.");
    else if (!g_ascii_string_to_unsigned(journal_text, 10, 0, count - 1, &journal, nullptr) ||
             (passage->stream && !passage->query && (int)journal != home_of(passage)))
        reply_problem(exchange, STATUS_MISDIRECTED, "The request is not for that journal.");
    else if (!serve_here(exchange, passage, (int)journal, &error))
        reply_problem(exchange, STATUS_MISDIRECTED, "%s", error.detail);
}

/* ---- From a client ---- */

static void route(Exchange *exchange);

static bool always([[maybe_unused]] Exchange *exchange)
{
    return true;
}

static void hold(Exchange *exchange, const char *cause)
{
    Passage *passage = exchange->state;
    if (steady_now() >= passage->give_up_at) {
        reply_problem(exchange, 503, "%s Nothing was done: try again shortly.", cause);
        return;
    }
    exchange_wait(exchange, (Wait){route, always, passage->pause});
    passage->pause = MIN(2 * passage->pause, LONGEST_PAUSE);
}

static void hold_for_owner(Exchange *exchange, int journal)
{
    hold(exchange, exchange_printf(exchange, "Journal %d is between two owners.", journal));
}

/* What the name was remembered as may be why the request came back. */
static void hold_and_look_again(Exchange *exchange, const char *cause)
{
    const Passage *passage = exchange->state;
    if (passage->query)
        names_forget(&passage->cluster->names, passage->query);
    hold(exchange, cause);
}

static void hold_for_error(Exchange *exchange, const Error *error)
{
    const char *detail = error->detail;
    hold_and_look_again(exchange, exchange_printf(exchange, "%c%s%s", g_ascii_toupper(*detail), detail + 1,
                                                  g_str_has_suffix(detail, ".") ? "" : "."));
}

static void route_to_one(Exchange *exchange, const Passage *passage)
{
    Cluster *cluster = passage->cluster;
    int journal;
    Destination owner;
    Error error;
    bool found = find_journal(passage, &journal, &error);
    if (found && !find_owner(cluster, exchange, journal, &owner))
        hold_for_owner(exchange, journal);
    else if (found && strcmp(owner.node.instance, cluster->self.instance) != 0)
        forward(exchange, cluster->relay, &owner, hold_and_look_again);
    else if (!found || !serve_here(exchange, passage, journal, &error))
        hold_for_error(exchange, &error);
}

/* This node's own journals are asked over HTTP too, which leaves one way of merging. */
static void route_to_all(Exchange *exchange, const Passage *passage)
{
    Cluster *cluster = passage->cluster;
    Destination *owners = arena_array(&exchange->memory, Destination, cluster->journal_count);
    for (int journal = 0; journal < cluster->journal_count; journal++) {
        if (!find_owner(cluster, exchange, journal, &owners[journal])) {
            hold_for_owner(exchange, journal);
            return;
        }
    }
    gather(exchange, cluster->relay, owners, (size_t)cluster->journal_count, hold);
}

static void route(Exchange *exchange)
{
    const Passage *passage = exchange->state;
    if (exchange->wait_end == WAIT_ABANDONED) {
        reply_stopping(exchange);
        return;
    }
    exchange->wait_end = WAIT_WOKEN; /* as a handler expects to find it */
    if (!lease_holds(&passage->cluster->hosting))
        hold(exchange, report_lapse(passage->cluster, exchange));
    else if (passage->subject == ABOUT_LISTS)
        route_to_all(exchange, passage);
    else
        route_to_one(exchange, passage);
}

void dispatch_in_cluster(Exchange *exchange)
{
    Cluster *cluster = exchange->service->cluster;
    Passage *passage = exchange->state = arena_array(&exchange->memory, Passage, 1);
    *passage = (Passage){cluster, subject_of(exchange->route), .give_up_at = steady_now() + LONGEST_HOLD,
                         .pause = FIRST_PAUSE};
    switch (passage->subject) {
    case ABOUT_NOTHING:
        route_dispatch(exchange);
        return;
    case ABOUT_HEALTH:
        report_health(cluster, exchange);
        return;
    case ABOUT_METRICS:
        report_metrics(cluster, exchange);
        return;
    case ABOUT_CLUSTER:
        report_cluster(cluster, exchange);
        return;
    case ABOUT_STREAM:
        passage->stream = exchange->request.captures[0];
        break;
    case ABOUT_QUERY:
    case ABOUT_DELETION:
        passage->query = exchange->request.captures[0];
        break;
    case ABOUT_DEFINITION:
    case ABOUT_PREVIEW:
        if (!read_definition(exchange, passage))
            return;
        break;
    case ABOUT_LISTS:
        break;
    }
    const char *journal = request_header(exchange, JOURNAL_HEADER);
    if (journal)
        answer_node(exchange, passage, journal);
    else
        route(exchange);
}
