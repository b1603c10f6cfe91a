#include "engine/event/layout.h"

#include "engine/event/json_text.h"

#include <glib.h>

enum {
    LAYOUTS_PER_THREAD = 8,
    MEMORY_MAX = 192 << 10, /* of one set of layouts: over a thousand steps */
    STEP_LENGTH_MAX = 1024,
    BUCKET_BITS = 8,
    FIRST_BYTES = 6, /* as in ,"ts": */
    CHAIN_MAX = 32   /* names chosen to collide go the general way */
};

/* A point within an object or an array: before its first item, or after one. */
struct Place {
    const FieldNode *fields; /* nullptr where none lies within */
    size_t index;            /* of the next item; it stops rising where it no longer matters */
    bool in_array;
    int depth;
    Place *later;   /* after the next item; made when needed */
    Place *outside; /* after the closing bracket; nullptr in the event itself */
};

struct Layouts {
    uint64_t serial; /* of the FieldSet */
    const FieldNode *root;
    Step *start;
    Arena memory;
    size_t used;
    Step no_step;
    Step *buckets[1 << BUCKET_BITS];
    Step *by_first_bytes[1 << BUCKET_BITS]; /* the last step found at a place with these FIRST_BYTES; only a guess */
};

typedef struct {
    Layouts sets[LAYOUTS_PER_THREAD];
    size_t replaced;
} ThreadLayouts;

static void *allocate(Layouts *layouts, size_t size)
{
    layouts->used += size;
    return arena_alloc(&layouts->memory, size);
}

static Place *add_place(Layouts *layouts, Place place)
{
    return memcpy(allocate(layouts, sizeof place), &place, sizeof place);
}

static Step *add_step(Layouts *layouts, Place *to)
{
    Step *step = allocate(layouts, sizeof *step);
    *step = (Step){.successors = {&layouts->no_step, &layouts->no_step}, .to = to};
    return step;
}

static void forget(Layouts *layouts)
{
    arena_reset(&layouts->memory);
    layouts->used = 0;
    memset(layouts->buckets, 0, sizeof layouts->buckets);
    memset(layouts->by_first_bytes, 0, sizeof layouts->by_first_bytes);
    layouts->no_step = (Step){.head = "\xff", .head_bits = 1, .length = STEP_LENGTH_MAX}; /* no UTF-8 holds this byte */
    layouts->start = add_step(layouts, add_place(layouts, (Place){.fields = layouts->root, .depth = 1}));
}

static void free_thread_layouts(void *data)
{
    ThreadLayouts *all = data;
    for (size_t i = 0; i < LAYOUTS_PER_THREAD; i++)
        arena_free(&all->sets[i].memory);
    g_free(all);
}

Layouts *layouts_for(const FieldSet *fields)
{
    static GPrivate of_thread = G_PRIVATE_INIT(free_thread_layouts);
    ThreadLayouts *all = g_private_get(&of_thread);
    if (!all) {
        all = g_new0(ThreadLayouts, 1);
        g_private_set(&of_thread, all);
    }
    uint64_t serial = field_set_serial(fields);
    for (size_t i = 0; i < LAYOUTS_PER_THREAD; i++) {
        if (all->sets[i].serial == serial)
            return &all->sets[i];
    }
    Layouts *layouts = &all->sets[all->replaced++ % LAYOUTS_PER_THREAD];
    layouts->serial = serial;
    layouts->root = field_set_root(fields);
    forget(layouts);
    return layouts;
}

Step *layouts_start(Layouts *layouts)
{
    if (layouts->used > MEMORY_MAX)
        forget(layouts);
    return layouts->start;
}

Step *layouts_enter(Layouts *layouts, Step *step, bool is_array)
{
    if (step->from->depth == LAYOUT_DEPTH_MAX || layouts->used > MEMORY_MAX)
        return nullptr;
    Place inside = {.fields = step->field, .in_array = is_array, .depth = step->from->depth + 1, .outside = step->to};
    step->into[is_array] = add_step(layouts, add_place(layouts, inside));
    return step->into[is_array];
}

