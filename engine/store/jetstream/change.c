#include "engine/store/jetstream/change.h"

#include <inttypes.h>

enum {
    FIELDS = 6
};

char *change_header(const Change *change)
{
    return g_strdup_printf("%" PRIu64 " %" PRIu64 " %c %" PRIu64 " %s %s", change->owner, change->sequence,
                           (char)change->kind, change->number, change->name ? change->name : "-",
                           change->target ? change->target : "-");
}

StoredChange stored_change_of(natsMsg *message)
{
    const char *header = nullptr;
    (void)natsMsgHeader_Get(message, CHANGE_HEADER, &header);
    char **fields = g_strsplit(header ? header : "", " ", FIELDS);
    StoredChange stored = {.change.body = message_body(message), .message = message, .fields = fields};
    if (g_strv_length(fields) == FIELDS)
        stored.change = (Change){.owner = g_ascii_strtoull(fields[0], nullptr, 10),
                                 .sequence = g_ascii_strtoull(fields[1], nullptr, 10),
                                 .kind = (ChangeKind)fields[2][0],
                                 .number = g_ascii_strtoull(fields[3], nullptr, 10),
                                 .name = fields[4],
                                 .target = fields[5],
                                 .body = stored.change.body};
    return stored;
}

void stored_change_free(StoredChange *stored)
{
    natsMsg_Destroy(stored->message);
    g_strfreev(stored->fields);
    *stored = (StoredChange){};
}
