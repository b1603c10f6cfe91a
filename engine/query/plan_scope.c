/* What the names in a definition's expressions mean. */
#include "engine/base/name.h"
#include "engine/query/compiled.h"

#include <glib.h>

enum {
    MAX_FIELDS = 2000 /* each is a column of every batch, however few events have it */
};

static const char *const SIDE_NAMES[SIDE_COUNT] = {"left", "right"};

static int add_field(FieldSet *fields, Bytes path, Error *error)
{
    int slot = field_set_add(fields, path, error);
    if (slot < MAX_FIELDS)
        return slot;
    error_set(error, ERROR_INVALID, "A query can read at most %d different fields. Split it.", MAX_FIELDS);
    return -1;
}

/* Takes "left" or "right", and the dot after it, off the front of a path. SIDE_COUNT if it starts with neither. */
static Side take_side(Bytes *path)
{
    for (Side side = 0; side < SIDE_COUNT; side++) {
        size_t length = strlen(SIDE_NAMES[side]);
        if (path->length < length || memcmp(path->data, SIDE_NAMES[side], length) != 0)
            continue;
        if (path->length > length && path->data[length++] != '.')
            continue;
        *path = (Bytes){path->data + length, path->length - length};
        return side;
    }
    return SIDE_COUNT;
}

static int refuse_sideless(Bytes path, Error *error)
{
    int shown = (int)MIN(path.length, 100);
    error_set(error, ERROR_INVALID, "In a join, say which event a field is from: left.%.*s or right.%.*s.", shown,
              path.data, shown, path.data);
    return -1;
}

int plan_carry(Plan *plan, Side side, int slot)
{
    SidePlan *reads = &plan->sides[side];
    size_t index = 0;
    while (index < reads->carried_count && reads->carried[index] != slot)
        index++;
    if (index == reads->carried_count) {
        reads->carried = g_renew(int, reads->carried, ++reads->carried_count);
        reads->carried[index] = slot;
        plan->column_count = MAX(plan->column_count, reads->carried_count * SIDE_COUNT);
    }
    return (int)(index * SIDE_COUNT + side);
}

static int find_pair_column(void *context, Bytes path, Error *error)
{
    Plan *plan = context;
    Side side = take_side(&path);
    if (side == SIDE_COUNT)
        return refuse_sideless(path, error);
    if (path.length == 0)
        return plan_carry(plan, side, WHOLE_EVENT);
    int slot = add_field(plan->sides[side].fields, path, error);
    return slot < 0 ? -1 : plan_carry(plan, side, slot);
}

static int find_field(void *fields, Bytes path, Error *error)
{
    return add_field(fields, path, error);
}

static ExprScope side_scope(Plan *plan, Side side)
{
    return (ExprScope){.find_column = find_field, .context = plan->sides[side].fields, .has_event_time = true};
}

ExprScope plan_event_scope(Plan *plan)
{
    if (!plan_has_join(plan))
        return side_scope(plan, SIDE_LEFT);
    return (ExprScope){.find_column = find_pair_column, .context = plan, .has_event_time = true};
}

static Bytes result_name(const Plan *plan, size_t column)
{
    return column < plan->output_count ? plan->layout.value_names[column]
                                       : plan->layout.key_names[column - plan->output_count];
}

static void refuse_result_name(const Plan *plan, Bytes name, Error *error)
{
    size_t count = plan->output_count + plan->layout.key_count;
    g_autofree const char **known = g_new0(const char *, count + 1);
    for (size_t column = 0; column < count; column++)
        known[column] = result_name(plan, column).data;
    g_autofree char *word = g_strndup(name.data, name.length);
    g_autofree char *list = g_strjoinv(", ", (char **)known);
    const char *nearest = nearest_word(word, known, count);
    if (nearest)
        error_set(error, ERROR_INVALID, "No output or key is named \"%.100s\"; did you mean \"%s\"?", word, nearest);
    else
        error_set(error, ERROR_INVALID,
                  "No output or key is named \"%.100s\". Only their names can be used here (%.200s); to test the "
                  "events' fields, use \"where\".",
                  word, count ? list : "this query has none");
}

int plan_result_column(const Plan *plan, Bytes name, Error *error)
{
    Bytes unquoted = name;
    if (name.length > 2 && name.data[0] == '`' && name.data[name.length - 1] == '`')
        unquoted = (Bytes){name.data + 1, name.length - 2};
    for (size_t column = 0; column < plan->output_count + plan->layout.key_count; column++)
        if (bytes_equal(result_name(plan, column), name) || bytes_equal(result_name(plan, column), unquoted))
            return (int)column;
    refuse_result_name(plan, unquoted, error);
    return -1;
}

static int find_result_column(void *plan, Bytes path, Error *error)
{
    return plan_result_column(plan, path, error);
}

