#include "observe/connections/opacity.h"

#include <ctype.h>
#include <sys/param.h>

/* The longest hash in common use. */
#define HASH_SIZE_MAX 64

static void raise_to(struct opacity *opacity, size_t *size, size_t value)
{
    value = MIN(value, MESSAGE_SIZE_MAX);
    opacity->grew |= value > *size;
    *size = MAX(*size, value);
}

/* Measurements come as lists of numbers, and a hash is short. Other doubtful runs may be more. */
static bool is_ordinary_doubt(const struct blob *blob)
{
    size_t letters = 0, digits = 0;
    for (size_t i = 0; i < blob->layer->len; i++) {
        letters += isalpha((unsigned char)blob->layer->data[i]) != 0;
        digits += isdigit((unsigned char)blob->layer->data[i]) != 0;
    }
    return blob->size <= HASH_SIZE_MAX || (!letters && digits < blob->layer->len);
}

bool opacity_is_settled(const struct opacity *opacity, const struct inputs *inputs)
{
    if (opacity->total < MESSAGE_SIZE_MAX)
        return false;
    return !inputs || opacity->follows_stream || opacity->made == MESSAGE_SIZE_MAX ||
           opacity->unsure == MESSAGE_SIZE_MAX;
}

void opacity_add_blob(struct opacity *opacity, const struct blob *blob, size_t size,
                      struct inputs *inputs)
{
    raise_to(opacity, &opacity->total, opacity->total + size);
    if (!blob->extends)
        opacity->run = 0;
    if (!size || !inputs || opacity->follows_stream || (blob->doubtful && is_ordinary_doubt(blob)))
        return;

    struct provenance provenance = inputs_explain(inputs, blob);
    opacity->follows_stream = provenance.follows_stream;
    opacity->run = provenance.unexplained ? opacity->run + MIN(provenance.unexplained, size) : 0;
    bool is_made = provenance.certain && !blob->doubtful;
    if (opacity->run >= INPUT_SAMPLE)
        raise_to(opacity, is_made ? &opacity->made : &opacity->unsure, opacity->run);
}

void opacity_add_unread(struct opacity *opacity, const char *cause)
{
    opacity->grew |= !opacity->unread;
    opacity->unread = opacity->unread ?: cause;
}

void opacity_state(struct opacity *opacity, struct send_fact *send)
{
    send->unread = send->tls == TLS_UNREAD ? "unread_tls" : opacity->unread;
    send->content = send->unread ? READING_UNREAD : opacity->total ? READING_OPAQUE : READING_PLAIN;
    send->opaque_size = opacity->total;
    send->made_size = opacity->made;
    send->unsure_size = opacity->unsure;
    opacity->grew = false;
}
