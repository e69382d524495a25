#include "audit/probe_socket.h"

#include <dlfcn.h>
#include <signal.h>
#include <unistd.h>

#include "base/address.h"
#include "base/memory.h"

/* From <openssl/ssl.h>, where they have not changed since 1.1. */
#define SSL_CTRL_SET_TLSEXT_HOSTNAME 55
#define TLSEXT_NAMETYPE_HOST_NAME 0

static struct {
    const void *(*TLS_client_method)(void);
    void *(*SSL_CTX_new)(const void *method);
    void (*SSL_CTX_free)(void *context);
    void *(*SSL_new)(void *context);
    void (*SSL_free)(void *tls);
    int (*SSL_set_fd)(void *tls, int fd);
    long (*SSL_ctrl)(void *tls, int command, long number, const void *pointer);
    int (*SSL_connect)(void *tls);
    int (*SSL_read)(void *tls, void *data, int len);
    int (*SSL_write)(void *tls, const void *data, int len);
} openssl;

static bool load_openssl(void)
{
    static void *library;
    library = library ?: dlopen("libssl.so.3", RTLD_NOW) ?: dlopen("libssl.so.1.1", RTLD_NOW);
#define LOAD(name) (openssl.name = (__typeof__(openssl.name))dlsym(library, #name))
    return library && LOAD(TLS_client_method) && LOAD(SSL_CTX_new) && LOAD(SSL_CTX_free) &&
           LOAD(SSL_new) && LOAD(SSL_free) && LOAD(SSL_set_fd) && LOAD(SSL_ctrl) &&
           LOAD(SSL_connect) && LOAD(SSL_read) && LOAD(SSL_write);
#undef LOAD
}

const char *probe_socket_start_tls(struct probe_socket *connection, const char *host)
{
    if (!load_openssl())
        return "HTTPS needs OpenSSL's libssl, which is not installed";

    /* OpenSSL uses write(), so a server that hangs up would end the audit. */
    signal(SIGPIPE, SIG_IGN);
    connection->context = openssl.SSL_CTX_new(openssl.TLS_client_method());
    connection->tls = connection->context ? openssl.SSL_new(connection->context) : NULL;
    if (!connection->tls || !openssl.SSL_set_fd(connection->tls, connection->fd))
        return "OpenSSL could not be set up";

    struct address literal;
    if (!address_parse(&literal, host))
        openssl.SSL_ctrl(connection->tls, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_HOST_NAME,
                         host);
    return openssl.SSL_connect(connection->tls) == 1 ? NULL : "the TLS handshake failed";
}

ssize_t probe_socket_read(struct probe_socket *connection, void *data, size_t len)
{
    return connection->tls ? openssl.SSL_read(connection->tls, data, (int)len)
                           : read(connection->fd, data, len);
}

ssize_t probe_socket_write(struct probe_socket *connection, const void *data, size_t len)
{
    if (connection->tls)
        return openssl.SSL_write(connection->tls, data, (int)len);
    return send(connection->fd, data, len, MSG_NOSIGNAL);
}

void probe_socket_close(struct probe_socket *connection)
{
    if (connection->tls)
        openssl.SSL_free(connection->tls);
    if (connection->context)
        openssl.SSL_CTX_free(connection->context);
    close_fd(&connection->fd);
}
