/* Tells systemd how the service is doing. Without $NOTIFY_SOCKET all of this does nothing. */
#pragma once

/* state is as sd_notify(3) has it, such as "READY=1". */
void notify_send(const char *state);
/* Feeds systemd's watchdog. Call it from the main loop, so that systemd notices if that hangs. */
void notify_alive(void);
