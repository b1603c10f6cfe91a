#include "engine/event/row.h"

#include "engine/event/json_text.h"

void row_clear_fields(const Row *row, const FieldNode *parent)
{
    for (const FieldNode *node = parent->first_child; node; node = node->next_sibling) {
        /* A store, even of zeros, would make the page resident. */
        if (node->slot >= 0 && row->columns[node->slot][row->index].type != VALUE_NULL)
            row->columns[node->slot][row->index] = value_null();
        row_clear_fields(row, node);
    }
}

void row_read_fields(const Row *row, const FieldNode *node, Bytes text)
{
    if (node->slot >= 0)
        row->columns[node->slot][row->index] = json_text_value(text, row->memory);
    if (!node->first_child)
        return;
    row_clear_fields(row, node); /* of two members with one name, the last replaces all of the first */
    if (text.data[0] != '{' && text.data[0] != '[')
        return;
    JsonItems items = json_items_of(text);
    for (size_t index = 0; json_items_next(&items); index++) {
        const FieldNode *child = items.named ? field_node_member(node, json_text_unescape(items.name, row->memory))
                                             : field_node_element(node, index);
        if (child)
            row_read_fields(row, child, items.value);
    }
}
