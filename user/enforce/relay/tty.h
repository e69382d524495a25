/* The user's terminal, and the pseudo-terminal that stands in for it under --enforce. */
#pragma once

#include <stdbool.h>
#include <termios.h>

/* Whether a program is drawing on the terminal behind fd, so that text would spoil its screen. */
bool tty_is_taken(int fd);
/* Whether all three standard streams are the terminal, and this process is in its foreground. */
bool tty_is_ours(void);

/*
 * Opens a pseudo-terminal with the modes and size of model. The master does not block. Unless it
 * is to be interactive, it leaves output as it is, for the model to process.
 */
int tty_open_pty(int model, bool interactive, int *master, int *slave);
void tty_copy_size(int model, int master);

/*
 * Makes the user's terminal pass every key on. It keeps its handling of newlines for as long as
 * the stand-in has one, since credtrace's own text relies on it. Returns whether that is so.
 */
bool tty_pass_keys(const struct termios *original, int master);
void tty_restore(const struct termios *original);
