#include "protocols/content/trial.h"

#include "protocols/content/formats/formats.h"

#define HEADER_LEN 2
#define FIXED_CODES 1 /* a type of block, in which most bits mean something */
#define TRIAL_OUTPUT 2048
#define PREVIEW_MIN 8

static void preview(const struct reader *reader, struct span bytes, const struct format *encoding)
{
    struct reading *reading = reader->reading;
    if (bytes.len < PREVIEW_MIN || bytes.len <= reading->previewed)
        return;
    _cleanup_free_ char *name = encoding ? xformat("%s+zlib", encoding->name) : xstrdup("zlib");
    _cleanup_free_ char *wrapping = reader_wrapping(reader, name);
    struct unpacked unpacked = {(const char *)bytes.data, bytes.len, reading->previewed, wrapping};
    reading->handler->unpacked(&unpacked, reading->handler->context);
    reading->previewed = bytes.len;
}

/* Inflates into out, which has room for *len bytes. Stops at an error, or when out is full. */
static enum progress inflate_all(struct reading *reading, struct span in, uint8_t *out, size_t *len)
{
    if (reading->trial)
        codec_restart(reading->trial);
    else if (!(reading->trial = codec_new(&zlib_compression, &reading->meter)))
        return PROGRESS_LIMIT;

    enum progress progress = PROGRESS_MORE;
    size_t written = 0;
    for (bool moved = true; moved && progress == PROGRESS_MORE && written < *len;) {
        size_t part = *len - written;
        moved = in.len;
        progress = codec_run(reading->trial, &in, out + written, &part);
        written += part;
        moved |= part;
        if (!meter_work(&reading->meter, WORK_PER_STEP / 4 + part / 2))
            progress = PROGRESS_LIMIT;
    }
    *len = written;
    return progress;
}

enum answer try_zlib(const struct reader *reader, struct span head, const struct format *encoding)
{
    if (head.len <= HEADER_LEN)
        return ANSWER_UNSURE;
    head.len = MIN(head.len, TRIAL_INPUT);
    /* Other blocks start with lengths or tables that chance does not get right. */
    bool is_fixed = (head.data[HEADER_LEN] >> 1 & 3) == FIXED_CODES;
    uint8_t out[TRIAL_OUTPUT];
    size_t room = is_fixed ? sizeof(out) : 1, len = room;
    enum progress progress = inflate_all(reader->reading, head, out, &len);

    enum answer answer = head.len < PREVIEW_MIN ? ANSWER_UNSURE : ANSWER_LIKELY;
    if (progress == PROGRESS_LIMIT) {
        reader->reading->meter.exhausted = true;
        answer = ANSWER_NO;
    } else if (len < room && progress == PROGRESS_BAD) {
        answer = ANSWER_NO;
    } else if (len == room || progress == PROGRESS_END || head.len == TRIAL_INPUT) {
        answer = ANSWER_YES;
    }
    /* A receiver gets what comes before an error too. */
    if (answer != ANSWER_YES && (answer != ANSWER_NO || len >= 2 * PREVIEW_MIN) &&
        progress != PROGRESS_LIMIT)
        preview(reader, (struct span){out, len}, encoding);
    explicit_bzero(out, progress == PROGRESS_LIMIT ? room : len);
    return answer;
}
