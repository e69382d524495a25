#include "protocols/http/exempt.h"

#include <strings.h>

#include "protocols/http/login.h"
#include "protocols/http/multipart.h"

/* AWS's key ids have 20 characters, and those of other S3 services up to 32. */
#define KEY_ID_MAX 32
#define SIGNATURE_SIZE 64
/* SigV4a's signature is two numbers in DER, in hex. */
#define ECDSA_SIGNATURE_MIN 136
#define ECDSA_SIGNATURE_MAX 144

enum {
    KIND_BOUNDARY,
    KIND_KEY_ID,
    KIND_SIGNATURE,
    KIND_FIRST_HEADER
};

/* Returns whether this is the first value of its kind in the head. */
static bool claim(struct exemptions *exemptions, size_t kind)
{
    uint64_t *word = &exemptions->used[kind / 64], bit = UINT64_C(1) << kind % 64;
    bool first = !(*word & bit);
    *word |= bit;
    return first;
}

static bool is_exempt_header(struct exemptions *exemptions, const char *name, size_t len,
                             const struct rules *rules)
{
    int position = name ? list_find_sized(rules, LIST_RANDOM_HEADERS, name, len) : -1;
    return position >= 0 && claim(exemptions, KIND_FIRST_HEADER + position);
}

/* Each of the next three returns the piece of a value that is exempt, or an empty slice. */
static struct slice exempt_boundary(struct exemptions *exemptions, struct slice content_type)
{
    struct slice boundary = multipart_boundary(content_type);
    return boundary.len && claim(exemptions, KIND_BOUNDARY) ? boundary : (struct slice){0};
}

static struct slice exempt_key_id(struct exemptions *exemptions, struct slice scope)
{
    struct slice id = slice_cut(&scope, '/');
    bool usual = scope.len && id.len <= KEY_ID_MAX;
    return usual && claim(exemptions, KIND_KEY_ID) ? id : (struct slice){0};
}

static struct slice exempt_signature(struct exemptions *exemptions, struct slice signature)
{
    bool usual = signature.len == SIGNATURE_SIZE ||
                 (signature.len >= ECDSA_SIGNATURE_MIN && signature.len <= ECDSA_SIGNATURE_MAX);
    for (size_t i = 0; usual && i < signature.len; i++)
        usual = hex_digit_value(signature.data[i]) >= 0;
    return usual && claim(exemptions, KIND_SIGNATURE) ? signature : (struct slice){0};
}

static void inspect_around(struct part_label label, struct slice text, struct slice exempt,
                           struct part_sink *sink)
{
    if (exempt.len) {
        sink_inspect(sink, label, slice_take(&text, exempt.data - text.data));
        slice_take(&text, exempt.len);
    }
    sink_inspect(sink, label, text);
}

static void inspect_sigv4(struct exemptions *exemptions, struct part_label label,
                          struct slice parameters, struct part_sink *sink)
{
    while (parameters.len) {
        struct slice parameter = slice_trim_ascii(slice_cut(&parameters, ','));
        struct slice value = parameter, exempt = {0};
        if (slice_skip(&value, "Credential="))
            exempt = exempt_key_id(exemptions, value);
        else if (slice_skip(&value, "Signature="))
            exempt = exempt_signature(exemptions, value);
        inspect_around(label, parameter, exempt, sink);
    }
}

static bool is_named(struct part_label label, enum place place, const char *name)
{
    return label.place == place && label.name && strcasecmp(label.name, name) == 0;
}

void inspect_unless_exempt(struct exemptions *exemptions, struct part_label label,
                           struct slice value, struct part_sink *sink)
{
    if (is_named(label, PLACE_HEADER, "authorization") && login_sigv4_parameters(value).data)
        inspect_sigv4(exemptions, label, login_sigv4_parameters(value), sink);
    else if (is_named(label, PLACE_HEADER, "content-type"))
        inspect_around(label, value, exempt_boundary(exemptions, value), sink);
    else if (is_named(label, PLACE_QUERY, "x-amz-credential"))
        inspect_around(label, value, exempt_key_id(exemptions, value), sink);
    else if (is_named(label, PLACE_QUERY, "x-amz-signature"))
        inspect_around(label, value, exempt_signature(exemptions, value), sink);
    else if (label.place != PLACE_HEADER ||
             !is_exempt_header(exemptions, label.name, value.len, sink->handler->rules))
        sink_inspect(sink, label, value);
}
