/* The user's terminal, and the pseudo-terminal that the command gets instead under --enforce. */
#pragma once

#include <stdbool.h>
#include <termios.h>

/* Whether a program is drawing on the terminal behind fd, so that text would spoil its screen. */
bool tty_is_taken(int fd);
/* Whether all three standard streams are the terminal, and this process is in its foreground. */
bool tty_is_ours(void);

/*
 * Opens a pseudo-terminal with the modes and size of the terminal model. The master does not block.
 * Unless interactive is set, output processing is off, since the model will do it.
 */
int tty_open_pty(int model, bool interactive, int *master, int *slave);
void tty_copy_size(int model, int master);

/*
 * Puts the user's terminal in raw mode, so that every key reaches the command. The terminal goes on
 * turning LF into CR LF for as long as the pseudo-terminal does, since credtrace's own messages
 * rely on that. Returns whether it does.
 */
bool tty_pass_keys(const struct termios *original, int master);
void tty_restore(const struct termios *original);
