#include "sensor/preload/message.h"

#include <errno.h>

#include "base/memory.h"

#define KIND(name) (1U << CHANNEL_##name)
#define INET (KIND(TCP) | KIND(UDP) | KIND(RAW))
#define READABLE (KIND(FILE) | KIND(PIPE) | KIND(UNIX) | INET)
#define WRITABLE (READABLE | KIND(OUTPUT))
#define ERRNO_MAX 4095

/* What a type of message may hold. */
struct message_schema {
    unsigned kinds; /* a bit for each kind of channel that is allowed, or 0 for any */
    unsigned min_texts, max_texts;
    bool data;
    s32 max_value;
};

static const struct message_schema schemas[MESSAGE_TYPES] = {
    [MESSAGE_PRESENT] = {0},
    [MESSAGE_FORKED] = {.max_value = INT_MAX},
    [MESSAGE_ARGS] = {.data = true, .max_value = PROGRAM_KINDS - 1},
    [MESSAGE_EXEC] = {0, 2, 2, true, PROGRAM_KINDS - 1},
    [MESSAGE_EXIT] = {.max_value = 255},
    [MESSAGE_GETENV] = {0, 2, 2, false, 0},
    [MESSAGE_OPEN] = {0, 1, 2, false, ERRNO_MAX},
    [MESSAGE_READ] = {KIND(FILE), 1, 1, true, 0},
    [MESSAGE_MEMORY] = {.max_value = INT_MAX},
    [MESSAGE_LINK] = {KIND(FILE), 2, 2, false, 0},
    [MESSAGE_TAKE] = {READABLE, 0, 2, false, 0},
    [MESSAGE_WRITE] = {WRITABLE, 0, 2, true, 0},
    [MESSAGE_RESULT] = {WRITABLE, 0, 2, false, ERRNO_MAX},
    [MESSAGE_BIND] = {KIND(UNIX) | INET, 0, 2, false, 0},
    [MESSAGE_PAIR] = {KIND(UNIX), 0, 2, false, 0},
    [MESSAGE_CONNECTING] = {KIND(UNIX) | KIND(TCP), 0, 2, false, 0},
    [MESSAGE_CONNECT] = {KIND(UNIX) | INET, 0, 2, false, ERRNO_MAX},
    [MESSAGE_ACCEPT] = {KIND(UNIX) | KIND(TCP), 0, 2, false, 0},
    [MESSAGE_REPLY] = {.kinds = INET, .data = true, .max_value = 1},
    [MESSAGE_LOOKUP] = {0, 1, 1, false, 0},
    [MESSAGE_NAME] = {0, 1, 2, true, 0},
    [MESSAGE_BLIND] = {0, 0, 1, false, BLIND_MEMORY_WRITE},
    [MESSAGE_ARMED] = {0, 1, 1, false, TRIPWIRE_SLOTS - 1},
    [MESSAGE_INPUT] = {KIND(FILE) | KIND(PIPE) | KIND(UNIX) | KIND(TCP), 0, 2, true, 1},
};

static bool split_text(struct decoded_message *out, const char *text,
                       const struct message_schema *schema)
{
    const char *end = text + out->head.text_size;
    unsigned count = 0;
    if (text < end && end[-1] != '\0')
        return false;
    for (; text < end && count < schema->max_texts; text += strlen(text) + 1)
        out->text[count++] = text;
    return text == end && count >= schema->min_texts;
}

static bool fits_descriptor(const struct preload_message *head, const struct message_schema *schema)
{
    u32 kind = head->descriptor.kind;
    bool writes = head->type == MESSAGE_WRITE || head->type == MESSAGE_RESULT;
    u16 possible = writes ? ~MESSAGE_STDIN : head->type == MESSAGE_INPUT ? MESSAGE_STDIN : 0;
    if (kind > CHANNEL_OUTPUT || head->flags & ~possible)
        return false;
    if (head->flags & MESSAGE_PLAINTEXT)
        return kind == CHANNEL_NONE && head->session && head->flags == MESSAGE_PLAINTEXT;
    if (head->flags & MESSAGE_RELAYED)
        return kind == CHANNEL_OUTPUT;
    return !schema->kinds || schema->kinds & 1U << kind;
}

static bool sizes_agree(const struct decoded_message *message)
{
    const struct preload_message *head = &message->head;
    if (head->type == MESSAGE_NAME)
        return message->data_size % sizeof(head->descriptor.peer.address) == 0;
    if (head->type == MESSAGE_PAIR)
        return true;
    if (head->offset >= STREAM_OFFSET_LIMIT || head->length >= STREAM_OFFSET_LIMIT)
        return false;

    if (head->flags & MESSAGE_UNCOPIED)
        return !message->data_size;

    bool within_call = head->offset + message->data_size <= head->length;
    if (head->type == MESSAGE_ARGS || head->type == MESSAGE_EXEC)
        return within_call && head->args_size <= head->length && head->length <= UINT32_MAX;
    return head->type != MESSAGE_WRITE || within_call;
}

int message_decode(struct decoded_message *out, const void *bytes, size_t len)
{
    *out = (struct decoded_message){.text = {"", ""}};
    struct preload_message *head = &out->head;
    if (len < sizeof(*head))
        return -EBADMSG;
    memcpy(head, bytes, sizeof(*head));
    len -= sizeof(*head);
    if (head->type >= MESSAGE_TYPES || head->flags & ~MESSAGE_FLAGS ||
        head->text_size > MIN(len, MESSAGE_TEXT_MAX))
        return -EBADMSG;

    out->is_sandboxed = head->flags & MESSAGE_SANDBOXED;
    head->flags &= ~MESSAGE_SANDBOXED;

    const struct message_schema *schema = &schemas[head->type];
    const char *text = (const char *)bytes + sizeof(*head);
    out->data = text + head->text_size;
    out->data_size = len - head->text_size;
    if (out->data_size > (schema->data ? MESSAGE_DATA_MAX : 0) || head->value < 0 ||
        head->value > schema->max_value)
        return -EBADMSG;

    /* Endpoints become table keys and go into events, so their padding must be zero. */
    memset(head->descriptor.local.padding, 0, sizeof(head->descriptor.local.padding));
    memset(head->descriptor.peer.padding, 0, sizeof(head->descriptor.peer.padding));
    bool good = split_text(out, text, schema) && fits_descriptor(head, schema) && sizes_agree(out);
    return good ? 0 : -EBADMSG;
}
