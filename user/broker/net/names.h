/*
 * Answers the sandbox's DNS queries. No query leaves the machine: an allowed name gets a made-up
 * address, and a connection to that address tells the gateway which name was meant.
 */
#pragma once

#include "base/address.h"
#include "broker/exchange/session.h"

/* A header, the longest question, and one address. */
#define NAMES_ANSWER_MAX 512

struct made_up_names;

struct made_up_names *made_up_new(struct broker_session *session);
void made_up_free(struct made_up_names **names);

/* Returns the length of the answer, or 0 if the bytes deserve none. */
size_t made_up_answer(struct made_up_names *names, struct slice query, uint16_t client_port,
                      uint8_t answer[NAMES_ANSWER_MAX]);
/* The name that an address was made up for, or NULL. */
const char *made_up_find(struct made_up_names *names, const struct address *address);
