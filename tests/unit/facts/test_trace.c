#include "support.h"

#include <errno.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/text.h"
#include "facts/codec.h"
#include "facts/random_facts.h"
#include "facts/trace.h"
#include "scratch.h"

#define VERSION_1 SOURCE_DIR "/tests/unit/facts/version-1.trace"
#define HEADER "{\"format\":\"credtrace-trace\",\"version\":1}\n"
#define START \
    "{\"type\":\"start\",\"time\":\"1\",\"mode\":\"run\",\"sensor\":\"ebpf\",\"id\":\"w\"}\n"
#define END "{\"type\":\"end\",\"time\":\"2\"}\n"

static const struct fact start = {FACT_START, 1, .start = {"run", "ebpf", .id = "w"}};
static struct buffer replayed; /* the facts that replay() met, as lines again */

static int replay(const char *path)
{
    _cleanup_(trace_reader_free) struct trace_reader *reader = NULL;
    const struct fact *fact;
    buffer_truncate(&replayed, 0);
    int status = trace_reader_new(&reader, path);
    while (status >= 0 && (status = trace_reader_next(reader, &fact)) > 0) {
        fact_encode(&(struct json_writer){.out = &replayed}, NULL, fact);
        buffer_add_char(&replayed, '\n');
    }
    return status;
}

static int replay_text(const char *text)
{
    scratch_write("t", text, strlen(text));
    return replay("t");
}

/* Records the facts between a start and an end. Returns their lines, to free. */
static char *record(const struct fact *facts, size_t count)
{
    _cleanup_(trace_writer_free) struct trace_writer *writer = NULL;
    struct buffer lines = {0};
    assert_int_equal(trace_writer_new(&writer, "t.gz", true), 0);
    for (size_t i = 0; i < count + 2; i++) {
        struct fact fact = !i ? start : i <= count ? facts[i - 1] : (struct fact){.type = FACT_END};
        fact.time = i;
        trace_writer_add(writer, &fact);
        fact_encode(&(struct json_writer){.out = &lines}, NULL, &fact);
        buffer_add_char(&lines, '\n');
    }
    assert_int_equal(trace_writer_finish(writer, NEVER), 0);
    return buffer_take(&lines);
}

static char *record_at_random(size_t count)
{
    _cleanup_free_ struct fact *facts = xalloc(count * sizeof(*facts));
    struct rng rng = {count};
    for (size_t i = 0; i < count; i++)
        facts[i] = random_fact(&rng, 1 + rng_below(&rng, FACT_END - 1));
    char *lines = record(facts, count);
    random_reset();
    return lines;
}

static void a_recording_replays_exactly(_unused_ void **state)
{
    _cleanup_free_ char *lines = record_at_random(5000);
    assert_int_equal(replay("t.gz"), 0);
    assert_true(text_equal(replayed.data, lines));
    assert_string_equal(scratch_log(), "");

    struct stat info;
    assert_int_equal(stat("t.gz", &info), 0);
    assert_int_equal(info.st_mode & 0777, 0600);
}

static void version_1_still_means_the_same(_unused_ void **state)
{
    assert_int_equal(replay(VERSION_1), 0);
    assert_string_equal(replayed.data, scratch_read(VERSION_1)->data + strlen(HEADER));
}

static void every_cut_replays_up_to_it(_unused_ void **state)
{
    _cleanup_free_ char *lines = record_at_random(12);
    const struct buffer *whole = scratch_read("t.gz");
    size_t longest = 0;
    for (size_t len = 0; len < whole->len; len++) {
        scratch_write("cut", whole->data, len);
        if (replay("cut")) {
            assert_int_equal(longest, 0);
            assert_contains(scratch_log(), "cut:");
            continue;
        }
        const char *gap = strstr(replayed.data, "\"trace_cut\"");
        const char *last = gap ? memrchr(replayed.data, '\n', gap - replayed.data) : NULL;
        size_t good = last ? (size_t)(last - replayed.data) : strlen(lines);
        assert_true(good >= longest);
        assert_memory_equal(replayed.data, lines, longest = good);
        assert_contains(scratch_log(), gap ? "cut off" : "");
        assert_contains(gap ?: replayed.data, "{\"type\":\"end\"");
    }
    assert_int_equal(longest, strlen(lines));
}

static void a_bom_crlf_and_blank_lines_change_nothing(_unused_ void **state)
{
    assert_int_equal(
        replay_text("\xef\xbb\xbf{ \"version\": 1, \"format\": \"credtrace-trace\" }\r\n"
                    "\r\n" START " \n{\"time\":\"2\",\"type\":\"end\"}\r\n\n"),
        0);
    assert_string_equal(replayed.data, START END);
}

