#include "tests/runtime/script.h"

#include "tests/support/rig.h"

#define TIMED "'time':{'field':'ts'},'watermark':{'delay':'2s','idle_timeout':'20s'},"
#define COUNTED "'key_by':['k'],'aggregates':{'n':'count(*)','total':'sum(v)'},"
#define TUMBLING "'window':{'type':'tumbling','size':'10s'}"
#define JOINED "'select':{'l':'left.id','r':'right.id'},'join':{'stream':'b','on':['k'],"

/* Each lacks only its name. */
static const char *const DEFINITIONS[] = {
    "'stream':'a'," TIMED COUNTED TUMBLING ",'allowed_lateness':'8s'",
    "'stream':'a'," TIMED COUNTED "'window':{'type':'sliding','size':'12s','slide':'3s'}",
    "'stream':'b'," TIMED COUNTED "'window':{'type':'cumulating','size':'20s','step':'5s'},'trigger':{'count':3}",
    "'stream':'a'," TIMED COUNTED "'window':{'type':'session','gap':'3s','max_size':'15s'},'allowed_lateness':'10s'",
    "'stream':'a'," COUNTED "'window':{'type':'count','size':4,'slide':2}",
    "'stream':'b'," COUNTED "'window':{'type':'global'},'trigger':{'every':'7s'}",
    "'stream':'a','time':'processing'," COUNTED TUMBLING,
    "'stream':'a','where':'v > 5'",
    "'stream':'a','time':{'field':'ts'},'watermark':{'delay':'1s','advance':'2s','quiet_after':'6s'}," COUNTED TUMBLING,
    "'stream':'a'," TIMED "'aggregates':{'d':'count_distinct(v)','m':'median(v)','c':'collect(id, 3)','f':'first(id)',"
    "'a':'approx_count_distinct(id)','p':'approx_percentile(v, 0.9)'}," TUMBLING,
    "'stream':['a','b']," TIMED COUNTED TUMBLING,
    "'stream':'a'," TIMED JOINED "'type':'left','within':['-2s','4s']}",
    "'stream':'a'," TIMED JOINED "'type':'inner'," TUMBLING "}",
    "'stream':'a'," TIMED
    "'select':{'l':'left.id'},'join':{'stream':'b','on':['k'],'type':'anti','within':['0s','3s']}",
    "'stream':'a'," TIMED COUNTED TUMBLING ",'top':{'n':2,'by':'total'},'allowed_lateness':'5s'",
    "'stream':'a'," TIMED COUNTED TUMBLING ",'dedupe':{'by':['v'],'within':'6s'}",
    "'stream':'a'," TIMED "'dedupe':{'by':['v'],'within':'6s'}," JOINED "'type':'left','within':['0s','4s']}",
    "'stream':'a'," TIMED COUNTED TUMBLING ",'having':'n > 1','emit':'changes'",
    "'stream':'a'," TIMED COUNTED "'window':{'type':'tumbling','size':'5s','fill':'12s'}",
    "'stream':'b','time':{'field':'ts'},'watermark':{'delay':'1s','scope':'key','quiet_after':'15s'}," COUNTED TUMBLING,
    "'stream':'a'," TIMED COUNTED "'window':{'type':'tumbling','size':'1d','zone':'America/New_York'}",
};

static const char *const NAMES[] = {"q0", "q1", "q2", "q3", "q4", "q5", "q6", "q7"};

typedef struct {
    Script script;
    GRand *random;
    Millis now;
    size_t query_count;
    uint64_t next_id;
} Author;

static int below(Author *author, size_t bound)
{
    return g_rand_int_range(author->random, 0, (int)bound);
}

static Round *add_round(Author *author, RoundKind kind, const char *query)
{
    Round round = {.kind = kind, .at = author->now, .query = query};
    g_array_append_val(author->script.rounds, round);
    return &g_array_index(author->script.rounds, Round, author->script.rounds->len - 1);
}

static void define(Author *author, const char *name, const char *start, const char *rest)
{
    add_round(author, ROUND_DEFINE, name)->definition =
        g_strdup_printf("{'name':'%s','start':'%s',%s}", name, start, rest);
}

