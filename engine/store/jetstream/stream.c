#include "engine/store/jetstream/stream.h"

#include "engine/store/store.h"

#include <inttypes.h>

enum {
    DEFAULT_REPLICAS = 3,
    DEFAULT_PATIENCE_MILLIS = 20000,
    REQUEST_MILLIS = 2000,
    READS_IN_FLIGHT = 32,
    DELETES_IN_FLIGHT = 128
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(jsStreamInfo, jsStreamInfo_Destroy)

bool stream_report_silence(const Stream *stream, const char *cause, Error *error)
{
    return error_set(error, ERROR_UNAVAILABLE,
                     "the NATS stream %s is unavailable: %s; a majority of its brokers must be up, with JetStream on "
                     "and room to spare",
                     stream->name, cause);
}

static natsStatus create(const Stream *stream, int replicas, jsStreamInfo **info)
{
    g_autofree char *subjects = g_strconcat(stream->name, ".>", nullptr);
    jsStreamConfig config;
    jsStreamConfig_Init(&config);
    config.Name = stream->name;
    config.Description = STORE_FORMAT_TEXT;
    config.Subjects = (const char *[]){subjects};
    config.SubjectsLen = 1;
    config.Storage = js_FileStorage;
    config.Replicas = replicas ? replicas : DEFAULT_REPLICAS;
    config.Discard = js_DiscardNew;
    config.DenyPurge = true;
    config.AllowDirect = true;
    return js_AddStream(info, stream->jetstream, &config, nullptr, nullptr);
}

static bool check_config(const Stream *stream, const jsStreamConfig *config, Error *error)
{
    uint64_t version = store_format_version(config->Description ? config->Description : "");
    if (version == 0)
        return error_set(error, ERROR_IO, "the NATS stream %s is not Tidemark's; remove it, or use another account",
                         stream->name);
    if (!store_check_version(stream->name, version, error))
        return false;
    if (config->MaxAge > 0 || config->MaxMsgsPerSubject > 0 || config->Discard != js_DiscardNew)
        return error_set(error, ERROR_IO,
                         "the NATS stream %s is set to drop old messages, which would lose data; remove its limits, "
                         "and set retention in Tidemark",
                         stream->name);
    return true;
}

bool stream_open(Stream *stream, natsConnection *connection, const JetStreamOptions *options, Error *error)
{
    *stream = (Stream){.connection = connection,
                       .name = g_strdup(options->stream),
                       .change_subject = g_strconcat(options->stream, ".change", nullptr),
                       .listing_subject = g_strconcat(options->stream, ".listing", nullptr),
                       .acknowledged = options->acknowledged,
                       .patience = options->patience ? options->patience : DEFAULT_PATIENCE_MILLIS};
    natsStatus status = natsConnection_JetStream(&stream->jetstream, connection, &(jsOptions){.Wait = REQUEST_MILLIS});
    if (status)
        return stream_report_silence(stream, natsStatus_GetText(status), error);
    Patience patience = patience_start(connection, stream->patience);
    do {
        g_autoptr(jsStreamInfo) info = nullptr;
        status = js_GetStreamInfo(&info, stream->jetstream, stream->name, nullptr, nullptr);
        if (status == NATS_NOT_FOUND)
            status = create(stream, options->replicas, &info);
        if (status == NATS_OK)
            return check_config(stream, info->Config, error);
    } while (patience_wait(&patience));
    return stream_report_silence(stream, broker_last_words(status), error);
}

void stream_close(Stream *stream)
{
    jsCtx_Destroy(stream->jetstream);
    g_free(stream->name);
    g_free(stream->change_subject);
    g_free(stream->listing_subject);
}

natsStatus stream_last_sequence(const Stream *stream, uint64_t *sequence)
{
    g_autoptr(jsStreamInfo) info = nullptr;
    natsStatus status = js_GetStreamInfo(&info, stream->jetstream, stream->name, nullptr, nullptr);
    if (status == NATS_OK)
        *sequence = info->State.LastSeq;
    return status;
}

void stream_depose_leader(const Stream *stream)
{
    g_autofree char *subject = g_strconcat("$JS.API.STREAM.LEADER.STEPDOWN.", stream->name, nullptr);
    g_autoptr(natsMsg) answer = nullptr;
    (void)natsConnection_Request(&answer, stream->connection, subject, nullptr, 0, REQUEST_MILLIS);
}

/* A broker that is starting may not know the stream yet, which says nothing of the message. */
static natsStatus keep(natsStatus status, natsMsg *message, jsErrCode code, StoredChange *stored)
{
    if (status == NATS_OK)
        *stored = stored_change_of(message);
    return status == NATS_NOT_FOUND && code != JSNoMessageFoundErr ? NATS_NO_RESPONDERS : status;
}

natsStatus stream_get(const Stream *stream, uint64_t sequence, StoredChange *stored)
{
    natsMsg *message = nullptr;
    jsErrCode code = 0;
    natsStatus status = js_GetMsg(&message, stream->jetstream, stream->name, sequence, nullptr, &code);
    return keep(status, message, code, stored);
}

natsStatus stream_get_last_listing(const Stream *stream, StoredChange *stored)
{
    natsMsg *message = nullptr;
    jsErrCode code = 0;
    natsStatus status =
        js_GetLastMsg(&message, stream->jetstream, stream->name, stream->listing_subject, nullptr, &code);
    return keep(status, message, code, stored);
}

typedef struct {
    const SequenceRange *ranges, *end;
    uint64_t done; /* of the first range */
} RangeWalk;

/* 0 after the last. */
static uint64_t next_sequence(RangeWalk *walk)
{
    if (walk->ranges == walk->end)
        return 0;
    uint64_t sequence = walk->ranges->first + walk->done++;
    if (sequence >= walk->ranges->last)
        *walk = (RangeWalk){walk->ranges + 1, walk->end, 0};
    return sequence;
}

typedef struct {
    uint64_t sequence;
    StoredChange answer; /* its message is nullptr until one comes */
} Slot;

/* Any replica answers a direct get, and quickly, but it may lag. The leader has the last word. */
static bool settle(const Stream *stream, Slot *slot, Error *error)
{
    Patience patience = patience_start(stream->connection, stream->patience);
    natsStatus status = NATS_OK;
    if (slot->answer.change.sequence != slot->sequence) {
        stored_change_free(&slot->answer);
        do
            status = stream_get(stream, slot->sequence, &slot->answer);
        while (status != NATS_OK && status != NATS_NOT_FOUND && patience_wait(&patience));
    }
    if (status == NATS_NOT_FOUND)
        return error_set(error, ERROR_NOT_FOUND, "the NATS stream %s lacks message %" PRIu64, stream->name,
                         slot->sequence);
    if (status)
        return stream_report_silence(stream, broker_last_words(status), error);
    if (slot->answer.change.sequence != slot->sequence)
        slot->answer.change = (Change){.sequence = slot->sequence};
    return true;
}

/* Returns false if the brokers fell silent. */
static bool await_slot(Calls *calls, Slot *slots, uint64_t awaited, uint64_t sent)
{
    while (!slots[awaited % READS_IN_FLIGHT].answer.message) {
        uint64_t number;
        natsMsg *answer = calls_next(calls, &number);
        if (!answer)
            return false;
        if (number >= awaited && number < sent && !slots[number % READS_IN_FLIGHT].answer.message)
            slots[number % READS_IN_FLIGHT].answer = stored_change_of(answer);
        else
            natsMsg_Destroy(answer);
    }
    return true;
}

static void ask_directly(const Stream *stream, Calls *calls, uint64_t number, uint64_t sequence)
{
    g_autofree char *subject = g_strconcat("$JS.API.DIRECT.GET.", stream->name, nullptr);
    g_autofree char *request = g_strdup_printf("{\"seq\":%" PRIu64 "}", sequence);
    calls_send(calls, number, subject, nullptr, bytes_of(request));
}

bool stream_read(const Stream *stream, const SequenceRange *ranges, size_t count, ChangeVisitor *visit, void *context,
                 Error *error)
{
    Calls calls = calls_open(stream->connection);
    Slot slots[READS_IN_FLIGHT] = {};
    RangeWalk walk = {ranges, ranges + count, 0};
    bool sound = true, wanted = true;
    for (uint64_t visited = 0, sent = 0; sound && wanted; visited++) {
        for (uint64_t sequence; sent < visited + READS_IN_FLIGHT && (sequence = next_sequence(&walk)); sent++) {
            slots[sent % READS_IN_FLIGHT].sequence = sequence;
            ask_directly(stream, &calls, sent, sequence);
        }
        if (visited == sent)
            break;
        bool answered = await_slot(&calls, slots, visited, sent);
        Slot *slot = &slots[visited % READS_IN_FLIGHT];
        sound = settle(stream, slot, error);
        wanted = sound && visit(context, &slot->answer.change);
        stored_change_free(&slot->answer);
        for (uint64_t lost = visited + 1; !answered && wanted && lost < sent; lost++)
            ask_directly(stream, &calls, lost, slots[lost % READS_IN_FLIGHT].sequence);
    }
    for (size_t i = 0; i < READS_IN_FLIGHT; i++)
        stored_change_free(&slots[i].answer);
    calls_close(&calls);
    return sound;
}

static bool is_gone(const natsMsg *answer)
{
    Outcome outcome = outcome_of(answer);
    return outcome.succeeded || outcome.code == JSSequenceNotFoundErr || outcome.code == JSStreamMsgDeleteFailed;
}

size_t stream_delete(const Stream *stream, const SequenceRange *ranges, size_t count)
{
    g_autofree char *subject = g_strconcat("$JS.API.STREAM.MSG.DELETE.", stream->name, nullptr);
    Calls calls = calls_open(stream->connection);
    RangeWalk walk = {ranges, ranges + count, 0};
    size_t gone = 0;
    for (bool all = true; all && gone < count;) {
        size_t sent = 0;
        for (uint64_t sequence; sent < DELETES_IN_FLIGHT && (sequence = next_sequence(&walk)); sent++) {
            g_autofree char *request = g_strdup_printf("{\"seq\":%" PRIu64 ",\"no_erase\":true}", sequence);
            calls_send(&calls, sequence, subject, nullptr, bytes_of(request));
        }
        for (uint64_t number; all && sent > 0; sent--) {
            g_autoptr(natsMsg) answer = calls_next(&calls, &number);
            all = answer && is_gone(answer);
        }
        if (all)
            gone = (size_t)(walk.ranges - ranges);
    }
    calls_close(&calls);
    return gone;
}
