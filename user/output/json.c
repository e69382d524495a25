/* The format of --json: every record as one line of Elastic Common Schema. */
#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"
#include "output/ecs.h"
#include "output/format.h"

static int open_json(struct stream *stream, _unused_ void **state,
                     const struct output_options *options)
{
    if (!options->json)
        return 0;
    if (text_equal(options->json, "-"))
        return stream_open_fd(stream, "json", STDOUT_FILENO, options->lossless);
    return stream_open_path(stream, "json", options->json, options->append ? O_APPEND : O_TRUNC,
                            options->lossless);
}

static void write_json(_unused_ void *state, const struct record *record, struct buffer *out)
{
    ecs_write(out, record);
    buffer_add_char(out, '\n');
}

const struct output_format json_output = {.open = open_json, .write = write_json, .reopens = true};
