#include "engine/store/jetstream/writer.h"

#include <inttypes.h>

enum {
    FEWEST_CLAIMS = 2 * WRITES_IN_FLIGHT,
    MOST_CLAIMS = 1024
};

bool change_counts(const Change *change, uint64_t *chain)
{
    bool counts = change->kind == CHANGE_CLAIM || (*chain && change->owner == *chain);
    *chain = counts ? change->owner : 0;
    return counts;
}

bool writer_report_deposed(const Stream *stream, Error *error)
{
    return error_set(error, ERROR_UNAVAILABLE, "another node has taken over the NATS stream %s", stream->name);
}

static void publish(Writer *writer, uint64_t sequence, const char *subject, const char *header, Bytes body)
{
    g_autofree char *expected = g_strdup_printf("%" PRIu64, sequence - 1);
    Header headers[] = {{"Nats-Expected-Last-Sequence", expected}, {CHANGE_HEADER, header}, {}};
    calls_send(&writer->calls, sequence, subject, headers, body);
}

/* Offers a claim for each sequence in the range. Those that a busy owner has passed are refused, and from the first
 * that fits the rest follow. Succeeds if the last one, and enough others, landed. */
static Outcome offer_claims(Writer *writer, SequenceRange range)
{
    calls_close(&writer->calls); /* so that no answer to an earlier offer is counted */
    writer->calls = calls_open(writer->stream->connection);
    for (uint64_t sequence = range.first; sequence <= range.last; sequence++) {
        g_autofree char *header = change_header(&(Change){writer->owner, sequence, .kind = CHANGE_CLAIM});
        publish(writer, sequence, writer->stream->change_subject, header, (Bytes){});
    }
    for (uint64_t sequence = 0, landed = 0;;) {
        g_autoptr(natsMsg) answer = calls_next(&writer->calls, &sequence);
        if (!answer)
            return (Outcome){.cause = "no answer"};
        Outcome outcome = outcome_of(answer);
        landed += outcome.succeeded;
        if (sequence == range.last && outcome.succeeded && landed <= WRITES_IN_FLIGHT)
            return (Outcome){.code = JSStreamWrongLastSequenceErr, .cause = "another owner is writing"};
        if (sequence == range.last)
            return outcome;
    }
}

/* A new leader may be behind for a moment, but not for the whole of the wait. */
static bool give_up(const Writer *writer, Outcome outcome, Error *error)
{
    if (writer->missing == 0)
        return stream_report_silence(writer->stream, outcome.cause, error);
    return error_set(error, ERROR_IO,
                     "the brokers have lost the last %" PRIu64 " messages of the NATS stream %s, which they had "
                     "acknowledged; look in their logs for a replica that was reset or frozen",
                     writer->missing, writer->stream->name);
}

/* Fails if the leader's copy ends before `known`. nats-server 2.9 can elect a replica that fell behind while it was
 * frozen and never catches up. The others still have the messages, so such a leader is made to step down. */
static natsStatus ask_leader(Writer *writer, uint64_t known, uint64_t *last)
{
    natsStatus status = stream_last_sequence(writer->stream, last);
    if (status)
        return status;
    int64_t now = g_get_monotonic_time();
    writer->missing = known - MIN(*last, known);
    if (writer->missing == 0 || writer->missing_since == 0) {
        writer->missing_since = writer->missing ? now : 0;
    } else if (now - writer->missing_since > G_TIME_SPAN_SECOND) {
        stream_depose_leader(writer->stream);
        writer->missing_since = 0;
    }
    return writer->missing ? NATS_ILLEGAL_STATE : NATS_OK;
}

static void note_acknowledged(const Writer *writer)
{
    if (writer->stream->acknowledged)
        *writer->stream->acknowledged = writer->confirmed;
}