/* How much of stream "a" is left depends on when retention ran, so only "b" is backfilled. */
static void define_any(Author *author, const char *name)
{
    const char *rest = DEFINITIONS[below(author, G_N_ELEMENTS(DEFINITIONS))];
    define(author, name, g_str_has_prefix(rest, "'stream':'b'") ? "earliest" : "latest", rest);
}

static Millis event_time(const Author *author)
{
    return RIG_START.wall - HOUR + author->now;
}

static ScriptBatch write_batch(Author *author)
{
    int stream = below(author, 3) == 0;
    GString *events = g_string_new(nullptr);
    for (int left = below(author, 7); left > 0; left--) {
        Millis time = event_time(author) - below(author, below(author, 5) ? 3000 : 25000);
        g_string_append_printf(events, "{'id':%d,'k':'%c','v':%d,'%s':%" G_GINT64_FORMAT "}\n", (int)author->next_id++,
                               'w' + below(author, 4), below(author, 10), below(author, 30) ? "ts" : "when", time);
        author->script.events[stream]++;
    }
    return (ScriptBatch){stream ? "b" : "a", below(author, 4) ? "x" : "y",
                         g_strdup_printf("key-%d", (int)author->next_id++), g_string_free(events, false),
                         below(author, 20) == 0};
}

static void add_random_round(Author *author)
{
    author->now += below(author, below(author, 8) ? 3000 : 30000);
    const char *query = NAMES[below(author, author->query_count)];
    int choice = below(author, 24);
    if (choice == 0) {
        add_round(author, ROUND_WATERMARK, nullptr)->watermark = event_time(author) - SECOND;
    } else if (choice == 1) {
        add_round(author, below(author, 2) ? ROUND_FLUSH : ROUND_FIRE, query);
    } else if (choice == 2) {
        if (below(author, 2))
            add_round(author, ROUND_DELETE, query);
        define_any(author, query);
    } else {
        Round *round = add_round(author, ROUND_BATCHES, nullptr);
        round->wait = below(author, 2);
        round->batch_count = 1 + (size_t)below(author, ROUND_MAX_BATCHES);
        for (size_t i = 0; i < round->batch_count; i++)
            round->batches[i] = write_batch(author);
    }
}

Script script_new(uint32_t seed, size_t round_count, size_t query_count)
{
    Author author = {.script = {.rounds = g_array_new(false, false, sizeof(Round)), .queries = g_ptr_array_new()},
                     .random = g_rand_new_with_seed(seed),
                     .query_count = query_count};
    add_round(&author, ROUND_RETENTION, nullptr);
    define(&author, "upstream", "earliest", "'stream':['a','b']," TIMED COUNTED TUMBLING ",'into':'c'");
    define(&author, "downstream", "earliest",
           "'stream':'c','time':{'field':'ts'},'aggregates':{'n':'sum(n)'},'window':{'type':'tumbling','size':'20s'}");
    define(&author, "relay", "earliest", "'stream':'a','where':'ts > 0','into':'d'");
    /* A crash can delay what is relayed, which a reader that times its sources would notice. */
    define(&author, "relayed", "earliest",
           "'stream':'d','time':{'field':'ts'},'watermark':{'delay':'2s','idle_timeout':'never'}," COUNTED TUMBLING);
    g_ptr_array_add(author.script.queries, "relay");
    g_ptr_array_add(author.script.queries, "relayed");
    g_ptr_array_add(author.script.queries, "upstream");
    g_ptr_array_add(author.script.queries, "downstream");
    for (size_t i = 0; i < query_count; i++) {
        define_any(&author, NAMES[i]);
        g_ptr_array_add(author.script.queries, (char *)NAMES[i]);
    }
    for (size_t i = 0; i < round_count; i++)
        add_random_round(&author);
    g_rand_free(author.random);
    return author.script;
}

void script_free(Script *script)
{
    for (guint i = 0; i < script->rounds->len; i++) {
        Round *round = &g_array_index(script->rounds, Round, i);
        g_free(round->definition);
        for (size_t j = 0; j < round->batch_count; j++) {
            g_free(round->batches[j].key);
            g_free(round->batches[j].events);
        }
    }
    g_array_unref(script->rounds);
    g_ptr_array_unref(script->queries);
}
