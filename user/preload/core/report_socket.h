/*
 * The socket through which a watched process sends its messages.
 *
 * In a program with one thread, each report opens a socket and closes it again, so the program
 * finds its descriptors as it left them. A second thread would notice the lowest free number coming
 * and going. So a program with threads keeps one socket at a high number, and the library checks
 * before each use that the program has not closed or replaced it.
 */
#pragma once

#include <stdbool.h>

struct report_socket {
    int fd; /* -1 until it is opened */
    bool kept;
};

/* may_keep must be false in the child of a vfork(), which shares memory but not descriptors. */
int report_socket_open(struct report_socket *sender, bool may_keep);
void report_socket_close(struct report_socket *sender);

/*
 * Makes a program with one thread keep its socket too, for a burst of reports. The hold lasts until
 * the latest holder, which may be any address, releases it.
 */
void report_socket_hold(const void *new_holder);
void report_socket_release(const void *old_holder);
/* Ends any hold, and closes the kept socket if there is only one thread. For a new child. */
void report_socket_reset(void);
