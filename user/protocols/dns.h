/* Reads DNS messages, without the length that precedes them over TCP. */
#pragma once

#include "base/address.h"
#include "base/array.h"

#define DNS_NAME_SIZE 256

struct dns_message {
    uint16_t id;
    bool is_answer;
    bool no_such_name;
    char question[DNS_NAME_SIZE]; /* labels joined by dots, letter case kept; may hold any byte */
    size_t question_len;
    ARRAY(struct address) addresses; /* those that the question leads to, through CNAMEs */
};

/* Returns -EBADMSG, and logs nothing, if the bytes are no DNS message. */
int dns_parse(struct dns_message *out, const void *data, size_t len);
void dns_message_free(struct dns_message *message);
