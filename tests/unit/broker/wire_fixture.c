#include "wire_fixture.h"

struct proxy_rig *rig;
static struct buffer latest;

int wire_enter(_unused_ void **state)
{
    rig = rig_new(builtin_rules());
    return 0;
}

int wire_leave(_unused_ void **state)
{
    array_each(client, &rig->clients)
        rig_hang_up(rig, *client, SHUT_RDWR);
    rig_pass_time(rig, 2 * ANSWER_S);
    const struct transports *all = rig->session.transports;
    bool is_empty = !all->count && !all->hosts && !all->exchange_count && !all->window_growth &&
                    !rig->session.collected;
    rig_free(&rig);
    buffer_free(&latest);
    return !is_empty;
}

void say(struct rig_peer *peer, const char *text)
{
    rig_send(rig, peer, slice_of(text));
}

struct rig_peer *client_saying(const char *text)
{
    struct rig_peer *client = rig_connect(rig, HOST, 80);
    say(client, text);
    return client;
}

struct rig_peer *last_server(void)
{
    assert_true(rig->servers.count);
    return rig->servers.items[rig->servers.count - 1];
}

const char *heard(struct rig_peer *peer)
{
    buffer_free(&latest);
    latest = peer->got;
    peer->got = (struct buffer){0};
    return buffer_text(&latest);
}

size_t flood(struct rig_peer *peer, size_t limit)
{
    char letters[READ_SIZE];
    memset(letters, 'x', sizeof(letters));
    size_t sent = 0;
    for (; sent < limit && !peer->unsent.len; sent += sizeof(letters))
        rig_send(rig, peer, (struct slice){letters, sizeof(letters)});
    return sent - peer->unsent.len;
}
