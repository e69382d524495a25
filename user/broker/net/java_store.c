#include "broker/net/java_store.h"

/* The newer interface to SHA-1 first starts all of OpenSSL, which would delay every command. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>
#include <stdio.h>

#include "broker/net/certificates.h"

#define JKS_MAGIC 0xfeedfeed
#define JKS_VERSION 2
#define JKS_TRUSTED_CERTIFICATE 2
#define JKS_SALT "Mighty Aphrodite"

static void add_number(struct buffer *out, uint64_t number, size_t size)
{
    while (size--)
        buffer_add_char(out, (char)(number >> (8 * size)));
}

static void add_counted(struct buffer *out, struct slice bytes, size_t count_size)
{
    add_number(out, bytes.len, count_size);
    buffer_add(out, bytes.data, bytes.len);
}

static bool add_entry(struct buffer *entries, unsigned number, struct slice certificate)
{
    _cleanup_(buffer_free) struct buffer der = {0};
    if (!certificate_decode(certificate, &der))
        return false;
    char alias[16];
    snprintf(alias, sizeof(alias), "ca%u", number);
    add_number(entries, JKS_TRUSTED_CERTIFICATE, sizeof(uint32_t));
    add_counted(entries, slice_of(alias), sizeof(uint16_t));
    add_number(entries, 0, sizeof(uint64_t)); /* when it was added */
    add_counted(entries, slice_of("X.509"), sizeof(uint16_t));
    add_counted(entries, slice_of_buffer(&der), sizeof(uint32_t));
    return true;
}

/* The digest covers the password in UTF-16, a constant, and the store. */
static void add_digest(struct buffer *store)
{
    SHA_CTX digest;
    SHA1_Init(&digest);
    for (const char *letter = JAVA_STORE_PASSWORD; *letter; letter++)
        SHA1_Update(&digest, (char[]){0, *letter}, 2);
    SHA1_Update(&digest, JKS_SALT, strlen(JKS_SALT));
    SHA1_Update(&digest, store->data, store->len);
    SHA1_Final((uint8_t *)buffer_extend(store, SHA_DIGEST_LENGTH), &digest);
}

void java_store_write(struct buffer *store, struct slice pem)
{
    _cleanup_(buffer_free) struct buffer entries = {0};
    unsigned count = 0;
    for (struct slice certificate; (certificate = certificates_take(&pem)).len;)
        count += add_entry(&entries, count, certificate);

    add_number(store, JKS_MAGIC, sizeof(uint32_t));
    add_number(store, JKS_VERSION, sizeof(uint32_t));
    add_number(store, count, sizeof(uint32_t));
    buffer_add(store, buffer_text(&entries), entries.len);
    add_digest(store);
}
