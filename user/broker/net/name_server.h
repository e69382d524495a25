/* Carries DNS queries and their answers over UDP and TCP. */
#pragma once

#include "broker/net/names.h"

struct name_server;

/* The names must outlast it. */
struct name_server *name_server_new(struct event_base *events, struct made_up_names *names);
void name_server_free(struct name_server **server);

/* Answers a bounded batch of the queries that wait at a non-blocking socket. */
void name_server_read_datagrams(struct name_server *server, int socket);
/* Takes over a non-blocking socket. */
void name_server_add_stream(struct name_server *server, int socket, uint16_t client_port);
