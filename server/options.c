#include "server/options.h"

#include "engine/base/name.h"
#include "engine/base/size.h"
#include "server/cluster/map.h"

#include <getopt.h>
#include <glib.h>

typedef enum {
    OPTION_TEXT,     /* const char * */
    OPTION_LIST,     /* TextList: may be repeated, or separated by commas */
    OPTION_COUNT,    /* uint64_t, from 1 to `most` */
    OPTION_SIZE,     /* uint64_t, from 1 to `most` */
    OPTION_DURATION, /* Millis, from a second to a day */
    OPTION_FLAG      /* bool */
} OptionType;

typedef struct {
    const char *name;
    const char *placeholder; /* nullptr for a flag */
    unsigned commands;
    OptionType type;
    size_t offset;
    const char *help;
    const char *preset; /* the default, as a user would write it */
    uint64_t most;      /* 0 for no bound */
} Option;

#define AT(member) offsetof(Options, member)

static const Option table[] = {
    {"listen", "HOST:PORT", COMMAND_SERVE, OPTION_TEXT, AT(listen), .preset = "127.0.0.1:7171",
     .help = "Where to listen. Any address but loopback needs a token."},
    {"data", "DIR", COMMAND_SERVE, OPTION_TEXT, AT(data), .preset = "./tidemark-data",
     .help = "The folder that holds the journal and the snapshots."},
    {"threads", "N", COMMAND_SERVE, OPTION_COUNT, AT(threads), .most = 1024,
     .help = "Threads that run queries, and as many for HTTP. Default: one for each core."},
    {"max-body", "SIZE", COMMAND_SERVE, OPTION_SIZE, AT(max_body), .preset = "64MiB", .most = GIB,
     .help = "The largest batch, after decompression."},
    {"max-uploads", "SIZE", COMMAND_SERVE, OPTION_SIZE, AT(max_uploads),
     .help = "Memory for all bodies that are still arriving. Default: four times --max-body, and at least 256MiB."},
    {"max-pending", "SIZE", COMMAND_SERVE, OPTION_SIZE, AT(max_pending), .preset = "256MiB",
     .help = "Memory for batches that are accepted and not yet processed."},
    {"max-state", "SIZE", COMMAND_SERVE, OPTION_SIZE, AT(max_state),
     .help = "Memory for the open windows of all queries. Default: half of the machine's or container's."},
    {"max-keys", "N", COMMAND_SERVE, OPTION_COUNT, AT(max_keys), .preset = "5000000",
     .help = "How many idempotency keys to remember."},
    {"max-connections", "N", COMMAND_SERVE, OPTION_COUNT, AT(max_connections), .preset = "10000", .most = 1000000,
     .help = "How many connections to serve at once."},
    {"client-timeout", "DURATION", COMMAND_SERVE, OPTION_DURATION, AT(client_timeout), .preset = "1m",
     .help = "How long a client may stall or idle before its connection is closed."},
    {"token", "TOKEN", COMMAND_SERVE, OPTION_TEXT, AT(token), .help = "The bearer token that may do everything."},
    {"ingest-token", "TOKEN", COMMAND_SERVE, OPTION_TEXT, AT(ingest_token),
     .help = "A bearer token that may only post batches."},
    {"read-token", "TOKEN", COMMAND_SERVE, OPTION_TEXT, AT(read_token), .help = "A bearer token that may only read."},
    {"cors-origin", "ORIGIN", COMMAND_SERVE, OPTION_LIST, AT(cors_origins),
     .help = "A site whose pages may call the service, such as https://shop.example. May be repeated."},
    {"tls-cert", "FILE", COMMAND_SERVE, OPTION_TEXT, AT(tls_cert),
     .help = "Serve HTTPS with this certificate chain, in PEM."},
    {"tls-key", "FILE", COMMAND_SERVE, OPTION_TEXT, AT(tls_key), .help = "The certificate's private key, in PEM."},
    {"webhook-allow", "CIDR", COMMAND_SERVE, OPTION_LIST, AT(webhook_allow),
     .help = "A private or link-local range that webhooks may reach, such as 10.0.0.0/8. May be repeated."},
    {"webhook-ca", "FILE", COMMAND_SERVE, OPTION_TEXT, AT(webhook_ca),
     .help = "Authorities that webhooks trust beside the system's, in PEM."},
    {"cluster", "URLS", COMMAND_SERVE, OPTION_TEXT, AT(cluster),
     .help = "Be a node of the cluster in these NATS brokers, such as nats://a,nats://b,nats://c. --data is not used."},
    {"node-name", "NAME", COMMAND_SERVE, OPTION_TEXT, AT(node_name),
     .help = "This node's name, unique in the cluster. Default: its advertised address."},
    {"advertise", "HOST[:PORT]", COMMAND_SERVE, OPTION_TEXT, AT(advertise),
     .help = "Where other nodes reach this one. Default: --listen, with the machine's name in place of 0.0.0.0."},
    {"journals", "N", COMMAND_SERVE, OPTION_COUNT, AT(journals), .most = MAX_JOURNALS,
     .help = "How many journals a new cluster gets, for good. Default: 12."},
    {"replicas", "N", COMMAND_SERVE, OPTION_COUNT, AT(replicas), .most = 5,
     .help = "How many brokers hold each journal of a new cluster. Default: 3."},
    {"max-journal", "SIZE", COMMAND_SERVE, OPTION_SIZE, AT(max_journal),
     .help = "The size of one journal in the brokers past which writes get 507. Default: no limit."},
    {"nats-creds", "FILE", COMMAND_SERVE, OPTION_TEXT, AT(nats_creds),
     .help = "A NATS credentials file. A password or a token goes in the URLs instead."},
    {"nats-ca", "FILE", COMMAND_SERVE, OPTION_TEXT, AT(nats_ca),
     .help = "Reach the brokers over TLS, and trust these authorities, in PEM."},
    {"nats-cert", "FILE", COMMAND_SERVE, OPTION_TEXT, AT(nats_cert),
     .help = "A client certificate for the brokers, in PEM."},
    {"nats-key", "FILE", COMMAND_SERVE, OPTION_TEXT, AT(nats_key), .help = "That certificate's private key, in PEM."},

    {"url", "URL", COMMAND_SEND, OPTION_TEXT, AT(url), .preset = "http://127.0.0.1:7171", .help = "The server."},
    {"source", "NAME", COMMAND_SEND, OPTION_TEXT, AT(source), .preset = "default",
     .help = "The source that the events come from."},
    {"token", "TOKEN", COMMAND_SEND, OPTION_TEXT, AT(token), .help = "A bearer token that may post batches."},
    {"ca", "FILE", COMMAND_SEND, OPTION_TEXT, AT(ca), .help = "Authorities to trust beside the system's, in PEM."},
    {"retry-for", "DURATION", COMMAND_SEND, OPTION_DURATION, AT(retry_for), .preset = "5m",
     .help = "How long to retry one batch."},
    {"late", "FILE", COMMAND_RUN, OPTION_TEXT, AT(late), .help = "A new file for the late and invalid events."},
    {"ordered", nullptr, COMMAND_RUN | COMMAND_SEND, OPTION_FLAG, AT(ordered),
     .help = "The files are in time order: move the watermark while reading them, which saves memory."},
    {"batch-size", "SIZE", COMMAND_RUN | COMMAND_SEND, OPTION_SIZE, AT(batch_size), .preset = "1MiB", .most = 32 * MIB,
     .help = "How much input makes a batch."},
};