static bool wants_element_from(const Place *place)
{
    const FieldNode *child = place->fields && place->in_array ? place->fields->first_child : nullptr;
    while (child && (child->name.data || child->index < place->index))
        child = child->next_sibling;
    return child != nullptr;
}

static Place *place_after_item(Layouts *layouts, Place *place)
{
    if (place->index > 0 && !wants_element_from(place))
        return place;
    if (!place->later) {
        Place later = *place;
        later.index++;
        place->later = add_place(layouts, later);
    }
    return place->later;
}

/* A step as it stands in the text. */
typedef struct {
    Bytes text, name;
    bool closes;
} Sighting;

static bool parse_step(const Place *place, const char *start, const char *end, Sighting *seen)
{
    const char *at = skip_space(start, end), *fault;
    if (at >= end)
        return false;
    seen->closes = *at == (place->in_array ? ']' : '}');
    if (seen->closes) {
        at++;
    } else {
        if (place->index > 0 && *at != ',')
            return false;
        at = skip_space(at + (place->index > 0), end);
        if (!place->in_array)
            at = scan_name(at, end, &seen->name, &fault);
        if (!at)
            return false;
    }
    seen->text = (Bytes){start, (size_t)(at - start)};
    return seen->text.length <= STEP_LENGTH_MAX;
}

static Step *learn_step(Layouts *layouts, Place *place, const Sighting *seen)
{
    Step *step = add_step(layouts, seen->closes ? place->outside : place_after_item(layouts, place));
    size_t length = seen->text.length, in_head = MIN(length, STEP_HEAD_SIZE);
    memcpy(step->head, seen->text.data, in_head);
    step->head_bits = (uint32_t)((UINT64_C(1) << in_head) - 1);
    step->length = (uint32_t)length;
    step->text = length == in_head ? step->head : memcpy(allocate(layouts, length), seen->text.data, length);
    step->from = place;
    if (seen->closes) {
        step->kind = place->outside ? STEP_OUT : STEP_TO_END;
        return step;
    }
    Arena scratch = {};
    step->field = place->in_array ? field_node_element(place->fields, place->index)
                                  : field_node_member(place->fields, json_text_unescape(seen->name, &scratch));
    arena_free(&scratch);
    if (step->field) {
        step->kind = step->field->first_child ? STEP_TO_BRANCH : STEP_TO_FIELD;
        step->slot = step->field->slot;
    }
    return step;
}

ALWAYS_INLINE size_t bucket_of(const Place *place, Bytes text)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    uint64_t hash = (uintptr_t)place;
    for (size_t done = 0; done < text.length; done += sizeof hash) {
        size_t past_text = sizeof hash - MIN(text.length - done, sizeof hash);
        hash = (hash ^ hash >> 32 ^ load_word(text.data + done) << 8 * past_text) * golden_ratio;
    }
    return hash >> (64 - BUCKET_BITS);
}

static Step *make_first_successor(Step *previous, Step *step)
{
    if (step && step != previous->successors[0]) {
        previous->successors[1] = previous->successors[0];
        previous->successors[0] = step;
    }
    return step;
}

Step *layouts_find(Layouts *layouts, Step *previous, const char *at, const char *end)
{
    Place *place = previous->to;
    Sighting seen = {};
    if (!parse_step(place, at, end, &seen))
        return nullptr;
    Step **link = &layouts->buckets[bucket_of(place, seen.text)];
    size_t chain = 0;
    for (; *link; link = &(*link)->same_hash, chain++) {
        if ((*link)->from == place && bytes_equal((Bytes){(*link)->text, (*link)->length}, seen.text))
            break;
    }
    if (!*link && layouts->used <= MEMORY_MAX && chain < CHAIN_MAX)
        *link = learn_step(layouts, place, &seen);
    return make_first_successor(previous, *link);
}

Step *layouts_recall(Layouts *layouts, Step *previous, const char *at, const char *end)
{
    Step **guess = &layouts->by_first_bytes[bucket_of(previous->to, (Bytes){at, FIRST_BYTES})];
    if (*guess && (*guess)->from == previous->to && step_stands_at(*guess, at, end))
        return make_first_successor(previous, *guess);
    *guess = layouts_find(layouts, previous, at, end);
    return *guess;
}
