#include "server/cluster/register.h"

#include "engine/store/jetstream/calls.h"
#include "engine/store/store.h"

static bool report_silence(const Register *self, natsStatus status, Error *error)
{
    return error_set(error, ERROR_UNAVAILABLE,
                     "the NATS stream %s is unavailable (%s); a majority of its brokers must be up, with JetStream on, "
                     "and the user must be allowed to publish and subscribe",
                     self->stream, broker_last_words(status));
}

static char *subject_of(const Register *self, const char *key)
{
    return g_strconcat(self->stream, ".", key, nullptr);
}

static natsStatus create(const Register *self, int replicas, jsStreamInfo **info, jsErrCode *code)
{
    g_autofree char *subjects = subject_of(self, "*");
    jsStreamConfig config;
    jsStreamConfig_Init(&config);
    config.Name = self->stream;
    config.Description = STORE_FORMAT_TEXT;
    config.Subjects = (const char *[]){subjects};
    config.SubjectsLen = 1;
    config.Storage = js_FileStorage;
    config.Replicas = replicas;
    config.MaxMsgsPerSubject = 1;
    config.DenyPurge = true;
    return js_AddStream(info, self->jetstream, &config, nullptr, code);
}

bool register_open(Register *self, natsConnection *connection, const char *stream, int replicas, Error *error)
{
    *self = (Register){.stream = stream};
    jsStreamInfo *info = nullptr;
    natsStatus status = natsConnection_JetStream(&self->jetstream, connection, &(jsOptions){.Wait = SECOND});
    status = status ? status : js_GetStreamInfo(&info, self->jetstream, stream, nullptr, nullptr);
    jsErrCode code = 0;
    if (status == NATS_NOT_FOUND)
        status = create(self, replicas, &info, &code);
    if (code == JSStreamReplicasNotSupportedErr)
        return error_set(error, ERROR_INVALID,
                         "the NATS broker is alone, and cannot keep %d replicas; give it routes to others, or use "
                         "--replicas 1",
                         replicas);
    if (status)
        return report_silence(self, status, error);
    uint64_t version = store_format_version(info->Config->Description ? info->Config->Description : "");
    jsStreamInfo_Destroy(info);
    if (version == 0)
        return error_set(error, ERROR_IO, "the NATS stream %s is not Tidemark's; remove it, or use another account",
                         stream);
    return store_check_version(stream, version, error);
}

void register_close(Register *self)
{
    g_clear_pointer(&self->jetstream, jsCtx_Destroy);
}

bool register_read(const Register *self, const char *key, Buffer *value, uint64_t *revision, Error *error)
{
    g_autofree char *subject = subject_of(self, key);
    g_autoptr(natsMsg) message = nullptr;
    jsErrCode code = 0;
    natsStatus status = js_GetLastMsg(&message, self->jetstream, self->stream, subject, nullptr, &code);
    *revision = status ? 0 : natsMsg_GetSequence(message);
    if (status)
        return code == JSNoMessageFoundErr || report_silence(self, status, error);
    Bytes body = message_body(message);
    buffer_append(value, body.data, body.length);
    return true;
}

bool register_write(const Register *self, const char *key, Bytes value, uint64_t revision, Error *error)
{
    g_autofree char *subject = subject_of(self, key);
    jsPubOptions condition = {.MaxWait = SECOND, .ExpectLastSeq = revision, .ExpectNoMessage = revision == 0};
    jsErrCode code = 0;
    natsStatus status = js_Publish(nullptr, self->jetstream, subject, value.data, (int)value.length, &condition, &code);
    if (status && code == JSStreamWrongLastSequenceErr)
        return error_set(error, ERROR_CONFLICT, "another node wrote to the NATS stream %s first", self->stream);
    return status == NATS_OK || report_silence(self, status, error);
}

bool register_remove(const Register *self, uint64_t revision, Error *error)
{
    jsErrCode code = 0;
    natsStatus status = js_DeleteMsg(self->jetstream, self->stream, revision, nullptr, &code);
    return status == NATS_OK || code == JSSequenceNotFoundErr || code == JSStreamMsgDeleteFailed ||
           report_silence(self, status, error);
}