enum {
    TABLE_SIZE = G_N_ELEMENTS(table),
    FIRST_ROW_CODE = 256 /* getopt's code for the table's first row: past every short option */
};

/* ---- Values ---- */

static void append_items(TextList *list, const char *text, Arena *arena)
{
    g_auto(GStrv) items = g_strsplit(text, ",", -1);
    const char **joined = arena_array(arena, const char *, list->count + g_strv_length(items));
    for (size_t i = 0; i < list->count; i++)
        joined[i] = list->items[i];
    list->items = joined;
    for (char **item = items; *item; item++)
        if (*g_strstrip(*item))
            joined[list->count++] = arena_copy(arena, bytes_of(*item));
}

static bool read_count(const char *text, uint64_t most, uint64_t *count, Error *error)
{
    return g_ascii_string_to_unsigned(text, 10, 1, most, count, nullptr) ||
           error_set(error, ERROR_INVALID, "\"%s\" is not a whole number from 1 to %" G_GUINT64_FORMAT, text, most);
}

static bool read_size(const char *text, uint64_t most, uint64_t *size, Error *error)
{
    if (!size_parse(text, size, error))
        return false;
    if (*size == 0)
        return error_set(error, ERROR_INVALID, "the size must be above zero");
    return *size <= most || error_set(error, ERROR_INVALID, "the size may be at most %s", size_text(most).text);
}

static bool read_duration(const char *text, Millis *duration, Error *error)
{
    return duration_parse(text, duration, error) &&
           ((*duration >= SECOND && *duration <= DAY) ||
            error_set(error, ERROR_INVALID, "the duration must be from 1s to 1d"));
}

static bool read_flag(const char *text, bool *flag, Error *error)
{
    *flag = g_ascii_strcasecmp(text, "true") == 0 || strcmp(text, "1") == 0;
    return *flag || g_ascii_strcasecmp(text, "false") == 0 || strcmp(text, "0") == 0 ||
           error_set(error, ERROR_INVALID, "\"%s\" is neither true nor false", text);
}

