/*
 * The leader of the session that an enforced command gets on its pseudo-terminal.
 *
 * The kernel ignores SIGTSTP in a process group that has no parent within its session, so a command
 * that led the session itself could not be suspended. The leader is that parent. The supervisor
 * treats it as the command: it forwards signals, and stops and exits when the command does.
 */
#pragma once

/*
 * Call it between fork and exec, with all signals blocked and the terminal as standard input. It
 * returns in a child, which is the terminal's foreground job. Only a failure returns in the caller.
 */
int leader_start(void);
