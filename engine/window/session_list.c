/* A list is saved as the number of its sessions and then, for each, its window, the number of standing results, their
 * windows, and its tally. A window is its start and its length. */
#include "engine/window/session_list.h"

#include "engine/base/block.h"

static size_t session_size(const Windows *windows)
{
    return sizeof(Session) + TALLY_PAYLOAD.size(windows);
}

static size_t node_size(const Windows *windows)
{
    return offsetof(SessionNode, session) + session_size(windows);
}

static Millis length_of(Interval window)
{
    return window.end - window.start;
}

Session *session_ending_after(const SessionList *list, Millis time)
{
    if (session_list_is_empty(list) || list->newest.window.end <= time)
        return nullptr;
    Session *older = time < list->newest.window.start ? session_tree_after(list->older, time) : nullptr;
    return older ? older : (Session *)&list->newest;
}

Session *session_list_nearest(SessionList *list, Millis time, Millis *next_start)
{
    Session *nearest = session_tree_after(list->older, time - 1);
    if (!nearest)
        return &list->newest;
    const Session *next = session_tree_after(list->older, nearest->window.end);
    *next_start = (next ? next : &list->newest)->window.start;
    return nearest;
}

static size_t standing_count(const Session *session)
{
    return session->standing ? session->standing->count : 0;
}

/* Room is made for a power of two, so that a long run of merges copies little. */
static size_t standing_size(size_t count)
{
    return count ? sizeof(Superseded) + (sizeof(Interval) << g_bit_storage(count)) : 0;
}

static void resize_standing(Windows *windows, Session *session, size_t count)
{
    size_t old_size = standing_size(standing_count(session)), size = standing_size(count);
    if (size != old_size)
        session->standing = g_realloc(session->standing, size);
    if (count)
        session->standing->count = count;
    windows->bytes += size - old_size;
}

static void add_standing(Windows *windows, Session *session, const Interval *results, size_t count)
{
    size_t known = standing_count(session);
    resize_standing(windows, session, known + count);
    memcpy(session->standing->windows + known, results, count * sizeof(Interval));
}

static Session *insert_older(Windows *windows, SessionList *list, Interval window)
{
    SessionNode *node = g_malloc0(node_size(windows));
    node->session.window = window;
    session_tree_insert(&list->older, node);
    windows->bytes += node_size(windows) + ALLOCATOR_OVERHEAD;
    return &node->session;
}

static Session *insert_session(Windows *windows, SessionList *list, Interval window)
{
    if (!session_list_is_empty(list)) {
        if (window.end < list->newest.window.end)
            return insert_older(windows, list, window);
        memcpy(insert_older(windows, list, list->newest.window), &list->newest, session_size(windows));
        memset(&list->newest, 0, session_size(windows));
    }
    list->newest.window = window;
    return &list->newest;
}

/* Any session but the newest, or the only one. */
static void remove_session(Windows *windows, SessionList *list, Session *session)
{
    resize_standing(windows, session, 0);
    TALLY_PAYLOAD.clear(windows, session_tally(session));
    if (session == &list->newest) {
        session->window = (Interval){0, 0};
        return;
    }
    g_free(session_tree_remove(&list->older, session));
    windows->bytes -= node_size(windows) + ALLOCATOR_OVERHEAD;
}

void session_list_close_first(Windows *windows, SessionList *list)
{
    remove_session(windows, list, session_list_first(list));
}

/* The session that holds `time`, or else one that ends just then and may still grow; or nullptr. */
static const Session *session_joined_at(const SessionList *list, Millis time, Millis max_size)
{
    const Session *session = session_ending_after(list, time - 1);
    if (!session || session->window.end > time)
        return session && session->window.start <= time ? session : nullptr;
    const Session *next = session_ending_after(list, time);
    if (next && next->window.start == time)
        return next;
    return !max_size || length_of(session->window) < max_size ? session : nullptr;
}

