#include "protocols/content/outcome.h"

#include <stdio.h>

static void on_unpacked(const struct unpacked *bytes, void *context)
{
    struct outcome *outcome = context;
    assert_true(bytes->context < bytes->len);
    outcome->unpacked_len += bytes->len - bytes->context;
    if (outcome->wanted) {
        if (memmem(bytes->data, bytes->len, outcome->wanted, strlen(outcome->wanted)) &&
            strlen(bytes->wrapping) > strlen(outcome->wrapping)) {
            outcome->found = true;
            snprintf(outcome->wrapping, sizeof(outcome->wrapping), "%s", bytes->wrapping);
        }
        return;
    }
    if (strlen(bytes->wrapping) < strlen(outcome->wrapping))
        return;
    if (!text_equal(bytes->wrapping, outcome->wrapping))
        buffer_truncate(&outcome->unpacked, 0);
    snprintf(outcome->wrapping, sizeof(outcome->wrapping), "%s", bytes->wrapping);
    buffer_add(&outcome->unpacked, bytes->data + bytes->context, bytes->len - bytes->context);
}

static void on_blob(const struct blob *blob, void *context)
{
    struct outcome *outcome = context;
    assert_true(blob->layer->len > 0);
    outcome->blobs++;
    outcome->runs += !blob->extends;
    *(blob->doubtful ? &outcome->doubtful : &outcome->sure) += blob->size;
    outcome->run = (blob->extends ? outcome->run : 0) + (blob->doubtful ? 0 : blob->size);
    outcome->longest_run = MAX(outcome->longest_run, outcome->run);
    buffer_add(&outcome->pieces, blob->layer->data, blob->layer->len);
    buffer_add(&outcome->decoded, blob->decoded, blob->decoded_len);

    const struct content_layer *layer = blob->layer;
    while (layer->outer)
        layer = layer->outer;
    buffer_truncate(&outcome->outermost, 0);
    buffer_add(&outcome->outermost, layer->data, layer->len);
}

static void on_unread(const char *cause, void *context)
{
    struct outcome *outcome = context;
    assert_string_equal(cause, "unpack_limit");
    outcome->unread++;
}

void outcome_free(struct outcome *outcome)
{
    buffer_free(&outcome->unpacked);
    buffer_free(&outcome->pieces);
    buffer_free(&outcome->decoded);
    buffer_free(&outcome->outermost);
}

struct content_handler outcome_handler(struct outcome *outcome)
{
    return (struct content_handler){on_unpacked, on_blob, on_unread, outcome, NULL};
}

static void read_all(struct outcome *outcome, enum content_coding coding,
                     const struct buffer *input, size_t step, struct rng *rng)
{
    struct content_budget budget = {0};
    struct content_handler handler = outcome_handler(outcome);
    _cleanup_(content_free) struct content *content = content_new(coding, &budget);
    for (size_t at = 0, len; at < input->len; at += len) {
        len = rng ? 1 + rng_below(rng, (size_t)1 << rng_below(rng, 14)) : step;
        len = MIN(len, input->len - at);
        content_feed(content, input->data + at, len, &handler);
    }
    content_end(content, &handler);
    assert_int_equal(budget.memory, 0);
}

void read_in_steps(struct outcome *outcome, enum content_coding coding, const struct buffer *input,
                   size_t step)
{
    read_all(outcome, coding, input, step, NULL);
}

void read_in_random_steps(struct outcome *outcome, enum content_coding coding,
                          const struct buffer *input, struct rng *rng)
{
    read_all(outcome, coding, input, 0, rng);
}

void assert_same_blobs(const struct outcome *a, const struct outcome *b)
{
    assert_int_equal(a->blobs, b->blobs);
    assert_int_equal(a->sure, b->sure);
    assert_int_equal(a->doubtful, b->doubtful);
    assert_int_equal(a->pieces.len, b->pieces.len);
    assert_memory_equal(buffer_text(&a->pieces), buffer_text(&b->pieces), a->pieces.len);
}

void assert_no_blob(const struct outcome *outcome, const char *what)
{
    BUFFER(shown);
    text_add_valid(&shown, buffer_text(&outcome->pieces), MIN(outcome->pieces.len, 200));
    if (outcome->blobs || outcome->unread)
        fail_msg("%s: %zu unread, %zu blobs: %s", what, outcome->unread, outcome->blobs,
                 buffer_text(&shown));
}

void add_random(struct buffer *out, struct rng *rng, size_t len)
{
    char *bytes = buffer_extend(out, len);
    for (size_t i = 0; i < len; i++)
        bytes[i] = rng_next(rng) >> 24;
}

void add_variables(struct buffer *out, struct rng *rng, size_t count)
{
    static const char *const names[] = {"PATH", "HOME", "LANG",   "SHELL",    "USER",
                                        "PWD",  "TERM", "EDITOR", "NODE_ENV", "BUILD_DIR"};
    static const char *const values[] = {
        "/usr/local/bin:/usr/bin:/bin",
        "/home/runner",
        "en_US.UTF-8",
        "/bin/bash",
        "runner",
        "/srv/work/project",
        "xterm",
        "production",
        "true",
    };
    for (size_t i = 0; i < count; i++) {
        const char *name = names[rng_below(rng, ARRAY_SIZE(names))];
        buffer_format(out, "%s=%s\n", name, values[rng_below(rng, ARRAY_SIZE(values))]);
    }
}

void pipe_through(struct buffer *data, const char *command)
{
    char folder[] = "/tmp/credtrace-content-XXXXXX";
    assert_non_null(mkdtemp(folder));
    _cleanup_free_ char *path = xformat("%s/input", folder);
    FILE *input = fopen(path, "we");
    assert_non_null(input);
    assert_int_equal(fwrite(buffer_text(data), 1, data->len, input), data->len);
    assert_int_equal(fclose(input), 0);

    _cleanup_free_ char *script =
        xformat("set -e; trap 'rm -rf %s' EXIT; cd %s; exec <input; rm input; export HOME=$PWD; %s",
                folder, folder, command);
    FILE *output = popen(script, "re");
    assert_non_null(output);
    buffer_free(data);
    assert_int_equal(buffer_read_fd(data, fileno(output), SIZE_MAX), 0);
    if (pclose(output))
        fail_msg("this failed: %s", command);
}
