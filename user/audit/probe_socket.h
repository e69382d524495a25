/*
 * A connected socket, with or without TLS. OpenSSL is loaded only when a probe needs it, so that
 * the program neither requires it nor pays for it in a watch.
 */
#pragma once

#include <sys/types.h>

struct probe_socket {
    int fd;
    void *context; /* SSL_CTX */
    void *tls;     /* SSL */
};

/* Returns NULL, or what went wrong. Certificates are not checked: nothing private is sent. */
const char *probe_socket_start_tls(struct probe_socket *connection, const char *host);
ssize_t probe_socket_read(struct probe_socket *connection, void *data, size_t len);
ssize_t probe_socket_write(struct probe_socket *connection, const void *data, size_t len);
void probe_socket_close(struct probe_socket *connection);
