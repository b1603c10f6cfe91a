/* Reading a query's feeds from the journal, and waiting for them to grow. */
#include "engine/runtime/core.h"

#include <inttypes.h>

static bool refuse_cursor(uint64_t after, const FeedPage *page, Error *error)
{
    const char *cause = after > page->newest ? "is past the end of the feed" : "has been passed by retention";
    if (page->oldest > page->newest)
        return error_set(error, ERROR_GONE,
                         "The cursor %" PRIu64 " %s, which keeps no entry now. Go on with after=%" PRIu64 ".", after,
                         cause, page->newest);
    return error_set(error, ERROR_GONE,
                     "The cursor %" PRIu64 " %s: the entries kept are %" PRIu64 " to %" PRIu64
                     ". Leave out `after` to read from the oldest, or give after=latest.",
                     after, cause, page->oldest, page->newest);
}

static bool resolve_cursor(Journal *journal, Topic topic, uint64_t after, FeedPage *page, Error *error)
{
    TopicInfo kept = journal_topic(journal, topic);
    *page = (FeedPage){.next = after, .oldest = kept.first_ordinal, .newest = kept.next_ordinal - 1};
    if (after == AFTER_OLDEST)
        page->next = page->oldest - 1;
    if (after == AFTER_LATEST)
        page->next = page->newest;
    return (page->next + 1 >= page->oldest && page->next <= page->newest) || refuse_cursor(after, page, error);
}

/* Stops short, without an error, where retention has overtaken it. */
static bool visit_blocks(Journal *journal, Topic topic, const FeedRead *read, FeedPage *page, Error *error)
{
    uint64_t last = page->next + MIN(read->limit, page->newest - page->next);
    JournalCursor *cursor = journal_cursor_open_span(journal, topic, page->next + 1, last);
    error->kind = ERROR_NONE;
    for (bool wanted = true; wanted && page->next < last;) {
        const Record *record = journal_cursor_next(cursor, error);
        if (!record || record->ordinal > page->next + 1)
            break;
        uint64_t skip = page->next + 1 - record->ordinal;
        FeedSpan span = {read->feed, record->body, record->ordinal, (uint32_t)skip,
                         (uint32_t)MIN(record->count - skip, last - page->next)};
        FeedOrigin origin = feed_origin_read(record->head);
        page->next += span.count;
        wanted = read->visit(read->context, &span, &origin);
    }
    journal_cursor_close(cursor);
    return error->kind == ERROR_NONE;
}

static bool find_topic(Runtime *runtime, const FeedRead *read, Topic *topic, Error *error)
{
    runtime_lock(runtime);
    const QueryEntry *entry = catalog_query(&runtime->catalog, read->query, error);
    if (entry)
        *topic = feed_topic(entry->feed_id, read->feed);
    runtime_unlock(runtime);
    return entry != nullptr;
}

bool runtime_read_feed(Runtime *runtime, const FeedRead *read, FeedPage *page, Error *error)
{
    Topic topic = 0;
    for (uint64_t tried_from = 0;;) {
        if (!find_topic(runtime, read, &topic, error) ||
            !resolve_cursor(runtime->journal, topic, read->after, page, error))
            return false;
        uint64_t start = page->next;
        if (read->limit == 0 || start == page->newest)
            return true;
        if (tried_from == start + 1)
            return error_set(error, ERROR_IO, "The journal has lost entry %" PRIu64 " of this feed.", start + 1);
        if (!visit_blocks(runtime->journal, topic, read, page, error))
            return false;
        if (page->next > start)
            return true;
        tried_from = start + 1;
    }
}

static void unlink_watch(FeedWatch *watch)
{
    *watch->link = watch->next;
    if (watch->next)
        watch->next->link = watch->link;
    watch->link = nullptr;
}

void feed_wake_watches(Feed *feed)
{
    for (FeedWatch *watch; (watch = feed->watches);) {
        unlink_watch(watch);
        watch->wake(watch);
    }
}

bool runtime_watch_feed(Runtime *runtime, const char *query, FeedKind feed, uint64_t after, FeedWatch *watch)
{
    runtime_lock(runtime);
    QueryEntry *entry = catalog_query(&runtime->catalog, query, nullptr);
    bool waits = entry && journal_topic(runtime->journal, feed_topic(entry->feed_id, feed)).next_ordinal - 1 <= after;
    if (waits) {
        watch->link = &entry->feeds[feed].watches;
        watch->next = *watch->link;
        if (watch->next)
            watch->next->link = &watch->next;
        *watch->link = watch;
    }
    runtime_unlock(runtime);
    return waits;
}

bool runtime_unwatch_feed(Runtime *runtime, FeedWatch *watch)
{
    runtime_lock(runtime);
    bool was_set = watch->link != nullptr;
    if (was_set)
        unlink_watch(watch);
    runtime_unlock(runtime);
    return was_set;
}
