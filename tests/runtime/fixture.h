/* One open rig for each test, and shorthands for it. */
#pragma once

#include "engine/base/size.h"
#include "tests/support/rig.h"

#include <criterion/criterion.h>
#include <glib.h>

#define COUNTING(name, more)                                                                         \
    "{'name':'" name "','stream':'s','time':{'field':'t','unit':'s'},'aggregates':{'n':'count(*)'}," \
    "'window':{'type':'tumbling','size':'10s'}" more "}"
#define ORDERED ",'watermark':{'delay':'0s'}"
#define ECHO(name, more) "{'name':'" name "','stream':'s'" more "}"

extern Rig *rig;

void set_up();
void tear_down();
/* After a kill. */
void restart();
size_t results_of(const char *query);
void expect_error(const Error *error, ErrorKind kind, const char *words);
/* Events at one time, each with a key of its own. */
Answer post_keys(const char *stream, int time, int first, int count);
