/* Finds every model that a request names, in its path, its query and its body. */
#pragma once

#include "broker/exchange/provider.h"

struct model_use {
    struct strings names;
    bool has_main;       /* one of them answers the prompt, and is not a tool's or a fallback */
    const char *problem; /* why the request could run a model that is not among them, or NULL */
};

/* The body must be whole and decoded. endpoint is NULL for a request that is no known prompt. */
void model_use_read(struct model_use *use, const struct exchange *exchange,
                    const struct model_endpoint *endpoint);
/* Replaces the names with those of a WebSocket's next message. */
void model_use_read_message(struct model_use *use, struct slice message,
                            const struct model_endpoint *endpoint);
