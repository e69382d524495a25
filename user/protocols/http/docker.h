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

/* What an engine does for a request. */
enum docker_call {
    DOCKER_LOCAL,       /* it starts nothing, and tells a registry no more than an image's name */
    DOCKER_CONTAINER,   /* it makes a container, or passes data or a command to one */
    DOCKER_START,       /* it starts one */
    DOCKER_BUILD,       /* the request's arguments can reach a URL that the engine fetches */
    DOCKER_BUILD_INPUT, /* the connection carries a build's files and secrets */
    DOCKER_REMOTE,      /* it sends data elsewhere, as for a push, or the request is unknown */
};

/* Sets container to the name or id in the path, if the request starts that container or feeds it.
 */
enum docker_call docker_classify(const char *method, const char *path, struct slice *container);
/* Whether a part of a request to BuildKit asks it to push what it builds. */
bool docker_build_pushes(struct slice part);
