/*
 * Real TLS clients talk to a server in a private network. The plaintext that the eBPF sensor
 * reports for each socket must be just what the server received from it.
 */
#include "scratch.h"
#include "support.h"

#include <glob.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buffer.h"
#include "sensor/loader.h"
#include "value_filter.h"

#define PEERS "/usr/bin/python3 -B " SOURCE_DIR "/tests/unit/sensor/tls_peers.py "
#define PROGRAMS "make -s OUT=$PWD -C " SOURCE_DIR "/tests/lab/programs $PWD/bio_client"
#define CERTIFICATE                                                                                \
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost "    \
    "-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE -keyout key.pem -out " \
    "both.pem 2>/dev/null && "                                                                     \
    "cat key.pem >>both.pem"

struct session {
    uint64_t id;
    uint16_t port; /* of the socket that named it, or 0 */
    struct buffer bytes;
};

static struct sensor *sensor;
static struct inspector *inspector;
static pid_t server;
static ARRAY(struct session) sessions;
static size_t opaque_events;

static struct session *session_of(uint64_t id)
{
    array_each(session, &sessions) {
        if (session->id == id)
            return session;
    }
    struct session *session = array_push(&sessions);
    session->id = id;
    return session;
}

/* A byte may be reported again, but only as the same byte, and none may be left out. */
static void add_plaintext(struct buffer *bytes, const struct event *event)
{
    const char *data = event_data(event) + event->write.context;
    size_t len = event->data_size - MIN(event->write.context, event->data_size);
    assert_in_range(event->write.offset, 0, bytes->len);
    size_t known = MIN(len, bytes->len - event->write.offset);
    assert_true(!known || !memcmp(bytes->data + event->write.offset, data, known));
    if (len > known)
        memcpy(buffer_extend(bytes, len - known), data + known, len - known);
}

static void on_event(const struct event *event, _unused_ void *context)
{
    if (event->type != EVENT_WRITE)
        return;
    opaque_events += (event->flags & EVENT_OPAQUE) != 0;
    if (!event->write.session)
        return;
    struct session *session = session_of(event->write.session);
    if (event->flags & EVENT_PLAINTEXT) {
        add_plaintext(&session->bytes, event);
    } else {
        assert_true(!session->port || session->port == event->write.channel.local_port);
        session->port = event->write.channel.local_port;
    }
}

static void forget_sessions(void)
{
    array_each(session, &sessions)
        buffer_free(&session->bytes);
    array_free(&sessions);
    opaque_events = 0;
}

static pid_t start(const char *command, int output)
{
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(output, STDOUT_FILENO);
        const char *environment[] = {"PATH=/usr/bin:/bin", NULL};
        execle("/bin/sh", "sh", "-ec", command, NULL, environment);
        _exit(127);
    }
    return child;
}

static void watch(const char *command)
{
    if (!sensor) {
        print_message("SKIPPED: the eBPF sensor needs root\n");
        skip();
        return;
    }
    forget_sessions();
    assert_int_equal(system("rm -f received.*"), 0);
    pid_t child = start(command, STDOUT_FILENO);
    int status = 0;
    for (bool ended = false; !ended;) {
        poll(&(struct pollfd){sensor->fd, POLLIN, 0}, 1, 10);
        ended = waitpid(child, &status, WNOHANG) == child;
        inspector_wait(inspector);
        while (sensor->source->drain(sensor, on_event, NULL) > 0)
            continue;
    }
    assert_int_equal(status, 0);
}

/* The sessions of one socket follow each other, as they do when a key is updated. */
static void expect_received(const char *path)
{
    _cleanup_(buffer_free) struct buffer received = {0};
    assert_int_equal(buffer_read_file(&received, path, 64 << 20), 0);
    size_t at = 0;
    array_each(session, &sessions) {
        if (session->port != strtoul(strchr(path, '.') + 1, NULL, 10))
            continue;
        assert_in_range(at + session->bytes.len, 1, received.len);
        assert_true(!memcmp(received.data + at, session->bytes.data, session->bytes.len));
        at += session->bytes.len;
    }
    assert_int_equal(at, received.len);
}

static void expect_read(const char *command, size_t connections)
{
    watch(command);
    glob_t files;
    assert_int_equal(glob("received.*", 0, NULL, &files), 0);
    assert_int_equal(files.gl_pathc, connections);
    for (size_t i = 0; i < files.gl_pathc; i++)
        expect_received(files.gl_pathv[i]);
    globfree(&files);
    assert_int_equal(opaque_events, 0);
}

static void equal_writes_are_not_retries(_unused_ void **state)
{
    expect_read(PEERS "equal_writes", 4);
}

