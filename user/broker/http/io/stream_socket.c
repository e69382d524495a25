#include "broker/http/io/stream_socket.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include "broker/http/io/bounds.h"

static void tune_tls(SSL *tls)
{
    SSL_set_mode(tls, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS);
    /* Many peers close without close_notify. HTTP's own framing tells whether all has come. */
    SSL_set_options(tls, SSL_OP_IGNORE_UNEXPECTED_EOF);
    /* Otherwise each record takes two system calls. */
    SSL_set_read_ahead(tls, 1);
    SSL_set_default_read_buffer_len(tls, READ_SIZE);
}

struct stream_socket stream_socket_adopt(int fd, SSL *tls)
{
    if (tls)
        tune_tls(tls);
    return (struct stream_socket){.fd = fd, .tls = tls};
}

void stream_socket_accept_tls(struct stream_socket *socket, SSL *tls, struct slice hello)
{
    BIO *below = require_memory(BIO_new(socket->tls ? BIO_f_ssl() : BIO_s_socket()));
    if (socket->tls)
        BIO_set_ssl(below, socket->tls, BIO_CLOSE);
    else
        BIO_set_fd(below, socket->fd, BIO_NOCLOSE);

    BIO *read_already = require_memory(BIO_new(BIO_s_mem()));
    BIO_write(read_already, hello.data, (int)hello.len);
    SSL_set_bio(tls, read_already, below);
    SSL_set_accept_state(tls);
    tune_tls(tls);
    socket->tls = tls;
}

/* SSL_get_error() would blame this session for an error that another has left in the queue. */
static void forget_tls_errors(void)
{
    if (ERR_peek_error())
        ERR_clear_error();
}

static ssize_t tls_outcome(struct stream_socket *socket, int result)
{
    if (result > 0)
        return result;
    int system_error = errno;
    int error = SSL_get_error(socket->tls, result);
    socket->needs_room = error == SSL_ERROR_WANT_WRITE;
    forget_tls_errors();
    switch (error) {
    case SSL_ERROR_WANT_READ:
    case SSL_ERROR_WANT_WRITE:
        return -EAGAIN;
    case SSL_ERROR_ZERO_RETURN:
        return 0;
    case SSL_ERROR_SYSCALL:
        return system_error && system_error != EAGAIN ? -system_error : -ECONNRESET;
    default:
        return -EPROTO;
    }
}

static ssize_t read_tls(struct stream_socket *socket, char *into, size_t room)
{
    forget_tls_errors();
    ssize_t got = tls_outcome(socket, SSL_read(socket->tls, into, (int)room));
    /* "RB" is the state of reading a record's body. An end there is a cut. */
    return !got && !strcmp(SSL_rstate_string(socket->tls), "RB") ? -ECONNRESET : got;
}

/* Goes over to the socket, if the bytes that stream_socket_accept_tls() was given are used up. */
static bool leave_hello(SSL *tls)
{
    BIO *source = SSL_get_rbio(tls);
    if (BIO_method_type(source) != BIO_TYPE_MEM || BIO_pending(source))
        return false;
    BIO_up_ref(SSL_get_wbio(tls));
    SSL_set0_rbio(tls, SSL_get_wbio(tls));
    return true;
}

ssize_t stream_socket_read(struct stream_socket *socket, char *into, size_t room)
{
    socket->needs_room = false;
    if (!socket->tls) {
        ssize_t got = recv(socket->fd, into, room, 0);
        return got < 0 ? -errno : got;
    }
    ssize_t got = read_tls(socket, into, room);
    return got == -EAGAIN && leave_hello(socket->tls) ? read_tls(socket, into, room) : got;
}

ssize_t stream_socket_write(struct stream_socket *socket, struct slice bytes)
{
    if (!socket->tls) {
        ssize_t sent = send(socket->fd, bytes.data, bytes.len, MSG_NOSIGNAL);
        socket->needs_room = sent < 0;
        return sent < 0 ? -errno : sent;
    }
    forget_tls_errors();
    return tls_outcome(socket, SSL_write(socket->tls, bytes.data, (int)bytes.len)) ?: -EPIPE;
}

bool stream_socket_holds_input(const struct stream_socket *socket)
{
    /* A session that runs inside another cannot tell what that one holds. */
    return socket->tls && (SSL_has_pending(socket->tls) ||
                           BIO_method_type(SSL_get_rbio(socket->tls)) != BIO_TYPE_SOCKET);
}

bool stream_socket_is_shaking_hands(const struct stream_socket *socket)
{
    return socket->tls && !SSL_is_init_finished(socket->tls);
}

struct slice stream_socket_protocol(const struct stream_socket *socket)
{
    const unsigned char *name = NULL;
    unsigned len = 0;
    if (socket->tls)
        SSL_get0_alpn_selected(socket->tls, &name, &len);
    return (struct slice){(const char *)name, len};
}

int stream_socket_shut_down(struct stream_socket *socket)
{
    if (socket->tls && !stream_socket_is_shaking_hands(socket)) {
        forget_tls_errors();
        int result = SSL_shutdown(socket->tls);
        if (result < 0 && tls_outcome(socket, result) == -EAGAIN && socket->needs_room)
            return -EAGAIN;
    }
    shutdown(socket->fd, SHUT_WR);
    return 0;
}

void stream_socket_close(struct stream_socket *socket, bool resets)
{
    if (resets)
        setsockopt(socket->fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                   sizeof(struct linger));
    SSL_free(take_ptr(socket->tls));
    close_fd(&socket->fd);
}
