#include "engine/event/inflate.h"

#include "engine/base/size.h"

#include <glib.h>
#include <libdeflate.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum {
    SMALLEST_STEP = 16 << 10,
    LARGEST_STEP = 1 << 30, /* zlib counts in 32 bits */
    USUAL_RATIO = 4,
    HIGHEST_RATIO = 1032, /* that deflate can reach */
    GZIP_OR_ZLIB_HEADER = MAX_WBITS + 32
};

typedef struct {
    const char *name;
    Bytes input; /* what is left */
    Buffer *out;
    size_t start, limit;
    Error *error;
} Inflation;

/* Makes room for the next piece, which reaches at most one byte past the limit, and gives its size. */
static size_t reserve_step(const Inflation *job)
{
    size_t written = job->out->length - job->start, allowed = job->limit - written;
    size_t step = CLAMP(written ? written : job->input.length * USUAL_RATIO, SMALLEST_STEP, LARGEST_STEP);
    step = step > allowed ? allowed + 1 : step;
    buffer_reserve(job->out, step);
    return step;
}

static bool advance(Inflation *job, size_t consumed, size_t produced)
{
    job->input = (Bytes){job->input.data + consumed, job->input.length - consumed};
    job->out->length += produced;
    return job->out->length - job->start <= job->limit ||
           error_set(job->error, ERROR_TOO_LARGE,
                     "the body is larger than the limit of %s once decompressed; send smaller batches",
                     size_text(job->limit).text);
}

static bool refuse_truncated(const Inflation *job)
{
    return error_set(job->error, ERROR_INVALID, "the %s data is truncated; send the whole of it", job->name);
}

static bool refuse_damaged(const Inflation *job, const char *cause)
{
    return error_set(job->error, ERROR_INVALID,
                     "the body is not valid %s data (%s); check that Content-Encoding says how it was compressed",
                     job->name, cause);
}

static bool inflate_member(Inflation *job, z_stream *stream)
{
    for (;;) {
        size_t room = reserve_step(job), offered = MIN(job->input.length, LARGEST_STEP);
        stream->next_in = (const Bytef *)job->input.data;
        stream->avail_in = (uInt)offered;
        stream->next_out = (Bytef *)job->out->data + job->out->length;
        stream->avail_out = (uInt)room;
        int status = inflate(stream, Z_NO_FLUSH);
        if (!advance(job, offered - stream->avail_in, room - stream->avail_out))
            return false;
        if (status == Z_STREAM_END)
            return true;
        if (status == Z_BUF_ERROR)
            return refuse_truncated(job);
        if (status != Z_OK)
            return refuse_damaged(job, stream->msg ? stream->msg : zError(status));
    }
}

/* Takes the first member, if it is sound and no larger than the last one says that it is. libdeflate is much faster
 * than zlib, but must know the size beforehand and cannot say what is wrong, so anything else is left to zlib. */
static void inflate_member_at_once(Inflation *job)
{
    uint32_t size;
    if (job->input.length < sizeof size)
        return;
    memcpy(&size, job->input.data + job->input.length - sizeof size, sizeof size);
    size = GUINT32_FROM_LE(size);
    if (size == 0 || size > job->limit || size / HIGHEST_RATIO > job->input.length)
        return;
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!decompressor)
        g_error("out of memory");
    size_t consumed, produced;
    if (libdeflate_gzip_decompress_ex(decompressor, job->input.data, job->input.length, buffer_reserve(job->out, size),
                                      size, &consumed, &produced) == LIBDEFLATE_SUCCESS)
        advance(job, consumed, produced);
    libdeflate_free_decompressor(decompressor);
}

static bool inflate_gzip(Inflation *job)
{
    inflate_member_at_once(job);
    z_stream stream = {};
    if (inflateInit2(&stream, GZIP_OR_ZLIB_HEADER) != Z_OK)
        g_error("out of memory");
    bool sound = true;
    while (sound && job->input.length) {
        sound = inflate_member(job, &stream);
        inflateReset(&stream);
    }
    inflateEnd(&stream);
    return sound;
}

static bool inflate_frame(Inflation *job, ZSTD_DCtx *context)
{
    for (;;) {
        size_t room = reserve_step(job);
        ZSTD_inBuffer in = {job->input.data, job->input.length, 0};
        ZSTD_outBuffer out = {job->out->data + job->out->length, room, 0};
        size_t status = ZSTD_decompressStream(context, &out, &in);
        if (ZSTD_isError(status))
            return refuse_damaged(job, ZSTD_getErrorName(status));
        if (!advance(job, in.pos, out.pos))
            return false;
        if (status == 0)
            return true;
        if (job->input.length == 0 && out.pos < room)
            return refuse_truncated(job);
    }
}

static bool inflate_zstd(Inflation *job)
{
    ZSTD_DCtx *context = ZSTD_createDCtx();
    if (!context)
        g_error("out of memory");
    bool sound = true;
    while (sound && job->input.length)
        sound = inflate_frame(job, context);
    ZSTD_freeDCtx(context);
    return sound;
}

bool inflate_body(Encoding encoding, Bytes compressed, size_t limit, Buffer *out, Error *error)
{
    Inflation job = {encoding == ENCODING_GZIP ? "gzip" : "zstd", compressed, out, out->length, limit, error};
    return encoding == ENCODING_GZIP ? inflate_gzip(&job) : inflate_zstd(&job);
}
