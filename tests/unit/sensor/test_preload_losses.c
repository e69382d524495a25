/* Which of the collector's drops count as losses. Its tables have room for only a few entries. */
#include "support.h"

#include <unistd.h>

#include "sensor/preload/collector.h"

#define ROOM 4
#define TOKEN 7

static struct collector collector;
static struct value_filter filter = {.unused = ~0ULL};
static struct buffer losses;
static u64 last_offset;

static void on_event(const struct event *event, _unused_ void *context)
{
    if (event->type == EVENT_WRITE)
        last_offset = event->write.offset;
}

static void on_loss(const char *cause, uint64_t count, _unused_ void *context)
{
    _cleanup_free_ char *text = xformat("%s=%d;", cause, (int)count);
    buffer_add_text(&losses, text);
}

static const char *new_losses(void)
{
    buffer_free(&losses);
    collector_report_losses(&collector, on_loss, NULL);
    return buffer_text(&losses);
}

/* A write or a reply gets the start of a TLS record as its data. */
static void deliver(struct preload_message head)
{
    struct {
        struct preload_message head;
        char data[8];
    } message = {head, "\x17\3\3\0\3abc"};
    bool has_data = head.type == MESSAGE_WRITE || head.type == MESSAGE_REPLY;
    message.head.token = TOKEN;
    message.head.pid = getpid();
    message.head.length = sizeof(message.data);
    handle_datagram(&collector, &(struct datagram){.sender.pid = getpid(),
                                                   .len = has_data ? sizeof(message) : sizeof(head),
                                                   .bytes = (char *)&message});
}

static struct preload_message on_socket(enum message_type type, u64 inode)
{
    return (struct preload_message){
        .type = type, .descriptor = {.id.inode = inode, .kind = CHANNEL_TCP, .peer.port = 443}};
}

static void use_connection(u64 inode)
{
    deliver(on_socket(MESSAGE_CONNECT, inode));
    deliver(on_socket(MESSAGE_WRITE, inode));
}

static void an_evicted_connection_counts_only_if_it_is_used_again(_unused_ void **state)
{
    for (u64 inode = 1; inode <= 10UL * ROOM; inode++)
        use_connection(inode);
    assert_string_equal(new_losses(), "");

    deliver(on_socket(MESSAGE_WRITE, 1));
    assert_true(last_offset >= 8);
    deliver(on_socket(MESSAGE_WRITE, 1));
    assert_string_equal(new_losses(), "connection_table_full=1;");
}

static void an_evicted_tls_session_counts_too(_unused_ void **state)
{
    struct preload_message record = on_socket(MESSAGE_WRITE, 1);
    record.session = 9;
    deliver(on_socket(MESSAGE_CONNECT, 1));
    deliver(record);
    for (u64 inode = 2; inode <= 2UL * ROOM; inode++) {
        use_connection(inode);
        deliver(on_socket(MESSAGE_INPUT, 1)); /* keeps the socket's own entry */
    }
    assert_string_equal(new_losses(), "");
    deliver(record);
    assert_string_equal(new_losses(), "connection_table_full=1;");
}

static void only_a_reply_of_interest_counts_when_it_is_cut(_unused_ void **state)
{
    struct preload_message reply = on_socket(MESSAGE_REPLY, 1);
    reply.value = 1;
    deliver(reply);
    assert_string_equal(new_losses(), "");
    reply.descriptor.peer.port = DNS_PORT;
    deliver(reply);
    assert_string_equal(new_losses(), "reply_too_long=1;");
}

static void a_forgotten_metadata_service_counts(_unused_ void **state)
{
    for (u16 port = 0; port <= ROOM; port++)
        preload_interest.watch_replies(&collector.sensor, &(struct address){0}, port);
    assert_string_equal(new_losses(), "reply_table_full=1;");
}

static int set_up(_unused_ void **state)
{
    collector = (struct collector){.sensor.filter = &filter,
                                   .runtime = {.token = TOKEN, .control = -1},
                                   .parent = getppid(),
                                   .handler = on_event};
    collector_make_tables(&collector, ROOM);
    return 0;
}

static int tear_down(_unused_ void **state)
{
    collector_free_tables(&collector);
    buffer_free(&losses);
    return 0;
}

#define collector_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        collector_test(an_evicted_connection_counts_only_if_it_is_used_again),
        collector_test(an_evicted_tls_session_counts_too),
        collector_test(only_a_reply_of_interest_counts_when_it_is_cut),
        collector_test(a_forgotten_metadata_service_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
