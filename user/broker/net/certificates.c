#include "broker/net/certificates.h"

#include <openssl/evp.h>
#include <openssl/x509.h>

#include "base/inode.h"
#include "broker/net/environment.h"

#define PEM_BEGIN "-----BEGIN CERTIFICATE-----"
#define PEM_END "-----END CERTIFICATE-----"
#define BUNDLE_MAX ((size_t)8 << 20)

const struct ca_variable ca_variables[] = {
    {"SSL_CERT_FILE", CA_REPLACES},
    {"GIT_SSL_CAINFO", CA_REPLACES},
    {"REQUESTS_CA_BUNDLE", CA_REPLACES},
    {"CURL_CA_BUNDLE", CA_REPLACES},
    {"AWS_CA_BUNDLE", CA_REPLACES},
    /* Each of these overrides a setting in the program's own file, such as npm's cafile. */
    {"PIP_CERT", CA_REPLACES},
    {"npm_config_cafile", CA_REPLACES},
    {"CARGO_HTTP_CAINFO", CA_REPLACES},
    {"CONDA_SSL_VERIFY", CA_IF_SET},
    {"CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE", CA_REPLACES},
    {"GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", CA_REPLACES},
    {"HTTPLIB2_CA_CERTS", CA_REPLACES},
    {"NODE_EXTRA_CA_CERTS", CA_EXTENDS},
    {"DENO_CERT", CA_EXTENDS},
    {"NPM_CONFIG_CAFILE", CA_IF_SET},
    {"YARN_HTTPS_CA_FILE_PATH", CA_IF_SET},
    {"BUNDLE_SSL_CA_CERT", CA_IF_SET},
    {"COMPOSER_CAFILE", CA_IF_SET},
    {"HEX_CACERTS_PATH", CA_IF_SET},
    {"NIX_SSL_CERT_FILE", CA_IF_SET},
    {"PERL_LWP_SSL_CA_FILE", CA_IF_SET},
    {"CODEX_CA_CERTIFICATE", CA_IF_SET},
    {"GIT_PROXY_SSL_CAINFO", CA_IF_SET},
    {"VAULT_CACERT", CA_IF_SET},
    {0},
};

const char *const system_bundles[] = {
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
    NULL,
};

struct slice certificates_take(struct slice *pem)
{
    for (const char *begin; (begin = slice_find(*pem, PEM_BEGIN));) {
        *pem = slice_between(begin + strlen(PEM_BEGIN), slice_end(*pem));
        const char *dash = memchr(pem->data, '-', pem->len);
        if (!dash)
            break;
        *pem = slice_between(dash, slice_end(*pem));
        if (slice_skip(pem, PEM_END))
            return slice_between(begin, dash + strlen(PEM_END));
    }
    return (struct slice){0};
}

bool certificate_decode(struct slice certificate, struct buffer *der)
{
    struct slice body = slice_from(certificate, strlen(PEM_BEGIN));
    body.len -= strlen(PEM_END);
    size_t start = der->len;
    uint8_t *bytes = (uint8_t *)buffer_extend(der, body.len);
    /* slice_decode_base64() takes constant time, which is many times as long. */
    EVP_ENCODE_CTX *decoder = require_memory(EVP_ENCODE_CTX_new());
    EVP_DecodeInit(decoder);
    int len = 0, rest = 0;
    bool valid =
        EVP_DecodeUpdate(decoder, bytes, &len, (const uint8_t *)body.data, (int)body.len) >= 0 &&
        EVP_DecodeFinal(decoder, bytes + len, &rest) > 0 && len + rest > 0;
    EVP_ENCODE_CTX_free(decoder);
    buffer_truncate(der, valid ? start + len + rest : start);
    return valid;
}

static void add_certificates(struct buffer *pem, const struct buffer *file)
{
    struct slice rest = slice_of_buffer(file);
    for (struct slice one; (one = certificates_take(&rest)).len && pem->len < BUNDLE_MAX;) {
        buffer_add(pem, one.data, one.len);
        buffer_add_char(pem, '\n');
    }
}

static const char *find_system_bundle(void)
{
    for (const char *const *path = system_bundles; *path; path++) {
        if (!stat(*path, &(struct stat){0}))
            return *path;
    }
    return X509_get_default_cert_file();
}

void certificates_add_system(struct buffer *pem)
{
    _cleanup_(buffer_free) struct buffer file = {0};
    buffer_read_file(&file, find_system_bundle(), BUNDLE_MAX);
    add_certificates(pem, &file);
}

void certificates_add_file(struct buffer *pem, struct user_ids user, const char *path)
{
    _cleanup_(buffer_free) struct buffer file = {0};
    _cleanup_close_ int fd = user_files_open(user, path);
    if (fd >= 0)
        buffer_read_fd(&file, fd, BUNDLE_MAX);
    add_certificates(pem, &file);
}

static bool is_same_file(const char *one, const char *other)
{
    struct stat first, second;
    return !stat(one, &first) && !stat(other, &second) && is_same_inode(&first, &second);
}

/* SSL_CERT_DIR is a list of folders. Returns whether the system's is among them. */
static bool list_folders(const struct strings *environment, struct strings *patterns)
{
    bool has_system = false;
    struct slice rest = slice_of(environment_setting(environment, "SSL_CERT_DIR") ?: "");
    while (rest.len) {
        struct slice entry = slice_cut(&rest, ':');
        _cleanup_free_ char *folder = xmemdup(entry.data, entry.len);
        _cleanup_free_ char *pattern = xformat("%s/*", folder);
        if (is_same_file(folder, X509_get_default_cert_dir()))
            has_system = true;
        else if (entry.len)
            strings_add(patterns, pattern);
    }
    return has_system;
}

static void add_if_folder(struct strings *patterns, const char *path)
{
    if (*path && !is_same_file(path, X509_get_default_cert_dir()))
        *array_push(patterns) = xformat("%s/*", path);
}

void certificates_add_callers(struct buffer *pem, struct user_ids user,
                              const struct strings *environment)
{
    _cleanup_(strings_free) struct strings paths = {0}, patterns = {0};
    for (const struct ca_variable *variable = ca_variables; variable->name; variable++) {
        const char *path = environment_setting(environment, variable->name);
        if (!path || is_same_file(path, find_system_bundle()))
            continue;
        strings_add_once(&paths, path);
        add_if_folder(&patterns, path); /* Python's requests takes one */
    }
    add_if_folder(&patterns, environment_setting(environment, "GIT_SSL_CAPATH") ?: "");
    list_folders(environment, &patterns);
    if (patterns.count)
        user_files_find(user, &patterns, &paths);
    array_each(path, &paths)
        certificates_add_file(pem, user, *path);
}

bool certificates_exclude_system(const struct strings *environment)
{
    _cleanup_(strings_free) struct strings patterns = {0};
    const char *file = environment_setting(environment, "SSL_CERT_FILE");
    return file && !is_same_file(file, find_system_bundle()) &&
           !list_folders(environment, &patterns) && patterns.count;
}
