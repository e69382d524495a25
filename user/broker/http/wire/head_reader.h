/*
 * Builds a message from its fields, for either version of HTTP. The fields that frame the message
 * or concern only this connection are taken out, since the proxy writes its own.
 */
#pragma once

#include "broker/exchange/exchange.h"

/* Each field of a head counts this much more than its text, as in HTTP/2. */
#define FIELD_OVERHEAD 32

struct head_reader {
    struct http_message message;
    /* The first thing that is wrong, worded for a request. */
    const struct refusal *fault;
    bool is_request;
    bool in_trailers;

    bool ends_with_head; /* the protocol says that no body follows */
    bool has_host;
    bool is_chunked;
    bool expects_continue;
    bool names_websocket;  /* in Upgrade */
    unsigned keep_alive_s; /* from Keep-Alive, or 0 */
    char *nominated;       /* the other fields that Connection names, or NULL */
    char *proxy_login;     /* Proxy-Authorization, or NULL */
    size_t size, count;
};

extern const struct refusal head_too_large;

/* The reader is zeroed, or has been used before. */
void head_reader_reset(struct head_reader *reader, bool is_request);
/* The name and the value have only the characters that HTTP allows there. */
void head_reader_add(struct head_reader *reader, struct slice name, struct slice value);
/* Keeps the first fault. */
void head_reader_fail(struct head_reader *reader, const struct refusal *fault);
/* Ends the head. Later fields are trailers, and gather in the reader's message. */
void head_reader_finish(struct head_reader *reader);
/* Moves the head into an empty message. */
void head_reader_take(struct head_reader *reader, struct http_message *message);
void head_reader_free(struct head_reader *reader);
