/* Holds the fast reading of a batch against the general one. */
#pragma once

#include "engine/event/batch.h"

/* Fields with short names, nested and indexed ones among them. */
FieldSet *agreement_fields();
/* What is wrong with how `body` is read, or nullptr. The padding is filled with `padding`, repeated. */
const char *batch_disagreement(Bytes body, FieldSet *fields, const char *padding, bool *accepted);
