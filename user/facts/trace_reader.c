#include "facts/trace.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "facts/codec.h"
#include "facts/lines.h"

#define HEADER_MAX 4096

enum position {
    BEFORE_START,
    WITHIN,
    AFTER_CUT, /* the FACT_GAP has been returned, and a FACT_END comes next */
    AFTER_END,
};

struct trace_reader {
    char *name;
    struct lines *lines;
    uint64_t line_number;
    enum position position;
    uint64_t time;
    struct fact_decoder decoder;
};

static int refuse(const struct trace_reader *reader, const char *cause)
{
    return log_error(EBADMSG, "%s:%" PRIu64 ": %s", reader->name, reader->line_number, cause);
}

/* Like lines_next(), but it passes over blank lines and logs errors. */
static int next_line(struct trace_reader *reader, struct trace_line *line)
{
    int found;
    do {
        reader->line_number++;
        found = lines_next(reader->lines, line);
    } while (found > 0 && *line->text != '{' && strspn(line->text, " \t\r") == line->len);

    if (found == -EBADMSG)
        return refuse(reader, lines_cause(reader->lines));
    return found < 0 ? log_errno(found, "cannot read trace %s", reader->name) : found;
}

static int read_header(struct trace_reader *reader)
{
    struct trace_line line;
    int found = next_line(reader, &line);
    if (found <= 0)
        return found ?: refuse(reader, "the trace is empty");

    _cleanup_(json_free) cJSON *header = NULL;
    if (line.len <= HEADER_MAX)
        json_parse(&header, line.text, line.len, NULL);
    if (json_get(header, "credtrace"))
        return refuse(reader, "this is the output of --json; a trace comes from --record");
    if (!text_equal(json_get_text(header, "format"), TRACE_FORMAT))
        return refuse(reader, "this is no credtrace trace: its header is missing or damaged");

    uint64_t version;
    if (!json_whole_number(json_get(header, "version"), UINT32_MAX, &version) || !version)
        return refuse(reader, "the header's \"version\" must be a whole number from 1 up");
    if (version > TRACE_VERSION)
        return log_error(EPROTONOSUPPORT,
                         "%s:%" PRIu64 ": the trace has version %" PRIu64
                         ", and this credtrace reads up to version %d; use a newer one",
                         reader->name, reader->line_number, version, TRACE_VERSION);
    return 0;
}

int trace_reader_new(struct trace_reader **out, const char *path)
{
    bool piped = text_equal(path, "-");
    int fd = piped ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                   : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return log_errno(errno, "cannot open trace %s", path);

    _cleanup_(trace_reader_free) struct trace_reader *reader = xalloc(sizeof(*reader));
    reader->name = xstrdup(piped ? "standard input" : path);
    reader->lines = lines_new(fd);
    int err = read_header(reader);
    if (err)
        return err;

    *out = take_ptr(reader);
    return 0;
}

static int reach_cut(struct trace_reader *reader)
{
    if (reader->position == BEFORE_START)
        return refuse(reader, "the trace is cut off before its first fact");

    log_warning("%s:%" PRIu64 ": the trace is cut off here (truncated); replayed up to the cut",
                reader->name, reader->line_number);
    reader->decoder.fact = (struct fact){
        .type = FACT_GAP,
        .gap = {.cause = "trace_cut", .detail = "the trace was cut off before the watch ended"},
    };
    reader->position = AFTER_CUT;
    return 0;
}

/* Reading on to the end of the file is also what checks gzip's checksum. */
static int reach_end(struct trace_reader *reader)
{
    struct trace_line line;
    reader->position = AFTER_END;
    int found = next_line(reader, &line);
    return found > 0 ? refuse(reader, "there is more after the end of the watch") : found;
}

static int read_fact(struct trace_reader *reader)
{
    struct fact_decoder *decoder = &reader->decoder;
    struct trace_line line;
    int found = next_line(reader, &line);
    if (found <= 0)
        return found ?: reach_cut(reader);

    int err = fact_decode(decoder, line.text, line.len);
    if (err && !line.whole)
        return reach_cut(reader);
    if (err)
        return log_error(err, "%s:%" PRIu64 ":%zu: %s", reader->name, reader->line_number,
                         decoder->column, decoder->cause);

    if ((decoder->fact.type == FACT_START) != (reader->position == BEFORE_START))
        return refuse(reader, "the first fact, and no other, must be of type \"start\"");
    reader->position = WITHIN;
    return decoder->fact.type == FACT_END ? reach_end(reader) : 0;
}

int trace_reader_next(struct trace_reader *reader, const struct fact **fact)
{
    struct fact *next = &reader->decoder.fact;
    if (reader->position == AFTER_END)
        return 0;

    if (reader->position == AFTER_CUT) {
        *next = (struct fact){.type = FACT_END, .end.status = -1};
        reader->position = AFTER_END;
    } else {
        int err = read_fact(reader);
        if (err)
            return err;
    }
    next->time = reader->time = MAX(next->time, reader->time);
    *fact = next;
    return 1;
}

double trace_reader_progress(const struct trace_reader *reader)
{
    return lines_progress(reader->lines);
}

void trace_reader_free(struct trace_reader **reader)
{
    struct trace_reader *taken = take_ptr(*reader);
    if (!taken)
        return;
    fact_decoder_free(&taken->decoder);
    lines_free(&taken->lines);
    free(taken->name);
    free(taken);
}
