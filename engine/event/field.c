/* A path is names joined by dots, each followed by any number of [index]. A name is a bare word, or anything in
 * backticks, where a backtick is doubled. The canonical spelling has backticks only where they are needed. */
#include "engine/event/field_tree.h"

#include "engine/base/arena.h"

#include <glib.h>
#include <stdatomic.h>

enum {
    INDEX_DIGITS_MAX = 9
};

struct FieldSet {
    atomic_size_t references;
    uint64_t serial;
    FieldNode root;
    GPtrArray *names;  /* by slot */
    GHashTable *slots; /* a name to its FieldNode's `slot` */
    Arena memory;
};

static bool is_word_byte(char byte)
{
    return g_ascii_isalnum(byte) || byte == '_' || byte == '@' || byte == '$' || (unsigned char)byte >= 0x80;
}

static size_t word_length(Bytes text)
{
    if (text.length == 0 || g_ascii_isdigit(text.data[0]))
        return 0;
    size_t length = 0;
    while (length < text.length && is_word_byte(text.data[length]))
        length++;
    return length;
}

static size_t name_length(Bytes text)
{
    if (text.length == 0 || text.data[0] != '`')
        return word_length(text);
    for (size_t i = 1; i < text.length && text.data[i]; i++) {
        if (text.data[i] == '`' && (++i == text.length || text.data[i] != '`'))
            return i;
    }
    return 0;
}

/* The length of ".name" or "[index]", or 0. */
static size_t step_length(Bytes text)
{
    if (text.length < 2)
        return 0;
    if (text.data[0] == '.') {
        size_t length = name_length(bytes_from(text, 1));
        return length ? length + 1 : 0;
    }
    size_t close = 1;
    while (close < text.length && close <= INDEX_DIGITS_MAX && g_ascii_isdigit(text.data[close]))
        close++;
    return text.data[0] == '[' && close > 1 && close < text.length && text.data[close] == ']' ? close + 1 : 0;
}

size_t field_path_length(Bytes text)
{
    size_t length = 0;
    for (size_t step = name_length(text); step; step = step_length(bytes_from(text, length)))
        length += step;
    return length;
}

void field_path_append(Buffer *path, Bytes name)
{
    if (path->length)
        buffer_append_byte(path, '.');
    if (name.length && word_length(name) == name.length) {
        buffer_append(path, name.data, name.length);
        return;
    }
    buffer_append_byte(path, '`');
    for (size_t i = 0; i < name.length; i++) {
        if (name.data[i] == '`')
            buffer_append_byte(path, '`');
        buffer_append_byte(path, name.data[i]);
    }
    buffer_append_byte(path, '`');
}

static uint64_t next_serial()
{
    static atomic_uint_fast64_t last;
    return ++last;
}

FieldSet *field_set_new()
{
    FieldSet *set = g_new0(FieldSet, 1);
    set->serial = next_serial();
    set->root.slot = -1;
    set->names = g_ptr_array_new();
    set->slots = g_hash_table_new(g_str_hash, g_str_equal);
    set->references = 1;
    return set;
}

FieldSet *field_set_ref(FieldSet *set)
{
    set->references++;
    return set;
}

void field_set_unref(FieldSet *set)
{
    if (!set || --set->references)
        return;
    g_ptr_array_unref(set->names);
    g_hash_table_unref(set->slots);
    arena_free(&set->memory);
    g_free(set);
}

const FieldNode *field_node_member(const FieldNode *parent, Bytes name)
{
    const FieldNode *child = parent ? parent->first_child : nullptr;
    while (child && !(child->name.data && bytes_equal(child->name, name)))
        child = child->next_sibling;
    return child;
}

const FieldNode *field_node_element(const FieldNode *parent, size_t index)
{
    const FieldNode *child = parent ? parent->first_child : nullptr;
    while (child && (child->name.data || child->index != index))
        child = child->next_sibling;
    return child;
}

