/* Users' names, from /etc/passwd alone: a lookup through NSS could wait for the network. */
#pragma once

#include <sys/types.h>

struct user_names;

struct user_names *user_names_new(void);
void user_names_free(struct user_names **names);
/* NULL if the user has no name. The name lasts until the next call. */
const char *user_names_get(struct user_names *names, uid_t uid);
