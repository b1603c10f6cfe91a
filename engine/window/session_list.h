/* The open sessions of one key, and how they merge. They never overlap, and touch only where max_size parted them. */
#pragma once

#include "engine/window/session_tree.h"
#include "engine/window/tally.h"

/* All zeros is an empty list. The newest session lies inside it, since most keys have one and most events go there. */
typedef struct {
    SessionNode *older;
    Session newest;
} SessionList;

static inline Tally *session_tally(const Session *session)
{
    return (Tally *)(session + 1);
}

static inline bool session_list_is_empty(const SessionList *list)
{
    return list->newest.window.start == list->newest.window.end;
}

static inline uint64_t session_list_length(const SessionList *list)
{
    return !session_list_is_empty(list) + session_tree_count(list->older);
}

/* The first session that ends after `time`, or nullptr. */
Session *session_ending_after(const SessionList *list, Millis time);

/* For a list with older sessions: the first that ends at or after `time`, or else the newest. Sets the start of the one
 * after it, if there is one. */
Session *session_list_nearest(SessionList *list, Millis time, Millis *next_start);

/* Of a list that is not empty. */
static inline Session *session_list_first(const SessionList *list)
{
    return list->older ? session_tree_after(list->older, TIME_NONE) : (Session *)&list->newest;
}

#define for_each_session(session, list)                                          \
    for (Session * (session) = session_ending_after(list, TIME_NONE); (session); \
         (session) = session_ending_after(list, (session)->window.end))

/* The window that an event's own would become by merging. */
Interval session_list_reach(const SessionList *list, Interval own, Millis max_size);
/* Makes one session of all that lie within a window that session_list_reach gave, which may be none. */
Session *session_list_merge(Windows *windows, SessionList *list, Interval window);
void session_list_close_first(Windows *windows, SessionList *list);

/* Fires it, and remembers what the next firing will supersede. */
void session_fire(Outbox *outbox, const Key *key, Session *session, Timing timing);

void session_list_save(const Windows *windows, const SessionList *list, Buffer *out);
void session_list_load(Windows *windows, SessionList *list, Reader *reader);
