/* Each test makes real system calls in a watched child, and looks at the events that they raise. */
#include "scratch.h"
#include "support.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "secrets/matcher.h"
#include "sensor/loader.h"

#define SECRET_LEN 32

static struct sensor *sensor;
static struct matcher *matcher;
static char secret[SECRET_LEN + 1];
static ARRAY(struct event *) events;

static void keep_event(const struct event *event, _unused_ void *context)
{
    *array_push(&events) = xmemdup(event, sizeof(*event) + event->text_size + event->data_size);
}

static void forget_events(void)
{
    array_each(event, &events)
        free(*event);
    array_free(&events);
}

static void watch(bool (*work)(void))
{
    if (!sensor) {
        print_message("SKIPPED: the eBPF sensor needs root\n");
        skip();
        return;
    }
    pid_t child = fork();
    if (child == 0)
        _exit(!work());
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    forget_events();
    while (sensor->source->drain(sensor, keep_event, NULL) > 0)
        continue;
}

static size_t count(enum event_type type)
{
    size_t found = 0;
    array_each(event, &events)
        found += (*event)->type == type;
    return found;
}

static const struct event *only(enum event_type type)
{
    assert_int_equal(count(type), 1);
    array_each(event, &events) {
        if ((*event)->type == type)
            return *event;
    }
    abort();
}

static bool read_file(const char *path)
{
    char bytes[64];
    _cleanup_close_ int fd = open(path, O_RDONLY);
    return read(fd, bytes, sizeof(bytes)) > 0;
}

static bool use_ordinary_files(void)
{
    _cleanup_close_ int fd = open("credentials", O_RDWR | O_CREAT, 0600);
    return write(fd, "ordinary", 8) == 8 && read_file("credentials") && !read_file("missing");
}

static void ordinary_files_send_nothing(_unused_ void **state)
{
    watch(use_ordinary_files);
    assert_int_equal(events.count, 1);
    assert_int_equal(count(EVENT_EXIT), 1);
}

static bool read_through_a_link(void)
{
    return !symlink(".aws/credentials", "harmless") && read_file("harmless");
}

static void a_credential_file_is_known_by_its_resolved_path(_unused_ void **state)
{
    assert_int_equal(mkdir(".aws", 0700), 0);
    scratch_write(".aws/credentials", "contents", 8);
    watch(read_through_a_link);
    assert_true(text_ends_with(event_text(only(EVENT_OPEN), 0), "/.aws/credentials"));
    assert_memory_equal(event_data(only(EVENT_READ)), "contents", 8);
    assert_true(only(EVENT_READ)->mark);
}

static const char *const patterns[] = {".aws/credentials", "keys/id_*", "*.tfstate", "a/cache/*",
                                       "/deep/**"};
static const char *const fitting[] = {
    ".aws/credentials", "/x/keys/id_", "keys/id_ed25519_of_a_long_name",
    "a.tfstate",        "b/.tfstate",  "a/cache/1",
    "/deep/x",          "/deep/x/y"};
static const char *const others[] = {"aws/credentials", "keys/id", "tfstate", "b/cache/1", "x/y"};

static bool try_missing_files(void)
{
    bool found = false;
    for (size_t i = 0; i < ARRAY_SIZE(fitting); i++)
        found |= read_file(fitting[i]);
    for (size_t i = 0; i < ARRAY_SIZE(others); i++)
        found |= read_file(others[i]);
    return !found;
}

static void failed_opens_are_filtered_by_name(_unused_ void **state)
{
    watch(try_missing_files);
    assert_int_equal(count(EVENT_OPEN), ARRAY_SIZE(fitting));
    for (size_t i = 0; i < ARRAY_SIZE(fitting); i++) {
        assert_string_equal(event_text(events.items[i], 0), fitting[i]);
        assert_int_equal(events.items[i]->file.error, ENOENT);
    }
}

static void *do_nothing(void *nothing)
{
    return nothing;
}

static bool fork_from_beside_a_thread(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, do_nothing, NULL) || pthread_join(thread, NULL))
        return false;
    if (fork() == 0)
        _exit(3);
    return wait(NULL) > 0;
}

static void processes_are_reported_and_threads_are_not(_unused_ void **state)
{
    watch(fork_from_beside_a_thread);
    assert_int_equal(events.count, 3);
    assert_int_equal(only(EVENT_FORK)->pid, events.items[1]->pid);
    assert_int_equal(WEXITSTATUS(events.items[1]->process.status), 3);
    assert_int_equal(only(EVENT_FORK)->process.parent_pid, events.items[2]->pid);
    assert_int_equal(only(EVENT_FORK)->process.parent_start, events.items[2]->start);
}

enum {
    LONG_VARIABLE = 100000,
    LONG_VARIABLES = 4
};

