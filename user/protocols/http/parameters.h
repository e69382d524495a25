/* Reads the lists of parameters that headers and queries hold, such as `a=1; b="2"`. */
#pragma once

#include "base/slice.h"

/* The value of the named parameter, without its quotes. Its data is NULL if the list lacks it. */
struct slice parameter_value(struct slice list, char separator, const char *name);
