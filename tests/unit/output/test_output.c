#include "support.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "output/helper.h"
#include "output/sample_alert.h"
#include "scratch.h"

static const struct summary summary = {.id = "s", .final = true};

static struct output *open_output(struct output_options options)
{
    struct output *output;
    options.terminal_fd = options.terminal_fd ?: -1;
    assert_int_equal(output_new(&output, &options), 0);
    return output;
}

static void add_count(const char *cause, uint64_t count, void *total)
{
    assert_string_equal(cause, "json_dropped");
    *(uint64_t *)total += count;
}

static size_t count_lines(const struct buffer *text)
{
    size_t lines = 0;
    for (size_t at = 0; at < text->len; at++)
        lines += text->data[at] == '\n';
    return lines;
}

static void a_stalled_reader_loses_events_before_alerts(_unused_ void **state)
{
    enum {
        FACTS = 20000,
        ALERTS = 100
    };
    uint64_t lost = 0;
    assert_int_equal(mkfifo("json", 0600), 0);
    _cleanup_(output_free) struct output *output =
        open_output((struct output_options){.json = "json", .events = true, .log = "log"});
    for (int i = 0; i < FACTS; i++)
        output_fact(output, &(struct fact){.type = FACT_EXIT});
    for (int i = 0; i < ALERTS; i++)
        output_alert(output, &sample_alert);
    output_report_losses(output, add_count, &lost);
    assert_in_range(lost, 1, FACTS);

    FILE *copier = popen("cat json >copy", "r");
    assert_int_equal(output_finish(output, NEVER), 0);
    assert_int_equal(pclose(copier), 0);
    const struct buffer *copy = scratch_read("copy");
    assert_int_equal(count_lines(copy) + lost, FACTS + ALERTS);
    char *alerts = strstr(copy->data, "\"kind\":\"alert\"");
    assert_int_equal(count_lines(&(struct buffer){alerts, strlen(alerts), 0}), ALERTS);
    assert_contains(scratch_read("log")->data, "the json output is losing records");
}

static void a_closed_pipe_is_counted_and_kills_nobody(_unused_ void **state)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    _cleanup_(output_free) struct output *output =
        open_output((struct output_options){.terminal_fd = ends[1], .lossless = true});
    close(ends[0]);
    close(ends[1]);
    output_alert(output, &sample_alert);
    assert_int_equal(output_finish(output, NEVER), -EPIPE);
}

static void a_full_file_keeps_whole_lines(_unused_ void **state)
{
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    _cleanup_(output_free) struct output *output =
        open_output((struct output_options){.json = "json"});
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, before.rlim_max});
    output_alert(output, &sample_alert);
    int err = output_finish(output, NEVER);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_int_equal(err, -EFBIG);
    assert_int_equal(scratch_read("json")->len, 0);
}

static void rotation_loses_nothing(_unused_ void **state)
{
    scratch_write("json", "old\n", 4);
    _cleanup_(output_free) struct output *output =
        open_output((struct output_options){.json = "json", .append = true});
    output_alert(output, &sample_alert);
    assert_int_equal(rename("json", "json.1"), 0);
    assert_int_equal(output_reopen(output), 0);
    output_summary(output, &summary);
    assert_int_equal(output_finish(output, NEVER), 0);

    assert_contains(scratch_read("json")->data, "\"verdict\":\"clean\"");
    size_t lines = count_lines(scratch_read("json"));
    assert_int_equal(lines + count_lines(scratch_read("json.1")), 3);
}

static void root_follows_no_link_that_was_swapped_in(_unused_ void **state)
{
    if (geteuid() != 0)
        skip();
    _cleanup_(output_free) struct output *output =
        open_output((struct output_options){.json = "json"});
    assert_int_equal(rename("json", "json.1") ?: symlink("victim", "json") ?: lchown("json", 1, 1), 0);
    assert_int_equal(output_reopen(output), -EACCES);
    output_alert(output, &sample_alert);
    assert_int_equal(output_finish(output, NEVER), 0);
    assert_int_equal(access("victim", F_OK), -1);
    assert_int_equal(count_lines(scratch_read("json.1")), 1);
}

static void a_held_terminal_gets_its_text_at_the_end(_unused_ void **state)
{
    _cleanup_close_ int master = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
    assert_int_equal(unlockpt(master), 0);
    _cleanup_close_ int terminal = open(ptsname(master), O_RDWR | O_NOCTTY);
    _cleanup_(output_free) struct output *output =
        open_output((struct output_options){.terminal_fd = terminal});
    _cleanup_(buffer_free) struct buffer shown = {0};

    output_hold(output, true);
    log_note("second");
    assert_int_equal(write(terminal, "first ", 6), 6);
    output_free(&output);
    close_fd(&terminal);
    buffer_read_fd(&shown, master, 4096);
    assert_string_equal(buffer_text(&shown), "first credtrace: second\r\n");
}

static void the_helper_ends_with_its_output(_unused_ void **state)
{
    struct sockaddr_in server = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    _cleanup_close_ int fd = socket(AF_INET, SOCK_DGRAM, 0);
    assert_int_equal(bind(fd, &server, sizeof(server)), 0);
    assert_int_equal(getsockname(fd, &server, &(socklen_t){sizeof(server)}), 0);
    _cleanup_free_ char *url = xformat("udp://127.0.0.1:%u", ntohs(server.sin_port));

    _cleanup_(output_free) struct output *output =
        open_output((struct output_options){.syslog = url});
    assert_int_equal(waitpid(-1, NULL, WNOHANG | __WALL), 0);
    output_free(&output);
    assert_int_equal(waitpid(-1, NULL, WNOHANG | __WALL), -1);
}

static void bad_options_are_explained(_unused_ void **state)
{
    static const struct {
        struct output_options options;
        const char *cause;
    } cases[] = {
        {{.json = "missing/json"}, "cannot write to missing/json: No such file"},
        {{.syslog = "http://siem"}, "expected udp://HOST:PORT"},
        {{.syslog = "tcp://siem:70000"}, "expected udp://HOST:PORT"},
        {{.syslog = "tcp://siem", .spool = "missing/spool"}, "cannot create the spool"},
        {{.metrics = "9464"}, "expected ADDR:PORT"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct output *output = NULL;
        assert_true(output_new(&output, &cases[i].options) < 0);
        assert_contains(scratch_log(), cases[i].cause);
    }
}

int main(void)
{
    helper_serve_if_asked();
    const struct CMUnitTest tests[] = {
        scratch_test(a_stalled_reader_loses_events_before_alerts),
        scratch_test(a_closed_pipe_is_counted_and_kills_nobody),
        scratch_test(a_full_file_keeps_whole_lines),
        scratch_test(rotation_loses_nothing),
        scratch_test(root_follows_no_link_that_was_swapped_in),
        scratch_test(a_held_terminal_gets_its_text_at_the_end),
        scratch_test(the_helper_ends_with_its_output),
        scratch_test(bad_options_are_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
