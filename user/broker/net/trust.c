#include "broker/net/trust.h"

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/address.h"
#include "broker/net/certificates.h"

/* Between a certificate's version and its subject: serial number, algorithm, issuer, validity. */
#define FIELDS_BEFORE_SUBJECT 4

/* A trusted certificate, of which only the subject is parsed until a chain needs it. */
struct trust_anchor {
    X509_NAME *subject;
    unsigned char *der;
    size_t len;
    X509 *parsed;
};

struct trust {
    struct buffer pem;
    bool with_system;
    ARRAY(struct trust_anchor) anchors;
    X509_LOOKUP_METHOD *method;
    SSL_CTX *context;
};

struct trust *trust_new(struct slice pem, bool with_system)
{
    struct trust *trust = xalloc(sizeof(*trust));
    buffer_add(&trust->pem, pem.data, pem.len);
    trust->with_system = with_system;
    return trust;
}

void trust_free(struct trust **trust)
{
    if (!*trust)
        return;
    SSL_CTX_free((*trust)->context);
    if ((*trust)->method)
        X509_LOOKUP_meth_free((*trust)->method);
    array_each(anchor, &(*trust)->anchors) {
        X509_NAME_free(anchor->subject);
        X509_free(anchor->parsed);
        free(anchor->der);
    }
    array_free(&(*trust)->anchors);
    buffer_free(&(*trust)->pem);
    free(take_ptr(*trust));
}

/* Moves to the contents of a DER element. Returns their length, or -1. */
static long enter_element(const unsigned char **at, const unsigned char *end, int *class)
{
    long len;
    int tag;
    return ASN1_get_object(at, &len, &tag, class, end - *at) & 0x80 ? -1 : len;
}

static X509_NAME *parse_subject(const unsigned char *at, const unsigned char *end)
{
    int class;
    for (int depth = 0; depth < 2; depth++) { /* the certificate, and its signed part */
        if (enter_element(&at, end, &class) < 0)
            return NULL;
    }
    /* The version is optional, and the only one of these fields that has a class of its own. */
    for (int passed = 0; passed < FIELDS_BEFORE_SUBJECT; passed += class == V_ASN1_UNIVERSAL) {
        long len = enter_element(&at, end, &class);
        if (len < 0)
            return NULL;
        at += len;
    }
    return d2i_X509_NAME(NULL, &at, end - at);
}

static void add_anchor(struct trust *trust, struct slice certificate)
{
    _cleanup_(buffer_free) struct buffer der = {0};
    if (!certificate_decode(certificate, &der))
        return;
    const unsigned char *start = (unsigned char *)der.data;
    X509_NAME *subject = parse_subject(start, start + der.len);
    if (subject)
        *array_push(&trust->anchors) =
            (struct trust_anchor){subject, xmemdup(der.data, der.len), der.len, NULL};
}

/* OpenSSL asks for an issuer that its store lacks. All with that name move to the store. */
static int find_by_subject(X509_LOOKUP *lookup, X509_LOOKUP_TYPE type, const X509_NAME *subject,
                           X509_OBJECT *found)
{
    const struct trust *trust = X509_LOOKUP_get_method_data(lookup);
    X509 *match = NULL;
    array_each(anchor, &trust->anchors) {
        if (type != X509_LU_X509 || X509_NAME_cmp(anchor->subject, subject))
            continue;
        const unsigned char *der = anchor->der;
        anchor->parsed = anchor->parsed ?: d2i_X509(NULL, &der, (long)anchor->len);
        if (anchor->parsed && X509_STORE_add_cert(X509_LOOKUP_get_store(lookup), anchor->parsed))
            match = anchor->parsed;
    }
    if (!match || !X509_OBJECT_set1_X509(found, match))
        return 0;
    X509_free(match); /* the result is only lent: OpenSSL takes a reference of its own */
    return 1;
}

static void load_anchors(struct trust *trust, X509_STORE *store)
{
    if (trust->with_system)
        certificates_add_system(&trust->pem);
    struct slice rest = slice_of_buffer(&trust->pem);
    for (struct slice certificate; (certificate = certificates_take(&rest)).len;)
        add_anchor(trust, certificate);
    buffer_free(&trust->pem);

    trust->method = require_memory(X509_LOOKUP_meth_new("the caller's trust"));
    X509_LOOKUP_meth_set_get_by_subject(trust->method, find_by_subject);
    X509_LOOKUP_set_method_data(require_memory(X509_STORE_add_lookup(store, trust->method)), trust);
    /* The system's folder may have more than its bundle. OpenSSL reads it a file at a time. */
    if (trust->with_system)
        X509_STORE_load_path(store, X509_get_default_cert_dir());
    /* As in curl and Go, any certificate that the caller lists ends a chain. */
    X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
}

static void start_tls(struct trust *trust)
{
    trust->context = require_memory(SSL_CTX_new(TLS_client_method()));
    SSL_CTX_set_min_proto_version(trust->context, TLS1_2_VERSION);
    SSL_CTX_set_options(trust->context, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(trust->context,
                     SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_CTX_set_verify(trust->context, SSL_VERIFY_PEER, NULL);
    load_anchors(trust, SSL_CTX_get_cert_store(trust->context));
}

static bool expect_host(SSL *tls, const char *host)
{
    struct address address;
    if (address_parse(&address, host))
        return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host);
    SSL_set_hostflags(tls, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    return *host && SSL_set_tlsext_host_name(tls, host) && SSL_set1_host(tls, host);
}

SSL *trust_connect(struct trust *trust, const char *host, const char *alpn)
{
    if (!trust->context)
        start_tls(trust);
    SSL *tls = require_memory(SSL_new(trust->context));
    if (!expect_host(tls, host) || SSL_set_alpn_protos(tls, (const uint8_t *)alpn, strlen(alpn))) {
        SSL_free(tls);
        return NULL;
    }
    SSL_set_connect_state(tls);
    return tls;
}
