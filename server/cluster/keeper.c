/* Membership and leases, as rounds of reading the map, changing it, and writing it back if nobody else has meanwhile.
 * The brokers put those writes in one order, so every node acts on the same history.
 *
 * - A write is a renewal. It gives this node a lease until LEASE after the write was sent.
 * - A node is removed by whoever has seen the same renewal of it for longer than that. Only the rates of the two
 *   clocks matter, and a renewal that lands first defeats the removal.
 * - A node changes nothing else of another's. It takes only unowned journals, and gives one up only once it is closed.
 * - A host is started only after a write in which this node owns the journal.
 *
 * So at most one node serves a journal at any time. Should that ever fail, the store's fence still protects the data.
 */
#include "server/cluster/node.h"
#include "server/log.h"

#include <sys/random.h>

#define MAP_KEY "map"

enum {
    DEFAULT_JOURNALS = 12,
    LEASE = 4500,
    SILENCE_BEFORE_REMOVAL = 5 * SECOND,
    RENEWAL = 500,
    QUICK_ROUND = 40, /* while journals are on the move */
    /* After so long without a map, others were probably unable to renew too, and their silence starts over. */
    OUTAGE = 1500,
    /* Journals stay open this long past the lease, so that an election among the brokers costs no replay. */
    LAPSE_BEFORE_CLOSING = 10 * SECOND,
    FAREWELL_TRIES = 10
};

typedef struct {
    Cluster *cluster;
    natsConnection *connection;
    Register maps;
    bool connected;
    Map draft;
    Millis read_at, renewed_at;
    Millis empty_since; /* when it last owned a journal, while leaving */
    bool in_trouble;
} Keeper;

static void for_each_host(Cluster *cluster, void (*call)(Host *host))
{
    for (int i = 0; i < cluster->journal_count; i++)
        call(cluster->hosts[i]);
}

static bool connect_to_brokers(Keeper *keeper, Error *error)
{
    Cluster *cluster = keeper->cluster;
    int replicas = cluster->hosting.store.replicas;
    if (!keeper->connection)
        keeper->connection = broker_connect(&cluster->hosting.brokers, error);
    register_close(&keeper->maps);
    register_close(&cluster->names.claims);
    keeper->connected = keeper->connection &&
                        register_open(&keeper->maps, keeper->connection, "TIDEMARK_CLUSTER", replicas, error) &&
                        register_open(&cluster->names.claims, keeper->connection, "TIDEMARK_NAMES", replicas, error);
    return keeper->connected;
}

/* ---- Reading ---- */

static bool draft_first_map(Keeper *keeper, Error *error)
{
    unsigned char random[32];
    if (getentropy(random, sizeof random) != 0)
        return error_set(error, ERROR_IO, "cannot generate the cluster's secret");
    g_autofree char *secret = g_base64_encode(random, sizeof random);
    uint64_t wanted = keeper->cluster->options->journals;
    map_init(&keeper->draft, wanted ? (int)wanted : DEFAULT_JOURNALS, secret);
    return true;
}

static bool read_map(Keeper *keeper, Buffer *text, uint64_t *revision, Error *error)
{
    const Cluster *cluster = keeper->cluster;
    if (!register_read(&keeper->maps, MAP_KEY, text, revision, error))
        return false;
    if (!*revision && cluster->journal_count)
        return error_set(error, ERROR_UNAVAILABLE, "the brokers have lost the cluster's map");
    if (*revision ? !map_read(&keeper->draft, buffer_bytes(text), error) : !draft_first_map(keeper, error))
        return false;
    int wanted = cluster->journal_count ? cluster->journal_count : (int)cluster->options->journals;
    return !wanted || wanted == keeper->draft.journal_count ||
           error_set(error, ERROR_INVALID,
                     "the cluster in these brokers has %d journals and not %d; the number is fixed at its first start, "
                     "so leave --journals out",
                     keeper->draft.journal_count, wanted);
}

static void note_renewals(Keeper *keeper)
{
    const Map *former = &keeper->cluster->map;
    Millis now = steady_now();
    for (int i = 0; i < keeper->draft.member_count; i++) {
        Member *member = &keeper->draft.members[i];
        int known = now - keeper->read_at < OUTAGE ? map_find_instance(former, member->instance) : NOBODY;
        bool is_silent = known != NOBODY && former->members[known].renewed == member->renewed;
        member->heard = is_silent ? former->members[known].heard : now;
    }
    keeper->read_at = now;
}

/* Makes the draft the map that requests are routed by. */
static void adopt_draft(Keeper *keeper)
{
    Cluster *cluster = keeper->cluster;
    const Map *draft = &keeper->draft, *former = &cluster->map;
    for (const Member *member = former->members; member < former->members + former->member_count; member++) {
        if (map_find_instance(draft, member->instance) != NOBODY)
            continue;
        log_info("the node %s %s", member->name, member->leaving ? "has left" : "was silent, and has lost its lease");
        relay_cut_off(cluster->relay, member->instance);
    }
    for (const Member *member = draft->members; member < draft->members + draft->member_count; member++)
        if (map_find_instance(former, member->instance) == NOBODY)
            log_info("the node %s is in the cluster, at %s", member->name, member->url);
    pthread_mutex_lock(&cluster->lock);
    cluster->map = *draft;
    pthread_mutex_unlock(&cluster->lock);
}

