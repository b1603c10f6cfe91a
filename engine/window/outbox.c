#include "engine/window/outbox.h"

enum {
    RUN_BYTES = 1 << 20, /* a run ends early once its states have taken this much */
    LARGE_COPY_BYTES = 8 << 10
};

/* The arrays stay uninitialised: most calls fire nothing. */
void outbox_open(Outbox *outbox, Windows *windows, const WindowSink *sink, size_t wanted)
{
    outbox->windows = windows;
    outbox->sink = sink;
    outbox->wanted = wanted;
    outbox->count = 0;
    outbox->bytes_at_first = 0;
    outbox->memory = (Arena){};
}

/* The first `owned` states are the outbox's own. */
static void deliver(Outbox *outbox, size_t owned)
{
    outbox->sink->fired(outbox->sink->context, outbox->firings, outbox->states, outbox->count);
    for (size_t i = 0; i < owned; i++)
        state_clear(outbox->windows, outbox->states[i]);
    outbox->count = 0;
    arena_reset(&outbox->memory);
}

void outbox_close(Outbox *outbox)
{
    if (outbox->count)
        deliver(outbox, outbox->count);
    if (outbox->memory.bytes)
        arena_free(&outbox->memory);
}

static size_t append(Outbox *outbox, const Firing *firing)
{
    if (outbox->count == RUN_ROWS || (outbox->count && outbox->windows->bytes > outbox->bytes_at_first + RUN_BYTES))
        deliver(outbox, outbox->count);
    if (outbox->count == 0)
        outbox->bytes_at_first = outbox->windows->bytes;
    size_t at = outbox->count++;
    outbox->wanted--;

    Key *key = &outbox->keys[at];
    *key = *firing->key;
    if (key->size == KEY_IS_LONG)
        key->outside.data = arena_copy(&outbox->memory, key_bytes(key));

    Firing *copy = &outbox->firings[at];
    *copy = *firing;
    copy->key = key;
    copy->supersedes = &copy->window;
    if (firing->supersedes) {
        size_t size = firing->supersedes_count * sizeof(Interval);
        copy->supersedes = memcpy(arena_alloc(&outbox->memory, size), firing->supersedes, size);
    }
    return at;
}

void *outbox_post(Outbox *outbox, const Firing *firing)
{
    size_t at = append(outbox, firing), size = outbox->windows->state_size;
    return outbox->states[at] = memset(arena_alloc(&outbox->memory, size), 0, size);
}

/* A state that may be large is not worth copying: it is lent, and ends the run. */
void outbox_post_copy(Outbox *outbox, const Firing *firing, void *state)
{
    Windows *windows = outbox->windows;
    if (windows->states_are_bounded && !windows->copies_are_large) {
        void *copy = outbox_post(outbox, firing);
        size_t bytes = windows->bytes;
        state_merge(windows, copy, state);
        windows->copies_are_large = windows->bytes - bytes > LARGE_COPY_BYTES;
    } else {
        size_t at = append(outbox, firing);
        outbox->states[at] = state;
        deliver(outbox, at);
    }
}

void outbox_report_closed(Outbox *outbox, const Key *key, Interval window)
{
    if (!outbox->sink->closed)
        return;
    if (outbox->count)
        deliver(outbox, outbox->count);
    outbox->sink->closed(outbox->sink->context, key, window);
}
