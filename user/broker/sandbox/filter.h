/* Refuses the command the few system calls that no namespace confines. */
#pragma once

/* Also sets no_new_privs. Nothing is logged. */
int sandbox_filter_install(void);
