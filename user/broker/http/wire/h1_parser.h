/* Reads HTTP/1 messages with llhttp, and refuses the ambiguous ones that llhttp lets pass. */
#pragma once

#include <llhttp.h>

#include "broker/http/wire/carrier.h"
#include "broker/http/wire/head_reader.h"

enum h1_stage {
    H1_IN_HEAD,
    H1_IN_BODY,
    H1_IN_TRAILERS,
    H1_COMPLETE, /* and H1_END has yet to be returned */
};

enum h1_event {
    H1_MORE, /* the input that is left is too short, and must be given again with more */
    H1_HEAD, /* it is in the reader */
    H1_END,  /* and so are the trailers */
    H1_BAD,  /* the reader has the fault. Nothing more can be read */
};

struct h1_parser {
    llhttp_t llhttp;
    struct carrier *carrier; /* its end gets the body. Without an end, the body is dropped */
    struct head_reader reader;
    enum h1_stage stage;
    bool is_old; /* HTTP/1.0 */
    bool keeps_alive;
    bool upgrades; /* Connection and Upgrade both say so */

    size_t checked; /* the whole lines of an incomplete head, in bytes */
    struct slice name, value;
};

void h1_parser_init(struct h1_parser *parser, struct carrier *carrier, bool reads_requests);
/* Takes from the input up to the next event. */
enum h1_event h1_parse(struct h1_parser *parser, struct slice *input);
/* Whether the end of the input is the proper end of the body that is being read. */
bool h1_parser_ends_at_close(const struct h1_parser *parser);
void h1_parser_free(struct h1_parser *parser);