static void a_write_that_met_a_full_socket_counts_once(_unused_ void **state)
{
    expect_read(PEERS "full_socket", 4);
}

static void a_new_session_inherits_nothing_from_its_address(_unused_ void **state)
{
    expect_read(PEERS "abandoned_write", 1);
}

static void records_that_wait_in_memory_are_not_retries(_unused_ void **state)
{
    expect_read(PEERS "event_loop", 4);
}

static void node_writes_before_its_handshake(_unused_ void **state)
{
    expect_read("node -e '"
                "const pem = fs.readFileSync(`both.pem`);"
                "for (const size of [1, 31, 1000, 1000, 100000]) {"
                "  const proof = size == 1000 ? {key: pem, cert: pem} : {};"
                "  const socket = tls.connect(4433, `127.0.0.1`,"
                "                             {servername: `localhost`, ca: pem, ...proof});"
                "  const random = crypto.randomBytes(size);"
                "  for (const piece of [random, random, random, `<end>`]) socket.write(piece);"
                "  socket.on(`data`, () => socket.destroy());"
                "}'",
                5);
}

static void many_sessions_of_one_thread_keep_their_sockets(_unused_ void **state)
{
    expect_read("node " SOURCE_DIR "/tests/unit/sensor/tls_crowd.js", 96);
}

static void records_may_leave_in_any_order(_unused_ void **state)
{
    expect_read(PEERS "reversed_records", 40);
}

static void a_bio_is_read_once(_unused_ void **state)
{
    expect_read(PROGRAMS "; (head -c 99999 /dev/urandom; printf '<end>') | "
                         "./bio_client 127.0.0.1:4433",
                1);
}

/* Without that name in the library, the sensor finds only functions that a BIO does not call. */
static void sixteen_unread_bytes_are_noticed(_unused_ void **state)
{
    watch(PROGRAMS "; LC_ALL=C sed s/ssl_write_internal/some_unknown_stack/ "
                   "$(cc -print-file-name=libssl.so.3) >libssl.so.3; "
                   "printf 'eleven and <end>' | LD_LIBRARY_PATH=. ./bio_client 127.0.0.1:4433");
    assert_int_equal(sessions.count, 0);
    assert_int_equal(opaque_events, 1);
}

static void a_handshake_alone_is_not_unread_data(_unused_ void **state)
{
    watch("for version in -tls1_3 -tls1_2; do for proof in '' '-cert both.pem'; do "
          "openssl s_client -connect 127.0.0.1:4433 $version $proof </dev/null >log 2>&1; "
          "done; done");
    assert_int_equal(opaque_events, 0);
}

static int set_up(void **state)
{
    if (scratch_enter(state))
        return -1;
    if (geteuid())
        return 0;
    int ready[2];
    char word[8];
    if (unshare(CLONE_NEWNET) || system("PATH=$PATH:/usr/sbin ip link set lo up") ||
        system(CERTIFICATE) || pipe(ready))
        return -1;
    server = start("exec " PEERS "serve", ready[1]);
    close(ready[1]);
    struct sensor_options options = {
        .scope = SCOPE_CHILDREN, .parent = getpid(), .inspector = inspector};
    if (read(ready[0], word, sizeof(word)) <= 0 || ebpf_sensor_new(&sensor, &options) ||
        sensor->source->open(sensor))
        return -1;
    /* No value is known, so nothing may match. */
    sensor->filter->unused = ~0ULL;
    sensor->loader->prepare(sensor, NULL);
    return sensor->loader->attach(sensor);
}

static int tear_down(void **state)
{
    forget_sessions();
    sensor_free(&sensor);
    if (server > 0 && kill(server, SIGKILL) == 0)
        waitpid(server, NULL, 0);
    return scratch_leave(state);
}

static void fail_on_death(const char *how, _unused_ void *context)
{
    fail_msg("%s", how);
}

int main(void)
{
    inspector_serve_if_asked();
    if (inspector_new(&inspector, fail_on_death, NULL))
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_writes_are_not_retries),
        cmocka_unit_test(a_write_that_met_a_full_socket_counts_once),
        cmocka_unit_test(a_new_session_inherits_nothing_from_its_address),
        cmocka_unit_test(records_that_wait_in_memory_are_not_retries),
        cmocka_unit_test(node_writes_before_its_handshake),
        cmocka_unit_test(many_sessions_of_one_thread_keep_their_sockets),
        cmocka_unit_test(records_may_leave_in_any_order),
        cmocka_unit_test(a_bio_is_read_once),
        cmocka_unit_test(sixteen_unread_bytes_are_noticed),
        cmocka_unit_test(a_handshake_alone_is_not_unread_data),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