static void faults_have_a_file_a_line_and_a_cause(_unused_ void **state)
{
    static const char *const cases[][2] = {
        {"", "t:1: the trace is empty"},
        {"hello\n", "t:1: this is no credtrace trace"},
        {"{\"credtrace\":{}}\n", "t:1: this is the output of --json"},
        {"{\"format\":\"credtrace-trace\",\"version\":2}\n", "t:1: the trace has version 2"},
        {HEADER END, "t:2: the first fact"},
        {HEADER START START, "t:3: the first fact"},
        {HEADER START "\n{\"type\":\"exit\",}\n" END, "t:4:16: a comma after the last item"},
        {HEADER START END END, "t:4: there is more after the end"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_true(replay_text(cases[i][0]) < 0);
        assert_contains(scratch_log(), cases[i][1]);
    }
    assert_int_equal(replay("."), -EISDIR);

    free(record(NULL, 0));
    const struct buffer *trace = scratch_read("t.gz");
    trace->data[trace->len - 6] ^= 1;
    scratch_write("t", trace->data, trace->len);
    assert_int_equal(replay("t"), -EBADMSG);
    assert_contains(scratch_log(), "damaged");
}

static void compress_spaces(const char *mode, size_t mebibytes, char last)
{
    _cleanup_free_ char *spaces = memset(xalloc(1 << 20), ' ', 1 << 20);
    gzFile file = gzopen("t.gz", mode);
    gzputs(file, HEADER START);
    for (spaces[(1 << 20) - 1] = last; mebibytes; mebibytes--)
        gzwrite(file, spaces, 1 << 20);
    gzclose(file);
}

static void the_limits_refuse(_unused_ void **state)
{
    compress_spaces("w9", 20, '\n');
    assert_int_equal(replay("t.gz"), -EBADMSG);
    assert_contains(scratch_log(), "expands more than 500 times");

    compress_spaces("w1", 33, ' ');
    assert_int_equal(replay("t.gz"), -EBADMSG);
    assert_contains(scratch_log(), "t.gz:3: the line is longer");
}

static void watched_code_cannot_make_a_recording_pass_them(_unused_ void **state)
{
    _cleanup_free_ char *long_text =
        memset(xalloc(TRACE_RATIO_FREE * 3 / 2 + 1), 'a', TRACE_RATIO_FREE * 3 / 2);
    free(record(&(struct fact){FACT_EXEC, .exec.script = long_text}, 1));
    assert_int_equal(replay("t.gz"), 0);
}

static void add_count(_unused_ const char *cause, uint64_t count, void *total)
{
    *(uint64_t *)total += count;
}

static void a_reader_that_never_comes_costs_facts_and_no_time(_unused_ void **state)
{
    _cleanup_(trace_writer_free) struct trace_writer *writer = NULL;
    _cleanup_free_ char *padding = memset(xalloc(10001), 'a', 10000);
    uint64_t lost = 0;
    assert_int_equal(mkfifo("fifo", 0600), 0);
    assert_int_equal(trace_writer_new(&writer, "fifo", false), 0);
    for (int i = 0; i < 1000; i++)
        trace_writer_add(writer, &(struct fact){FACT_EXEC, .exec.script = padding});
    trace_writer_report_losses(writer, add_count, &lost);
    assert_in_range(lost, 500, 600);
    assert_int_equal(trace_writer_finish(writer, MILLISECOND), -ETIMEDOUT);
}

static void a_full_disk_is_an_error(_unused_ void **state)
{
    _cleanup_(trace_writer_free) struct trace_writer *writer = NULL;
    assert_int_equal(trace_writer_new(&writer, "/dev/full", false), 0);
    assert_int_equal(trace_writer_finish(writer, NEVER), -ENOSPC);
    assert_contains(scratch_log(), "cannot write trace /dev/full");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_recording_replays_exactly),
        scratch_test(version_1_still_means_the_same),
        scratch_test(every_cut_replays_up_to_it),
        scratch_test(a_bom_crlf_and_blank_lines_change_nothing),
        scratch_test(faults_have_a_file_a_line_and_a_cause),
        scratch_test(the_limits_refuse),
        scratch_test(watched_code_cannot_make_a_recording_pass_them),
        scratch_test(a_reader_that_never_comes_costs_facts_and_no_time),
        scratch_test(a_full_disk_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
