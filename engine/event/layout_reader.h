/* The fast way to read an event: guess that the text between its values is what it has been, and check the guess. */
#pragma once

#include "engine/event/layout.h"
#include "engine/event/row.h"

/* Validates the object at `start`, fills the row and gives the object's end. nullptr means only that it must be read
 * the general way, and leaves the row in any state. */
const char *layout_read_event(Layouts *layouts, const char *start, const char *end, const Row *row);
