/*
 * Which bytes user space needs whether or not they hold a secret: those that say where a
 * connection leads, and those that the scan cannot read, such as HTTP/2's Huffman-coded headers.
 */
#pragma once

#include "lib/scratch.h"

/* Call it for each chunk of a stream, in order. It also sets the event's frame_at. */
bool protocol_wants(struct hook_scratch *s, struct tracked_stream *stream);
