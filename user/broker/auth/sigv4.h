/* Checks and makes AWS's Signature Version 4, in an Authorization header or a presigned URL. */
#pragma once

#include "broker/exchange/message.h"

#define SHA256_LEN 32
#define SHA256_HEX_LEN 64

/* A request's signature. It has its own copy of each text. */
struct sigv4 {
    bool is_presigned;
    struct buffer algorithm;
    struct buffer credential; /* the key's id, a '/', and the scope */
    struct buffer time;
    struct buffer headers; /* the signed names, joined by ';' */
    struct buffer signature;
    struct slice key_id, scope, service; /* parts of the credential */
    uint8_t key[SHA256_LEN];             /* set by sigv4_sign() */
};

enum sigv4_payload {
    PAYLOAD_STATED, /* the request gives the hash, or says that the body is not signed */
    PAYLOAD_HASHED, /* the signature cannot be made without the whole body */
    PAYLOAD_CHUNKS, /* each chunk has a signature: see signed_chunks.h */
    PAYLOAD_UNSUPPORTED,
};

enum sigv4_check {
    SIGNATURE_WRONG,
    SIGNATURE_RIGHT,
    SIGNATURE_UNKNOWN, /* it covers a header that is not passed on, such as Transfer-Encoding */
};

/* Returns -ENOENT if the request has no such signature, or -EBADMSG. Free the result either way. */
int sigv4_parse(struct sigv4 *signature, const struct http_message *request);
void sigv4_free(struct sigv4 *signature);

enum sigv4_payload sigv4_payload(const struct sigv4 *signature, const struct http_message *request);
enum sigv4_check sigv4_check(const struct sigv4 *signature, const struct http_message *request,
                             const char *secret);
/* For the next sigv4_sign(): names another key. */
void sigv4_set_key_id(struct sigv4 *signature, struct http_message *request, const char *key_id);
/* Signs the request as it is now, with the same time and scope. Updates the signature too. */
void sigv4_sign(struct sigv4 *signature, struct http_message *request, const char *secret);
/* Each makes the signature that follows the latest one, and replaces that. */
void sigv4_sign_chunk(struct sigv4 *signature, struct slice data);
void sigv4_sign_trailer(struct sigv4 *signature, struct slice lines);
