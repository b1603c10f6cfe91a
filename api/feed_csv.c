#include "api/feed_csv.h"

#include "engine/base/json_write.h"

#include <glib.h>
#include <xxhash.h>

typedef struct {
    CsvTable *table;
    Buffer *out;
    bool heading_checked; /* a block has one layout */
} CsvWriter;

/* ---- Cells: each is followed by a comma, and end_row replaces the last one ---- */

/* Spreadsheets skip blanks before they look for a formula, and some take the full-width signs too. */
static bool could_be_formula(Bytes text)
{
    static const char *const openers[] = {"=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠"};
    while (text.length && (text.data[0] == ' ' || text.data[0] == '\0'))
        text = (Bytes){text.data + 1, text.length - 1};
    if (text.length == 0 || g_ascii_isalnum(text.data[0]))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(openers); i++)
        if (strlen(openers[i]) <= text.length && memcmp(text.data, openers[i], strlen(openers[i])) == 0)
            return true;
    return false;
}

/* Semicolons and tabs too, since they separate cells in some locales. */
static bool needs_quotes(Bytes text)
{
    for (size_t i = 0; i < text.length; i++)
        if (text.data[i] == '"' || text.data[i] == ',' || text.data[i] == ';' || (unsigned char)text.data[i] < ' ')
            return true;
    return text.length == 0; /* an empty cell without them is null */
}

static void put_text_cell(Buffer *out, Bytes text)
{
    bool quoted = needs_quotes(text);
    if (quoted)
        buffer_append_byte(out, '"');
    if (could_be_formula(text))
        buffer_append_byte(out, '\'');
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] == '"')
            buffer_append_byte(out, '"');
        buffer_append_byte(out, text.data[i]);
    }
    buffer_append_text(out, quoted ? "\"," : ",");
}

static void put_word_cell(Buffer *out, const char *word)
{
    buffer_append_text(out, word);
    buffer_append_byte(out, ',');
}

static void put_value_cell(Buffer *out, Value value)
{
    if (value.type == VALUE_TEXT || value.type == VALUE_JSON) {
        put_text_cell(out, value_bytes(value));
        return;
    }
    if (value.type != VALUE_NULL)
        json_write_value(out, value);
    buffer_append_byte(out, ',');
}

static void put_time_cell(Buffer *out, Millis time)
{
    put_word_cell(out, time == TIME_NONE || time == TIME_NEVER ? "" : time_text(time).text);
}

static void end_row(Buffer *out)
{
    out->length--;
    buffer_append_text(out, "\r\n");
}

/* ---- Rows ---- */

static void put_heading_if_new(CsvWriter *writer, Bytes heading)
{
    uint64_t hash = XXH3_64bits(heading.data, heading.length);
    if (!writer->table->has_heading || writer->table->heading_hash != hash) {
        if (writer->table->has_heading)
            buffer_append_text(writer->out, "\r\n");
        buffer_append(writer->out, heading.data, heading.length);
    }
    *writer->table = (CsvTable){true, hash};
    writer->heading_checked = true;
}

static void check_result_heading(CsvWriter *writer, const ResultLayout *layout, bool states_passing)
{
    Buffer heading = {};
    buffer_append_text(&heading, "seq,window_start,window_end,");
    for (size_t i = 0; i < layout->key_count; i++)
        put_text_cell(&heading, layout->key_names[i]);
    if (layout->whole_event)
        put_word_cell(&heading, "event");
    for (size_t i = 0; i < layout->value_count && !layout->whole_event; i++)
        put_text_cell(&heading, layout->value_names[i]);
    buffer_append_text(&heading, states_passing ? "passing,timing,final,replaces," : "timing,final,replaces,");
    if (layout->generation > 1)
        put_word_cell(&heading, "generation");
    end_row(&heading);
    put_heading_if_new(writer, buffer_bytes(&heading));
    buffer_free(&heading);
}

static void put_result(void *context, uint64_t seq, const ResultLayout *layout, const Result *result)
{
    static const char *const timings[] = {
        [TIMING_EARLY] = "early", [TIMING_ON_TIME] = "on_time", [TIMING_LATE] = "late"};
    CsvWriter *writer = context;
    Buffer *out = writer->out;
    if (!writer->heading_checked)
        check_result_heading(writer, layout, result->passing != PASSING_UNSTATED);
    put_value_cell(out, value_int((int64_t)seq));
    put_time_cell(out, result->window.start);
    put_time_cell(out, result->window.end);
    Reader key = reader_of(result->key);
    for (size_t i = 0; i < layout->key_count; i++)
        put_value_cell(out, get_value(&key));
    for (size_t i = 0; i < (layout->whole_event ? 1 : layout->value_count); i++)
        put_value_cell(out, result->values ? result->values[i] : value_null());
    if (result->passing != PASSING_UNSTATED)
        put_value_cell(out, value_bool(result->passing == PASSING_STARTED));
    put_word_cell(out, timings[result->timing]);
    put_value_cell(out, value_bool(result->final));
    for (size_t i = 0; i < result->replaces_count; i++) {
        if (i > 0)
            buffer_append_byte(out, ' ');
        json_write_int(out, (int64_t)result->replaces[i]);
    }
    buffer_append_byte(out, ',');
    if (layout->generation > 1)
        put_value_cell(out, value_int((int64_t)layout->generation));
    end_row(out);
}

static void put_late(void *context, uint64_t seq, const LateEntry *entry)
{
    static const char *const reasons[] = {
        [LATE_BEHIND_WATERMARK] = "late", [LATE_FUTURE] = "future", [LATE_INVALID] = "invalid"};
    CsvWriter *writer = context;
    Buffer *out = writer->out;
    if (!writer->heading_checked)
        put_heading_if_new(writer, bytes_of("seq,reason,detail,time,watermark,source,event\r\n"));
    put_value_cell(out, value_int((int64_t)seq));
    put_word_cell(out, reasons[entry->reason]);
    put_text_cell(out, entry->detail);
    put_time_cell(out, entry->time);
    put_time_cell(out, entry->watermark);
    put_text_cell(out, entry->source);
    put_text_cell(out, entry->event);
    end_row(out);
}

bool feed_span_write_csv(const FeedSpan *span, CsvTable *table, Buffer *out)
{
    CsvWriter writer = {.table = table, .out = out};
    return feed_span_visit(span, &(FeedVisitor){put_result, put_late, &writer});
}
