/*
 * Every string of a fact that watched code could choose passes through here. What comes out is
 * valid UTF-8, holds no secret, and lasts until the event has been handled. NULL stays NULL.
 * secrets/redact.h says what each kind of text keeps.
 */
#pragma once

#include "observe/common/shared.h"

const char *safe_as(const struct observer_shared *shared, enum text_kind kind, const char *text);
/* A request's path. */
const char *safe_text(const struct observer_shared *shared, const char *text);
/* A file's path, or the name of a variable or socket. For a host, use the two functions below. */
const char *safe_name(const struct observer_shared *shared, const char *text);
/* A cgroup's path or name. */
const char *safe_id(const struct observer_shared *shared, const char *text);
/* A key's id, or a sandbox's that the user or a runtime gave. It stays however random it looks. */
const char *safe_public(const struct observer_shared *shared, const char *text);
/* The name of the header, parameter or field that a secret stood in. */
const char *safe_place(const struct observer_shared *shared, const char *text);
/* A host that a process named, in lower case. More is hidden if that process is marked. */
const char *safe_named_host(const struct observer_shared *shared, bool is_marked, const char *text,
                            size_t len);
/*
 * A host that was configured, such as a home or a proxy. Its labels are shown from now on, however
 * random they look.
 */
const char *safe_home(const struct observer_shared *shared, const char *text);
