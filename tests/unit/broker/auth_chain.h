/* The filters of broker/auth between a client and a destination, both of which the test plays. */
#pragma once

#include "broker/exchange/exchange.h"

struct auth_chain {
    struct broker_session session;
    struct broker_link *analyser;
    struct keyring reported; /* what the analyser has learned from RECORD_ISSUED */
    ARRAY(struct auth_call *) calls;
};

/* One exchange. Messages are spelled as in HTTP/1.1, with no version and with bare line feeds. */
struct auth_call {
    struct exchange *exchange;
    struct buffer sent; /* to the destination */
    bool request_ended;
    bool is_paused; /* the destination is */

    struct buffer head, body, trailers; /* as the client got them */
    int64_t length;
    bool response_ended;
    int refusal;
    size_t room; /* if set, the client pauses the response once its body is this long */
    bool is_full;
};

/* For cmocka. */
int auth_chain_open(void **state);
int auth_chain_close(void **state);

/* homes and places are lists with spaces. Without places, those of the kind are taken. */
struct brokered *auth_chain_add(struct auth_chain *chain, const char *kind, const char *real,
                                const char *homes, const char *places);
/* Runs the event loop once. With waits, until something has happened. */
void auth_chain_turn(struct auth_chain *chain, bool waits);

/* Sends "METHOD URL\nName: value\n\nbody". Content-Length is implied unless it is "chunked". */
struct auth_call *auth_call(struct auth_chain *chain, const char *format, ...) _printf_(2, 3);
/* Sends a whole response, "STATUS\nName: value\n\nbody". */
void auth_answer(struct auth_call *call, const char *format, ...) _printf_(2, 3);
void auth_answer_head(struct auth_call *call, const char *head, int64_t length);
void auth_answer_data(struct auth_call *call, struct slice bytes);
void auth_answer_end(struct auth_call *call);

/* A formatted text that lasts until the chain is closed. */
const char *auth_text(const char *format, ...) _printf_(1, 2);
const char *auth_base64(const char *text);
const char *auth_percent(const char *text);

#define assert_holds(buffer, part)                                \
    do {                                                          \
        if (!slice_find(slice_of_buffer(buffer), part))           \
            fail_msg("no %s in:\n%s", part, buffer_text(buffer)); \
    } while (0)
#define assert_lacks(buffer, part)                                \
    do {                                                          \
        if (slice_find(slice_of_buffer(buffer), part))            \
            fail_msg("%s is in:\n%s", part, buffer_text(buffer)); \
    } while (0)

#define AUTH_TEST(name) cmocka_unit_test_setup_teardown(name, auth_chain_open, auth_chain_close)
