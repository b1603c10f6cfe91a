#include "api/handlers.h"

extern const char openapi_document[];
__asm__(".pushsection .rodata\n"
        "openapi_document: .incbin \"api/openapi.json\"\n"
        ".byte 0\n"
        ".popsection");

void get_openapi(Exchange *exchange)
{
    buffer_append_text(reply_json(exchange, 200), openapi_document);
}
