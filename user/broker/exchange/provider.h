/* Knows the APIs of model providers: which requests are prompts, and where they name a model. */
#pragma once

#include "broker/exchange/exchange.h"

enum model_api {
    API_ANTHROPIC,
    API_OPENAI, /* and the many servers that copy it */
    API_GOOGLE,
    API_BEDROCK,
};

enum model_source {
    MODEL_IN_BODY,
    MODEL_IN_PATH,
    MODEL_ELSEWHERE, /* in something that the provider has stored, such as a file */
};

/* Where a provider takes input for a model. */
struct model_endpoint {
    const char *ending; /* of the path */
    enum model_api api;
    enum model_source source;
    bool is_billed;   /* it runs the model, and does not only count tokens */
    bool is_anywhere; /* the ending is so distinctive that it counts at any host */
};

/* Returns NULL unless the request is a prompt. Needs only the head. */
const struct model_endpoint *exchange_model_endpoint(const struct exchange *exchange);

/* Whether the request's body, or each WebSocket message, is input for a model. */
static inline bool exchange_is_prompt(const struct exchange *exchange)
{
    return exchange_model_endpoint(exchange);
}
