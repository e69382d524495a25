/* Recognises binary structures that look random and are not: git trees and protobuf. */
#pragma once

#include "protocols/content/bytes.h"

#define GIT_HASH_LEN 20

/* Whether a text starts with the mode of an entry in a git tree, such as "100644 ". */
bool is_tree_mode(struct byte_view text);
/* Whether protobuf's tags, lengths and numbers account for the bytes between two positions. */
bool is_protobuf(struct byte_view text, size_t start, size_t end);