/* ---- Changing ---- */

static void remove_the_silent(Keeper *keeper)
{
    Map *draft = &keeper->draft;
    for (int i = draft->member_count - 1; i >= 0; i--)
        if (keeper->read_at - draft->members[i].heard > SILENCE_BEFORE_REMOVAL &&
            strcmp(draft->members[i].instance, keeper->cluster->self.instance) != 0)
            map_remove(draft, i);
}

static int join(Keeper *keeper, Error *error)
{
    Cluster *cluster = keeper->cluster;
    Map *draft = &keeper->draft;
    cluster->hosting.lease_ends = 0;
    for_each_host(cluster, host_abandon);
    if (map_find_name(draft, cluster->self.name) != NOBODY) {
        error_set(
            error, ERROR_UNAVAILABLE,
            "the name %s is in use; unless that is an earlier run of this node, whose lease ends in seconds, give "
            "each node its own --node-name",
            cluster->self.name);
        return NOBODY;
    }
    if (draft->member_count == MAX_NODES) {
        error_set(error, ERROR_UNAVAILABLE, "the cluster is at its limit of %d nodes", MAX_NODES);
        return NOBODY;
    }
    draft->members[draft->member_count] = cluster->self;
    return draft->member_count++;
}

static void report_hosts(Keeper *keeper, int self)
{
    Cluster *cluster = keeper->cluster;
    for (int i = 0; i < cluster->journal_count; i++) {
        Placement *journal = &keeper->draft.journals[i];
        if (journal->owner != self)
            continue;
        JournalState actual = host_state(cluster->hosts[i]);
        keeper->draft.acknowledged[i] = MAX(keeper->draft.acknowledged[i], host_acknowledged(cluster->hosts[i]));
        if (journal->state != JOURNAL_CLOSING)
            journal->state = actual == JOURNAL_SERVING || actual == JOURNAL_FAILED ? actual : JOURNAL_OPENING;
        else if (actual == JOURNAL_UNOWNED)
            *journal = (Placement){NOBODY, JOURNAL_UNOWNED};
    }
}

static bool write_draft(Keeper *keeper, uint64_t revision, Error *error)
{
    Buffer text = {};
    map_write(&keeper->draft, &text);
    bool written = register_write(&keeper->maps, MAP_KEY, buffer_bytes(&text), revision, error);
    buffer_free(&text);
    return written;
}

static bool renew(Keeper *keeper, int self, uint64_t revision, Error *error)
{
    Cluster *cluster = keeper->cluster;
    const Map *draft = &keeper->draft;
    Millis sent_at = steady_now();
    keeper->draft.members[self].renewed = revision + 1;
    if (!write_draft(keeper, revision, error))
        return false;
    adopt_draft(keeper);
    for (int i = cluster->journal_count; i < draft->journal_count; i++)
        cluster->hosts[i] = host_new(&cluster->hosting, i);
    cluster->journal_count = draft->journal_count;
    keeper->renewed_at = sent_at;
    cluster->hosting.lease_ends = sent_at + LEASE;
    for (int i = 0; i < draft->journal_count; i++) {
        if (draft->journals[i].owner == self && draft->journals[i].state != JOURNAL_CLOSING)
            host_start(cluster->hosts[i], draft->acknowledged[i]);
        else
            host_stop(cluster->hosts[i]);
    }
    return true;
}

static bool draft_differs(const Keeper *keeper, Bytes stored)
{
    Buffer text = {};
    map_write(&keeper->draft, &text);
    bool differs = !bytes_equal(buffer_bytes(&text), stored);
    buffer_free(&text);
    return differs;
}

static bool amend_map(Keeper *keeper, Bytes stored, uint64_t revision, Error *error)
{
    Cluster *cluster = keeper->cluster;
    Map *draft = &keeper->draft;
    note_renewals(keeper);
    adopt_draft(keeper);
    remove_the_silent(keeper);
    int self = map_find_instance(draft, cluster->self.instance);
    if (self == NOBODY && (self = join(keeper, error)) == NOBODY)
        return false;
    draft->members[self].leaving = cluster->phase != NODE_STAYING;
    report_hosts(keeper, self);
    map_balance(draft, self);
    bool is_due = steady_now() - keeper->renewed_at >= RENEWAL || draft_differs(keeper, stored);
    return !is_due || renew(keeper, self, revision, error);
}

