/*
 * Every string of a fact that watched code could choose passes through here. What comes out is
 * valid UTF-8, holds no secret, and lasts until the event has been handled. NULL stays NULL.
 * secrets/redact.h says what each kind of text keeps.
 */
#pragma once

#include "observe/stage/state.h"
#include "secrets/redact.h"

/* A request's path. */
const char *safe_text(struct observer *observer, const char *text);
/* A file's path, or the name of a variable or socket. Not a host's: its random labels would go. */
const char *safe_name(struct observer *observer, const char *text);
/* A cgroup's path or name. */
const char *safe_id(struct observer *observer, const char *text);
/* A key's id, or a sandbox's that the user or a runtime gave. It stays however random it looks. */
const char *safe_public(struct observer *observer, const char *text);
/* The name of the header, parameter or field that a secret stood in. */
const char *safe_place(struct observer *observer, const char *text);
/* A host that a process named, in lower case. */
const char *safe_host(struct observer *observer, const char *text, size_t len);
/* A host that was configured, as a home or a proxy is. From now on its random labels are shown. */
const char *safe_home(struct observer *observer, const char *text);
