/* Opens the TCP port that an option names. */
#pragma once

/* address is "ADDR:PORT" or ":PORT". The socket does not block. Errors are logged. */
int tcp_listen(int *out, const char *option, const char *address);
