/* Sentences on what looks wrong with a query or its events. */
#include "engine/query/wording.h"

#include <inttypes.h>

enum {
    MAX_WARNINGS = 24,
    MAX_FIELD_WARNINGS = 16,
    MAX_SAMPLE_FIELDS = 200,
    FIELDS_SHOWN = 8
};

typedef struct {
    TextList list;
    Buffer text; /* the one being written */
    Arena *arena;
} Warnings;

static void end_warning(Warnings *warnings)
{
    warnings->list.items[warnings->list.count++] = arena_copy(warnings->arena, buffer_bytes(&warnings->text));
    warnings->text.length = 0;
}

/* The sample is parsed again, since it may have come out of a snapshot. */
static TextList sample_fields(const FieldWatch *watch, FieldSet *fields, Arena *arena)
{
    TextList names = {arena_array(arena, const char *, MAX_SAMPLE_FIELDS), 0};
    size_t length = watch->sample.length;
    if (!length)
        return names;
    char *text = memset(arena_alloc(arena, length + BATCH_PADDING), 0, length + BATCH_PADDING);
    Error error;
    Batch *batch = batch_parse((Bytes){memcpy(text, watch->sample.data, length), length}, fields, &error);
    if (batch && batch->count)
        names.count = event_field_names(batch->events[0], arena, names.items, MAX_SAMPLE_FIELDS);
    g_clear_pointer(&batch, batch_free);
    return names;
}

static void suggest_field(Buffer *text, const char *name, TextList known)
{
    const char *nearest = nearest_word(name, known.items, known.count);
    if (nearest && strcmp(nearest, name) == 0) {
        buffer_append_text(text, "; it has always been null");
    } else if (nearest) {
        buffer_printf(text, "; did you mean \"%s\"?", nearest);
        return;
    } else if (known.count) {
        buffer_append_text(text, ". A recent one had ");
        for (size_t i = 0; i < MIN(known.count, (size_t)FIELDS_SHOWN); i++)
            buffer_printf(text, "%s\"%s\"", i ? ", " : "", known.items[i]);
        if (known.count > FIELDS_SHOWN)
            buffer_append_text(text, " and more");
    }
    buffer_append_byte(text, '.');
}

static void warn_of_fields(const Query *query, Side side, Warnings *warnings)
{
    const FieldWatch *watch = &query->history.sides[side];
    FieldSet *fields = query->plan->sides[side].fields;
    if (!watch->events || !watch->lacking)
        return;
    TextList known = sample_fields(watch, fields, warnings->arena);
    const char *which = !query->join ? "" : side == SIDE_LEFT ? "left " : "right ";
    for (size_t slot = 0; slot < field_set_count(fields) && warnings->list.count < MAX_FIELD_WARNINGS; slot++) {
        if (watch->has_had[slot])
            continue;
        buffer_printf(&warnings->text, "No %sevent has had a value for \"%s\"", which, field_set_name(fields, slot));
        suggest_field(&warnings->text, field_set_name(fields, slot), known);
        end_warning(warnings);
    }
}

static void warn_of_values(const NotNumbers *values, Warnings *warnings)
{
    if (values->count) {
        buffer_printf(&warnings->text, "%" PRIu64 " %s where one was needed, and counted as null; the first was %s.",
                      values->count, values->count == 1 ? "value was not a number" : "values were not numbers",
                      values->first);
        end_warning(warnings);
    }
    if (values->too_costly) {
        buffer_printf(&warnings->text,
                      "%" PRIu64 " value%s counted as null because a pattern took too long or a text grew too large; "
                      "simplify the expression.",
                      values->too_costly, plural(values->too_costly));
        end_warning(warnings);
    }
}

/* A stray late event is in the nature of streams; one in a hundred points at the settings. */
static void warn_of_losses(const Query *query, Warnings *warnings)
{
    const Counts *counts = &query->counts;
    if (query->last_fault) {
        uint64_t unusable = counts->invalid + counts->future;
        buffer_printf(&warnings->text, "%" PRIu64 " event%s went to the late feed as %s. A recent cause: %s", unusable,
                      plural(unusable),
                      !counts->future   ? "invalid"
                      : counts->invalid ? "invalid or future"
                                        : "future",
                      query->last_fault);
        end_warning(warnings);
    }
    if (counts->late > counts->events / 100 && counts->late >= 10) {
        buffer_printf(&warnings->text,
                      "%" PRIu64 " of %" PRIu64 " events came too late to count, and are in the late feed. Raise "
                      "watermark.delay (now %s), give each sender its own source, or send a backfill with hold=true.",
                      counts->late, counts->events, duration_text(query->plan->spec.watermark.delay).text);
        end_warning(warnings);
    }
}

/* Nearly every zone is a whole number of hours from UTC, so shorter windows are the same with it or without. */
static void warn_of_idle_zone(const WindowSpec *window, Warnings *warnings)
{
    Period slide = window->shape.slide;
    if (!window->zone || window->shape.size.millis <= HOUR || slide.days || slide.weeks || slide.months)
        return;
    buffer_append_text(&warnings->text,
                       "window.zone has no effect on a size in hours or minutes, which is aligned to UTC. "
                       "Write the size in days, such as \"1d\", or shift the windows with window.offset.");
    end_warning(warnings);
}

TextList query_warnings(const Query *query, Arena *arena)
{
    Warnings warnings = {.list.items = arena_array(arena, const char *, MAX_WARNINGS), .arena = arena};
    for (Side side = 0; side < SIDE_COUNT; side++)
        warn_of_fields(query, side, &warnings);
    warn_of_values(&query->not_numbers, &warnings);
    warn_of_losses(query, &warnings);
    warn_of_idle_zone(&query->plan->spec.window, &warnings);
    buffer_free(&warnings.text);
    return warnings.list;
}
