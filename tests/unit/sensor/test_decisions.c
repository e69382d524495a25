/* The decisions in include/ that both sensors make about channels, marks and TLS plaintext. */
#include "support.h"

#include <arpa/inet.h>

#include "base/memory.h"
#include "copy_limits.h"
#include "marks.h"
#include "wire.h"

static struct endpoint at(const char *address, u16 port)
{
    struct endpoint endpoint = {.port = port};
    struct in_addr v4;
    if (inet_pton(AF_INET, address, &v4) == 1)
        endpoint_set_v4(&endpoint, v4.s_addr);
    else
        assert_int_equal(inet_pton(AF_INET6, address, endpoint.address), 1);
    return endpoint;
}

static struct channel socket_between(u16 kind, u16 local_port, u16 peer_port)
{
    return (struct channel){.id = {.inode = local_port},
                            .peer = at("127.0.0.1", peer_port),
                            .local_port = local_port,
                            .kind = kind};
}

static void addresses_are_classified(_unused_ void **state)
{
    static const struct {
        const char *text;
        bool v4, wildcard, loopback;
    } addresses[] = {
        {"0.0.0.0", true, true, false},
        {"::", false, true, false},
        {"127.9.9.9", true, false, true},
        {"::ffff:127.0.0.1", true, false, true},
        {"::1", false, false, true},
        {"192.0.2.127", true, false, false},
        {"::7f00:1", false, false, false},
        {"2001:db8::1", false, false, false},
        {"1::ffff:7f00:1", false, false, false},
    };
    const struct endpoint own = at("192.0.2.1", 1), same = at("192.0.2.1", 2);
    for (size_t i = 0; i < ARRAY_SIZE(addresses); i++) {
        struct endpoint endpoint = at(addresses[i].text, 80);
        assert_int_equal(endpoint_is_v4(&endpoint), addresses[i].v4);
        assert_int_equal(endpoint_is_wildcard(&endpoint), addresses[i].wildcard);
        assert_int_equal(endpoint_is_loopback(&endpoint), addresses[i].loopback);
        assert_int_equal(endpoint_is_local_peer(&own, &endpoint), addresses[i].loopback);
    }
    assert_true(endpoint_is_local_peer(&own, &same));
}

static void both_ends_of_a_connection_name_the_same_inboxes(_unused_ void **state)
{
    struct channel client = socket_between(CHANNEL_TCP, 40000, 80);
    struct channel server = socket_between(CHANNEL_TCP, 80, 40000);
    struct channel other = socket_between(CHANNEL_TCP, 40001, 80);
    assert_int_equal(network_inbox(&client, OUTWARD), network_inbox(&server, INWARD));
    assert_int_equal(network_inbox(&server, OUTWARD), network_inbox(&client, INWARD));
    assert_int_not_equal(network_inbox(&client, OUTWARD), network_inbox(&client, INWARD));
    assert_int_not_equal(network_inbox(&client, OUTWARD), network_inbox(&other, OUTWARD));
    server.netns++;
    assert_int_not_equal(network_inbox(&client, OUTWARD), network_inbox(&server, INWARD));
}

static void a_datagram_socket_has_one_inbox_for_all_senders(_unused_ void **state)
{
    struct channel server = socket_between(CHANNEL_UDP, 53, 0);
    struct channel client = socket_between(CHANNEL_UDP, 40000, 53);
    struct channel stream = socket_between(CHANNEL_TCP, 53, 0);
    assert_int_equal(network_inbox(&client, OUTWARD), network_inbox(&server, INWARD));
    assert_int_not_equal(network_inbox(&stream, INWARD), network_inbox(&server, INWARD));
}

static void a_socket_is_marked_at_its_inbox(_unused_ void **state)
{
    struct channel pipe = {.id = {.inode = 7}, .kind = CHANNEL_PIPE};
    struct channel output = {.id = {.inode = 7}, .kind = CHANNEL_OUTPUT};
    struct channel socket = socket_between(CHANNEL_TCP, 40000, 80);
    assert_true(channel_is_local(&pipe));
    assert_false(channel_is_local(&output));
    assert_false(channel_is_local(&socket));
    socket.inbox = 9;
    assert_true(channel_is_local(&socket));
    assert_int_equal(channel_mark_id(&socket).inode, 9);
    assert_int_equal(channel_mark_id(&pipe).inode, 7);
}

static void inode_and_generation_do_not_cancel_out(_unused_ void **state)
{
    const struct channel_id one = {.inode = 4, .generation = 5};
    const struct channel_id other = {.inode = 5, .generation = 4};
    assert_int_not_equal(channel_hash(&one), channel_hash(&other));
}

static void each_destination_and_direction_is_an_edge(_unused_ void **state)
{
    struct channel first = socket_between(CHANNEL_UDP, 40000, 53), port = first, host = first;
    port.peer.port++;
    host.peer = at("127.0.0.2", 53);
    assert_int_not_equal(write_edge(&first), write_edge(&port));
    assert_int_not_equal(write_edge(&first), write_edge(&host));
    assert_int_not_equal(write_edge(&first), read_edge(&first));
    assert_int_equal(read_edge(&first), read_edge(&host));
}

