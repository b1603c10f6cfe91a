/* Durable cursors into feeds. */
#include "engine/base/order.h"
#include "engine/runtime/core.h"

#include <stdlib.h>

bool runtime_subscribe(Runtime *runtime, Subscription *subscription, bool from_earliest, Error *error)
{
    Change change;
    const QueryEntry *entry =
        change_begin(runtime, &change, error) ? catalog_query(&runtime->catalog, subscription->query, error) : nullptr;
    if (entry) {
        TopicInfo kept = journal_topic(runtime->journal, feed_topic(entry->feed_id, subscription->feed));
        subscription->id = change.next_id++;
        subscription->progress = (Progress){
            .enabled = true,
            .delivered = (from_earliest ? kept.first_ordinal : kept.next_ordinal) - 1,
            .caused_after = from_earliest ? 0 : runtime->catalog.applied_end,
        };
        subscription_put(&change_add(&change, RECORD_SUBSCRIBED, CATALOG_TOPIC)->head, subscription);
    }
    return change_end(&change, entry != nullptr, error);
}

bool runtime_unsubscribe(Runtime *runtime, uint64_t id, Error *error)
{
    Change change;
    bool valid = change_begin(runtime, &change, error) && catalog_subscription(&runtime->catalog, id, error);
    change.essential = true;
    if (valid)
        put_unsigned(&change_add(&change, RECORD_UNSUBSCRIBED, CATALOG_TOPIC)->head, id);
    return change_end(&change, valid, error);
}

static Subscription copy_subscription(const Subscription *original, Arena *arena)
{
    Subscription copy = *original;
    copy.query = arena_copy(arena, bytes_of(original->query));
    copy.settings = arena_copy(arena, bytes_of(original->settings));
    return copy;
}

static int compare_subscriptions(const void *left, const void *right)
{
    uint64_t left_id = ((const Subscription *)left)->id, right_id = ((const Subscription *)right)->id;
    return SIGN_OF_DIFFERENCE(left_id, right_id);
}

const Subscription *runtime_subscriptions(Runtime *runtime, const char *query, Arena *arena, size_t *count)
{
    runtime_lock(runtime);
    Subscription *copies;
    *count = 0;
    if (query) {
        const QueryEntry *entry = catalog_query(&runtime->catalog, query, nullptr);
        copies = arena_array(arena, Subscription, entry ? entry->subscriptions->len : 0);
        for (; entry && *count < entry->subscriptions->len; ++*count)
            copies[*count] = copy_subscription(entry->subscriptions->pdata[*count], arena);
    } else {
        copies = arena_array(arena, Subscription, g_hash_table_size(runtime->catalog.subscriptions));
        GHashTableIter all;
        g_hash_table_iter_init(&all, runtime->catalog.subscriptions);
        for (void *subscription; g_hash_table_iter_next(&all, nullptr, &subscription);)
            copies[(*count)++] = copy_subscription(subscription, arena);
    }
    runtime_unlock(runtime);
    qsort(copies, *count, sizeof *copies, compare_subscriptions);
    return copies;
}
