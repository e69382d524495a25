#include "broker/exchange/provider.h"

#include "base/text.h"

/* The first that fits counts, so a longer ending comes before one that it ends with. */
static const struct model_endpoint endpoints[] = {
    {"/v1/messages", API_ANTHROPIC, MODEL_IN_BODY, true, true},
    {"/v1/messages/count_tokens", API_ANTHROPIC, MODEL_IN_BODY, false, true},
    {"/v1/messages/batches", API_ANTHROPIC, MODEL_IN_BODY, true, true},
    {"/v1/complete", API_ANTHROPIC, MODEL_IN_BODY, true, false},
    {"/chat/completions", API_OPENAI, MODEL_IN_BODY, true, true},
    {"/v1/completions", API_OPENAI, MODEL_IN_BODY, true, true},
    {"/v1/responses", API_OPENAI, MODEL_IN_BODY, true, true},
    {"/v1/embeddings", API_OPENAI, MODEL_IN_BODY, true, true},
    {"/codex/responses", API_OPENAI, MODEL_IN_BODY, true, true},
    {"/responses/compact", API_OPENAI, MODEL_IN_BODY, true, true},
    {"/responses/input_tokens", API_OPENAI, MODEL_IN_BODY, false, true},
    {"/completions", API_OPENAI, MODEL_IN_BODY, true, false},
    {"/responses", API_OPENAI, MODEL_IN_BODY, true, false},
    {"/embeddings", API_OPENAI, MODEL_IN_BODY, true, false},
    {"/moderations", API_OPENAI, MODEL_IN_BODY, false, false},
    {"/realtime", API_OPENAI, MODEL_IN_BODY, true, false},
    {"/realtime/calls", API_OPENAI, MODEL_IN_BODY, true, false},
    {"/realtime/sessions", API_OPENAI, MODEL_IN_BODY, false, false},
    {"/realtime/client_secrets", API_OPENAI, MODEL_IN_BODY, false, false},
    {"/audio/speech", API_OPENAI, MODEL_IN_BODY, true, false},
    {"/audio/transcriptions", API_OPENAI, MODEL_IN_BODY, true, false},
    {"/audio/translations", API_OPENAI, MODEL_IN_BODY, true, false},
    {"/images/generations", API_OPENAI, MODEL_IN_BODY, true, false},
    {"/images/edits", API_OPENAI, MODEL_IN_BODY, true, false},
    {"/images/variations", API_OPENAI, MODEL_IN_BODY, true, false},
    {"/videos", API_OPENAI, MODEL_IN_BODY, true, false},
    {"/runs", API_OPENAI, MODEL_IN_BODY, true, false},
    {"/batches", API_OPENAI, MODEL_ELSEWHERE, true, false},
    {"/v1internal:generateContent", API_GOOGLE, MODEL_IN_BODY, true, true},
    {"/v1internal:streamGenerateContent", API_GOOGLE, MODEL_IN_BODY, true, true},
    {"/v1internal:countTokens", API_GOOGLE, MODEL_IN_BODY, false, true},
    {".BidiGenerateContent", API_GOOGLE, MODEL_IN_BODY, true, true},
    {":generateContent", API_GOOGLE, MODEL_IN_PATH, true, true},
    {":streamGenerateContent", API_GOOGLE, MODEL_IN_PATH, true, true},
    {":batchGenerateContent", API_GOOGLE, MODEL_IN_PATH, true, true},
    {":countTokens", API_GOOGLE, MODEL_IN_PATH, false, true},
    {":embedContent", API_GOOGLE, MODEL_IN_PATH, true, true},
    {":batchEmbedContents", API_GOOGLE, MODEL_IN_PATH, true, true},
    {":predict", API_GOOGLE, MODEL_IN_PATH, true, false},
    {":predictLongRunning", API_GOOGLE, MODEL_IN_PATH, true, false},
    {":rawPredict", API_GOOGLE, MODEL_IN_PATH, true, false},
    {":streamRawPredict", API_GOOGLE, MODEL_IN_PATH, true, false},
    {"/interactions", API_GOOGLE, MODEL_IN_BODY, true, false},
    {"/invoke", API_BEDROCK, MODEL_IN_PATH, true, false},
    {"/invoke-with-response-stream", API_BEDROCK, MODEL_IN_PATH, true, true},
    {"/converse", API_BEDROCK, MODEL_IN_PATH, true, false},
    {"/converse-stream", API_BEDROCK, MODEL_IN_PATH, true, true},
};

static bool is_at_provider(const struct exchange *exchange)
{
    const struct hosts *providers = rules_group(exchange->session->rules, "model-providers");
    return hosts_match(providers, exchange->route.host, NULL, exchange->route.port);
}

const struct model_endpoint *exchange_model_endpoint(const struct exchange *exchange)
{
    if (exchange->kind != EXCHANGE_WEBSOCKET && !text_equal(exchange->request.method, "POST"))
        return NULL;

    /* A server may take any of several spellings of a path for the same endpoint. */
    _cleanup_(buffer_free) struct buffer decoded = {0};
    struct slice path = message_path(&exchange->request);
    if (memchr(path.data, '%', path.len))
        path = slice_percent_decode(path, &decoded);
    while (path.len && path.data[path.len - 1] == '/')
        path.len--;

    for (const struct model_endpoint *at = endpoints; at < endpoints + ARRAY_SIZE(endpoints);
         at++) {
        if (slice_is(slice_tail(path, strlen(at->ending)), at->ending))
            return at->is_anywhere || is_at_provider(exchange) ? at : NULL;
    }
    return NULL;
}