static void an_unmarked_process_reports_only_as_a_client(_unused_ void **state)
{
    for (int kind = CHANNEL_FILE; kind <= CHANNEL_OUTPUT; kind++) {
        struct event write = {.write.channel.kind = kind};
        bool network = kind == CHANNEL_TCP || kind == CHANNEL_UDP || kind == CHANNEL_RAW;
        assert_int_equal(write_crosses_edge(&write, 0), network);
        write.flags = EVENT_ACCEPTED;
        assert_false(write_crosses_edge(&write, 0));
        assert_true(write_crosses_edge(&write, 1));
    }
}

static void only_a_repeated_marked_write_checks_its_channel(_unused_ void **state)
{
    const struct channel file = {.kind = CHANNEL_FILE}, remote = {.kind = CHANNEL_TCP};
    assert_true(write_must_check_channel(MARK_UNCHANGED, &file, 1));
    assert_false(write_must_check_channel(MARK_UNCHANGED, &file, 0));
    assert_false(write_must_check_channel(MARK_UNCHANGED, &remote, 1));
    assert_false(write_must_check_channel(MARK_NEWER, &file, 1));
}

/* Two processes and two pipes in a ring. Edge i leads from marks[i] to the next. */
enum {
    RING = 4
};

struct mark_ring {
    u64 marks[RING], crossed[RING], clock;
};

/* Returns how many crossings were reported. */
static int go_round(struct mark_ring *ring)
{
    int reported = 0;
    for (int i = 0; i < RING; i++) {
        u64 mark = ring->marks[i];
        enum mark_change change =
            mark_change_on_edge(ring->crossed[i] ? &ring->crossed[i] : NULL, mark);
        if (change == MARK_UNCHANGED)
            continue;
        ring->crossed[i] = mark;
        mark_raise(&ring->marks[(i + 1) % RING], mark_passed_on(change, mark, ++ring->clock));
        reported++;
    }
    return reported;
}

static void a_conversation_goes_quiet_until_a_new_mark_comes(_unused_ void **state)
{
    struct mark_ring ring = {.marks = {1}, .clock = 1};
    assert_int_equal(go_round(&ring), RING);
    assert_int_equal(go_round(&ring), RING);
    assert_int_equal(go_round(&ring), 0);
    ring.marks[0] = ++ring.clock;
    assert_int_equal(go_round(&ring), RING);
    assert_int_equal(go_round(&ring), 0);
}

static void hellos_are_told_apart(_unused_ void **state)
{
    const u8 client[] = {0x16, 3, 1, 2, 0, 1}, server[] = {0x16, 3, 3, 0, 90, 2};
    assert_true(tls_is_client_hello(client, sizeof(client)));
    assert_false(tls_is_client_hello(client, TLS_HEADER));
    assert_false(tls_is_client_hello(server, sizeof(server)));
    assert_true(tls_is_hello(server, sizeof(server), TLS_SERVER_HELLO));
    assert_int_equal(tls_size_in_header(client), 512);
}

static void plaintext_is_matched_to_records_by_length(_unused_ void **state)
{
    for (u64 size = 0; size < 200; size++)
        assert_int_equal(tls_record_fits_plaintext(size, 100), size == 117 || size == 124);
    assert_false(tls_write_may_carry(99, 100));
    assert_true(tls_write_may_carry(100, 100));
    assert_false(tls_write_may_carry(1023, 100000));
    assert_true(tls_write_may_carry(1024, 100000));
    assert_false(tls_parking_expired(5, 5 + TLS_PARKED_FOR));
    assert_true(tls_parking_expired(5, 6 + TLS_PARKED_FOR));
}

static int reads_within_budget(u64 len)
{
    int reads = 0;
    for (u64 spent = input_cost(len); !input_budget_exhausted(spent); spent += input_cost(len))
        reads++;
    return reads;
}

static void short_reads_cannot_stretch_the_input_budget(_unused_ void **state)
{
    assert_int_equal(reads_within_budget(INPUT_READ_MIN), 128);
    assert_int_equal(reads_within_budget(4096), 16);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_are_classified),
        cmocka_unit_test(both_ends_of_a_connection_name_the_same_inboxes),
        cmocka_unit_test(a_datagram_socket_has_one_inbox_for_all_senders),
        cmocka_unit_test(a_socket_is_marked_at_its_inbox),
        cmocka_unit_test(inode_and_generation_do_not_cancel_out),
        cmocka_unit_test(each_destination_and_direction_is_an_edge),
        cmocka_unit_test(an_unmarked_process_reports_only_as_a_client),
        cmocka_unit_test(only_a_repeated_marked_write_checks_its_channel),
        cmocka_unit_test(a_conversation_goes_quiet_until_a_new_mark_comes),
        cmocka_unit_test(hellos_are_told_apart),
        cmocka_unit_test(plaintext_is_matched_to_records_by_length),
        cmocka_unit_test(short_reads_cannot_stretch_the_input_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
