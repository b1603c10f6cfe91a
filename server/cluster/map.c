/* Stored as JSON:
 *
 *   {"secret", "nodes": [{"name", "instance", "url", "pin", "renewed", "leaving"}],
 *    "journals": [{"owner", "state", "acknowledged"}]}
 *
 * where an owner is a node's name, or null. */
#include "server/cluster/map.h"

#include "api/json_out.h"

#include <cJSON.h>
#include <glib.h>
#include <xxhash.h>

static const char *const state_names[JOURNAL_STATE_COUNT] = {"unowned", "opening", "serving", "failed", "closing"};
static const Placement unowned = {NOBODY, JOURNAL_UNOWNED};

const char *journal_state_name(JournalState state)
{
    return state_names[state];
}

Bytes stream_prefix(const char *stream)
{
    return (Bytes){stream, strcspn(stream, ":")};
}

int journal_of_stream(const char *stream, int journal_count)
{
    Bytes prefix = stream_prefix(stream);
    return (int)(XXH3_64bits(prefix.data, prefix.length) % (uint64_t)journal_count);
}

void map_init(Map *map, int journal_count, const char *secret)
{
    *map = (Map){.journal_count = journal_count};
    g_strlcpy(map->secret, secret, sizeof map->secret);
    for (int i = 0; i < journal_count; i++)
        map->journals[i] = unowned;
}

/* ---- The stored form ---- */

static bool read_text(const cJSON *object, const char *name, char *out, size_t size)
{
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, name));
    return text && g_strlcpy(out, text, size) < size;
}

static bool read_count(const cJSON *object, const char *name, uint64_t *count)
{
    double number = cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(object, name));
    bool valid = number >= 0 && number < 0x1p63;
    *count = valid ? (uint64_t)number : 0;
    return valid;
}

static bool read_member(const cJSON *json, Member *member)
{
    member->leaving = cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(json, "leaving"));
    return read_count(json, "renewed", &member->renewed) &&
           read_text(json, "name", member->name, sizeof member->name) &&
           read_text(json, "instance", member->instance, sizeof member->instance) &&
           read_text(json, "url", member->url, sizeof member->url) &&
           read_text(json, "pin", member->pin, sizeof member->pin);
}

static bool read_placement(const cJSON *json, const Map *map, Placement *placement)
{
    char owner[NAME_SIZE], state[NAME_SIZE];
    placement->owner = read_text(json, "owner", owner, sizeof owner) ? map_find_name(map, owner) : NOBODY;
    if (!read_text(json, "state", state, sizeof state))
        return false;
    for (placement->state = 0; placement->state < JOURNAL_STATE_COUNT; placement->state++)
        if (strcmp(state, state_names[placement->state]) == 0)
            return (placement->owner == NOBODY) == (placement->state == JOURNAL_UNOWNED);
    return false;
}

static bool read_document(const cJSON *document, Map *map)
{
    const cJSON *nodes = cJSON_GetObjectItemCaseSensitive(document, "nodes");
    const cJSON *journals = cJSON_GetObjectItemCaseSensitive(document, "journals");
    if (!cJSON_IsArray(nodes) || !cJSON_IsArray(journals))
        return false;
    for (const cJSON *item = nodes->child; item; item = item->next)
        if (map->member_count == MAX_NODES || !read_member(item, &map->members[map->member_count++]))
            return false;
    for (const cJSON *item = journals->child; item; item = item->next)
        if (map->journal_count == MAX_JOURNALS ||
            !read_count(item, "acknowledged", &map->acknowledged[map->journal_count]) ||
            !read_placement(item, map, &map->journals[map->journal_count++]))
            return false;
    return map->journal_count > 0 && read_text(document, "secret", map->secret, sizeof map->secret) && *map->secret;
}

