/* State that is kept, and dropped, a stretch of time at once. A page is any struct that begins with its Interval.
 * Pages are ordered by end, then start. All zeros is an empty set. */
#pragma once

#include "engine/window/windows.h"

#include <glib.h>

enum {
    PAGE_OVERHEAD_BYTES = 64 /* its node in the tree */
};

typedef struct {
    GTree *tree;
    Interval *recent; /* the page last found */
} Pages;

void *pages_search(Pages *pages, Interval span);
void pages_add(Pages *pages, void *page);
/* The caller frees the page. */
void pages_remove(Pages *pages, void *page);
size_t pages_count(const Pages *pages);
/* Each is nullptr when there is none. */
void *pages_first(const Pages *pages);
void *pages_next(const Pages *pages, const void *page);

static inline void *pages_find(Pages *pages, Interval span)
{
    return pages->recent && interval_equal(*pages->recent, span) ? pages->recent : pages_search(pages, span);
}

/* The watermark that closes the first page, where each is a window's; TIME_NEVER for none or a window without end. */
Millis pages_first_closing(const Pages *pages, Millis allowed_lateness);