static bool run_round(Keeper *keeper, Error *error)
{
    if (keeper->connection && natsConnection_IsClosed(keeper->connection))
        return error_set(error, ERROR_INVALID, "the NATS brokers no longer accept it; check its credentials");
    Buffer text = {};
    uint64_t revision;
    bool done = (keeper->connected || connect_to_brokers(keeper, error)) && read_map(keeper, &text, &revision, error) &&
                amend_map(keeper, buffer_bytes(&text), revision, error);
    buffer_free(&text);
    return done;
}

/* ---- Between rounds ---- */

static void note_trouble(Keeper *keeper, const Error *error)
{
    Cluster *cluster = keeper->cluster;
    bool is_news = !keeper->in_trouble || strcmp(cluster->trouble.detail, error->detail) != 0;
    pthread_mutex_lock(&cluster->lock);
    cluster->trouble = *error;
    pthread_mutex_unlock(&cluster->lock);
    if (error->kind != ERROR_UNAVAILABLE) {
        log_error("this node cannot be part of the cluster: %s", error->detail);
        cluster->failed = true;
        g_main_context_wakeup(nullptr);
    } else if (is_news && !lease_holds(&cluster->hosting)) {
        log_warning("this node holds no lease, and serves nothing until it does: %s", error->detail);
        keeper->in_trouble = true;
    }
}

static void close_down_if_long_lapsed(Cluster *cluster)
{
    Millis patience = cluster->phase == NODE_STAYING ? LAPSE_BEFORE_CLOSING : 0;
    if (steady_now() < cluster->hosting.lease_ends + patience)
        return;
    for_each_host(cluster, host_abandon);
    for (int i = 0; i < cluster->map.member_count; i++)
        relay_cut_off(cluster->relay, cluster->map.members[i].instance);
}

/* Others may send requests here until their next round, and those should find the door open. */
static bool has_handed_over(Keeper *keeper)
{
    const Cluster *cluster = keeper->cluster;
    const Map *map = &cluster->map;
    int self = map_find_instance(map, cluster->self.instance);
    if (self == NOBODY || !lease_holds(&cluster->hosting))
        return true;
    for (int i = 0; i < map->journal_count; i++)
        if (map->journals[i].owner == self)
            keeper->empty_since = steady_now();
    return steady_now() - keeper->empty_since > (map->member_count > 1 ? RENEWAL + 2 * QUICK_ROUND : QUICK_ROUND);
}

static void rest(const Keeper *keeper, Millis duration)
{
    NodePhase phase = keeper->cluster->phase;
    for (; duration > 0 && keeper->cluster->phase == phase; duration -= 2 * QUICK_ROUND)
        g_usleep((gulong)(MIN(duration, 2 * QUICK_ROUND) * G_TIME_SPAN_MILLISECOND));
}

/* Returns how long to rest. */
static Millis keep(Keeper *keeper)
{
    Cluster *cluster = keeper->cluster;
    Error error = {};
    bool done = !cluster->failed && run_round(keeper, &error);
    if (!done && !cluster->failed && error.kind != ERROR_CONFLICT)
        note_trouble(keeper, &error);
    if (done && keeper->in_trouble)
        log_info("this node holds its lease");
    keeper->in_trouble &= !done;
    for_each_host(cluster, host_tend);
    close_down_if_long_lapsed(cluster);
    if (cluster->phase == NODE_LEAVING && has_handed_over(keeper)) {
        atomic_compare_exchange_strong(&cluster->phase, &(NodePhase){NODE_LEAVING}, NODE_LEFT);
        g_main_context_wakeup(nullptr);
    }
    if (!done)
        return error.kind == ERROR_CONFLICT ? g_random_int_range(1, QUICK_ROUND) : RENEWAL / 2;
    if (cluster->phase != NODE_STAYING || !map_is_settled(&cluster->map))
        return QUICK_ROUND;
    cluster->has_settled = true;
    return keeper->renewed_at + RENEWAL - steady_now();
}

/* If this fails, the lease runs out instead. */
static bool say_farewell(Keeper *keeper, Error *error)
{
    Buffer text = {};
    uint64_t revision;
    bool read = read_map(keeper, &text, &revision, error);
    buffer_free(&text);
    int self = read ? map_find_instance(&keeper->draft, keeper->cluster->self.instance) : NOBODY;
    if (self == NOBODY)
        return read;
    map_remove(&keeper->draft, self);
    return write_draft(keeper, revision, error);
}

void *keeper_run(void *context)
{
    Cluster *cluster = context;
    g_autofree Keeper *keeper = g_new0(Keeper, 1);
    keeper->cluster = cluster;
    while (cluster->phase != NODE_ENDING)
        rest(keeper, keep(keeper));
    for_each_host(cluster, host_abandon);
    Error error = {.kind = ERROR_CONFLICT};
    for (int i = 0; i < FAREWELL_TRIES && error.kind == ERROR_CONFLICT && lease_holds(&cluster->hosting); i++)
        if (say_farewell(keeper, &error))
            break;
    for_each_host(cluster, host_free);
    register_close(&keeper->maps);
    register_close(&cluster->names.claims);
    natsConnection_Destroy(keeper->connection);
    return nullptr;
}
