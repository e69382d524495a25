/* The caller's /etc/hosts. It is read once, when it is first needed. */
#pragma once

#include <stddef.h>

#include "base/address.h"

#define HOSTS_FILE "/etc/hosts"
#define HOST_ADDRESSES_MAX 16

struct address_list {
    struct address items[HOST_ADDRESSES_MAX];
    size_t count;
};

/* Does nothing if the list is full, or has the address. */
void address_list_add(struct address_list *list, const struct address *address);

/* Appends the addresses that text in the form of a hosts file gives a name. Both are lower case. */
void hosts_text_find(const char *text, const char *name, struct address_list *found);
/* The same for the caller's file. Returns whether the list then has any address. */
bool hosts_file_find(const char *name, struct address_list *found);
