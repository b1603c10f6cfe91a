/* Comparisons, BETWEEN and IN. Where either side is a number both must be, or hold, one; all else compares as text. */
#include "engine/expr/evaluation.h"

#define ORDER_OF(left, right) ((Order)(1 << (((left) > (right)) + ((left) >= (right)))))

enum {
    LONGEST_SCANNED_LIST = 8
};

static Order mixed_order(const Site *site, Value left, Value right)
{
    if (left.type == VALUE_NULL || right.type == VALUE_NULL)
        return ORDER_UNKNOWN;
    if (value_is_number(left) || value_is_number(right)) {
        left = site_number(site, left);
        right = site_number(site, right);
        if (left.type == VALUE_NULL || right.type == VALUE_NULL)
            return ORDER_UNKNOWN;
    } else if (left.type != right.type) {
        left = value_text(text_of(left, nullptr));
        right = value_text(text_of(right, nullptr));
    }
    int difference = value_compare(left, right);
    return ORDER_OF(difference, 0);
}

static inline bool is_exact_as_double(Value value)
{
    const int64_t largest = (int64_t)1 << 53;
    return value.type == VALUE_FLOAT ||
           (value.type == VALUE_INT && value.integer >= -largest && value.integer <= largest);
}

static inline Order order_of(const Site *site, Value left, Value right)
{
    if (left.type == VALUE_INT && right.type == VALUE_INT)
        return ORDER_OF(left.integer, right.integer);
    if (!is_exact_as_double(left) || !is_exact_as_double(right))
        return mixed_order(site, left, right);
    double left_real = machine_number_to_double(left);
    double right_real = machine_number_to_double(right);
    return ORDER_OF(left_real, right_real);
}

/* As order_of, but ORDER_LESS may stand for any difference. */
static inline Order equality_of(const Site *site, Value left, Value right)
{
    if (left.type == VALUE_TEXT && right.type == VALUE_TEXT)
        return bytes_equal(value_bytes(left), value_bytes(right)) ? ORDER_EQUAL : ORDER_LESS;
    return order_of(site, left, right);
}

static inline Value verdict(Order order, unsigned accepts)
{
    return order == ORDER_UNKNOWN ? value_null() : value_bool(order & accepts);
}

void compare_columns(Site site, Column left, Column right, unsigned accepts, Selection selection, Value *out)
{
    bool is_equality = accepts == ORDER_EQUAL || accepts == (ORDER_LESS | ORDER_GREATER);
    for (size_t i = 0; i < selection.count; i++) {
        size_t row = selected_row(selection, i);
        Value first = column_at(left, row), second = column_at(right, row);
        out[row] = verdict(is_equality ? equality_of(&site, first, second) : order_of(&site, first, second), accepts);
    }
}

void evaluate_comparison(Evaluation *evaluation, const Node *node, Selection selection, Value *out)
{
    Column left = evaluate(evaluation, node->operands[0], selection, out);
    Value *work = borrow_column(evaluation);
    Column right = evaluate(evaluation, node->operands[1], selection, work);
    compare_columns((Site){evaluation, node, 0}, left, right, node->accepts, selection, out);
    return_column(evaluation, work);
}

/* A subject that is no number is counted once, however many numbers it is compared with. */
static inline bool fails_against(Value subject, Order order, Value other)
{
    return order == ORDER_UNKNOWN && value_is_number(other) && !value_is_number(subject);
}

