#include "wire_fixture.h"

struct proxy_rig *proxy;
static struct buffer latest;

int wire_enter(_unused_ void **state)
{
    proxy = rig_new(builtin_rules());
    return 0;
}

int wire_leave(_unused_ void **state)
{
    array_each(client, &proxy->clients)
        rig_hang_up(proxy, *client, SHUT_RDWR);
    rig_pass_time(proxy, 2 * ANSWER_S);
    const struct transports *all = proxy->session.transports;
    bool is_empty = !all->count && !all->hosts && !all->exchange_count && !all->window_growth &&
                    !proxy->session.collected;
    rig_free(&proxy);
    buffer_free(&latest);
    return !is_empty;
}

void say(struct rig_peer *peer, const char *text)
{
    rig_send(proxy, peer, slice_of(text));
}

struct rig_peer *client_saying(const char *text)
{
    struct rig_peer *client = rig_connect(proxy, HOST, 80);
    say(client, text);
    return client;
}

struct rig_peer *last_server(void)
{
    assert_true(proxy->servers.count);
    return proxy->servers.items[proxy->servers.count - 1];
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
        rig_send(proxy, peer, (struct slice){letters, sizeof(letters)});
    return sent - peer->unsent.len;
}
