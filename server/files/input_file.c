#include "server/files/input_file.h"

#include "engine/base/size.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

enum {
    STORED_BYTES = 128 * KIB,
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
    /* No JSON text starts with either byte, so one is enough to tell. */
    GZIP_FIRST_BYTE = 0x1f,
    ZSTD_FIRST_BYTE = 0x28
};

struct InputFile {
    int descriptor;
    bool live, drained, ended;
    uint64_t position;
    z_stream *gzip;
    ZSTD_DStream *zstd;
    bool within_frame;  /* or gzip member */
    bool output_filled; /* so the decompressor may hold more */
    size_t at, length;  /* what of `stored` is still to be decompressed */
    char stored[STORED_BYTES];
};

TextList input_paths(TextList operands)
{
    static const char *standard_input[] = {"-"};
    return operands.count > 1 ? (TextList){operands.items + 1, operands.count - 1} : (TextList){standard_input, 1};
}

bool input_is_held(TextList paths, bool ordered)
{
    return !ordered && (paths.count > 1 || strcmp(paths.items[0], "-") != 0);
}

bool input_check(const char *path, uint64_t *total, Error *error)
{
    struct stat status;
    if (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) != 0
                               : access(path, R_OK) != 0 || stat(path, &status) != 0)
        return error_set(error, ERROR_IO, "%s: %s", path, g_strerror(errno));
    *total += S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    return !S_ISDIR(status.st_mode) ||
           error_set(error, ERROR_IO, "%s is a folder; name its files, as in %s/*", path, path);
}

InputFile *input_file_open(const char *path, Error *error)
{
    int descriptor = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0) {
        error_set(error, ERROR_IO, "%s", g_strerror(errno));
        return nullptr;
    }
    InputFile *file = g_new0(InputFile, 1);
    file->descriptor = descriptor;
    file->live = !S_ISREG(status.st_mode);
    return file;
}

void input_file_close(InputFile *file)
{
    if (file->gzip)
        inflateEnd(file->gzip);
    g_free(file->gzip);
    ZSTD_freeDStream(file->zstd);
    close(file->descriptor);
    g_free(file);
}

bool input_file_is_live(const InputFile *file)
{
    return file->live;
}

uint64_t input_file_position(const InputFile *file)
{
    return file->position;
}

bool input_file_has_ended(const InputFile *file)
{
    return file->ended;
}

/* Adds what it read to `length`. */
static bool read_stored(InputFile *file, char *into, size_t most, Millis patience, size_t *length, Error *error)
{
    struct pollfd readable = {.fd = file->descriptor, .events = POLLIN};
    if (file->live && poll(&readable, 1, (int)MIN(patience, HOUR)) <= 0)
        return true;
    ssize_t count = read(file->descriptor, into, most);
    if (count < 0)
        return errno == EINTR || errno == EAGAIN || error_set(error, ERROR_IO, "%s", g_strerror(errno));
    file->drained = count == 0;
    file->position += (uint64_t)count;
    *length += (size_t)count;
    return true;
}

static bool run_gzip(InputFile *file, size_t most, Buffer *out, Error *error)
{
    z_stream *stream = file->gzip;
    stream->next_in = (Bytef *)file->stored + file->at;
    stream->avail_in = (uInt)(file->length - file->at);
    stream->next_out = (Bytef *)buffer_reserve(out, most);
    stream->avail_out = (uInt)most;
    int status = inflate(stream, Z_SYNC_FLUSH);
    file->at = file->length - stream->avail_in;
    out->length += most - stream->avail_out;
    file->within_frame = status != Z_STREAM_END;
    if (status == Z_STREAM_END)
        status = inflateReset(stream);
    return status == Z_OK || status == Z_BUF_ERROR ||
           error_set(error, ERROR_INVALID, "The gzip data is damaged: %s.", stream->msg ? stream->msg : zError(status));
}

static bool run_zstd(InputFile *file, size_t most, Buffer *out, Error *error)
{
    ZSTD_inBuffer from = {file->stored, file->length, file->at};
    ZSTD_outBuffer to = {buffer_reserve(out, most), most, 0};
    size_t status = ZSTD_decompressStream(file->zstd, &to, &from);
    file->at = from.pos;
    out->length += to.pos;
    file->within_frame = status != 0;
    return !ZSTD_isError(status) ||
           error_set(error, ERROR_INVALID, "The zstd data is damaged: %s.", ZSTD_getErrorName(status));
}

static bool read_compressed(InputFile *file, size_t most, Millis patience, Buffer *out, Error *error)
{
    if (file->at == file->length && !file->output_filled) {
        file->at = file->length = 0;
        if (!read_stored(file, file->stored, sizeof file->stored, patience, &file->length, error))
            return false;
        file->ended = file->drained;
        if (file->ended && file->within_frame)
            return error_set(error, ERROR_INVALID, "The compressed data is cut short.");
        if (file->length == 0)
            return true;
    }
    size_t before = out->length;
    bool ran = file->gzip ? run_gzip(file, most, out, error) : run_zstd(file, most, out, error);
    file->output_filled = file->within_frame && out->length - before == most;
    return ran;
}

static bool read_first_byte(InputFile *file, Millis patience, Buffer *out, Error *error)
{
    if (!read_stored(file, file->stored, 1, patience, &file->length, error))
        return false;
    if (file->stored[0] == GZIP_FIRST_BYTE) {
        file->gzip = g_new0(z_stream, 1);
        return inflateInit2(file->gzip, GZIP_WINDOW_BITS) == Z_OK || error_set(error, ERROR_IO, "zlib did not start.");
    }
    if (file->stored[0] == ZSTD_FIRST_BYTE)
        file->zstd = ZSTD_createDStream();
    else
        buffer_append(out, file->stored, file->length);
    return true;
}

bool input_file_read(InputFile *file, size_t most, Millis patience, Buffer *out, Error *error)
{
    if (file->gzip || file->zstd)
        return read_compressed(file, most, patience, out, error);
    bool read = file->position == 0 ? read_first_byte(file, patience, out, error)
                                    : read_stored(file, buffer_reserve(out, most), most, patience, &out->length, error);
    file->ended = file->drained;
    return read;
}
