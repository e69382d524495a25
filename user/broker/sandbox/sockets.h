/*
 * Hides the Unix sockets that are bound outside the sandbox. A network namespace hides only the
 * abstract ones: any process may connect to a socket's file, and so reach an agent or a daemon.
 *
 * Landlock can refuse such connections, but it then refuses every mount too, and with that the
 * sandboxes that agents make for their tools. So each socket is covered.
 */
#pragma once

#include "system/mount_table.h"

struct outside_sockets {
    int listing; /* /proc/net/unix, opened outside */
    const mount_table *mounts;
    struct strings passed;    /* real paths at or below which sockets stay reachable */
    struct strings names;     /* of the sockets that were found at the start */
    struct strings folders;   /* that were searched, and where more are likely to appear */
    ARRAY(dev_t) own_devices; /* of /run and each folder that was replaced */
};

/* Call it while the mounts are as they were outside. */
void sockets_find(struct outside_sockets *sockets, const struct strings *suspects);
/*
 * Call it once /run is the sandbox's own. A folder that holds a needed path is not replaced.
 * Errors, here and below, are logged.
 */
int sockets_hide(struct outside_sockets *sockets, const struct strings *needed);
/* Hides those that have been bound since. */
int sockets_hide_new(const struct outside_sockets *sockets);
