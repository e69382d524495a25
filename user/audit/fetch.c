#include "audit/fetch.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <sys/socket.h>

#include "audit/probe_socket.h"
#include "base/clock.h"
#include "base/glob.h"
#include "base/host.h"

#define MAX_REPLY 65536

const char *target_parse(struct target *target, const char *url)
{
    *target = (struct target){.tls = glob_text("https://*", url)};
    if (!target->tls && !glob_text("http://*", url))
        return "it must start with http:// or https://";
    for (const unsigned char *c = (const unsigned char *)url; *c; c++) {
        if (*c <= ' ' || *c > '~')
            return "spaces and other such characters must be percent-encoded";
    }

    const char *authority = strstr(url, "://") + 3, *path = authority + strcspn(authority, "/?#");
    target->authority = xmemdup(authority, path - authority);
    target->path = xformat("%s%.*s", *path == '/' ? "" : "/", (int)strcspn(path, "#"), path);
    if (strchr(target->authority, '@'))
        return "it must have no user or password: the audit sends no credential";

    target->host = host_split(target->authority, &target->port);
    if (!target->port)
        target->port = target->tls ? 443 : 80;
    return target->host ? NULL : "it needs a host, and a port must be from 1 to 65535";
}

void target_free(struct target *target)
{
    free(target->authority);
    free(target->host);
    free(target->path);
}

static struct address address_of(const struct addrinfo *info)
{
    if (info->ai_family == AF_INET)
        return address_from_v4(&((const struct sockaddr_in *)info->ai_addr)->sin_addr);

    struct address address;
    memcpy(address.bytes, &((const struct sockaddr_in6 *)info->ai_addr)->sin6_addr, 16);
    return address;
}

static int connect_to_address(const struct addrinfo *info)
{
    _cleanup_close_ int fd = socket(info->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct timeval timeout = {FETCH_TIMEOUT_SECONDS, 0};
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) ||
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) ||
        connect(fd, info->ai_addr, info->ai_addrlen))
        return errno == EINPROGRESS ? -ETIMEDOUT : -errno;
    return take_fd(fd);
}

/* Returns a socket. On failure it returns -1, and puts the reason in reply. */
static int connect_to(const struct target *target, struct reply *reply)
{
    _cleanup_free_ char *port = xformat("%u", target->port);
    struct addrinfo *addresses, hints = {.ai_socktype = SOCK_STREAM};
    int err = getaddrinfo(target->host, port, &hints, &addresses);
    if (err) {
        reply->problem = gai_strerror(err);
        return -1;
    }

    int fd = -EHOSTUNREACH;
    for (const struct addrinfo *info = addresses; info && fd < 0; info = info->ai_next) {
        fd = connect_to_address(info);
        reply->address = address_of(info);
    }
    freeaddrinfo(addresses);
    if (fd >= 0)
        return fd;
    reply->outcome = FETCH_UNREACHABLE;
    reply->problem = strerror(-fd);
    return -1;
}

static void receive(struct probe_socket *connection, struct buffer *text)
{
    uint64_t deadline = clock_deadline(FETCH_TIMEOUT_SECONDS * SECOND);
    while (text->len < MAX_REPLY && clock_read(CLOCK_MONOTONIC) < deadline) {
        size_t len = text->len;
        ssize_t got = probe_socket_read(connection, buffer_extend(text, BUFSIZ), BUFSIZ);
        buffer_truncate(text, len + MAX(got, 0));
        if (got <= 0)
            break;
    }
}

static void parse_reply(struct reply *reply)
{
    const char *text = buffer_text(&reply->text), *end = strstr(text, "\r\n\r\n");
    if (!glob_text("HTTP/1.? ???*", text)) {
        reply->problem = "it took the connection, but gave no HTTP reply";
        return;
    }
    reply->outcome = FETCH_ANSWERED;
    reply->status = (int)strtol(text + strlen("HTTP/1.1 "), NULL, 10);
    reply->body = end ? (size_t)(end - text) + 4 : reply->text.len;
}

struct reply fetch(const struct target *target)
{
    struct reply reply = {.outcome = FETCH_UNCLEAR};
    _cleanup_(probe_socket_close) struct probe_socket connection = {.fd =
                                                                        connect_to(target, &reply)};
    if (connection.fd < 0 ||
        (target->tls && (reply.problem = probe_socket_start_tls(&connection, target->host))))
        return reply;

    /* Google's and Azure's metadata services answer only with their header, which is no secret. */
    _cleanup_free_ char *request =
        xformat("GET %s HTTP/1.1\r\nHost: %s\r\nUser-Agent: credtrace-audit/%s\r\nAccept: */*\r\n"
                "Metadata-Flavor: Google\r\nMetadata: true\r\nConnection: close\r\n\r\n",
                target->path, target->authority, CREDTRACE_VERSION);
    if (probe_socket_write(&connection, request, strlen(request)) > 0)
        receive(&connection, &reply.text);
    parse_reply(&reply);
    return reply;
}

char *reply_header(const struct reply *reply, const char *pattern)
{
    const char *text = buffer_text(&reply->text);
    for (const char *line = text; (line = strchr(line, '\n')) && ++line < text + reply->body;) {
        _cleanup_free_ char *name = xmemdup(line, strcspn(line, ":\r\n"));
        if (glob_text(pattern, name))
            return take_ptr(name);
    }
    return NULL;
}

void reply_free(struct reply *reply)
{
    buffer_free(&reply->text);
}
