/* Limits which files a process may open, with Landlock. */
#pragma once

/*
 * From here on the process can read only beneath these folders, and can write no file. NULL ends
 * the list, and a missing folder is passed over. On a kernel without Landlock it does nothing.
 */
int readable_restrict(const char *const *folders);
