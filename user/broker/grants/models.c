#include "broker/grants/models.h"

#include "base/json.h"
#include "broker/grants/target.h"

#define MODELS_MAX 32
#define MODEL_NAME_MAX 512
/* Each level reads its part of the body again. No API puts a model deeper. */
#define NESTING_MAX 6

#define TWO_WAYS "its JSON can be read in two ways"
#define UNNAMED "it does not name its model where the broker can read it"

/* The keys that hold a model's name, or lead to one. */
static const struct model_key {
    const char *name;
    bool holds_names; /* a string here, or in a list here, is a name */
    bool is_main;
} model_keys[] = {
    {"model", true, true},
    {"models", true, false},    /* OpenRouter's fallbacks */
    {"fallbacks", true, false}, /* Anthropic's and LiteLLM's */
    {"tools", false, false},    /* a tool that the provider runs can have a model of its own */
    {"requests", false, true},  /* batches */
    {"params", false, true},
    {"request", false, true}, /* Google's wrappers */
    {"generateContentRequest", false, true},
    {"setup", false, true}, /* live sessions */
    {"session", false, true},
    {"response", false, true},
};

/* The state of reading one object or list. */
struct model_search {
    struct model_use *use;
    const struct model_key *under; /* NULL at the top */
    bool is_main;
    unsigned depth;
    uint32_t seen; /* a bit for each of model_keys */
};

static void add_name(struct model_use *use, struct slice name, bool is_main)
{
    slice_skip(&name, "models/"); /* Google writes names both ways */
    if (!name.len || name.len > MODEL_NAME_MAX || memchr(name.data, 0, name.len)) {
        use->problem = UNNAMED;
        return;
    }
    _cleanup_free_ char *text = xmemdup(name.data, name.len);
    if (use->names.count < MODELS_MAX)
        strings_add_once(&use->names, text);
    else
        use->problem = "it names too many models";
    use->has_main |= is_main;
}

static void add_json_name(struct model_use *use, struct slice string, bool is_main)
{
    _cleanup_(json_free) cJSON *name = NULL;
    if (string.len > MODEL_NAME_MAX || json_parse(&name, string.data, string.len, NULL))
        use->problem = UNNAMED;
    else
        add_name(use, slice_of(name->valuestring), is_main);
}

/*
 * Parsers differ on a repeated key, and Go's also takes "Model" for "model", and some letters that
 * are not ASCII for ones that are. No client has a reason to send any of these.
 */
static const struct model_key *find_key(struct model_search *search, struct slice key)
{
    for (size_t i = 0; i < key.len; i++) {
        if (key.data[i] == '\\' || key.data[i] & 0x80)
            search->use->problem = TWO_WAYS;
    }
    for (size_t i = 0; i < ARRAY_SIZE(model_keys); i++) {
        if (!slice_is(key, model_keys[i].name))
            continue;
        if (search->seen & 1U << i || !slice_starts(key, model_keys[i].name))
            search->use->problem = TWO_WAYS;
        search->seen |= 1U << i;
        return &model_keys[i];
    }
    return NULL;
}

static void on_member(struct slice key, struct slice value, void *context)
{
    struct model_search *search = context;
    const struct model_key *under = key.data ? find_key(search, key) : search->under;
    if (!under || search->use->problem)
        return;

    struct model_search inner = {search->use, under, search->is_main && under->is_main,
                                 search->depth + 1, 0};
    /* Anything but a string or null could select a model in some way that is not known here. */
    bool is_one_name = under->holds_names && under->is_main;
    if (*value.data == '"' && under->holds_names)
        add_json_name(search->use, value, inner.is_main);
    else if (inner.depth > NESTING_MAX || (is_one_name && *value.data != 'n'))
        search->use->problem = UNNAMED;
    else if (*value.data == '{' || *value.data == '[')
        json_each_member(value, on_member, &inner);
}

/* What is not JSON names no model, unless a lenient parser could take it for JSON. */
static void read_json(struct model_use *use, struct slice text, bool is_prompt)
{
    struct model_search search = {.use = use, .is_main = true};
    if (!text.len || !json_each_member(text, on_member, &search))
        return;
    if (is_prompt || (slice_starts(slice_trim(text), "{") && slice_find(text, "model")))
        use->problem = "its body is not one well-formed JSON document";
}

/* Returns what stands between two texts of a path, or an empty slice. */
static struct slice between(struct slice path, const char *before, char after)
{
    slice_cut_at(&path, before);
    const char *end = path.len ? memrchr(path.data, after, path.len) : NULL;
    return end ? slice_between(path.data, end) : (struct slice){0};
}

static void read_path(struct model_use *use, struct slice path,
                      const struct model_endpoint *endpoint)
{
    _cleanup_(buffer_free) struct buffer decoded = {0};
    path = slice_percent_decode(path, &decoded);
    bool is_bedrock = endpoint && endpoint->api == API_BEDROCK;
    struct slice name = is_bedrock ? between(path, "/model/", '/') : between(path, "/models/", ':');
    if (name.len || (endpoint && endpoint->source == MODEL_IN_PATH))
        add_name(use, name, true);

    /* Azure runs the deployment, whatever the body says. */
    slice_cut_at(&path, "/openai/deployments/");
    if (path.len)
        add_name(use, slice_cut(&path, '/'), true);
}

static void read_form(struct model_use *use, struct slice form, bool is_main)
{
    _cleanup_(strings_free) struct strings names = {0};
    if (form_values(form, "model", &names) > MODELS_MAX)
        use->problem = UNNAMED;
    array_each(name, &names)
        add_name(use, slice_of(*name), is_main);
}

/* In another character set, or as a form of several parts, the same bytes could say otherwise. */
static bool is_read_as_utf8(const struct http_message *request)
{
    struct slice type = slice_of(fields_get(&request->headers, "content-type") ?: "");
    if (fields_count(&request->headers, "content-type") > 1 || slice_skip(&type, "multipart/"))
        return false;
    while (type.len) {
        struct slice parameter = slice_trim_ascii(slice_cut(&type, ';'));
        if (slice_skip(&parameter, "charset") &&
            !slice_is_any(parameter, "=utf-8|=\"utf-8\"|=utf8"))
            return false;
    }
    return true;
}

void model_use_read(struct model_use *use, const struct exchange *exchange,
                    const struct model_endpoint *endpoint)
{
    const struct http_message *request = &exchange->request;
    struct slice body = slice_of_buffer(&request->body);
    bool is_socket = exchange->kind == EXCHANGE_WEBSOCKET;
    read_path(use, message_path(request), endpoint);
    read_form(use, message_query(request), is_socket);
    if (message_is_form(request))
        read_form(use, body, false);

    if (message_is_protobuf(request) ||
        (endpoint && (endpoint->source == MODEL_ELSEWHERE || !is_read_as_utf8(request))))
        use->problem = UNNAMED;
    else
        read_json(use, body, endpoint);
    if (endpoint && !is_socket && !use->has_main && !use->problem)
        use->problem = UNNAMED;
}

void model_use_read_message(struct model_use *use, struct slice message,
                            const struct model_endpoint *endpoint)
{
    /* has_main stays, since a live session names its model only once. */
    strings_free(&use->names);
    read_json(use, message, endpoint);
    if (endpoint && !use->has_main && !use->problem)
        use->problem = UNNAMED;
}