static bool set_value(const Option *option, const char *text, Options *options, Error *error)
{
    void *member = (char *)options + option->offset;
    uint64_t most = option->most ? option->most : INT64_MAX;
    if (!*text)
        return error_set(error, ERROR_INVALID, "the value is empty");
    switch (option->type) {
    case OPTION_TEXT:
        *(const char **)member = text;
        return true;
    case OPTION_LIST:
        append_items(member, text, &options->memory);
        return true;
    case OPTION_COUNT:
        return read_count(text, most, member, error);
    case OPTION_SIZE:
        return read_size(text, most, member, error);
    case OPTION_DURATION:
        return read_duration(text, member, error);
    case OPTION_FLAG:
        return read_flag(text, member, error);
    }
    g_assert_not_reached();
}

/* ---- Where values come from ---- */

/* An empty variable counts as unset, which is what a shell or a compose file means by it. */
static bool set_from_environment(const Option *option, Options *options, Error *error)
{
    g_autofree char *upper = g_strdelimit(g_ascii_strup(option->name, -1), "-", '_');
    g_autofree char *variable = g_strconcat("TIDEMARK_", upper, nullptr);
    const char *text = g_getenv(variable);
    if (!text || !*text)
        text = option->preset;
    return !text || set_value(option, text, options, error) || error_prefix(error, "%s: ", variable);
}

static bool refuse_unknown(CommandId command, const char *argument, Error *error)
{
    const char *known[TABLE_SIZE];
    size_t count = 0;
    for (size_t row = 0; row < TABLE_SIZE; row++)
        if (table[row].commands & command)
            known[count++] = table[row].name;
    /* Without the value, which may be a secret. */
    g_autofree char *given = g_strndup(argument, strcspn(argument, "="));
    const char *nearest = nearest_word(given + strspn(given, "-"), known, count);
    if (nearest)
        return error_set(error, ERROR_INVALID, "unknown option %s; did you mean --%s?", given, nearest);
    return error_set(error, ERROR_INVALID, "unknown option %s; --help lists the options", given);
}

/* With `--token $UNSET --data=x` the token would be "--data=x". A value that starts so can follow an equals sign. */
static bool took_option_as_value(char **arguments, int at)
{
    return optind == at + 2 && g_str_has_prefix(arguments[at + 1], "--");
}

static bool set_from_arguments(CommandId command, int count, char **arguments, bool *given, Options *options,
                               Error *error)
{
    struct option known[TABLE_SIZE + 2] = {{"help", no_argument, nullptr, 'h'}};
    for (int row = 0, used = 1; row < TABLE_SIZE; row++)
        if (table[row].commands & command)
            known[used++] = (struct option){table[row].name, table[row].placeholder ? required_argument : no_argument,
                                            nullptr, FIRST_ROW_CODE + row};
    optind = 0;
    /* `at` is the argument being read, since the leading "-" keeps them in order and hands over operands as code 1. */
    for (int code, at = 1; (code = getopt_long(count, arguments, "-:h", known, nullptr)) != -1; at = optind) {
        if (code == 1) {
            options->operands.items[options->operands.count++] = optarg;
        } else if (code == 'h') {
            options->help = true;
        } else if (code == ':' || took_option_as_value(arguments, at)) {
            return error_set(error, ERROR_INVALID, "%s needs a value", arguments[at]);
        } else if (code == '?' && (optopt == 'h' || optopt >= FIRST_ROW_CODE)) {
            return error_set(error, ERROR_INVALID, "%.*s takes no value", (int)strcspn(arguments[at], "="),
                             arguments[at]);
        } else if (code < FIRST_ROW_CODE) {
            return refuse_unknown(command, arguments[at], error);
        } else {
            const Option *option = &table[code - FIRST_ROW_CODE];
            given[code - FIRST_ROW_CODE] = true;
            if (!set_value(option, optarg ? optarg : "true", options, error))
                return error_prefix(error, "--%s: ", option->name);
        }
    }
    while (optind < count)
        options->operands.items[options->operands.count++] = arguments[optind++];
    return true;
}

bool options_parse(CommandId command, int count, char **arguments, Options *options, Error *error)
{
    *options = (Options){};
    options->operands.items = arena_array(&options->memory, const char *, count);
    bool given[TABLE_SIZE] = {};
    if (!set_from_arguments(command, count, arguments, given, options, error))
        return false;
    for (size_t row = 0; row < TABLE_SIZE && !options->help; row++)
        if ((table[row].commands & command) && !given[row] && !set_from_environment(&table[row], options, error))
            return false;
    return true;
}

void options_free(Options *options)
{
    arena_free(&options->memory);
}

void options_print_help(CommandId command, FILE *out)
{
    fputs("Options, each also an environment variable (--some-name is TIDEMARK_SOME_NAME):\n", out);
    for (const Option *option = table; option < table + TABLE_SIZE; option++) {
        if (!(option->commands & command))
            continue;
        fprintf(out, "  --%s", option->name);
        if (option->placeholder)
            fprintf(out, " %s", option->placeholder);
        fprintf(out, "\n      %s", option->help);
        if (option->preset)
            fprintf(out, " Default: %s", option->preset);
        fputc('\n', out);
    }
}
