/* Sends its standard input to HOST:PORT through OpenSSL's BIO for TLS, in two writes. */
#include <err.h>
#include <openssl/ssl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: bio_client HOST:PORT");

    static char message[1 << 20];
    int len = (int)fread(message, 1, sizeof(message), stdin), half = len / 2;
    BIO *tls = BIO_new_ssl_connect(SSL_CTX_new(TLS_client_method()));
    if (!tls || BIO_set_conn_hostname(tls, argv[1]) != 1 || BIO_write(tls, message, half) != half ||
        BIO_write(tls, message + half, len - half) != len - half ||
        BIO_read(tls, message, sizeof(message)) <= 0)
        errx(1, "the request failed");
    BIO_free_all(tls);
    return 0;
}
