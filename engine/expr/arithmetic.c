/* + - * / and %. Integers stay integers while the exact result is one that fits; anything else is a float. */
#include "engine/expr/evaluation.h"

#include <math.h>
#include <stdckdint.h>

#define SPECIALISED [[gnu::always_inline]] static inline

SPECIALISED bool integer_result(char sign, int64_t left, int64_t right, int64_t *result)
{
    if (sign == '+')
        return !ckd_add(result, left, right);
    if (sign == '-')
        return !ckd_sub(result, left, right);
    if (sign == '*')
        return !ckd_mul(result, left, right);
    if (right == 0)
        return false;
    if (right == -1) /* INT64_MIN / -1 traps */
        return !ckd_mul(result, left, sign == '/' ? -1 : 0);
    *result = sign == '/' ? left / right : left % right;
    return sign == '%' || left % right == 0;
}

/* Division by zero is not finite, and so null. */
SPECIALISED Value float_result(char sign, double left, double right)
{
    switch (sign) {
    case '+':
        return value_float(left + right);
    case '-':
        return value_float(left - right);
    case '*':
        return value_float(left * right);
    case '/':
        return value_float(left / right);
    default:
        return value_float(fmod(left, right));
    }
}

static inline bool is_machine_number(Value value)
{
    return value.type == VALUE_INT || value.type == VALUE_FLOAT;
}

static Value machine_number(const Site *site, Value value)
{
    Value number = site_number(site, value);
    return number.type == VALUE_BIG ? value_float(value_to_double(number)) : number;
}

SPECIALISED void apply(char sign, Site site, Column lefts, Column rights, Selection selection, Value *out)
{
    for (size_t i = 0; i < selection.count; i++) {
        size_t row = selected_row(selection, i);
        Value left = column_at(lefts, row), right = column_at(rights, row);
        if (G_UNLIKELY(!is_machine_number(left) || !is_machine_number(right))) {
            left = machine_number(&site, left);
            right = machine_number(&site, right);
        }
        int64_t exact;
        if (left.type == VALUE_INT && right.type == VALUE_INT &&
            integer_result(sign, left.integer, right.integer, &exact))
            out[row] = value_int(exact);
        else if (left.type == VALUE_NULL || right.type == VALUE_NULL)
            out[row] = value_null();
        else
            out[row] = float_result(sign, machine_number_to_double(left), machine_number_to_double(right));
    }
}

void evaluate_arithmetic(Evaluation *evaluation, const Node *node, Selection selection, Value *out)
{
    Site site = {evaluation, node, 0};
    Column left = evaluate(evaluation, node->operands[0], selection, out);
    Value *work = borrow_column(evaluation);
    for (size_t operand = 1; operand < node->count; operand++) {
        Column right = evaluate(evaluation, node->operands[operand], selection, work);
        /* A constant sign gives each operator a loop of its own. */
        switch (node->signs[operand - 1]) {
        case '+':
            apply('+', site, left, right, selection, out);
            break;
        case '-':
            apply('-', site, left, right, selection, out);
            break;
        case '*':
            apply('*', site, left, right, selection, out);
            break;
        case '/':
            apply('/', site, left, right, selection, out);
            break;
        default:
            apply('%', site, left, right, selection, out);
        }
        left = (Column){out, SIZE_MAX};
    }
    return_column(evaluation, work);
}
