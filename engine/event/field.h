/* The fields that are read out of events, each a path such as user.id, items[0].sku, @timestamp or `any name`. */
#pragma once

#include "engine/base/bytes.h"
#include "engine/base/error.h"

/* Built by one thread, then never changed and shared by any. */
typedef struct FieldSet FieldSet;

/* How many bytes at the start of `text` are a path, or 0. */
size_t field_path_length(Bytes text);

FieldSet *field_set_new();
FieldSet *field_set_ref(FieldSet *set);
void field_set_unref(FieldSet *set);

/* The path's slot, counted from 0 and shared by every spelling of it; or -1 when it is not a path. */
int field_set_add(FieldSet *set, Bytes path, Error *error);
void field_set_add_all(FieldSet *set, const FieldSet *other);
size_t field_set_count(const FieldSet *set);
/* The canonical spelling. */
const char *field_set_name(const FieldSet *set, size_t slot);
/* The slot of a canonical spelling, or -1. */
int field_set_find(const FieldSet *set, const char *name);
/* Whether `set` has every field of `other`. */
bool field_set_covers(const FieldSet *set, const FieldSet *other);
