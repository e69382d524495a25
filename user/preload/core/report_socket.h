/*
 * The socket that a report goes through.
 *
 * With one thread, each report opens a socket and closes it again, so the program finds its
 * descriptors as it left them. Another thread would notice the lowest number coming and going, so
 * there one socket is kept at a high number, and is checked before each use. So it is for a burst
 * of reports, which report_socket_hold() announces.
 */
#pragma once

#include <stdbool.h>
#include <sys/un.h>

struct report_socket {
    int fd; /* -1 until it is opened */
    bool kept;
};

/*
 * The child of a vfork() has our memory but not our descriptors, and must say that it may not keep.
 */
int report_socket_open(struct report_socket *sender, bool may_keep);
/* Saves looking the path up for each message. If this fails, the message must name it. */
bool line_connect(const struct report_socket *sender, const struct sockaddr_un *address);
void report_socket_close(struct report_socket *sender);
/* Between these two, a program with one thread keeps its socket as well. */
void report_socket_hold(void);
void report_socket_release(void);
