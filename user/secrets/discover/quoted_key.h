/* Finds private keys in PEM armour where a listing, a log, a diff or source code quotes them. */
#pragma once

#include "secrets/discover/search.h"

void search_quoted_keys(const struct search *search, struct slice text);
