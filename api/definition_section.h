/* One object of a definition, being read.
 *
 * Each reader takes one member into the spec and echoes the value in force, be it a default, into the canonical
 * document. So that document's members stand in the order in which they are read, and it cannot miss one. */
#pragma once

#include "api/json_read.h"

/* A list of words ended by nullptr. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, nullptr})

typedef struct {
    JsonPlace place;
    cJSON *echo;
    Arena *memory; /* for the spec's text */
    Error *error;
} Section;

/* The member `name` of `parent`, which may be absent, with an empty object for its echo. */
Section section_within(const Section *parent, const char *name);
/* Refuses members that this kind of section, named as in a definition or "" for the top level, never has. */
bool section_check(const Section *section, const char *kind);
bool section_has(const Section *section, const char *name);
bool section_require(const Section *section, const char *name);
/* Refuses one member, and returns false. */
bool section_refuse(const Section *section, const char *name, const char *detail);

/* The output holds the default, which is not echoed when it is nullptr or out of range. */
bool section_text(const Section *section, const char *name, const char **text);
/* `what` is the kind of name, such as "stream". */
bool section_name(const Section *section, const char *name, const char *what, const char **text);
bool section_count(const Section *section, const char *name, uint64_t *count);
bool section_bool(const Section *section, const char *name, bool *truth);
bool section_choice(const Section *section, const char *name, const char *const *choices, int *choice);
bool section_duration(const Section *section, const char *name, Millis least, Millis *duration);
/* A duration, or "never" or "off" for TIME_NEVER. */
bool section_timeout(const Section *section, const char *name, Millis least, Millis *duration);
/* Distinct texts, or one by itself. They are names of the kind `what`, unless that is nullptr. */
bool section_list(const Section *section, const char *name, const char *what, TextList *list);
bool section_outputs(const Section *section, const char *name, OutputList *outputs);

/* The member `window` of `parent`, if there is one. */
bool section_window(const Section *parent, WindowSpec *window);
