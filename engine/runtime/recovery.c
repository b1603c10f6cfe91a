/* Rebuilds the catalog from its snapshot and the records after it, and clears away what a crash left behind. */
#include "engine/runtime/core.h"

static bool replay_catalog(Runtime *runtime, Error *error)
{
    JournalCursor *cursor = journal_cursor_open(runtime->journal, nullptr, 0, runtime->upkeep.saved.end);
    bool applied = true;
    for (const Record *record; applied && (record = journal_cursor_next(cursor, error));)
        applied = catalog_apply(runtime, record, nullptr, error);
    journal_cursor_close(cursor);
    runtime->catalog.applied_end = journal_end(runtime->journal);
    return applied && error->kind == ERROR_NONE;
}

static void drop_stray_topics(Runtime *runtime)
{
    size_t count;
    Topic *topics = journal_topics(runtime->journal, &count);
    for (size_t i = 0; i < count; i++)
        if (!catalog_has_topic(&runtime->catalog, topics[i]))
            journal_drop(runtime->journal, topics[i]);
    g_free(topics);
}

static bool belongs_to_a_query(const Catalog *catalog, const char *name)
{
    uint64_t id = g_ascii_strtoull(name + strcspn(name, "0123456789"), nullptr, 10);
    return find_by_id(catalog->runners, id) && strcmp(name, query_snapshot_name(id).text) == 0;
}

static bool delete_stray_snapshots(Runtime *runtime, Error *error)
{
    char **names = journal_snapshot_names(runtime->journal, error);
    bool deleted = names != nullptr;
    for (char **name = names; deleted && *name; name++)
        if (!belongs_to_a_query(&runtime->catalog, *name) && !catalog_owns_snapshot(&runtime->upkeep.saved, *name))
            deleted = journal_delete_snapshot(runtime->journal, *name, error);
    g_strfreev(names);
    return deleted;
}

bool runtime_recover(Runtime *runtime, Error *error)
{
    if (!catalog_load(runtime, &runtime->upkeep.saved, error))
        return false;
    if (runtime->upkeep.saved.end > journal_end(runtime->journal))
        return error_set(error, ERROR_IO,
                         "The journal ends before the catalog's snapshot does, so acknowledged batches are missing "
                         "from it. Restore the whole data folder from a backup.");
    if (!replay_catalog(runtime, error) || !delete_stray_snapshots(runtime, error))
        return false;
    drop_stray_topics(runtime);
    GHashTableIter runners;
    g_hash_table_iter_init(&runners, runtime->catalog.runners);
    for (void *runner; g_hash_table_iter_next(&runners, nullptr, &runner);)
        pool_start(runtime, runner, false);
    return true;
}
