#include "engine/event/inflate.h"

#include <criterion/criterion.h>
#include <glib.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

static void append_compressed(Buffer *out, Encoding encoding, const char *text)
{
    size_t length = strlen(text), room = length + 1024;
    char *to = buffer_reserve(out, room);
    if (encoding == ENCODING_ZSTD) {
        out->length += ZSTD_compress(to, room, text, length, 1);
        return;
    }
    z_stream stream = {.next_in = (const Bytef *)text, .avail_in = length, .next_out = (Bytef *)to, .avail_out = room};
    deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
    cr_assert_eq(deflate(&stream, Z_FINISH), Z_STREAM_END);
    out->length += stream.total_out;
    deflateEnd(&stream);
}

static Error failure_of(Encoding encoding, Bytes compressed, size_t limit)
{
    Buffer out = {};
    Error error = {};
    cr_assert_eq(inflate_body(encoding, compressed, limit, &out, &error), error.kind == ERROR_NONE);
    cr_assert_leq(out.capacity, 2 * limit + 64);
    buffer_free(&out);
    return error;
}

Test(inflate, members_are_joined)
{
    for (Encoding encoding = ENCODING_GZIP; encoding <= ENCODING_ZSTD; encoding++) {
        Buffer compressed = {}, out = {};
        append_compressed(&compressed, encoding, "one ");
        append_compressed(&compressed, encoding, "");
        append_compressed(&compressed, encoding, "two");
        buffer_append_text(&out, "zero ");
        cr_assert(inflate_body(encoding, buffer_bytes(&compressed), 7, &out, &(Error){}));
        cr_assert_str_eq(buffer_text(&out), "zero one two");
        buffer_free(&compressed);
        buffer_free(&out);
    }
}

Test(inflate, members_of_any_two_sizes_are_joined)
{
    const char *const texts[] = {"", "a", "a longer one"};
    for (size_t pair = 0; pair < 9; pair++) {
        Buffer compressed = {}, out = {};
        g_autofree char *joined = g_strconcat(texts[pair / 3], texts[pair % 3], nullptr);
        append_compressed(&compressed, ENCODING_GZIP, texts[pair / 3]);
        append_compressed(&compressed, ENCODING_GZIP, texts[pair % 3]);
        cr_assert(inflate_body(ENCODING_GZIP, buffer_bytes(&compressed), 100, &out, &(Error){}));
        cr_assert_str_eq(buffer_text(&out), joined);
        compressed.data[compressed.length - 5] ^= 1; /* in the checksum */
        cr_assert_eq(failure_of(ENCODING_GZIP, buffer_bytes(&compressed), 100).kind, ERROR_INVALID);
        buffer_free(&compressed);
        buffer_free(&out);
    }
}

Test(inflate, the_limit_is_exact_and_bounds_memory)
{
    char *text = g_strnfill(1 << 20, 'x');
    for (Encoding encoding = ENCODING_GZIP; encoding <= ENCODING_ZSTD; encoding++) {
        Buffer compressed = {};
        append_compressed(&compressed, encoding, text);
        cr_assert_eq(failure_of(encoding, buffer_bytes(&compressed), 1 << 20).kind, ERROR_NONE);
        cr_assert_eq(failure_of(encoding, buffer_bytes(&compressed), (1 << 20) - 1).kind, ERROR_TOO_LARGE);
        cr_assert_eq(failure_of(encoding, buffer_bytes(&compressed), 1000).kind, ERROR_TOO_LARGE);
        buffer_free(&compressed);
    }
    g_free(text);
}

Test(inflate, truncated_and_foreign_data_are_told_apart)
{
    for (Encoding encoding = ENCODING_GZIP; encoding <= ENCODING_ZSTD; encoding++) {
        Buffer compressed = {};
        append_compressed(&compressed, encoding, "{\"page\": \"/a\"}\n");
        for (size_t length = 1; length < compressed.length; length++)
            cr_assert(strstr(failure_of(encoding, (Bytes){compressed.data, length}, 100).detail, "truncated"));
        cr_assert(strstr(failure_of(encoding, bytes_of("{\"page\": \"/a\"}"), 100).detail, "Content-Encoding"));
        buffer_append_text(&compressed, "trailing bytes");
        cr_assert_eq(failure_of(encoding, buffer_bytes(&compressed), 100).kind, ERROR_INVALID);
        buffer_free(&compressed);
    }
}
