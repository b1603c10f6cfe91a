#include "engine/store/jetstream/calls.h"

#include <cJSON.h>
#include <inttypes.h>

enum {
    ANSWER_MILLIS = 2000,
    LONGEST_PAUSE_MILLIS = 250
};

Calls calls_open(natsConnection *connection)
{
    Calls calls = {.connection = connection};
    if (natsInbox_Create(&calls.inbox) == NATS_OK) {
        g_autofree char *subject = g_strconcat(calls.inbox, ".*", nullptr);
        (void)natsConnection_SubscribeSync(&calls.replies, connection, subject);
    }
    return calls;
}

/* libnats 3.4 looks a subscription up and then locks it without holding a reference, so freeing one while an answer
 * arrives crashes its reading thread. A round trip after unsubscribing shows that the thread has moved on. */
void calls_close(Calls *calls)
{
    if (calls->replies && natsSubscription_Unsubscribe(calls->replies) == NATS_OK)
        (void)natsConnection_FlushTimeout(calls->connection, ANSWER_MILLIS);
    natsSubscription_Destroy(calls->replies);
    natsInbox_Destroy(calls->inbox);
    *calls = (Calls){};
}

void calls_send(Calls *calls, uint64_t number, const char *subject, const Header *headers, Bytes body)
{
    if (!calls->replies)
        return;
    g_autofree char *reply = g_strdup_printf("%s.%" PRIu64, calls->inbox, number);
    g_autoptr(natsMsg) message = nullptr;
    natsStatus status = natsMsg_Create(&message, subject, reply, body.data, (int)body.length);
    for (; !status && headers && headers->name; headers++)
        status = natsMsgHeader_Set(message, headers->name, headers->value);
    if (!status)
        (void)natsConnection_PublishMsg(calls->connection, message);
}

natsMsg *calls_next(Calls *calls, uint64_t *number)
{
    natsMsg *answer = nullptr;
    if (!calls->replies || natsSubscription_NextMsg(&answer, calls->replies, ANSWER_MILLIS) != NATS_OK)
        return nullptr;
    *number = g_ascii_strtoull(strrchr(natsMsg_GetSubject(answer), '.') + 1, nullptr, 10);
    return answer;
}

Outcome outcome_of(const natsMsg *answer)
{
    Bytes body = message_body(answer);
    cJSON *json = cJSON_ParseWithLength(body.data, body.length);
    const cJSON *failure = cJSON_GetObjectItemCaseSensitive(json, "error");
    const cJSON *code = cJSON_GetObjectItemCaseSensitive(failure, "err_code");
    const char *cause = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(failure, "description"));
    Outcome outcome = {.succeeded = json && !failure, .code = code ? (jsErrCode)code->valueint : 0};
    g_strlcpy(outcome.cause, cause ? cause : "no broker leads it", sizeof outcome.cause);
    cJSON_Delete(json);
    return outcome;
}

/* Without the place in libnats's source that they start with, and not if they may quote a URL's password. */
const char *broker_last_words(natsStatus status)
{
    natsStatus last = NATS_OK;
    const char *words = nats_GetLastError(&last);
    const char *after_place = words && last == status ? strstr(words, "): ") : nullptr;
    return after_place && !strchr(words, '@') ? after_place + strlen("): ") : natsStatus_GetText(status);
}

Patience patience_start(natsConnection *connection, Millis duration)
{
    return (Patience){connection, g_get_monotonic_time() + duration * G_TIME_SPAN_MILLISECOND, 1};
}

bool patience_wait(Patience *patience)
{
    if (g_get_monotonic_time() >= patience->ends || natsConnection_IsClosed(patience->connection))
        return false;
    g_usleep((gulong)(patience->pause * G_TIME_SPAN_MILLISECOND));
    patience->pause = MIN(2 * patience->pause, LONGEST_PAUSE_MILLIS);
    return true;
}
