/* A claim is a key of the register, whose value is the journal's number in decimal. It is created and removed, and
 * never changed. */
#include "server/cluster/names.h"

#include "server/cluster/map.h"

enum {
    MOST_REMEMBERED = 100000
};

void names_init(Names *names)
{
    *names = (Names){.remembered = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    pthread_mutex_init(&names->lock, nullptr);
}

void names_free(Names *names)
{
    g_hash_table_unref(names->remembered);
    pthread_mutex_destroy(&names->lock);
}

/* A dot would split the subject, and no name has a tilde. */
static char *key_of(const char *name)
{
    return g_strdelimit(g_strdup(name), ".", '~');
}

static void remember(Names *names, const char *name, int journal)
{
    pthread_mutex_lock(&names->lock);
    if (g_hash_table_size(names->remembered) == MOST_REMEMBERED)
        g_hash_table_remove_all(names->remembered);
    if (journal == NOBODY)
        g_hash_table_remove(names->remembered, name);
    else
        g_hash_table_insert(names->remembered, g_strdup(name), g_memdup2(&journal, sizeof journal));
    pthread_mutex_unlock(&names->lock);
}

void names_forget(Names *names, const char *name)
{
    remember(names, name, NOBODY);
}

bool names_look_up(Names *names, const char *name, Claim *claim, Error *error)
{
    g_autofree char *key = key_of(name);
    Buffer value = {};
    uint64_t journal = 0;
    bool read = register_read(&names->claims, key, &value, &claim->revision, error) &&
                (!claim->revision ||
                 g_ascii_string_to_unsigned(buffer_text(&value), 10, 0, MAX_JOURNALS - 1, &journal, nullptr) ||
                 error_set(error, ERROR_IO, "the entry for \"%s\" in the NATS stream %s is damaged", name,
                           names->claims.stream));
    buffer_free(&value);
    claim->journal = read && claim->revision ? (int)journal : NOBODY;
    remember(names, name, claim->journal);
    return read;
}

bool names_recall(Names *names, const char *name, int *journal, Error *error)
{
    pthread_mutex_lock(&names->lock);
    const int *remembered = g_hash_table_lookup(names->remembered, name);
    Claim claim = {.journal = remembered ? *remembered : NOBODY};
    pthread_mutex_unlock(&names->lock);
    bool known = claim.journal != NOBODY || names_look_up(names, name, &claim, error);
    *journal = claim.journal;
    return known;
}

bool names_claim(Names *names, const char *name, int journal, Error *error)
{
    g_autofree char *key = key_of(name), *value = g_strdup_printf("%d", journal);
    return register_write(&names->claims, key, bytes_of(value), 0, error);
}

bool names_release(Names *names, const char *name, Claim claim, Error *error)
{
    names_forget(names, name);
    return register_remove(&names->claims, claim.revision, error);
}