static FieldNode *add_child(FieldSet *set, FieldNode *parent, Bytes name, size_t index)
{
    FieldNode *child = arena_array(&set->memory, FieldNode, 1);
    *child = (FieldNode){.name = name, .index = index, .slot = -1, .next_sibling = parent->first_child};
    parent->first_child = child;
    return child;
}

static FieldNode *follow_name(FieldSet *set, FieldNode *parent, Bytes written, Buffer *path)
{
    Buffer unquoted = {};
    size_t quoted = written.data[0] == '`';
    for (size_t i = quoted; i < written.length - quoted; i += 1 + (written.data[i] == '`'))
        buffer_append_byte(&unquoted, written.data[i]);
    Bytes name = buffer_bytes(&unquoted);
    field_path_append(path, name);
    FieldNode *child = (FieldNode *)field_node_member(parent, name);
    if (!child)
        child = add_child(set, parent, (Bytes){arena_copy(&set->memory, name), name.length}, 0);
    buffer_free(&unquoted);
    return child;
}

static FieldNode *follow_index(FieldSet *set, FieldNode *parent, const char *digits, Buffer *path)
{
    size_t index = g_ascii_strtoull(digits, nullptr, 10);
    buffer_printf(path, "[%zu]", index);
    FieldNode *child = (FieldNode *)field_node_element(parent, index);
    return child ? child : add_child(set, parent, (Bytes){}, index);
}

static int add_path(FieldSet *set, Bytes path)
{
    Buffer canonical = {};
    size_t length = name_length(path);
    FieldNode *node = follow_name(set, &set->root, (Bytes){path.data, length}, &canonical);
    for (path = bytes_from(path, length); path.length; path = bytes_from(path, length)) {
        length = step_length(path);
        node = path.data[0] == '.' ? follow_name(set, node, (Bytes){path.data + 1, length - 1}, &canonical)
                                   : follow_index(set, node, path.data + 1, &canonical);
    }
    if (node->slot < 0) {
        char *name = arena_copy(&set->memory, buffer_bytes(&canonical));
        node->slot = (int)set->names->len;
        g_ptr_array_add(set->names, name);
        g_hash_table_insert(set->slots, name, &node->slot);
        set->serial = next_serial();
    }
    buffer_free(&canonical);
    return node->slot;
}

int field_set_add(FieldSet *set, Bytes path, Error *error)
{
    if (path.length && field_path_length(path) == path.length)
        return add_path(set, path);
    int shown = (int)MIN(path.length, 100);
    const char *text = path.length ? path.data : "";
    const char *last_dot = memrchr(text, '.', MIN(field_path_length(path), (size_t)shown));
    int parent = last_dot && !memchr(text, '`', path.length) ? (int)(last_dot - text) + 1 : 0;
    error_set(error, ERROR_INVALID,
              "\"%.*s\" is not a field path such as user.id or items[0].sku; put a name with other characters in "
              "backticks, as in %.*s`%.*s`",
              shown, text, parent, text, shown - parent, text + parent);
    return -1;
}

void field_set_add_all(FieldSet *set, const FieldSet *other)
{
    for (size_t slot = 0; slot < field_set_count(other); slot++)
        add_path(set, bytes_of(field_set_name(other, slot)));
}

size_t field_set_count(const FieldSet *set)
{
    return set->names->len;
}

const char *field_set_name(const FieldSet *set, size_t slot)
{
    return set->names->pdata[slot];
}

int field_set_find(const FieldSet *set, const char *name)
{
    const int *slot = g_hash_table_lookup(set->slots, name);
    return slot ? *slot : -1;
}

bool field_set_covers(const FieldSet *set, const FieldSet *other)
{
    for (size_t slot = 0; slot < field_set_count(other); slot++) {
        if (field_set_find(set, field_set_name(other, slot)) < 0)
            return false;
    }
    return true;
}

const FieldNode *field_set_root(const FieldSet *set)
{
    return &set->root;
}

uint64_t field_set_serial(const FieldSet *set)
{
    return set->serial;
}
