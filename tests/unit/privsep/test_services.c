/* A child asks for services as an analyser does, and this process is its supervisor. */
#include "scratch.h"
#include "support.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "privsep/confine.h"
#include "privsep/service.h"
#include "system/outfile.h"
#include "system/proc.h"
#include "system/untrusted.h"

#define LONG_DATA (1 << 20)

static char directory[PATH_MAX];
static pid_t supervisor;

static int serve_echo(const struct ipc_message *request, struct ipc_message *reply,
                      _unused_ void *context)
{
    buffer_add(&reply->data, request->data.data, request->data.len);
    return getpid();
}

static int serve_unoffered(_unused_ const struct ipc_message *request,
                           _unused_ struct ipc_message *reply, _unused_ void *context)
{
    return 0;
}

static enum outfile_permission permit_one(const char *path, _unused_ const void *context)
{
    return text_equal(path, "output") ? OUTFILE_OPEN : OUTFILE_REFUSE;
}

/* Returns what the child does. */
static int as_analyser(int (*work)(void))
{
    supervisor = getpid();
    assert_non_null(getcwd(directory, sizeof(directory)));
    service_offer(serve_echo, NULL);
    outfile_offer_service(permit_one, NULL);
    untrusted_offer_services();
    proc_offer_services();
    _cleanup_close_ int ours = -1, theirs = -1;
    assert_int_equal(ipc_pair(&ours, &theirs), 0);
    pid_t pid = fork();
    if (!pid) {
        services_connect(theirs);
        _exit(confine_process(CONFINE_ANALYSER, "confined") ? UINT8_MAX : -work());
    }
    close_fd(&theirs);
    int err, status;
    while (!(err = service_handle(ours)))
        continue;
    assert_int_equal(err, -EPIPE);
    assert_int_equal(waitpid(pid, &status, 0), pid);
    services_withdraw();
    assert_true(WIFEXITED(status));
    return -WEXITSTATUS(status);
}

static int echo_long_data(void)
{
    _cleanup_(ipc_message_free) struct ipc_message request = {0}, reply = {0};
    rng_text(&(struct rng){1}, buffer_extend(&request.data, LONG_DATA), LONG_DATA - 1, ALNUM);
    bool same = service_call(serve_echo, NULL, &request, &reply) == supervisor &&
                reply.data.len == LONG_DATA &&
                !memcmp(reply.data.data, request.data.data, LONG_DATA);
    return same ? 0 : -EIO;
}

static int call_unoffered(void)
{
    return service_call(serve_unoffered, NULL, &(struct ipc_message){0}, NULL);
}

static void only_offered_services_run_and_in_the_supervisor(_unused_ void **state)
{
    assert_int_equal(as_analyser(echo_long_data), 0);
    assert_int_equal(as_analyser(call_unoffered), -ENOSYS);
}

static int open_output(const char *path)
{
    _cleanup_(outfile_free) struct outfile *file = NULL;
    return outfile_open(&file, path, O_APPEND, 04777);
}

static int open_the_output(void)
{
    return open_output("output");
}

static int open_another_file(void)
{
    return open_output("another");
}

static void only_named_outputs_are_opened_for_writing(_unused_ void **state)
{
    struct stat status;
    assert_int_equal(as_analyser(open_the_output), 0);
    assert_int_equal(stat("output", &status), 0);
    assert_int_equal(status.st_mode & ALLPERMS & ~0644, 0);
    assert_int_equal(as_analyser(open_another_file), -EACCES);
    assert_int_equal(stat("another", &status), -1);
}

static int reopen(const char *name)
{
    _cleanup_free_ char *path = xformat("%s/%s", directory, name);
    _cleanup_close_ int found = untrusted_open_entry(supervisor, path),
                        fd = untrusted_reopen(found);
    return fd < 0 ? fd : (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY ? 0 : -EIO;
}

static int reopen_a_file(void)
{
    return reopen("file");
}

static int reopen_a_fifo(void)
{
    return reopen("fifo");
}

static int read_memory(void)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    return proc_read(supervisor, "mem", &text, 1);
}

static int reopen_memory(void)
{
    _cleanup_free_ char *path = xformat("/proc/%d/mem", supervisor);
    _cleanup_close_ int found = untrusted_open_path(supervisor, path);
    _cleanup_close_ int fd = found < 0 ? found : untrusted_reopen(found);
    return MIN(fd, 0);
}

static void only_ordinary_files_are_opened_for_reading(_unused_ void **state)
{
    assert_int_equal(mknod("file", S_IFREG | 0600, 0) ?: truncate("file", 1), 0);
    assert_int_equal(mkfifo("fifo", 0600), 0);
    assert_int_equal(as_analyser(reopen_a_file), 0);
    assert_int_equal(as_analyser(reopen_a_fifo), -EINVAL);
    assert_int_equal(as_analyser(read_memory), -EINVAL);
    assert_true(as_analyser(reopen_memory) < 0);
}

static void a_last_answer_arrives_though_an_order_was_left_unread(_unused_ void **state)
{
    _cleanup_close_ int ours = -1, theirs = -1;
    _cleanup_(ipc_message_free) struct ipc_message answer = {0};
    assert_int_equal(ipc_pair(&ours, &theirs), 0);
    assert_int_equal(ipc_send(ours, &(struct ipc_message){.type = 1}), 0);
    assert_int_equal(ipc_send(theirs, &(struct ipc_message){.type = 2}), 0);
    close_fd(&theirs);
    assert_int_equal(ipc_receive(ours, &answer), 0);
    assert_int_equal(answer.type, 2);
    assert_int_equal(ipc_receive(ours, &answer), -EPIPE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(only_offered_services_run_and_in_the_supervisor),
        scratch_test(only_named_outputs_are_opened_for_writing),
        scratch_test(only_ordinary_files_are_opened_for_reading),
        cmocka_unit_test(a_last_answer_arrives_though_an_order_was_left_unread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
