#include "broker/grants/usage.h"

#define NUMBER_MAX UINT64_C(1000000000000)

/* A report counts only here. Anywhere else, as in a tool's input, the model could have made it up.
 */
#define WRAPPER_KEYS "message|response|interaction|x_groq|choices"
#define USAGE_KEYS "usage|usageMetadata"

/* The first is the total. Anthropic gives none, and its parts do not overlap. */
static const char *const counter_keys[USAGE_COUNTERS] = {
    "total_tokens|totalTokenCount|totalTokens",
    "input_tokens|prompt_tokens|promptTokenCount|inputTokens",
    "output_tokens|completion_tokens|candidatesTokenCount|outputTokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
};

static bool key_is(const struct usage_meter *meter, const char *words)
{
    return meter->in_value && slice_is_any((struct slice){meter->key, meter->key_len}, words);
}

static void open_container(struct usage_meter *meter)
{
    meter->events += !meter->depth;
    if (meter->known_depth == meter->depth && !meter->usage_depth) {
        if (key_is(meter, USAGE_KEYS))
            meter->usage_depth = meter->depth + 1;
        else if (!meter->depth || !meter->in_value || key_is(meter, WRAPPER_KEYS))
            meter->known_depth++;
    }
    meter->depth++;
    meter->in_value = false;
}

static void end_value(struct usage_meter *meter)
{
    bool counts = meter->number && meter->usage_depth && meter->usage_depth == meter->depth;
    for (size_t i = 0; counts && i < USAGE_COUNTERS; i++) {
        if (key_is(meter, counter_keys[i])) {
            meter->counters[i] = MAX(meter->counters[i], meter->number);
            meter->has_report = true;
            meter->events = 0;
        }
    }
    meter->number = 0;
    meter->in_value = false;
}

static void close_down_to(struct usage_meter *meter, unsigned depth)
{
    end_value(meter);
    meter->depth = depth;
    meter->known_depth = MIN(meter->known_depth, depth);
    if (meter->usage_depth > depth)
        meter->usage_depth = 0;
}

static void take_string_byte(struct usage_meter *meter, char byte)
{
    meter->in_string = meter->escaped || byte != '"';
    meter->escaped = !meter->escaped && byte == '\\';
    if (meter->in_string && !meter->in_value && meter->key_len < USAGE_KEY_MAX)
        meter->key[meter->key_len++] = byte;
}

static void take_byte(struct usage_meter *meter, char byte)
{
    switch (byte) {
    case '"':
        meter->in_string = true;
        meter->key_len = meter->in_value ? meter->key_len : 0;
        break;
    case ':':
        meter->in_value = meter->depth;
        break;
    case ',':
        end_value(meter);
        break;
    case '{':
    case '[':
        open_container(meter);
        break;
    case '}':
    case ']':
        close_down_to(meter, meter->depth - !!meter->depth);
        break;
    case '0' ... '9':
        meter->number = meter->depth ? MIN(meter->number * 10 + (byte - '0'), NUMBER_MAX) : 0;
        break;
    default:
        break;
    }
}

void usage_meter_feed(struct usage_meter *meter, struct slice bytes)
{
    for (size_t i = 0; i < bytes.len; i++) {
        char byte = bytes.data[i];
        if (byte == '\n' && meter->has_events) {
            meter->in_string = meter->escaped = false;
            close_down_to(meter, 0);
        } else if (meter->in_string) {
            take_string_byte(meter, byte);
        } else {
            take_byte(meter, byte);
        }
    }
}

uint64_t usage_meter_tokens(const struct usage_meter *meter)
{
    uint64_t parts = 0;
    for (size_t i = 1; i < USAGE_COUNTERS; i++)
        parts += meter->counters[i];
    return MAX(meter->counters[0], parts);
}
