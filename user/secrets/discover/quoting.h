/* Undoes quotes and backslash escapes, as shells and configuration formats write them. */
#pragma once

#include "base/slice.h"

/* The letters that may follow a backslash. Any other keeps its backslash. */
#define ESCAPES_NONE ""
#define ESCAPES_C "abefnrtv\\\"'/xuU0" /* '0' stands for octal numbers */

void add_unescaped(struct buffer *out, struct slice text, const char *escapes);

/*
 * Takes what lies between a quote at the start of the text and the next one, and moves past both.
 * If escaped is set, a quote after a backslash does not count. Returns false if none closes it.
 */
bool cut_quoted(struct slice *text, const char *quote, bool escaped, struct slice *content);

/* Takes the comment off a line. One starts only after white space: '#' is common in passwords. */
struct slice cut_comment(struct slice *line, const char *starters);

/*
 * Appends the word that a POSIX shell would make of the text's start, and moves past it. Variables
 * and commands are left unexpanded. Returns false, and does not move, if a quote is never closed.
 */
bool cut_shell_word(struct slice *text, struct buffer *out);