bool map_read(Map *map, Bytes text, Error *error)
{
    *map = (Map){};
    cJSON *document = cJSON_ParseWithLength(text.data, text.length);
    bool read = read_document(document, map);
    cJSON_Delete(document);
    return read || error_set(error, ERROR_IO, "the cluster's map in the NATS brokers is damaged");
}

void map_write(const Map *map, Buffer *out)
{
    json_open_object(out, nullptr);
    json_put_text(out, "secret", map->secret);
    json_open_array(out, "nodes");
    for (const Member *member = map->members; member < map->members + map->member_count; member++) {
        json_open_object(out, nullptr);
        json_put_text(out, "name", member->name);
        json_put_text(out, "instance", member->instance);
        json_put_text(out, "url", member->url);
        json_put_text(out, "pin", member->pin);
        json_put_count(out, "renewed", member->renewed);
        json_put_bool(out, "leaving", member->leaving);
        json_close_object(out);
    }
    json_close_array(out);
    json_open_array(out, "journals");
    for (const Placement *journal = map->journals; journal < map->journals + map->journal_count; journal++) {
        json_open_object(out, nullptr);
        json_put_text(out, "owner", journal->owner == NOBODY ? nullptr : map->members[journal->owner].name);
        json_put_text(out, "state", state_names[journal->state]);
        json_put_count(out, "acknowledged", map->acknowledged[journal - map->journals]);
        json_close_object(out);
    }
    json_close_array(out);
    json_close_object(out);
}

/* ---- Members ---- */

int map_find_instance(const Map *map, const char *instance)
{
    for (int i = 0; i < map->member_count; i++)
        if (strcmp(map->members[i].instance, instance) == 0)
            return i;
    return NOBODY;
}

int map_find_name(const Map *map, const char *name)
{
    for (int i = 0; i < map->member_count; i++)
        if (strcmp(map->members[i].name, name) == 0)
            return i;
    return NOBODY;
}

void map_remove(Map *map, int member)
{
    map->member_count--;
    memmove(map->members + member, map->members + member + 1, (size_t)(map->member_count - member) * sizeof(Member));
    for (Placement *journal = map->journals; journal < map->journals + map->journal_count; journal++) {
        if (journal->owner == member)
            *journal = unowned;
        else if (journal->owner > member)
            journal->owner--;
    }
}

/* ---- Shares ---- */

/* The remainder goes to the oldest, who have it already, so that a newcomer moves as few journals as can be. */
static int share_of(const Map *map, int member)
{
    if (map->members[member].leaving)
        return 0;
    int staying = 1, older = 0;
    for (int i = 0; i < map->member_count; i++) {
        staying += i != member && !map->members[i].leaving;
        older += i < member && !map->members[i].leaving;
    }
    return map->journal_count / staying + (older < map->journal_count % staying);
}

static bool is_kept_by(Placement journal, int member)
{
    return journal.owner == member && journal.state != JOURNAL_CLOSING;
}

static int surplus_of(const Map *map, int member)
{
    int kept = 0;
    for (int i = 0; i < map->journal_count; i++)
        kept += is_kept_by(map->journals[i], member);
    return kept - share_of(map, member);
}

void map_balance(Map *map, int member)
{
    int surplus = surplus_of(map, member);
    for (Placement *journal = map->journals; journal < map->journals + map->journal_count; journal++) {
        if (surplus < 0 && journal->owner == NOBODY) {
            *journal = (Placement){member, JOURNAL_OPENING};
            surplus++;
        } else if (surplus > 0 && is_kept_by(*journal, member)) {
            journal->state = JOURNAL_CLOSING;
            surplus--;
        }
    }
}

bool map_is_settled(const Map *map)
{
    for (int i = 0; i < map->journal_count; i++)
        if (map->journals[i].state != JOURNAL_SERVING && map->journals[i].state != JOURNAL_FAILED)
            return false;
    for (int i = 0; i < map->member_count; i++)
        if (surplus_of(map, i) != 0)
            return false;
    return true;
}
