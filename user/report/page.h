/* Builds the report's HTML from the files in page/ and the JSON data that their script draws. */
#pragma once

#include "base/buffer.h"

void page_write(struct buffer *html, const struct buffer *json);
