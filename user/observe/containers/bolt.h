/*
 * Reads a bbolt database, in which containerd and Podman before 4.8 keep their containers. It takes
 * no lock: the owner holds that for as long as it runs. The file may be malformed.
 */
#pragma once

#include "base/array.h"
#include "base/buffer.h"

struct bolt_entry {
    char *key;
    struct buffer value; /* empty for a bucket */
};

typedef ARRAY(struct bolt_entry) bolt_entries;

/*
 * Lists the bucket at a path of bucket names, which ends in NULL. Returns -ENOENT if there is none,
 * and -EBADMSG if the file is malformed or keeps changing.
 */
int bolt_list(int fd, const char *const *path, bolt_entries *out);
/* NULL if the key is not among them. */
const struct buffer *bolt_value(const bolt_entries *entries, const char *key);
void bolt_entries_free(bolt_entries *entries);
