#include "server/memory.h"

#include "engine/base/size.h"

#include <glib.h>
#include <malloc.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

enum {
    /* By default glibc maps and unmaps each large body, and the page faults cost more than reading it does. */
    SMALLEST_MAPPING = 16 << 20,
    BUSY_RESERVE = 64 << 20, /* free memory that a thread's heap may keep at its top */
    TRIMMING_CHUNK = 128 << 10,
    QUIET_MICROSECONDS = 50000, /* of processor time between two looks */
    WORTH_A_RELEASE_MICROSECONDS = 20000
};

static uint64_t limit_in_file(const char *path)
{
    g_autofree char *text = nullptr;
    uint64_t limit = UINT64_MAX;
    if (g_file_get_contents(path, &text, nullptr, nullptr))
        g_ascii_string_to_unsigned(g_strstrip(text), 10, 1, UINT64_MAX, &limit, nullptr);
    return limit;
}

/* The lowest limit on the way from the process's group up to the root. `label` precedes the group's path in
 * /proc/self/cgroup. */
static uint64_t control_group_limit(const char *label, const char *root, const char *file)
{
    uint64_t limit = UINT64_MAX;
    g_autofree char *groups = nullptr;
    char *group = g_file_get_contents("/proc/self/cgroup", &groups, nullptr, nullptr) ? strstr(groups, label) : nullptr;
    if (!group)
        return limit;
    group += strlen(label);
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        *end = '\0';
        g_autofree char *path = g_strconcat(root, group, "/", file, nullptr);
        uint64_t own = limit_in_file(path);
        limit = MIN(limit, own);
    }
    return limit;
}

uint64_t memory_available()
{
    uint64_t physical = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t version_1 = control_group_limit(":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes");
    uint64_t version_2 = control_group_limit("0::", "/sys/fs/cgroup", "memory.max");
    return MIN(physical, MIN(version_1, version_2));
}

void memory_tune()
{
    mallopt(M_MMAP_THRESHOLD, SMALLEST_MAPPING);
    mallopt(M_TRIM_THRESHOLD, BUSY_RESERVE);
}

/* malloc_trim skips the top of a thread's heap, which shrinks only when a large chunk is freed into it. */
void memory_release()
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    mallopt(M_TRIM_THRESHOLD, TRIMMING_CHUNK);
    g_free(g_malloc(TRIMMING_CHUNK));
    mallopt(M_TRIM_THRESHOLD, BUSY_RESERVE);
    malloc_trim(0);
    pthread_mutex_unlock(&lock);
}

bool memory_release_is_due(IdleGauge *gauge)
{
    struct timespec clock;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &clock);
    int64_t used = clock.tv_sec * G_USEC_PER_SEC + clock.tv_nsec / 1000;
    bool due =
        used - gauge->at_last_look < QUIET_MICROSECONDS && used - gauge->at_last_release > WORTH_A_RELEASE_MICROSECONDS;
    gauge->at_last_look = used;
    if (due)
        gauge->at_last_release = used;
    return due;
}
