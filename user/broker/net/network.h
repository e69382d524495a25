/*
 * Builds the sandbox's network, in which every connection and every lookup comes to the gateway.
 *
 * The gateway's sockets are in a namespace of their own, at the other end of the sandbox's only
 * link. There, every address is local and every port leads to one listener. So the sandbox's own
 * servers can bind any port. Nothing but those sockets keeps that namespace alive, and the link
 * goes when the proxy does.
 */
#pragma once

#include "broker/common/view.h"
#include "privsep/confine.h"
#include "rules/rules.h"

/*
 * In the supervisor: lists each "address:port" on the caller's loopback that the sandbox may reach.
 * A port that the user named for another host is listed with the address 0.0.0.0, for a kernel that
 * cannot hand all ports to one listener. The list holds no secret.
 */
void network_list_loopback(const struct rules *rules, const struct strings *environment,
                           struct strings *endpoints);
/*
 * Moves the calling process to a new network namespace, for which it must have the capabilities.
 * Appends the sockets to give to the gateway. Errors are logged.
 */
int network_build(const struct strings *endpoints, fd_list *sockets);
/*
 * In the supervisor: adds the files and variables that make programs ask the gateway for names,
 * and trust the certificate, which is PEM. A file whose path the machine lacks may be left out.
 */
void network_add_to_view(struct sandbox_view *view, const struct strings *environment,
                         const char *certificate);
