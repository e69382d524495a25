#include "protocols/http/multipart.h"

#include "base/guarded.h"
#include "protocols/http/parameters.h"
#include "protocols/parts/payload.h"

#define BOUNDARY_MAX 70
#define DELIMITER_START "\r\n--"
#define LINE_BREAK_SIZE 2
/* Of a longer line in a part's head, only the start is parsed. All of it is emitted. */
#define HEAD_LINE_MAX 1024

struct multipart {
    struct buffer delimiter; /* a line break, two dashes and the boundary */
    /* The bytes so far end with this much of the delimiter, which is held back. */
    size_t matched;
    size_t unsent; /* how many of those were assumed, and not sent: a line break */
    bool in_head;
    bool past_first_line; /* which is the rest of the delimiter's line */
    struct buffer line;
    char name[PART_NAME_SIZE];
    struct stream_payload payload; /* the current part's head or content */
};

struct slice multipart_boundary(struct slice content_type)
{
    struct slice boundary = parameter_value(content_type, ';', "boundary");
    bool valid = slice_skip(&content_type, "multipart/") && boundary.len &&
                 boundary.len <= BOUNDARY_MAX && !memchr(boundary.data, '\r', boundary.len);
    return valid ? boundary : (struct slice){0};
}

struct multipart *multipart_new(struct slice boundary)
{
    struct multipart *multipart = guarded_block_new(sizeof(*multipart));
    buffer_add_text(&multipart->delimiter, DELIMITER_START);
    buffer_add(&multipart->delimiter, boundary.data, boundary.len);
    multipart->matched = multipart->unsent = LINE_BREAK_SIZE;
    multipart->payload.label.place = PLACE_BODY;
    return multipart;
}

void multipart_free(struct multipart **multipart)
{
    if (!*multipart)
        return;
    buffer_free(&(*multipart)->delimiter);
    buffer_free(&(*multipart)->line);
    payload_free(&(*multipart)->payload);
    guarded_block_free(take_ptr(*multipart));
}

/* The bytes that were held back are no delimiter after all. */
static void release_match(struct multipart *multipart, struct part_sink *sink)
{
    struct slice held = {multipart->delimiter.data, multipart->matched};
    slice_take(&held, multipart->unsent);
    payload_add(&multipart->payload, held, sink);
    multipart->matched = multipart->unsent = 0;
}

void multipart_end(struct multipart *multipart, struct part_sink *sink)
{
    release_match(multipart, sink);
    payload_end(&multipart->payload, sink);
    multipart->payload.label.name = NULL;
    explicit_bzero(multipart->name, sizeof(multipart->name));
    buffer_free(&multipart->line);
    multipart->in_head = multipart->past_first_line = false;
}

static void read_disposition(struct multipart *multipart, struct slice value)
{
    struct slice name = parameter_value(value, ';', "name");
    bool is_file = parameter_value(value, ';', "filename").data ||
                   parameter_value(value, ';', "filename*").data;
    explicit_bzero(multipart->name, sizeof(multipart->name));
    if (!is_file && name.len && name.len < sizeof(multipart->name))
        memcpy(multipart->name, name.data, name.len);
}

static void end_head_line(struct multipart *multipart, struct part_sink *sink)
{
    struct slice line = slice_trim_ascii(slice_of_buffer(&multipart->line));
    if (!multipart->past_first_line) {
        /* Anything else here, such as the two dashes after the last part, starts no part. */
        multipart->in_head = multipart->past_first_line = !line.len;
    } else if (slice_skip(&line, "content-disposition:")) {
        read_disposition(multipart, line);
    } else if (!line.len) {
        payload_end(&multipart->payload, sink);
        multipart->payload.label.name = multipart->name[0] ? multipart->name : NULL;
        multipart->in_head = false;
        /* A part with no content may share this line break with the next delimiter. */
        multipart->matched = multipart->unsent = LINE_BREAK_SIZE;
    }
    buffer_free(&multipart->line);
}

static void read_head(struct multipart *multipart, struct slice *bytes, struct part_sink *sink)
{
    struct slice piece = slice_take_line(bytes);
    payload_add(&multipart->payload, piece, sink);
    buffer_add(&multipart->line, piece.data, MIN(piece.len, HEAD_LINE_MAX - multipart->line.len));
    if (piece.data[piece.len - 1] == '\n')
        end_head_line(multipart, sink);
}

/* How many bytes come before a delimiter, or before an end that may be the start of one. */
static size_t content_len(const struct multipart *multipart, struct slice bytes)
{
    const struct buffer *delimiter = &multipart->delimiter;
    const char *found = memmem(bytes.data, bytes.len, delimiter->data, delimiter->len);
    if (found)
        return found - bytes.data;
    struct slice tail = slice_tail(bytes, delimiter->len);
    found = memrchr(tail.data, '\r', tail.len);
    bool may_start = found && memcmp(found, delimiter->data, tail.data + tail.len - found) == 0;
    return may_start ? (size_t)(found - bytes.data) : bytes.len;
}

static void read_content(struct multipart *multipart, struct slice *bytes, struct part_sink *sink)
{
    const struct buffer *delimiter = &multipart->delimiter;
    size_t len = MIN(bytes->len, delimiter->len - multipart->matched);
    if (memcmp(bytes->data, delimiter->data + multipart->matched, len) != 0) {
        release_match(multipart, sink);
        payload_add(&multipart->payload, slice_take(bytes, content_len(multipart, *bytes)), sink);
        return;
    }
    multipart->matched += slice_take(bytes, len).len;
    if (multipart->matched < delimiter->len)
        return;
    multipart->matched = multipart->unsent = 0;
    multipart_end(multipart, sink);
    multipart->in_head = true;
}

void multipart_feed(struct multipart *multipart, struct slice bytes, struct part_sink *sink)
{
    while (bytes.len) {
        if (multipart->in_head)
            read_head(multipart, &bytes, sink);
        else
            read_content(multipart, &bytes, sink);
    }
}
