/* The dashboard and the OpenAPI document, which scripts/embed turns into this table at build time. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *path; /* such as "web/app/main.js"; nullptr ends the table */
    const char *etag;
    const unsigned char *data;
    size_t length;
} EmbeddedFile;

extern const EmbeddedFile embedded_files[];
