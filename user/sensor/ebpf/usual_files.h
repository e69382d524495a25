/* Finds the libraries and programs that are probed before the watch, so that no first call is
 * missed. */
#pragma once

#include <sys/stat.h>

#include "base/array.h"

struct usual_file {
    int fd; /* open for reading; the caller closes it */
    struct stat status;
};

typedef ARRAY(struct usual_file) usual_file_list;

/* Lists each file once, the largest first. command and search_path (a PATH) may be NULL. */
void usual_files_find(usual_file_list *files, const char *command, const char *search_path);