bool writer_open(Writer *writer, const Stream *stream, Error *error)
{
    g_autoptr(GRand) random = g_rand_new();
    *writer = (Writer){.stream = stream, .owner = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random) | 1};
    Patience patience = patience_start(stream->connection, stream->patience);
    uint64_t claims = FEWEST_CLAIMS;
    Outcome outcome = {};
    do {
        uint64_t last;
        natsStatus status = ask_leader(writer, stream->acknowledged ? *stream->acknowledged : 0, &last);
        if (status) {
            g_strlcpy(outcome.cause, broker_last_words(status), sizeof outcome.cause);
            continue;
        }
        /* Never lower than before, or a delayed claim could land among the owner's own later messages. */
        writer->confirmed = writer->sent = MAX(writer->sent, last + claims);
        outcome = offer_claims(writer, (SequenceRange){last + 1, writer->sent});
        if (outcome.code == JSStreamWrongLastSequenceErr)
            claims = MIN(4 * claims, MOST_CLAIMS);
    } while (!outcome.succeeded && patience_wait(&patience));
    return outcome.succeeded || give_up(writer, outcome, error);
}

static Unconfirmed *unconfirmed(Writer *writer, uint64_t sequence)
{
    return &writer->unconfirmed[sequence % WRITES_IN_FLIGHT];
}

static void confirm_next(Writer *writer)
{
    Unconfirmed *message = unconfirmed(writer, ++writer->confirmed);
    g_free(message->header);
    g_free(message->body);
}

void writer_close(Writer *writer)
{
    while (writer->confirmed < writer->sent)
        confirm_next(writer);
    calls_close(&writer->calls);
}

static void publish_unconfirmed(Writer *writer, uint64_t sequence)
{
    const Unconfirmed *message = unconfirmed(writer, sequence);
    publish(writer, sequence, message->subject, message->header, (Bytes){message->body, message->length});
}

/* Confirms the next message if it is acknowledged. */
static Outcome await_answer(Writer *writer)
{
    for (uint64_t sequence;;) {
        g_autoptr(natsMsg) answer = calls_next(&writer->calls, &sequence);
        if (!answer)
            return (Outcome){.cause = "no answer"};
        if (sequence != writer->confirmed + 1)
            continue;
        Outcome outcome = outcome_of(answer);
        if (outcome.succeeded)
            confirm_next(writer);
        return outcome;
    }
}

/* Learns from the stream itself what became of the unconfirmed messages, and sends again those that are not there. */
static natsStatus resolve(Writer *writer)
{
    uint64_t last;
    natsStatus status = ask_leader(writer, writer->confirmed, &last);
    while (status == NATS_OK && writer->confirmed < MIN(last, writer->sent)) {
        StoredChange found = {};
        status = stream_get(writer->stream, writer->confirmed + 1, &found);
        if (status == NATS_OK && found.change.owner != writer->owner)
            status = NATS_NOT_FOUND;
        if (status == NATS_OK)
            confirm_next(writer);
        stored_change_free(&found);
        if (status == NATS_NOT_FOUND)
            writer_report_deposed(writer->stream, &writer->failure);
    }
    if (status)
        return status;
    calls_close(&writer->calls); /* so that refusals of the earlier copies are not taken for new ones */
    writer->calls = calls_open(writer->stream->connection);
    for (uint64_t sequence = writer->confirmed + 1; sequence <= writer->sent; sequence++)
        publish_unconfirmed(writer, sequence);
    return NATS_OK;
}

static bool confirm_through(Writer *writer, uint64_t sequence, Error *error)
{
    Patience patience = patience_start(writer->stream->connection, writer->stream->patience);
    while (writer->failure.kind == ERROR_NONE && writer->confirmed < sequence) {
        Outcome outcome = await_answer(writer);
        while (!outcome.succeeded && writer->failure.kind == ERROR_NONE) {
            if (!patience_wait(&patience))
                give_up(writer, outcome, &writer->failure);
            else if (resolve(writer) == NATS_OK)
                break;
        }
    }
    note_acknowledged(writer);
    if (writer->failure.kind == ERROR_NONE)
        return true;
    *error = writer->failure;
    return false;
}

bool writer_send(Writer *writer, const char *subject, Change *change, Error *error)
{
    if (!confirm_through(writer, writer->sent + 1 - WRITES_IN_FLIGHT, error))
        return false;
    change->owner = writer->owner;
    change->sequence = ++writer->sent;
    *unconfirmed(writer, writer->sent) = (Unconfirmed){
        subject, change_header(change), g_memdup2(change->body.data, change->body.length), change->body.length};
    publish_unconfirmed(writer, writer->sent);
    return true;
}

bool writer_confirm(Writer *writer, Error *error)
{
    return confirm_through(writer, writer->sent, error);
}
