/* What a node says of itself and of the cluster, from its own copy of the map. */
#include "api/handlers.h"
#include "api/json_out.h"
#include "api/metrics.h"
#include "server/cluster/node.h"

const char *report_lapse(Cluster *cluster, Exchange *exchange)
{
    pthread_mutex_lock(&cluster->lock);
    const char *cause = cluster->trouble.kind ? cluster->trouble.detail : "it is waiting for its NATS brokers";
    const char *sentence = exchange_printf(exchange, "This node holds no lease: %s.", cause);
    pthread_mutex_unlock(&cluster->lock);
    return sentence;
}

/* It needs no token, so it does not quote the brokers. */
void report_health(Cluster *cluster, Exchange *exchange)
{
    if (!lease_holds(&cluster->hosting))
        reply_problem(exchange, 503, "This node is waiting for its NATS brokers. Its log says why.");
    else if (cluster->phase != NODE_STAYING)
        reply_problem(exchange, 503, "This node is handing its journals over, and will stop.");
    else if (!cluster->has_settled)
        reply_problem(exchange, 503, "This node is taking up its share of the journals.");
    else
        reply_healthy(exchange, cluster->disk_full);
}

static void put_gauge(Buffer *out, const char *name, const char *help, size_t value)
{
    buffer_printf(out, "# HELP tidemark_cluster_%s %s\n# TYPE tidemark_cluster_%s gauge\ntidemark_cluster_%s %zu\n",
                  name, help, name, name, value);
}

/* Each node reports its own journals, as Prometheus expects: it scrapes them all, and a sum counts nothing twice. */
void report_metrics(Cluster *cluster, Exchange *exchange)
{
    const Service *services[MAX_JOURNALS];
    size_t served = 0, unserved = 0;
    for (int i = 0; i < cluster->journal_count; i++)
        if ((services[served] = host_enter(cluster->hosts[i], &(uint64_t){})))
            served++;
    reply_metrics(exchange, services, served);
    for (size_t i = 0; i < served; i++)
        host_leave(cluster->hosts[services[i]->journal]);
    pthread_mutex_lock(&cluster->lock);
    size_t nodes = (size_t)cluster->map.member_count;
    for (int i = 0; i < cluster->map.journal_count; i++)
        unserved += cluster->map.journals[i].state != JOURNAL_SERVING;
    pthread_mutex_unlock(&cluster->lock);
    Buffer *out = &exchange->reply.body;
    put_gauge(out, "lease", "1 while this node holds its lease.", lease_holds(&cluster->hosting));
    put_gauge(out, "journals_served", "Journals that this node serves.", served);
    put_gauge(out, "journals_unserved", "Journals that no node serves, as this node last heard.", unserved);
    put_gauge(out, "nodes", "Nodes in the cluster, as this node last heard.", nodes);
}

static void put_nodes(Buffer *out, const Map *map)
{
    json_open_array(out, "nodes");
    for (int i = 0; i < map->member_count; i++) {
        json_open_object(out, nullptr);
        json_put_text(out, "name", map->members[i].name);
        json_put_text(out, "url", map->members[i].url);
        json_put_text(out, "state", map->members[i].leaving ? "leaving" : "up");
        json_open_array(out, "journals");
        for (int journal = 0; journal < map->journal_count; journal++)
            if (map->journals[journal].owner == i)
                json_put_count(out, nullptr, (uint64_t)journal);
        json_close_array(out);
        json_close_object(out);
    }
    json_close_array(out);
}

static void put_journals(Buffer *out, const Map *map)
{
    json_open_array(out, "journals");
    for (int i = 0; i < map->journal_count; i++) {
        Placement journal = map->journals[i];
        json_open_object(out, nullptr);
        json_put_count(out, "journal", (uint64_t)i);
        json_put_text(out, "owner", journal.owner == NOBODY ? nullptr : map->members[journal.owner].name);
        json_put_text(out, "state", journal_state_name(journal.state));
        json_close_object(out);
    }
    json_close_array(out);
}

void report_cluster(Cluster *cluster, Exchange *exchange)
{
    if (!lease_holds(&cluster->hosting)) {
        reply_problem(exchange, 503, "%s", report_lapse(cluster, exchange));
        return;
    }
    Buffer *out = reply_json(exchange, 200);
    json_open_object(out, nullptr);
    json_put_text(out, "node", cluster->self.name);
    pthread_mutex_lock(&cluster->lock);
    put_nodes(out, &cluster->map);
    put_journals(out, &cluster->map);
    pthread_mutex_unlock(&cluster->lock);
    json_close_object(out);
}