/* With max_size a session ends at that length, or earlier at the start of one that is too long to take in. */
Interval session_list_reach(const SessionList *list, Interval own, Millis max_size)
{
    const Session *joined = session_joined_at(list, own.start, max_size);
    Interval reach = joined ? joined->window : (Interval){own.start, own.start};
    Millis limit = max_size ? reach.start + max_size : TIME_NEVER;
    const Session *next = session_ending_after(list, reach.end);
    reach.end = MAX(reach.end, MIN(own.end, limit));
    for (; next && next->window.start <= reach.end; next = session_ending_after(list, next->window.end)) {
        if (next->window.end > limit)
            return (Interval){reach.start, next->window.start};
        reach.end = MAX(reach.end, next->window.end);
    }
    return reach;
}

static void swap_contents(const Windows *windows, Session *left, Session *right)
{
    char *left_bytes = (char *)left, *right_bytes = (char *)right;
    for (size_t at = offsetof(Session, standing); at < session_size(windows); at++) {
        char byte = left_bytes[at];
        left_bytes[at] = right_bytes[at];
        right_bytes[at] = byte;
    }
}

/* The shorter one's contents are copied into the longer one's, so nothing is copied often. */
static void merge_into_next(Windows *windows, SessionList *list, Session *session, Session *next)
{
    if (length_of(session->window) > length_of(next->window))
        swap_contents(windows, session, next);
    tally_absorb(windows, session_tally(next), session_tally(session));
    if (session->standing)
        add_standing(windows, next, session->standing->windows, session->standing->count);
    next->window.start = session->window.start;
    remove_session(windows, list, session);
}

Session *session_list_merge(Windows *windows, SessionList *list, Interval window)
{
    Session *session = session_ending_after(list, window.start);
    if (!session || session->window.start >= window.end)
        return insert_session(windows, list, window);
    for (Session *next; (next = session_ending_after(list, session->window.end)) && next->window.start < window.end;
         session = next)
        merge_into_next(windows, list, session, next);
    session->window = window; /* it keeps its place in the tree, having passed no other */
    return session;
}

void session_fire(Outbox *outbox, const Key *key, Session *session, Timing timing)
{
    Windows *windows = outbox->windows;
    Firing firing = {.key = key,
                     .window = session->window,
                     .timing = timing,
                     .final = windows->rules->purge || window_is_closed(windows, session->window.end)};
    if (session->standing) {
        firing.supersedes = session->standing->windows;
        firing.supersedes_count = session->standing->count;
    }
    tally_fire(outbox, &firing, session_tally(session));
    resize_standing(windows, session, !firing.final);
    if (!firing.final)
        session->standing->windows[0] = session->window;
}

static void put_window(Buffer *out, Interval window)
{
    put_signed(out, window.start);
    put_signed(out, length_of(window));
}

static Interval get_window(Reader *reader, Millis earliest)
{
    Millis start = get_between(reader, earliest, TIME_MAX);
    return (Interval){start, start + get_between(reader, 1, TIME_MAX + DURATION_MAX - start)};
}

void session_list_save(const Windows *windows, const SessionList *list, Buffer *out)
{
    put_unsigned(out, session_list_length(list));
    for_each_session(session, list) {
        size_t standing = standing_count(session);
        put_window(out, session->window);
        put_unsigned(out, standing);
        for (size_t i = 0; i < standing; i++)
            put_window(out, session->standing->windows[i]);
        TALLY_PAYLOAD.save(windows, session_tally(session), out);
    }
}

void session_list_load(Windows *windows, SessionList *list, Reader *reader)
{
    Millis earliest = TIME_MIN;
    for (size_t left = get_count(reader); left && !reader->failed; left--) {
        Session *session = insert_session(windows, list, get_window(reader, earliest));
        earliest = session->window.end;
        for (size_t standing = get_count(reader); standing && !reader->failed; standing--) {
            Interval window = get_window(reader, TIME_MIN);
            add_standing(windows, session, &window, 1);
        }
        TALLY_PAYLOAD.load(windows, session_tally(session), reader);
    }
    if (session_list_is_empty(list))
        reader_fail(reader);
}
