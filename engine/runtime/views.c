/* Copies of what streams and queries look like now. */
#include "engine/runtime/core.h"

#include <stdlib.h>

/* A query that stays busy for longer shows its last known counts, so that looking at it never holds a thread. */
constexpr Millis STATUS_PATIENCE = 250;
constexpr Millis WINDOWS_PATIENCE = 2 * SECOND;

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static TextList sorted(TextList texts)
{
    qsort(texts.items, texts.count, sizeof *texts.items, compare_texts);
    return texts;
}

static TextList list_names(Runtime *runtime, GHashTable *table, Arena *arena)
{
    runtime_lock(runtime);
    TextList names = {arena_array(arena, const char *, g_hash_table_size(table)), 0};
    GHashTableIter items;
    g_hash_table_iter_init(&items, table);
    for (void *name; g_hash_table_iter_next(&items, &name, nullptr);)
        names.items[names.count++] = arena_copy(arena, bytes_of(name));
    runtime_unlock(runtime);
    return sorted(names);
}

TextList runtime_stream_names(Runtime *runtime, Arena *arena)
{
    return list_names(runtime, runtime->catalog.streams, arena);
}

bool runtime_has_query(Runtime *runtime, const char *name)
{
    runtime_lock(runtime);
    bool found = catalog_query(&runtime->catalog, name, nullptr) != nullptr;
    runtime_unlock(runtime);
    return found;
}

TextList runtime_query_names(Runtime *runtime, Arena *arena)
{
    return list_names(runtime, runtime->catalog.queries, arena);
}

bool runtime_view_stream(Runtime *runtime, const char *name, Arena *arena, StreamView *view, Error *error)
{
    runtime_lock(runtime);
    const Stream *stream = catalog_stream(&runtime->catalog, name, error);
    if (stream) {
        stream_view(stream, arena, view);
        TopicInfo kept = journal_topic(runtime->journal, input_topic(stream->id));
        view->kept_batches = kept.next_ordinal - kept.first_ordinal;
        view->kept_bytes = kept.bytes;
        view->keys_since = MAX(stream->created, runtime->catalog.keys.forgotten_through + 1);
        TextList readers = {arena_array(arena, const char *, stream->readers->len), stream->readers->len};
        for (size_t i = 0; i < readers.count; i++)
            readers.items[i] = arena_copy(arena, bytes_of(runner_spec(stream->readers->pdata[i])->name));
        view->queries = sorted(readers);
    }
    runtime_unlock(runtime);
    return stream != nullptr;
}

/* A runner that is kept alive while it is looked at. */
typedef struct {
    Runner *runner;
    Query *query; /* nullptr if it is busy, paused or not loaded yet */
    QueryState state;
    bool waits_for_disk;
    Stamp now;
    Millis arrival_when_paused; /* TIME_NONE unless it is */
    Error absence;              /* why there is no query */
} Visit;

static bool visit_begin(Runtime *runtime, const char *name, Millis patience, Visit *visit, Error *error)
{
    runtime_lock(runtime);
    const QueryEntry *entry = catalog_query(&runtime->catalog, name, error);
    Runner *runner = entry ? entry->runner : nullptr;
    if (runner) {
        runner->references++;
        *visit = (Visit){.runner = runner, .state = runner_shown_state(runner), .now = clock_now(&runtime->clock)};
        visit->arrival_when_paused = runner->state == QUERY_PAUSED ? runner->oldest_open_arrival : TIME_NONE;
        visit->waits_for_disk = runtime->committer.disk_full && runner->outputs_durable < runner->outputs_made;
        if (runner->state == QUERY_PAUSED)
            budget_explain_pause(runtime, runner, &visit->absence);
        else if (runtime->committer.disk_full)
            error_set(&visit->absence, ERROR_BUSY, "The disk is full, and the query waits to store its results.");
        else
            error_set(&visit->absence, ERROR_BUSY, "The query is busy with its input. Ask again shortly.");
    }
    runtime_unlock(runtime);
    if (runner && visit->state != QUERY_PAUSED && runner_look_in(runner, patience) && !(visit->query = runner->query))
        runner_vacate(runner);
    return runner != nullptr;
}