static bool exec_with_a_long_environment(void)
{
    char *variable = memset(xalloc(LONG_VARIABLE), 'v', LONG_VARIABLE - 1);
    char *variables[LONG_VARIABLES + 1] = {variable, variable, variable, variable};
    return execle("/bin/true", "true", NULL, variables) == 0;
}

static void an_exec_brings_its_whole_environment(_unused_ void **state)
{
    watch(exec_with_a_long_environment);
    size_t size = 0;
    array_each(event, &events)
        size += (*event)->type == EVENT_ARGS ? (*event)->data_size : 0;
    assert_int_equal(size, sizeof("true") + (size_t)LONG_VARIABLES * LONG_VARIABLE);
    assert_int_equal(only(EVENT_EXEC)->process.total_size, size);
    assert_true(text_ends_with(event_text(only(EVENT_EXEC), 0), "/true"));
}

enum {
    PLANTED = 300,
    AROUND = 20000
};

/*
 * Sixteen characters, anywhere in a write, and divided between two vectors at any place. Each write
 * is known by its length, and has its own file: repeated matches in one file are passed over.
 */
static bool plant_secrets(void)
{
    struct rng rng = {11};
    static char bytes[AROUND + 2 * PLANTED];
    for (int i = 0; i < 2 * PLANTED; i++) {
        _cleanup_close_ int fd = memfd_create("planted", 0);
        ssize_t len = AROUND + i;
        rng_text(&rng, bytes, len, ALNUM);
        size_t at = i % 4 ? rng_below(&rng, AROUND - MATCH_LEN) : 8192 - rng_below(&rng, MATCH_LEN);
        if (i < PLANTED)
            memcpy(bytes + at, secret + rng_below(&rng, SECRET_LEN - MATCH_LEN), MATCH_LEN);
        size_t split = at + rng_below(&rng, MATCH_LEN);
        if (writev(fd, (struct iovec[]){{bytes, split}, {bytes + split, len - split}}, 2) != len)
            return false;
    }
    return true;
}

static void the_scan_reports_exactly_the_writes_that_hold_a_secret(_unused_ void **state)
{
    watch(plant_secrets);
    bool seen[2 * PLANTED] = {0};
    array_each(event, &events) {
        if ((*event)->type == EVENT_WRITE)
            seen[(*event)->write.length - AROUND] = true;
    }
    for (int i = 0; i < 2 * PLANTED; i++)
        assert_int_equal(seen[i], i < PLANTED);
}

static bool pass_the_secret_through_a_pipe(void)
{
    int ends[2];
    char byte;
    if (pipe(ends))
        return false;
    if (fork() == 0)
        _exit(read(ends[0], &byte, 1) != 1);
    return write(ends[1], secret, SECRET_LEN) == SECRET_LEN && wait(NULL) > 0;
}

static void a_reader_that_waits_already_takes_the_mark(_unused_ void **state)
{
    watch(pass_the_secret_through_a_pipe);
    assert_int_equal(only(EVENT_TAKE)->pid, only(EVENT_FORK)->pid);
    assert_int_equal(only(EVENT_TAKE)->write.channel.id.inode,
                     only(EVENT_WRITE)->write.channel.id.inode);
    assert_true(only(EVENT_TAKE)->mark);
}

static bool talk_to_a_server_that_closed_its_listener(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *generic = (struct sockaddr *)&address;
    socklen_t len = sizeof(address);
    int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    return !bind(listener, generic, len) && !listen(listener, 1) &&
           !getsockname(listener, generic, &len) && !connect(client, generic, len) &&
           accept(listener, NULL, NULL) >= 0 && !close(listener) &&
           write(client, secret, SECRET_LEN) == SECRET_LEN;
}

static void loopback_to_a_watched_server_is_a_hop(_unused_ void **state)
{
    watch(talk_to_a_server_that_closed_its_listener);
    assert_true(only(EVENT_WRITE)->flags & EVENT_PEER_WATCHED);
    assert_int_equal(only(EVENT_CONNECT)->write.channel.peer.port,
                     only(EVENT_WRITE)->write.channel.peer.port);
}

static bool read_the_parents_memory(void)
{
    char byte;
    struct iovec here = {&byte, 1}, there = {secret, 1};
    return process_vm_readv(INT32_MAX, &here, 0, &there, 0, 0) == 0 &&
           process_vm_readv(getppid(), &here, 1, &there, 1, 0) == 1;
}

static void only_a_memory_read_that_read_something_counts(_unused_ void **state)
{
    watch(read_the_parents_memory);
    assert_int_equal(only(EVENT_READ)->file.source, SOURCE_MEMORY);
    assert_int_equal(only(EVENT_READ)->file.target_pid, getpid());
}

