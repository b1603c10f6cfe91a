/* Applies functions and || row by row. */
#include "engine/expr/functions.h"

static Value text_argument(const Site *site, Value value)
{
    if (value_has_bytes(value))
        return value_text(value_bytes(value));
    NumberText room;
    Bytes text = text_of(value, &room);
    char *copy = site_make_text(site, text.length);
    return copy ? value_text((Bytes){memcpy(copy, text.data, text.length), text.length}) : value_null();
}

static Value integer_argument(const Site *site, Value value)
{
    /* Far beyond any position or count of digits, and safe to add to another. */
    const double largest = 0x1p53;
    Value number = value.type == VALUE_INT ? value : site_number(site, value);
    if (number.type == VALUE_NULL)
        return number;
    double real = value_to_double(number);
    return value_int((int64_t)CLAMP(real, -largest, largest));
}

static inline Value as_argument(const Site *site, char parameter, Value value)
{
    if (value.type == VALUE_NULL || parameter == PARAMETER_ANY)
        return value;
    if (parameter == PARAMETER_NUMBER)
        return value_is_number(value) ? value : site_number(site, value);
    if (parameter == PARAMETER_INTEGER)
        return integer_argument(site, value);
    return value.type == VALUE_TEXT ? value : text_argument(site, value);
}

static inline Value call_at(const Site *site, const Column *columns)
{
    const Function *function = site->node->function;
    Value arguments[MAX_PARAMETERS] = {};
    for (size_t i = 0; i < site->node->count; i++) {
        arguments[i] = as_argument(site, function->parameters[i], column_at(columns[i], site->row));
        if (arguments[i].type == VALUE_NULL)
            return value_null();
    }
    return function->apply(site, arguments);
}

void evaluate_call(Evaluation *evaluation, const Node *node, Selection selection, Value *out)
{
    size_t count = node->count;
    Value *work[MAX_PARAMETERS];
    Column columns[MAX_PARAMETERS];
    for (size_t i = 0; i < count; i++) {
        work[i] = i == 0 ? out : borrow_column(evaluation);
        columns[i] = evaluate(evaluation, node->operands[i], selection, work[i]);
    }
    for (size_t i = 0; i < selection.count; i++) {
        Site site = {evaluation, node, selected_row(selection, i)};
        out[site.row] = call_at(&site, columns);
    }
    for (size_t i = 1; i < count; i++)
        return_column(evaluation, work[i]);
}

/* Text that grows in place; `data` is nullptr once it has become null. */
typedef struct {
    char *data;
    uint32_t length, capacity;
} Joined;

static_assert(sizeof(Joined) <= sizeof(Value), "a borrowed column holds one for each row");

static void join(const Site *site, Joined *joined, Value value, bool is_last)
{
    enum {
        SPARE_ROOM = 24
    };
    if (value.type == VALUE_NULL)
        joined->data = nullptr;
    if (!joined->data)
        return;
    NumberText room;
    Bytes text = text_of(value, &room);
    size_t length = joined->length + text.length;
    if (length > joined->capacity) {
        /* Doubling what is there keeps a long chain linear. */
        size_t capacity = is_last ? length : length + joined->length + SPARE_ROOM;
        char *larger = site_make_text(site, capacity);
        *joined = (Joined){larger ? memcpy(larger, joined->data, joined->length) : nullptr, joined->length,
                           (uint32_t)capacity};
    }
    if (joined->data && text.length)
        memcpy(joined->data + joined->length, text.data, text.length);
    joined->length = (uint32_t)length;
}

void evaluate_concat(Evaluation *evaluation, const Node *node, Selection selection, Value *out)
{
    static char nothing[1];
    Joined *joined = borrow_column(evaluation);
    for (size_t i = 0; i < selection.count; i++)
        joined[selected_row(selection, i)] = (Joined){nothing, 0, 0};
    for (size_t operand = 0; operand < node->count; operand++) {
        Column column = evaluate(evaluation, node->operands[operand], selection, out);
        for (size_t i = 0; i < selection.count; i++) {
            Site site = {evaluation, node, selected_row(selection, i)};
            join(&site, &joined[site.row], column_at(column, site.row), operand + 1 == node->count);
        }
    }
    for (size_t i = 0; i < selection.count; i++) {
        size_t row = selected_row(selection, i);
        out[row] = joined[row].data ? value_text((Bytes){joined[row].data, joined[row].length}) : value_null();
    }
    return_column(evaluation, joined);
}
