#include "output/helper/exporter.h"

#include <stdio.h>
#include <sys/socket.h>

#include "base/log.h"
#include "base/text.h"

#define REQUEST_MAX 16384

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
