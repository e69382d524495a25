/*
 * Spells a request as HTTP/1.1, whatever carried it, for the observer's parser. Each function
 * appends framing to a buffer. The content that it frames is not copied, and must follow.
 */
#pragma once

#include "broker/exchange/exchange.h"

/* Whether the head and the whole body say all, so that no chunk or trailer follows. */
bool transcript_is_one_part(const struct exchange *exchange);
void transcript_add_head(struct buffer *out, const struct exchange *exchange);
/* follows_data: an earlier piece, or a whole body, has been spelled. */
void transcript_add_piece(struct buffer *out, const struct exchange *exchange,
                          struct data_piece piece, bool follows_data);
void transcript_add_end(struct buffer *out, const struct exchange *exchange, bool follows_data);
