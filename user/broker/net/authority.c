#include "broker/net/authority.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sodium.h>

#include "base/log.h"
#include "base/table.h"
#include "base/text.h"
#include "broker/common/pem.h"
#include "broker/net/policy.h"

#define CURVE "P-256"
#define CERTIFICATES_MAX 512
/* Some clients refuse a server's certificate that lasts over 398 days. */
#define DAYS_BEFORE 1
#define DAYS_AFTER 396
#define AUTHORITY_DAYS 3650
/* AES-128 is the fastest where the processor helps, and the traffic never leaves the machine. */
#define CIPHER_SUITES "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256:TLS_AES_256_GCM_SHA384"

struct authority {
    EVP_PKEY *key;
    X509 *certificate;
    /* These are made for the first client, since the command's start waits for the two above. */
    EVP_PKEY *server_key;
    SSL_CTX *context;
    struct table *issued; /* by host */
};

struct certificate_extension {
    int nid;
    const char *value;
};

static void free_certificate(void *certificate)
{
    X509_free(certificate);
}

static void release_certificate(X509 **certificate)
{
    X509_free(*certificate);
}

static bool add_to_subject(X509 *certificate, int nid, const char *text)
{
    return X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), nid, MBSTRING_ASC,
                                      (const unsigned char *)text, -1, -1, 0);
}

static bool describe(X509 *certificate, EVP_PKEY *key, const char *name, int days)
{
    uint64_t serial;
    return RAND_bytes((unsigned char *)&serial, sizeof(serial)) == 1 &&
           X509_set_version(certificate, X509_VERSION_3) &&
           ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1) &&
           X509_time_adj_ex(X509_getm_notBefore(certificate), -DAYS_BEFORE, 0, NULL) &&
           X509_time_adj_ex(X509_getm_notAfter(certificate), days, 0, NULL) &&
           add_to_subject(certificate, NID_organizationName, "credtrace") &&
           (strlen(name) > ub_common_name || add_to_subject(certificate, NID_commonName, name)) &&
           X509_set_pubkey(certificate, key);
}

/* Returns a certificate that the authority has signed, or NULL. Its first is its own. */
static X509 *certify(const struct authority *authority, EVP_PKEY *key, const char *name,
                     const struct certificate_extension *extensions)
{
    _cleanup_(release_certificate) X509 *certificate = require_memory(X509_new());
    X509 *issuer = authority->certificate ?: certificate;
    if (!key ||
        !describe(certificate, key, name, authority->certificate ? DAYS_AFTER : AUTHORITY_DAYS) ||
        !X509_set_issuer_name(certificate, X509_get_subject_name(issuer)))
        return NULL;

    X509V3_CTX context;
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    X509V3_set_ctx_nodb(&context);
    for (; extensions->value; extensions++) {
        X509_EXTENSION *made =
            X509V3_EXT_nconf_nid(NULL, &context, extensions->nid, extensions->value);
        bool added = made && X509_add_ext(certificate, made, -1);
        X509_EXTENSION_free(made);
        if (!added)
            return NULL;
    }
    return X509_sign(certificate, authority->key, EVP_sha256()) ? take_ptr(certificate) : NULL;
}

static struct authority *authority_alloc(void)
{
    struct authority *authority = xalloc(sizeof(*authority));
    authority->issued = table_new(CERTIFICATES_MAX, free_certificate);
    return authority;
}

