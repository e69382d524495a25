/* Refuses the command the few system calls that no namespace confines. */
#pragma once

/*
 * Also sets no_new_privs. With a listener to fill, each rename waits until whoever has that
 * descriptor has answered it. Nothing is logged.
 */
int sandbox_filter_install(int *listener);
