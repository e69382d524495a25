#include "broker/common/pem.h"

#include <openssl/pem.h>

BIO *bio_of_slice(struct slice text)
{
    return require_memory(BIO_new_mem_buf(text.data, (int)text.len));
}

void buffer_add_bio(struct buffer *out, BIO *memory)
{
    char *data;
    long len = BIO_get_mem_data(memory, &data);
    buffer_add(out, data, len);
}

void bio_free(BIO **bio)
{
    BIO_free(take_ptr(*bio));
}

EVP_PKEY *pem_read_key(struct slice pem)
{
    _cleanup_(bio_free) BIO *text = bio_of_slice(pem);
    /* Given no passphrase, OpenSSL would ask for one on the terminal. */
    return PEM_read_bio_PrivateKey(text, NULL, NULL, (void *)"");
}

void pem_key_free(EVP_PKEY **key)
{
    EVP_PKEY_free(take_ptr(*key));
}
