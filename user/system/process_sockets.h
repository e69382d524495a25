/* Borrows the sockets that another process has open. */
#pragma once

#include <sys/types.h>

/* The handler gets a descriptor for each socket, which is closed when it returns. */
void process_each_socket(pid_t pid, void (*handler)(int fd, void *context), void *context);