static bool read_own_memory_in_a_container(void)
{
    char byte;
    struct iovec here = {&byte, 1}, there = {secret, 1};
    int status;
    if (unshare(CLONE_NEWPID))
        return false;
    if (fork() == 0)
        _exit(process_vm_readv(getpid(), &here, 1, &there, 1, 0) != 1);
    return wait(&status) > 0 && !status;
}

static void a_process_may_read_its_own_memory_in_any_namespace(_unused_ void **state)
{
    watch(read_own_memory_in_a_container);
    assert_int_equal(count(EVENT_READ), 0);
}

static bool copy_from_a_file_that_is_not_open_for_reading(void)
{
    int ends[2];
    _cleanup_close_ int fd = open("a.tfstate", O_PATH);
    return fd >= 0 && !pipe(ends) && sendfile(ends[1], fd, NULL, 1) < 0;
}

static void a_copy_needs_the_right_to_read(_unused_ void **state)
{
    scratch_write("a.tfstate", "contents", 8);
    watch(copy_from_a_file_that_is_not_open_for_reading);
    assert_int_equal(count(EVENT_READ), 0);
}

/* A fresh mapping of the bytes, which no hook can read until something touches it. */
static void *untouched(const void *bytes, size_t len)
{
    _cleanup_close_ int fd = memfd_create("untouched", 0);
    return write(fd, bytes, len) < 0 ? NULL : mmap(NULL, len, PROT_READ, MAP_SHARED, fd, 0);
}

static bool send_by_an_untouched_vector(void)
{
    int ends[2];
    struct iovec vector = {secret, SECRET_LEN};
    struct mmsghdr message = {
        .msg_hdr = {.msg_iov = untouched(&vector, sizeof(vector)), .msg_iovlen = 1}};
    return !socketpair(AF_UNIX, SOCK_STREAM, 0, ends) && sendmmsg(ends[0], &message, 1, 0) == 1;
}

static void a_vector_that_is_not_faulted_in_hides_nothing(_unused_ void **state)
{
    watch(send_by_an_untouched_vector);
    const struct event *write = only(EVENT_WRITE);
    assert_memory_equal(event_data(write) + write->write.context, secret, SECRET_LEN);
}

static void add_up_overflows(const char *cause, uint64_t lost, void *total)
{
    *(uint64_t *)total += text_equal(cause, "sensor_files_full") ? lost : 0;
}

static bool has_room_for_a_file(uint64_t inode)
{
    uint64_t lost = 0;
    sensor->interest->watch_file(sensor, &(struct channel_id){.inode = inode});
    if (inode % 1024 == 0)
        sensor->source->report_losses(sensor, add_up_overflows, &lost);
    return !lost;
}

static void a_table_that_is_full_of_bygone_files_makes_room(_unused_ void **state)
{
    watch(use_ordinary_files);
    uint64_t inode = 1;
    while (has_room_for_a_file(inode))
        inode++;
    /* Sweeps are a second apart at least. */
    for (uint64_t end = clock_read(CLOCK_BOOTTIME) + MINUTE; !has_room_for_a_file(inode += 1024);)
        assert_true(clock_read(CLOCK_BOOTTIME) < end);
}

static int load(_unused_ void **state)
{
    if (geteuid())
        return 0;
    if (ebpf_sensor_new(&sensor, &(struct sensor_options){.parent = getpid()}) ||
        sensor->source->open(sensor))
        return -1;
    matcher = matcher_new(sensor->filter);
    matcher_add(matcher, rng_text(&(struct rng){5}, secret, SECRET_LEN, ALNUM), SECRET_LEN, secret);
    for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
        sensor->interest->watch_path(sensor, patterns[i]);
    return sensor->loader->attach(sensor, NULL, NULL);
}

static int unload(_unused_ void **state)
{
    forget_events();
    matcher_free(&matcher);
    sensor_free(&sensor);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(ordinary_files_send_nothing),
        scratch_test(a_credential_file_is_known_by_its_resolved_path),
        scratch_test(failed_opens_are_filtered_by_name),
        scratch_test(processes_are_reported_and_threads_are_not),
        scratch_test(an_exec_brings_its_whole_environment),
        scratch_test(the_scan_reports_exactly_the_writes_that_hold_a_secret),
        scratch_test(a_reader_that_waits_already_takes_the_mark),
        scratch_test(loopback_to_a_watched_server_is_a_hop),
        scratch_test(only_a_memory_read_that_read_something_counts),
        scratch_test(a_process_may_read_its_own_memory_in_any_namespace),
        scratch_test(a_copy_needs_the_right_to_read),
        scratch_test(a_vector_that_is_not_faulted_in_hides_nothing),
        scratch_test(a_table_that_is_full_of_bygone_files_makes_room),
    };
    return cmocka_run_group_tests(tests, load, unload);
}
