/* Searches values that list other values: a program's options, a request's headers, and cookies. */
#pragma once

#include "secrets/discover/search.h"

/*
 * Splits the text as a shell would, and searches what follows an option, as in "--password VALUE".
 * With assignments set, it also searches "--password=VALUE" and a quoted password="VALUE".
 */
void search_shell_words(const struct search *search, struct slice text, bool assignments);
/* Whether the text is Git's list of quoted settings, or a JAAS configuration. */
bool is_list_of_settings(struct slice text);
/* Returns whether the name says that the value lists headers or cookies, and one was a secret. */
bool search_request_fields(const struct search *search, const struct named_value *named);