int authority_new(struct authority **out)
{
    /* Python 3.13 and Java refuse a CA that lacks any of these. */
    static const struct certificate_extension extensions[] = {
        {NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
        {NID_key_usage, "critical,keyCertSign,cRLSign"},
        {NID_subject_key_identifier, "hash"},
        {0},
    };
    _cleanup_(authority_free) struct authority *authority = authority_alloc();
    /* A sandbox may trust several brokers, and some clients tell CAs apart only by their names. */
    _cleanup_free_ char *name = xformat("credtrace broker %08x", randombytes_random());
    authority->key = EVP_EC_gen(CURVE);
    authority->certificate = certify(authority, authority->key, name, extensions);
    if (!authority->certificate)
        return log_error(EIO, "cannot make the broker's certificate authority: %s",
                         ERR_reason_error_string(ERR_get_error()) ?: "OpenSSL gives no reason");
    *out = take_ptr(authority);
    return 0;
}

int authority_load(struct authority **out, struct slice pem)
{
    _cleanup_(authority_free) struct authority *authority = authority_alloc();
    _cleanup_(bio_free) BIO *text = bio_of_slice(pem);
    authority->key = pem_read_key(pem);
    authority->certificate = PEM_read_bio_X509(text, NULL, NULL, NULL);
    if (!authority->key || !authority->certificate || !X509_check_ca(authority->certificate) ||
        !X509_get0_subject_key_id(authority->certificate) ||
        !X509_check_private_key(authority->certificate, authority->key))
        return -EBADMSG;
    if (X509_cmp_current_time(X509_get0_notAfter(authority->certificate)) < 0)
        return -EKEYEXPIRED;
    *out = take_ptr(authority);
    return 0;
}

void authority_free(struct authority **authority)
{
    if (!*authority)
        return;
    table_free(&(*authority)->issued);
    SSL_CTX_free((*authority)->context);
    EVP_PKEY_free((*authority)->server_key);
    X509_free((*authority)->certificate);
    EVP_PKEY_free((*authority)->key);
    free(take_ptr(*authority));
}

void authority_certificate(const struct authority *authority, struct buffer *out)
{
    _cleanup_(bio_free) BIO *memory = require_memory(BIO_new(BIO_s_mem()));
    PEM_write_bio_X509(memory, authority->certificate);
    buffer_add_bio(out, memory);
}

void authority_save(const struct authority *authority, struct buffer *out)
{
    _cleanup_(bio_free) BIO *memory = require_memory(BIO_new(BIO_s_secmem()));
    PEM_write_bio_PrivateKey(memory, authority->key, NULL, NULL, 0, NULL, NULL);
    buffer_add_bio(out, memory);
    authority_certificate(authority, out);
}

static char *list_names(const char *host)
{
    struct address address;
    if (host_is_same(host, "localhost"))
        return xstrdup("DNS:localhost,IP:127.0.0.1,IP:::1");
    return xformat("%s:%s", address_parse(&address, host) ? "IP" : "DNS", host);
}

static X509 *issue(struct authority *authority, const char *host)
{
    /* The host goes into a list in OpenSSL's own syntax, where a comma would add a name. */
    if (!host_is_literal(host))
        return NULL;
    _cleanup_free_ char *names = list_names(host);
    const struct certificate_extension extensions[] = {
        {NID_basic_constraints, "critical,CA:FALSE"},
        {NID_key_usage, "critical,digitalSignature"},
        {NID_ext_key_usage, "serverAuth"},
        {NID_subject_key_identifier, "hash"},
        {NID_authority_key_identifier, "keyid:always"},
        {NID_subject_alt_name, names},
        {0},
    };
    X509 *certificate = certify(authority, authority->server_key, host, extensions);
    return certificate ? table_put(authority->issued, TEXT_KEY(host), certificate) : NULL;
}

/* A client may name no host. Some name an address, or end the name with a dot. */
static int check_server_name(SSL *tls, int *alert, _unused_ void *context)
{
    const char *name = SSL_get_servername(tls, TLSEXT_NAMETYPE_host_name);
    if (!name)
        return SSL_TLSEXT_ERR_NOACK;
    uint16_t port;
    _cleanup_free_ char *host = host_split(name, &port);
    X509 *own = SSL_get_certificate(tls);
    if (host && host_is_literal(host) && *host != '.' &&
        (X509_check_host(own, host, 0, 0, NULL) == 1 || X509_check_ip_asc(own, host, 0) == 1))
        return SSL_TLSEXT_ERR_OK;
    *alert = SSL_AD_UNRECOGNIZED_NAME;
    return SSL_TLSEXT_ERR_ALERT_FATAL;
}

static int choose_protocol(_unused_ SSL *tls, const unsigned char **chosen, unsigned char *len,
                           const unsigned char *offered, unsigned offered_len,
                           _unused_ void *context)
{
    static const unsigned char spoken[] = ALPN_ANY_HTTP;
    int result = SSL_select_next_proto((unsigned char **)chosen, len, spoken, sizeof(spoken) - 1,
                                       offered, offered_len);
    return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

static SSL_CTX *server_context_new(void)
{
    SSL_CTX *context = require_memory(SSL_CTX_new(TLS_server_method()));
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_ciphersuites(context, CIPHER_SUITES);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE |
                                     SSL_OP_PRIORITIZE_CHACHA);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                  SSL_MODE_NO_AUTO_CHAIN);
    /* Clients resume with a ticket, so the proxy keeps nothing for a connection that has ended. */
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 1);
    return context;
}

SSL_CTX *listener_tls_new(struct slice pem)
{
    SSL_CTX *context = server_context_new();
    _cleanup_(bio_free) BIO *text = bio_of_slice(pem);
    _cleanup_(release_certificate) X509 *own = PEM_read_bio_X509(text, NULL, NULL, NULL);
    _cleanup_(pem_key_free) EVP_PKEY *key = pem_read_key(pem);
    bool is_valid = own && key && SSL_CTX_use_cert_and_key(context, own, key, NULL, 1);
    for (X509 *issuer; is_valid && (issuer = PEM_read_bio_X509(text, NULL, NULL, NULL));
         X509_free(issuer))
        is_valid = SSL_CTX_add1_chain_cert(context, issuer);
    ERR_clear_error();
    if (!is_valid)
        SSL_CTX_free(take_ptr(context));
    return context;
}

static void start_tls(struct authority *authority)
{
    authority->server_key = EVP_EC_gen(CURVE);
    authority->context = server_context_new();
    SSL_CTX_set_tlsext_servername_callback(authority->context, check_server_name);
    SSL_CTX_set_alpn_select_cb(authority->context, choose_protocol, NULL);
}

SSL *authority_accept(struct authority *authority, const char *host)
{
    if (!authority->context)
        start_tls(authority);
    X509 *certificate = table_get(authority->issued, TEXT_KEY(host)) ?: issue(authority, host);
    SSL *tls = require_memory(SSL_new(authority->context));
    if (!certificate || !SSL_use_cert_and_key(tls, certificate, authority->server_key, NULL, 1)) {
        ERR_clear_error();
        SSL_free(tls);
        return NULL;
    }
    SSL_set_accept_state(tls);
    return tls;
}
