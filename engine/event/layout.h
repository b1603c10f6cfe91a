/* What a thread has learned of how events are laid out.
 *
 * An event is values, and the text between them, which seldom changes from one event to the next. Each run of that
 * text is a step, and is parsed only when it is first met:
 *
 *      {  "ts":  17  ,"user":  {  "id":  "a"  }  ,"tags":  [     1  ,  2  ]  }
 *         -----      --------     -----       -  --------     -     -     -  -
 *
 * A step remembers which steps have followed it, so optional members and changing order need no layouts of their own.
 *
 * Invariant: a step's text is valid JSON at its place, and a step's successors are all at the place that it leads to.
 * So any path through the steps, with a valid value after each one that leads to a value, is valid JSON. */
#pragma once

#include "engine/event/field_tree.h"
#include "engine/event/json_scan.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define ALWAYS_INLINE [[gnu::always_inline]] static inline

enum {
    LAYOUT_DEPTH_MAX = 32,
    STEP_HEAD_SIZE = 2 * BLOCK_SIZE
};

typedef struct Layouts Layouts;
typedef struct Place Place;
typedef struct Step Step;

typedef enum {
    STEP_TO_UNWANTED, /* to a value that no field needs */
    STEP_TO_FIELD,    /* to a value that is a field, with no field inside it */
    STEP_TO_BRANCH,   /* to a value with fields inside it */
    STEP_OUT,         /* out of an object or an array */
    STEP_TO_END       /* out of the event */
} StepKind;

struct Step {
    char head[STEP_HEAD_SIZE]; /* the start of the text */
    uint32_t head_bits;        /* one for each byte of `head` that is used */
    uint32_t length;
    Step *successors[2]; /* never nullptr: a step that matches nothing stands in */
    StepKind kind;
    int slot;
    Step *into[2]; /* made when needed: the empty steps that stand for the value's { and [ */
    const FieldNode *field;
    const char *text;
    Place *from, *to;
    Step *same_hash;
};

ALWAYS_INLINE bool step_stands_at(const Step *step, const char *at, const char *end)
{
    unsigned different = ~block_bits(load_block(at) == load_block(step->head));
    if (LIKELY(!(different & step->head_bits)))
        return true;
    if (step->length <= BLOCK_SIZE || (uint16_t)different)
        return false;
    different ^= block_bits(load_block(at + BLOCK_SIZE) == load_block(step->head + BLOCK_SIZE)) << BLOCK_SIZE;
    if (step->length <= STEP_HEAD_SIZE)
        return !(different & step->head_bits);
    return end - at >= step->length && memcmp(at, step->text, step->length) == 0;
}

/* This thread's layouts for these fields, valid until it next calls this. */
Layouts *layouts_for(const FieldSet *fields);
/* The empty step that stands for an event's opening brace. Forgets every step if there are too many. */
Step *layouts_start(Layouts *layouts);

/* The next three give nullptr where the text is malformed, or where more would have to be kept than is worth it. */

/* The step that stands at `at`, after `previous`, whose first successor it becomes. */
Step *layouts_find(Layouts *layouts, Step *previous, const char *at, const char *end);
/* The same, but quicker for a step that is known. Like step_stands_at, it may give one that starts a longer one. */
Step *layouts_recall(Layouts *layouts, Step *previous, const char *at, const char *end);
/* Makes `step->into[is_array]`. */
Step *layouts_enter(Layouts *layouts, Step *step, bool is_array);