void evaluate_between(Evaluation *evaluation, const Node *node, Selection selection, Value *out)
{
    Site site = {evaluation, node, 0};
    Column subjects = evaluate(evaluation, node->operands[0], selection, out);
    Value *low_work = borrow_column(evaluation), *high_work = borrow_column(evaluation);
    Column lows = evaluate(evaluation, node->operands[1], selection, low_work);
    Column highs = evaluate(evaluation, node->operands[2], selection, high_work);
    for (size_t i = 0; i < selection.count; i++) {
        size_t row = selected_row(selection, i);
        Value subject = column_at(subjects, row), low = column_at(lows, row), high = column_at(highs, row);
        Order to_low = order_of(&site, subject, low);
        bool is_counted = fails_against(subject, to_low, low) && value_is_number(high);
        Order to_high = is_counted ? ORDER_UNKNOWN : order_of(&site, subject, high);
        bool is_outside = (to_low == ORDER_LESS) | (to_high == ORDER_GREATER);
        bool is_known = to_low != ORDER_UNKNOWN && to_high != ORDER_UNKNOWN;
        out[row] = is_known || is_outside ? value_bool(!is_outside) : value_null();
    }
    return_column(evaluation, high_work);
    return_column(evaluation, low_work);
}

/* The subject and the values are all numbers or all text. */
static inline bool contains(const Site *site, SortedValues values, Value subject)
{
    while (values.count > LONGEST_SCANNED_LIST) {
        size_t half = values.count / 2;
        values.items += order_of(site, subject, values.items[half]) == ORDER_LESS ? 0 : half;
        values.count -= half;
    }
    bool found = false;
    for (size_t i = 0; i < values.count; i++)
        found |= equality_of(site, subject, values.items[i]) == ORDER_EQUAL;
    return found;
}

/* Gives what comparing the subject with each item would. */
static inline Value search_literals(const Site *site, const LiteralList *list, Value subject)
{
    if (subject.type == VALUE_NULL)
        return subject;
    bool is_known = !list->has_null, found;
    if (value_is_number(subject)) {
        found = contains(site, list->numbers, subject) || contains(site, list->quoted_numbers, subject);
        if (list->not_number.type != VALUE_NULL && !found)
            return site_number(site, list->not_number);
    } else {
        found =
            contains(site, list->texts, subject.type == VALUE_TEXT ? subject : value_text(text_of(subject, nullptr)));
        if (list->numbers.count && !found) {
            Value number = site_number(site, subject);
            is_known &= number.type != VALUE_NULL;
            found = number.type != VALUE_NULL && contains(site, list->numbers, number);
        }
    }
    return is_known || found ? value_bool(found) : value_null();
}

/* Compares with one item of the list, and returns the rows that are not found yet. */
static Selection search_item(const Site *site, Column subjects, Column items, Selection selection, uint32_t *open_rows,
                             Value *out)
{
    size_t still_open = 0;
    for (size_t i = 0; i < selection.count; i++) {
        size_t row = selected_row(selection, i);
        Order order = equality_of(site, column_at(subjects, row), column_at(items, row));
        if (order == ORDER_EQUAL || order == ORDER_UNKNOWN)
            out[row] = verdict(order, ORDER_EQUAL);
        open_rows[still_open] = (uint32_t)row;
        still_open += order != ORDER_EQUAL;
    }
    return (Selection){open_rows, still_open};
}

static void search_computed(const Site *site, Column subjects, Selection selection, Value *out)
{
    Evaluation *evaluation = site->evaluation;
    Value *work = borrow_column(evaluation);
    uint32_t *open_rows = borrow_column(evaluation);
    for (size_t i = 0; i < selection.count; i++)
        out[selected_row(selection, i)] = value_bool(false);
    for (size_t item = 1; item < site->node->count && selection.count; item++) {
        Column items = evaluate(evaluation, site->node->operands[item], selection, work);
        selection = search_item(site, subjects, items, selection, open_rows, out);
    }
    return_column(evaluation, open_rows);
    return_column(evaluation, work);
}

void evaluate_in(Evaluation *evaluation, const Node *node, Selection selection, Value *out)
{
    Site site = {evaluation, node, 0};
    Value *work = borrow_column(evaluation);
    Column subjects = evaluate(evaluation, node->operands[0], selection, work);
    if (node->list) {
        const LiteralList list = *node->list;
        for (size_t i = 0; i < selection.count; i++) {
            size_t row = selected_row(selection, i);
            out[row] = search_literals(&site, &list, column_at(subjects, row));
        }
    } else {
        search_computed(&site, subjects, selection, out);
    }
    return_column(evaluation, work);
}
