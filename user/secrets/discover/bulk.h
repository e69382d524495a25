/*
 * Finds the secrets that need no name or file to vouch for them: vendors' tokens and private keys.
 * It is made for bulk data, where source code and documentation are common and must stay quiet.
 */
#pragma once

#include "secrets/discover.h"

/* Undoes UTF-16 and escapes first. The findings have no raw text and no homes. */
void discover_bulk(const struct rules *rules, const char *text, size_t len,
                   finding_handler *handler, void *context);
/* Where a private key starts that the text ends in the middle of; or len. */
size_t discover_unfinished_key(const char *text, size_t len);
/*
 * Parses a file that is not in the catalogue, by its extension, for the hosts beside its secrets.
 */
void discover_unlisted_file(const struct rules *rules, const char *path, const char *text,
                            size_t len, finding_handler *handler, void *context);
