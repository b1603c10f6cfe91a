/* A list is saved as the number of its sessions and then, for each, its window, the number of standing results, their
 * windows, and its tally. A window is its start and its length. */
#include "engine/window/session_list.h"

enum {
    TREE_NODE_BYTES = 64,
    ARRAY_BYTES = 64
};

static size_t session_size(const Windows *windows)
{
    return sizeof(Session) + TALLY_PAYLOAD.size(windows);
}

static Millis length_of(Interval window)
{
    return window.end - window.start;
}

Session *session_ending_after(const SessionList *list, Millis time)
{
    if (session_list_is_empty(list) || list->newest.window.end <= time)
        return NULL;
    GTreeNode *node = list->older && time < list->newest.window.start ? g_tree_upper_bound(list->older, &time) : NULL;
    return node ? g_tree_node_value(node) : (Session *)&list->newest;
}

Session *session_list_nearest(SessionList *list, Millis time, Millis *next_start)
{
    GTreeNode *node = g_tree_lower_bound(list->older, &time);
    if (!node)
        return &list->newest;
    GTreeNode *next = g_tree_node_next(node);
    *next_start = (next ? (Session *)g_tree_node_value(next) : &list->newest)->window.start;
    return g_tree_node_value(node);
}

static void add_standing(Windows *windows, Session *session, const Interval *results, guint count)
{
    if (!session->standing) {
        session->standing = g_array_sized_new(false, false, sizeof(Interval), count);
        windows->bytes += ARRAY_BYTES;
    }
    g_array_append_vals(session->standing, results, count);
    windows->bytes += count * sizeof(Interval);
}

static void forget_standing(Windows *windows, Session *session)
{
    if (session->standing) {
        windows->bytes -= ARRAY_BYTES + session->standing->len * sizeof(Interval);
        g_array_unref(g_steal_pointer(&session->standing));
    }
}

static Session *insert_older(Windows *windows, SessionList *list, Interval window)
{
    Session *session = g_malloc0(session_size(windows));
    session->window = window;
    if (!list->older)
        list->older = g_tree_new(compare_times);
    g_tree_insert(list->older, &session->window.end, session);
    windows->bytes += session_size(windows) + TREE_NODE_BYTES;
    return session;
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
    forget_standing(windows, session);
    TALLY_PAYLOAD.clear(windows, session_tally(session));
    if (session == &list->newest) {
        session->window = (Interval){0, 0};
        return;
    }
    g_tree_remove(list->older, &session->window.end);
    if (g_tree_nnodes(list->older) == 0)
        g_tree_unref(g_steal_pointer(&list->older));
    g_free(session);
    windows->bytes -= session_size(windows) + TREE_NODE_BYTES;
}

void session_list_close_first(Windows *windows, SessionList *list)
{
    remove_session(windows, list, session_list_first(list));
}

/* The session that holds `time`, or else one that ends just then and may still grow; or NULL. */
static const Session *session_joined_at(const SessionList *list, Millis time, Millis max_size)
{
    const Session *session = session_ending_after(list, time - 1);
    if (!session || session->window.end > time)
        return session && session->window.start <= time ? session : NULL;
    const Session *next = session_ending_after(list, time);
    if (next && next->window.start == time)
        return next;
    return !max_size || length_of(session->window) < max_size ? session : NULL;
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
        add_standing(windows, next, &g_array_index(session->standing, Interval, 0), session->standing->len);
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
        firing.supersedes = &g_array_index(session->standing, Interval, 0);
        firing.supersedes_count = session->standing->len;
    }
    tally_fire(outbox, &firing, session_tally(session));
    forget_standing(windows, session);
    if (!firing.final)
        add_standing(windows, session, &session->window, 1);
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
        guint standing = session->standing ? session->standing->len : 0;
        put_window(out, session->window);
        put_unsigned(out, standing);
        for (guint i = 0; i < standing; i++)
            put_window(out, g_array_index(session->standing, Interval, i));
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
