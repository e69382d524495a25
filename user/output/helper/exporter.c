#include "output/helper/exporter.h"

#include <netdb.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/host.h"
#include "base/log.h"
#include "base/text.h"

#define REQUEST_MAX 16384

static int listen_on(const struct addrinfo *address)
{
    _cleanup_close_ int fd =
        socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, address->ai_addr, address->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0)
        return -errno;
    return take_fd(fd);
}

int exporter_listen(int *out, const char *address)
{
    _cleanup_free_ char *whole = xformat("%s%s", *address == ':' ? "0.0.0.0" : "", address);
    uint16_t port = 0;
    _cleanup_free_ char *host = host_split(whole, &port);
    if (!host || !port)
        return log_error(EINVAL, "--metrics %s: expected ADDR:PORT, such as 127.0.0.1:9464",
                         address);

    /*
     * Only an address is accepted. A name would need a DNS lookup, and this runs in the privileged
     * process, which does not talk to the network.
     */
    struct addrinfo *found, hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    _cleanup_free_ char *service = xformat("%u", port);
    if (getaddrinfo(text_equal(host, "localhost") ? "127.0.0.1" : host, service, &hints, &found))
        return log_error(EINVAL, "--metrics %s: %s is no IP address", address, host);
    int fd = listen_on(found);
    freeaddrinfo(found);
    if (fd < 0)
        return log_errno(fd, "cannot serve metrics on %s", address);
    *out = fd;
    return 0;
}

void exporter_init(struct exporter *exporter, int listener)
{
    *exporter = (struct exporter){.listener = listener};
    for (size_t i = 0; i < EXPORTER_CLIENTS; i++)
        exporter->clients[i].fd = -1;
}

void exporter_wants(const struct exporter *exporter, struct pollfd wanted[EXPORTER_FDS])
{
    for (size_t i = 0; i < EXPORTER_CLIENTS; i++) {
        const struct scraper *client = &exporter->clients[i];
        wanted[i] =
            (struct pollfd){.fd = client->fd, .events = client->answering ? POLLOUT : POLLIN};
    }
    /* Until the first metrics arrive, clients are left waiting in the listener's backlog. */
    wanted[EXPORTER_CLIENTS] =
        (struct pollfd){.fd = exporter->text.len ? exporter->listener : -1, .events = POLLIN};
}

static void hang_up(struct scraper *client)
{
    close_fd(&client->fd);
    buffer_free(&client->data);
    client->answering = false;
}

static void answer(struct scraper *client, const struct buffer *metrics)
{
    char method[8] = "", path[16] = "";
    sscanf(client->data.data, "%7s %15[^ ?]", method, path);
    bool head = text_equal(method, "HEAD"), known = head || text_equal(method, "GET");
    bool found = known && text_equal(path, "/metrics");
    const char *status = found ? "200 OK" : known ? "404 Not Found" : "405 Method Not Allowed";
    const char *body = found ? metrics->data : "The metrics are at /metrics.\n";

    buffer_truncate(&client->data, 0);
    buffer_format(&client->data,
                  "HTTP/1.1 %s\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
                  "Content-Length: %zu\r\nAllow: GET, HEAD\r\nConnection: close\r\n\r\n%s",
                  status, strlen(body), head ? "" : body);
    client->answering = true;
}

/* read_request() and write_answer() return false when the connection should be closed. */
static bool read_request(struct scraper *client, const struct buffer *metrics)
{
    char bytes[4096];
    ssize_t got = recv(client->fd, bytes, sizeof(bytes), 0);
    if (got <= 0)
        return got < 0 && errno == EAGAIN;
    buffer_add(&client->data, bytes, got);
    if (strstr(client->data.data, "\r\n\r\n") || strstr(client->data.data, "\n\n"))
        answer(client, metrics);
    return client->answering || client->data.len < REQUEST_MAX;
}

static bool write_answer(struct scraper *client)
{
    ssize_t sent = send(client->fd, client->data.data, client->data.len, MSG_NOSIGNAL);
    if (sent < 0)
        return errno == EAGAIN;
    buffer_drop_front(&client->data, sent);
    return client->data.len;
}

void exporter_step(struct exporter *exporter, const struct pollfd ready[EXPORTER_FDS])
{
    for (size_t i = 0; i < EXPORTER_CLIENTS; i++) {
        struct scraper *client = &exporter->clients[i];
        if (ready[i].revents &&
            !(client->answering ? write_answer(client) : read_request(client, &exporter->text)))
            hang_up(client);
    }

    if (!ready[EXPORTER_CLIENTS].revents)
        return;
    int fd = accept4(exporter->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return;
    struct scraper *oldest = &exporter->clients[exporter->accepted++ % EXPORTER_CLIENTS];
    hang_up(oldest);
    oldest->fd = fd;
}
