/* Finds where events end in text that arrives in pieces, so that it can be cut into batches. It checks only what lies
 * between events: the events themselves are the batch parser's to judge. */
#pragma once

#include "engine/base/buffer.h"
#include "engine/base/error.h"

typedef enum {
    AT_START,
    BETWEEN_OBJECTS, /* or arrays of them */
    AFTER_ARRAY_OPENS,
    AFTER_ITEM,
    AFTER_COMMA
} CutterPlace;

/* All zeros is a cutter at the start of its text. */
typedef struct {
    size_t scanned;  /* after a failure, the place of the fault */
    size_t complete; /* the text up to here is whole events and white space */
    CutterPlace place;
    size_t depth; /* within an event */
    bool in_string;
} EventCutter;

/* Goes on through the text, which has grown. Overwrites byte-order marks, and the brackets and commas of an array of
 * events, with spaces: every part then reads as objects one after another, on the lines that they had. */
bool cutter_scan(EventCutter *cutter, Buffer *text, Error *error);
/* Notes that the complete part has been taken off the text's front. */
void cutter_forget_complete(EventCutter *cutter);
/* Whether the text may end here. */
bool cutter_finish(const EventCutter *cutter, const Buffer *text, Error *error);

/* The start of a text that has been scanned, up to the end of that many events; empty if it has fewer. */
Bytes cutter_first_events(Bytes text, size_t count);
