/*
 * Reads the API of Docker and Podman. The container engine passes logins on to registries, so each
 * login is announced a second time: as a request to its registry, with the container engine as the
 * proxy.
 */
#pragma once

#include "protocols/http/request.h"

/* A longer body of POST /auth is not read as a login. */
#define DOCKER_LOGIN_MAX (64 << 10)

bool docker_is_request(const struct http_head *head);
/* Whether the request's body is a login. */
bool docker_is_login(const struct http_head *head);

/* Announces and emits what a head sends to registries. Returns false if there is nothing. */
bool docker_emit_head(const struct http_head *head, struct part_sink *sink);
void docker_emit_login(struct slice body, struct part_sink *sink);
