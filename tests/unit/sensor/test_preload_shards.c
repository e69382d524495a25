/* The order in which the preload sensor's messages come out of its sockets. */
#include <errno.h>
#include <unistd.h>

#include "base/memory.h"
#include "sensor/preload/shards.h"
#include "support.h"

#define TOKEN 7
#define SENDERS 5
#define MESSAGES 5000

struct office {
    struct socket_shards shards;
    int senders[SHARDS];
};

static int open_office(void **state)
{
    struct office *office = *state = xalloc(sizeof(*office));
    int receivers[SHARDS], ends[2];
    for (size_t i = 0; i < SHARDS; i++) {
        assert_int_equal(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, ends), 0);
        office->senders[i] = ends[0];
        receivers[i] = ends[1];
    }
    shards_init(&office->shards, receivers, TOKEN);
    return 0;
}

static int close_office(void **state)
{
    struct office *office = *state;
    for (size_t i = 0; i < SHARDS; i++) {
        close(office->senders[i]);
        close(office->shards.shards[i].socket);
    }
    shards_free(&office->shards);
    free(office);
    return 0;
}

static bool runtime(const struct office *office, size_t shard, struct preload_message message)
{
    return send(office->senders[shard], &message, sizeof(message), 0) == sizeof(message);
}

/* Returns -1 if there is none. */
static s64 next_ticket(struct office *office)
{
    const struct datagram *datagram;
    int err = shards_next(&office->shards, &datagram);
    if (err) {
        assert_int_equal(err, -EAGAIN);
        return -1;
    }
    assert_int_equal(datagram->len, sizeof(struct preload_message));
    return (s64)((const struct preload_message *)datagram->bytes)->sequence;
}

/* Senders dawdle between drawing a sequence and sending, so later next_sequence overtake theirs. */
static void what_was_sent_first_comes_first(void **state)
{
    static u64 drawn_at[MESSAGES], sent_at[MESSAGES];
    struct rng rng = {1};
    s64 held[SENDERS] = {[0 ... SENDERS - 1] = -1};
    u64 drawn = 0, latest_draw = 0, overtaken = 0;

    for (u64 now = 1, received = 0; received < MESSAGES; now++) {
        s64 *sequence = &held[rng_below(&rng, 1 + rng_below(&rng, SENDERS))];
        if (*sequence < 0 && drawn < MESSAGES) {
            *sequence = (s64)drawn++;
            drawn_at[*sequence] = now;
        } else if (*sequence >= 0 &&
                   runtime(*state, *sequence / SHARD_DEPTH % SHARDS,
                           (struct preload_message){.token = TOKEN, .sequence = *sequence})) {
            sent_at[*sequence] = now;
            *sequence = -1;
        }

        size_t batch = rng_below(&rng, 60) ? 0 : rng_below(&rng, 60);
        for (s64 next; batch-- && (next = next_ticket(*state)) >= 0; received++) {
            assert_true(sent_at[next] > latest_draw);
            overtaken += drawn_at[next] < latest_draw;
            latest_draw = MAX(latest_draw, drawn_at[next]);
        }
    }
    assert_int_equal(next_ticket(*state), -1);
    assert_true(overtaken > 100);
}

static void a_stranger_holds_nothing_up(void **state)
{
    assert_true(runtime(*state, 0, (struct preload_message){.token = TOKEN + 1, .sequence = 999}));
    assert_true(runtime(*state, 0, (struct preload_message){.token = TOKEN, .sequence = 1}));
    assert_true(runtime(*state, 1, (struct preload_message){.token = TOKEN, .sequence = 10}));
    assert_int_equal(next_ticket(*state), 999);
    assert_int_equal(next_ticket(*state), 1);
    assert_int_equal(next_ticket(*state), 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(what_was_sent_first_comes_first, open_office, close_office),
        cmocka_unit_test_setup_teardown(a_stranger_holds_nothing_up, open_office, close_office),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