/* Keeps the counts of `status`, if that is given and the query was there; or fills it in with the last ones kept. */
static void visit_end(Runtime *runtime, const Visit *visit, QueryStatus *status)
{
    if (visit->query)
        runner_vacate(visit->runner);
    runtime_lock(runtime);
    if (status && visit->query) {
        runner_keep_counts(visit->runner, status);
    } else if (status) {
        *status = visit->runner->last_counts;
        status->state_bytes = visit->runner->state_bytes;
    }
    runner_release(runtime, visit->runner);
    runtime_unlock(runtime);
}

/* What the runtime knows that the query does not, or nullptr. */
static const char *outside_reason(const Visit *visit, Arena *arena)
{
    if (visit->waits_for_disk)
        return arena_copy(arena, bytes_of(visit->absence.detail));
    if (visit->state == QUERY_CATCHING_UP)
        return "The query is catching up on stored batches, and its results follow as it gets to them.";
    return visit->query ? nullptr : arena_copy(arena, bytes_of(visit->absence.detail));
}

/* A source's stream is the plan's text, which may be freed before the view is. */
static void copy_stream_names(QueryStatus *status, Arena *arena)
{
    SourceStatus *sources = (SourceStatus *)status->sources;
    for (size_t i = 0; i < status->source_count; i++)
        sources[i].stream = arena_copy(arena, bytes_of(sources[i].stream));
}

bool runtime_view_query(Runtime *runtime, const char *name, Arena *arena, QueryView *view, Error *error)
{
    Visit visit;
    if (!visit_begin(runtime, name, STATUS_PATIENCE, &visit, error))
        return false;
    *view = (QueryView){.definition = arena_copy(arena, bytes_of(runner_spec(visit.runner)->text)),
                        .generation = visit.runner->origin.generation,
                        .state = visit.state};
    if (visit.query) {
        query_status(visit.query, visit.now, arena, &view->status);
        copy_stream_names(&view->status, arena);
    }
    visit_end(runtime, &visit, &view->status);
    const char *reason = outside_reason(&visit, arena);
    if (reason)
        view->status.waiting_for = reason;
    view->pause_reason = visit.state == QUERY_PAUSED ? reason : nullptr;
    return true;
}

const char *runtime_waiting_for(Runtime *runtime, const char *name, Arena *arena)
{
    Visit visit;
    if (!visit_begin(runtime, name, STATUS_PATIENCE, &visit, nullptr))
        return nullptr;
    const char *reason = outside_reason(&visit, arena);
    if (!reason)
        reason = query_waiting_for(visit.query, visit.now, arena);
    visit_end(runtime, &visit, nullptr);
    return reason;
}

bool runtime_write_windows(Runtime *runtime, const char *name, size_t limit, Buffer *out, Error *error)
{
    Visit visit;
    if (!visit_begin(runtime, name, WINDOWS_PATIENCE, &visit, error))
        return false;
    if (visit.query)
        query_write_windows(visit.query, limit, out);
    else
        *error = visit.absence;
    visit_end(runtime, &visit, nullptr);
    return visit.query != nullptr;
}

OpenWindows ask_open_windows(Runtime *runtime, const char *name)
{
    Visit visit;
    if (!visit_begin(runtime, name, WINDOWS_PATIENCE, &visit, nullptr))
        return (OpenWindows){TIME_NONE, TIME_NEVER};
    OpenWindows open = {visit.arrival_when_paused, TIME_NEVER};
    if (visit.query)
        open = (OpenWindows){query_oldest_open_arrival(visit.query), query_fired_through(visit.query)};
    visit_end(runtime, &visit, nullptr);
    return open;
}

RuntimeStats runtime_stats(Runtime *runtime)
{
    runtime_lock(runtime);
    RuntimeStats stats = {
        .disk_full = runtime->committer.disk_full,
        .failed = runtime_has_failed(runtime),
        .streams = g_hash_table_size(runtime->catalog.streams),
        .queries = g_hash_table_size(runtime->catalog.queries),
        .state_bytes = runtime->pool.state_bytes,
        .pending_bytes = runtime->pending_bytes,
        .commits = runtime->committer.commits,
        .committed_bytes = runtime->committer.committed_bytes,
    };
    runtime_unlock(runtime);
    return stats;
}