ExprScope plan_result_scope(Plan *plan)
{
    return (ExprScope){.find_column = find_result_column, .context = plan};
}

/* One half of "left.id = right.order_id". Its first field decides its side. */
typedef struct {
    Plan *plan;
    Side side;
} Half;

static bool refuse_join_term(Error *error)
{
    return error_set(error, ERROR_INVALID,
                     "Give a field that both events have, such as \"order_id\", or one from each side of an equals "
                     "sign, such as \"left.id = right.order_id\". Other conditions go in \"where\".");
}

static int find_half_column(void *context, Bytes path, Error *error)
{
    Half *half = context;
    Side side = take_side(&path);
    if (side == SIDE_COUNT)
        return refuse_sideless(path, error);
    if (path.length == 0 || (half->side != SIDE_COUNT && half->side != side)) {
        refuse_join_term(error);
        return -1;
    }
    half->side = side;
    return add_field(half->plan->sides[side].fields, path, error);
}

static bool compile_half(Plan *plan, const char *text, Expr *terms[SIDE_COUNT], Error *error)
{
    Half half = {plan, SIDE_COUNT};
    ExprScope scope = {.find_column = find_half_column, .context = &half, .has_event_time = true};
    Expr *expr = expr_compile(text, &scope, nullptr, error);
    if (!expr)
        return false;
    if (half.side == SIDE_COUNT || terms[half.side]) {
        expr_free(expr);
        return refuse_join_term(error);
    }
    terms[half.side] = expr;
    return true;
}

/* The first sign of a comparison outside quotes and brackets, or nullptr. */
static const char *find_comparison(const char *text)
{
    char quote = '\0';
    for (int depth = 0; *text; text++) {
        if (quote) {
            if (*text == quote)
                quote = '\0';
        } else if (strchr("'`\"", *text)) {
            quote = *text;
        } else if (depth == 0 && strchr("=<>!", *text)) {
            return text;
        } else {
            depth += (*text == '(') - (*text == ')');
        }
    }
    return nullptr;
}

static int find_shared_column(void *fields, Bytes path, Error *error)
{
    Bytes rest = path;
    if (take_side(&rest) == SIDE_COUNT || rest.length == 0)
        return add_field(fields, path, error);
    refuse_join_term(error);
    return -1;
}

bool plan_compile_join_term(Plan *plan, const char *text, Expr *terms[SIDE_COUNT], Error *error)
{
    const char *sign = find_comparison(text);
    if (sign && *sign != '=')
        return refuse_join_term(error);
    if (sign) {
        g_autofree char *first = g_strndup(text, (size_t)(sign - text));
        return compile_half(plan, first, terms, error) && compile_half(plan, sign + strspn(sign, "="), terms, error);
    }
    for (Side side = 0; side < SIDE_COUNT; side++) {
        ExprScope scope = side_scope(plan, side);
        scope.find_column = find_shared_column;
        terms[side] = expr_compile(text, &scope, nullptr, error);
        if (!terms[side])
            return false;
    }
    return true;
}

/* An item of `dedupe.by`, as one side reads it. */
typedef struct {
    FieldSet *fields;
    Side side;
    bool names[SIDE_COUNT + 1]; /* which sides its fields name; the last stands for none */
} DedupeTerm;

static int find_dedupe_column(void *context, Bytes path, Error *error)
{
    DedupeTerm *term = context;
    Bytes field = path;
    Side side = take_side(&field);
    if (field.length == 0) {
        error_set(error, ERROR_INVALID, "Name a field that identifies the event, such as %s.id.", SIDE_NAMES[side]);
        return -1;
    }
    term->names[side] = true;
    return side == term->side || side == SIDE_COUNT ? add_field(term->fields, field, error) : 0;
}

bool plan_compile_dedupe_term(Plan *plan, const char *text, Expr *terms[SIDE_COUNT], Error *error)
{
    for (Side side = 0; side < SIDE_COUNT; side++) {
        DedupeTerm term = {.fields = plan->sides[side].fields, .side = side};
        ExprScope scope = {.find_column = find_dedupe_column, .context = &term, .has_event_time = true};
        terms[side] = expr_compile(text, &scope, nullptr, error);
        if (!terms[side])
            return false;
        if (term.names[SIDE_LEFT] + term.names[SIDE_RIGHT] + term.names[SIDE_COUNT] > 1)
            return error_set(error, ERROR_INVALID,
                             "Duplicates are dropped before the join, so an item can use the fields of only one event. "
                             "Give each side its own, as in [\"left.id\", \"right.id\"].");
        if (!term.names[side] && (term.names[SIDE_LEFT] || term.names[SIDE_RIGHT]))
            g_clear_pointer(&terms[side], expr_free);
    }
    return true;
}
