/* Keeps a query's name unique across the journals.
 *
 * - A query exists only in the journal that has claimed its name. The claim comes first and goes last.
 * - Only that journal's owner makes or releases its claims, under the host's naming lock.
 * - A claim without a query is what a crash leaves. It reads as no query, and the next definition under the name is
 *   routed to its journal, which releases it. It is never reused, since a release of it may still be on its way. */
#include "api/routes.h"
#include "server/cluster/node.h"

static bool exists(const Exchange *exchange, const char *name)
{
    return runtime_has_query(exchange->service->runtime, name);
}

static bool report_elsewhere(const char *name, Error *error)
{
    return error_set(error, ERROR_UNAVAILABLE, "The query \"%s\" is being created or deleted.", name);
}

/* For a name that the journal has no query of. The host is judged after the look-up: if it is current then, the claim
 * cannot be a later owner's, nor stand for a write that failed here and yet landed. */
static bool release(Cluster *cluster, const Exchange *exchange, const char *name, Error *error)
{
    int journal = exchange->service->journal;
    Claim claim;
    if (!names_look_up(&cluster->names, name, &claim, error))
        return false;
    if (claim.journal != journal)
        return true;
    if (!host_is_current(cluster->hosts[journal]))
        return report_elsewhere(name, error);
    return names_release(&cluster->names, name, claim, error);
}

static void dispatch_and_tidy(Cluster *cluster, Exchange *exchange, const char *name)
{
    route_dispatch(exchange);
    Error left_behind;
    if (!exists(exchange, name))
        (void)release(cluster, exchange, name, &left_behind);
}

/* A query that does not exist anywhere is left to the handler, which says so. */
static bool check_not_elsewhere(Cluster *cluster, const Exchange *exchange, const char *name, Error *error)
{
    Claim claim;
    if (exists(exchange, name))
        return true;
    return names_look_up(&cluster->names, name, &claim, error) &&
           (claim.journal == NOBODY || claim.journal == exchange->service->journal || report_elsewhere(name, error));
}

bool naming_use(Cluster *cluster, Exchange *exchange, const char *name, Error *error)
{
    if (!check_not_elsewhere(cluster, exchange, name, error))
        return false;
    route_dispatch(exchange);
    return true;
}

bool naming_delete(Cluster *cluster, Exchange *exchange, const char *name, Error *error)
{
    pthread_mutex_t *lock = host_naming_lock(cluster->hosts[exchange->service->journal]);
    pthread_mutex_lock(lock);
    bool is_here = check_not_elsewhere(cluster, exchange, name, error);
    if (is_here)
        dispatch_and_tidy(cluster, exchange, name);
    pthread_mutex_unlock(lock);
    return is_here;
}

static bool define(Cluster *cluster, Exchange *exchange, const char *name, int home, Error *error)
{
    int journal = exchange->service->journal;
    bool is_new = !exists(exchange, name);
    if (!is_new && home != journal) {
        reply_problem(exchange, 409,
                      "A query named \"%s\" exists in journal %d, and this definition's streams are in journal %d. A "
                      "query cannot move between journals: choose another name, or delete it first.",
                      name, journal, home);
        return true;
    }
    if (is_new && !release(cluster, exchange, name, error))
        return false;
    if (home != journal)
        return report_elsewhere(name, error);
    if (is_new && !names_claim(&cluster->names, name, journal, error))
        return error->kind == ERROR_CONFLICT && report_elsewhere(name, error);
    dispatch_and_tidy(cluster, exchange, name);
    return true;
}

bool naming_define(Cluster *cluster, Exchange *exchange, const char *name, int home, Error *error)
{
    pthread_mutex_t *lock = host_naming_lock(cluster->hosts[exchange->service->journal]);
    pthread_mutex_lock(lock);
    bool answered = define(cluster, exchange, name, home, error);
    pthread_mutex_unlock(lock);
    return answered;
}
