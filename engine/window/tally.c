#include "engine/window/tally.h"

static size_t tally_size(const Windows *windows)
{
    return sizeof(Tally) + windows->state_size;
}

static void tally_clear(Windows *windows, void *payload)
{
    Tally *tally = payload;
    tally->fresh = 0;
    state_clear(windows, tally->state);
}

static void tally_save(const Windows *windows, const void *payload, Buffer *out)
{
    const Tally *tally = payload;
    put_unsigned(out, tally->fresh);
    aggregates_save(windows->rules->aggregates, tally->state, out);
}

static void tally_load(Windows *windows, void *payload, Reader *reader)
{
    Tally *tally = payload;
    tally->fresh = get_unsigned(reader);
    aggregates_load(windows->rules->aggregates, tally->state, reader, &windows->bytes);
}

const PayloadType TALLY_PAYLOAD = {tally_size, tally_clear, tally_save, tally_load};

void tally_add(Windows *windows, Tally *tally, const WindowEvents *events, uint32_t row)
{
    void *state = tally->state;
    tally->fresh++;
    aggregates_add(windows->rules->aggregates, events->input, &row, &state, 1, &windows->bytes);
}

void tally_absorb(Windows *windows, Tally *into, Tally *from)
{
    into->fresh += from->fresh;
    state_merge(windows, into->state, from->state);
    tally_clear(windows, from);
}

bool trigger_fires(const Outbox *outbox, const Key *key, uint64_t fresh, void *state)
{
    const WindowRules *rules = outbox->windows->rules;
    return (rules->trigger_count && fresh >= rules->trigger_count) ||
           (rules->trigger_when && outbox->sink->when(outbox->sink->context, key, state));
}

void tally_fire(Outbox *outbox, const Firing *firing, Tally *tally)
{
    tally->fresh = 0;
    if (firing->final)
        state_move(outbox->windows, outbox_post(outbox, firing), tally->state);
    else
        outbox_post_copy(outbox, firing, tally->state);
}

void additions_apply(Windows *windows, Additions *additions, const WindowEvents *events)
{
    if (additions->count)
        aggregates_add(windows->rules->aggregates, events->input, additions->rows, additions->states, additions->count,
                       &windows->bytes);
    additions->count = 0;
}
