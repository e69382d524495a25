#include "facts/names.h"

#include <string.h>

#include "base/memory.h"

static const char *const fact_type_words[] = {
    [FACT_START] = "start",
    [FACT_RULES] = "rules",
    [FACT_SANDBOX] = "sandbox",
    [FACT_SANDBOX_END] = "sandbox_end",
    [FACT_CONTAINER] = "container",
    [FACT_CREDENTIAL] = "credential",
    [FACT_FORK] = "fork",
    [FACT_EXEC] = "exec",
    [FACT_ARGS] = "args",
    [FACT_EXIT] = "exit",
    [FACT_OPEN] = "open",
    [FACT_READ] = "read",
    [FACT_GETENV] = "getenv",
    [FACT_PUT] = "put",
    [FACT_TAKE] = "take",
    [FACT_RESET] = "reset",
    [FACT_NAME] = "name",
    [FACT_CONNECT] = "connect",
    [FACT_SEND] = "send",
    [FACT_SENT] = "sent",
    [FACT_BLOCK] = "block",
    [FACT_REQUEST] = "request",
    [FACT_GAP] = "gap",
    [FACT_END] = "end",
};
static const char *const place_words[] = {
    [PLACE_RAW] = "raw", [PLACE_HEADER] = "header", [PLACE_QUERY] = "query",
    [PLACE_URL] = "url", [PLACE_BODY] = "body",
};
static const char *const source_type_words[] = {
    [FROM_FILE] = "file",
    [FROM_ENVIRON] = "environ",
    [FROM_MEMORY] = "memory",
    [FROM_METADATA] = "metadata",
};
static const char *const hop_type_words[] = {
    [HOP_FILE] = "file",
    [HOP_PIPE] = "pipe",
    [HOP_UNIX] = "unix",
    [HOP_LOOPBACK] = "loopback",
};
static const char *const exit_type_words[] = {
    [EXIT_NETWORK] = "network",
    [EXIT_DNS] = "dns",
    [EXIT_RESPONSE] = "response",
    [EXIT_STDOUT] = "stdout",
};
static const char *const transport_words[] = {
    [TRANSPORT_NONE] = "none", [TRANSPORT_TCP] = "tcp",   [TRANSPORT_UDP] = "udp",
    [TRANSPORT_RAW] = "raw",   [TRANSPORT_UNIX] = "unix",
};
static const char *const tls_state_words[] = {
    [TLS_NONE] = "none",
    [TLS_HELLO] = "hello",
    [TLS_READ] = "read",
    [TLS_UNREAD] = "unread",
};
static const char *const reading_words[] = {
    [READING_UNSTATED] = "unstated",
    [READING_PLAIN] = "plain",
    [READING_OPAQUE] = "opaque",
    [READING_UNREAD] = "unread",
};

_Static_assert(ARRAY_SIZE(fact_type_words) == FACT_TYPES, "every type of fact needs a word");

const struct names fact_type_names = {fact_type_words, ARRAY_SIZE(fact_type_words)};
const struct names place_names = {place_words, ARRAY_SIZE(place_words)};
const struct names source_type_names = {source_type_words, ARRAY_SIZE(source_type_words)};
const struct names hop_type_names = {hop_type_words, ARRAY_SIZE(hop_type_words)};
const struct names exit_type_names = {exit_type_words, ARRAY_SIZE(exit_type_words)};
const struct names transport_names = {transport_words, ARRAY_SIZE(transport_words)};
const struct names tls_state_names = {tls_state_words, ARRAY_SIZE(tls_state_words)};
const struct names reading_names = {reading_words, ARRAY_SIZE(reading_words)};

const char *names_word(const struct names *names, unsigned value)
{
    return value < names->count ? names->items[value] : "unknown";
}

int names_find(const struct names *names, const char *word, size_t len)
{
    for (size_t i = 0; i < names->count; i++)
        if (strlen(names->items[i]) == len && memcmp(names->items[i], word, len) == 0)
            return (int)i;
    return -1;
}

const char *fact_type_name(enum fact_type type)
{
    return names_word(&fact_type_names, type);
}

const char *place_name(enum place place)
{
    return names_word(&place_names, place);
}

const char *source_type_name(enum source_type source)
{
    return names_word(&source_type_names, source);
}

const char *hop_type_name(enum hop_type type)
{
    return names_word(&hop_type_names, type);
}

const char *exit_type_name(enum exit_type exit)
{
    return names_word(&exit_type_names, exit);
}

const char *transport_name(enum transport transport)
{
    return names_word(&transport_names, transport);
}

const char *tls_state_name(enum tls_state tls)
{
    return names_word(&tls_state_names, tls);
}

const char *reading_name(enum reading reading)
{
    return names_word(&reading_names, reading);
}
