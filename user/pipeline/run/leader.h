/*
 * The leader of the session that an enforced command gets on its stand-in terminal.
 *
 * The kernel ignores SIGTSTP in a process group that has no parent within its session, so a command
 * that led the session itself could not be suspended. The leader is that parent. Towards credtrace
 * it stands for the command: it passes signals on, and stops and ends as the command does.
 */
#pragma once

/*
 * Call it between fork and exec, with all signals blocked and the terminal as standard input. It
 * returns in a child, which is the terminal's foreground job. Only a failure returns in the caller.
 */
int leader_start(void);
