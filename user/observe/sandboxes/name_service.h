/* How a sandbox looks names up: its resolv.conf and its hosts file. */
#pragma once

#include "observe/sandboxes/actor.h"
#include "observe/sandboxes/search_list.h"

struct name_service;

/* It knows no resolver and no host until sandbox_read_name_service(). */
struct name_service *name_service_new(void);
void name_service_free(struct name_service **service);

/* Reads both files as the process with that pid sees them. The variables are NUL-separated. */
void sandbox_read_name_service(const struct actor *actor, pid_t pid, const char *environment,
                               size_t len);
/* Adds the files of a process that has others, as a container does. */
void sandbox_add_name_service(const struct actor *actor, pid_t pid);
struct search_list *sandbox_search_list(const struct observed_sandbox *sandbox);
/* Whether the address is a configured resolver, whose answers give addresses their names. */
bool sandbox_trusts_resolver(const struct actor *actor, const struct address *address);

/* Reports what the hosts file calls an address, the first time that the address is used. */
void sandbox_name_address(const struct actor *actor, const struct address *address);
/* Whether libc can answer for a name without asking a resolver. */
bool sandbox_hosts_file_has(const struct observed_sandbox *sandbox, const char *name);
/* Tells enforcement, if there is any, of each entry in the hosts file. */
void sandbox_share_hosts(const struct actor *actor);
