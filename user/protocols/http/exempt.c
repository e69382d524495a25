#include "protocols/http/exempt.h"

#include <strings.h>

#include "base/text.h"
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

static const struct {
    const char *name;
    size_t min, max;
} headers[] = {
    {"sec-websocket-key", 24, 24},
    {"http2-settings", 8, 48},
    /* Checksums of the body. */
    {"content-md5", 24, 24},
    {"content-digest", 54, 54},
    {"repr-digest", 54, 54},
    {"digest", 52, 52},
    {"x-amz-content-sha256", 64, 64},
    {"x-amz-checksum-crc32", 8, 8},
    {"x-amz-checksum-crc32c", 8, 8},
    {"x-amz-checksum-crc64nvme", 12, 12},
    {"x-amz-checksum-sha1", 28, 28},
    {"x-amz-checksum-sha256", 44, 44},
    {"x-goog-hash", 15, 45},
    {"x-ms-blob-content-md5", 24, 24},
    {"x-ms-content-sha256", 44, 44},
    {"x-checksum-sha256", 64, 64},
    /* Ids for distributed tracing. */
    {"traceparent", 55, 55},
    {"b3", 33, 68},
    {"x-b3-traceid", 16, 32},
    {"x-b3-spanid", 16, 16},
    {"x-b3-parentspanid", 16, 16},
    {"sentry-trace", 49, 51},
    {"x-amzn-trace-id", 40, 74},
    {"x-cloud-trace-context", 32, 57},
    {"grpc-trace-bin", 39, 40},
};

static bool claim(struct exemptions *exemptions, size_t kind)
{
    bool first = !(exemptions->used >> kind & 1);
    exemptions->used |= (uint64_t)1 << kind;
    return first;
}

static bool is_exempt_header(struct exemptions *exemptions, const char *name, size_t len)
{
    for (size_t i = 0; i < ARRAY_SIZE(headers); i++) {
        if (len >= headers[i].min && len <= headers[i].max && text_equal(name, headers[i].name))
            return claim(exemptions, KIND_FIRST_HEADER + i);
    }
    return false;
}

/* These three give the piece of a value that is exempt, or no slice. */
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

static void inspect_around(struct label label, struct slice text, struct slice exempt,
                           struct parts *parts)
{
    if (exempt.len) {
        parts_inspect(parts, label, slice_take(&text, exempt.data - text.data));
        slice_take(&text, exempt.len);
    }
    parts_inspect(parts, label, text);
}

static void inspect_sigv4(struct exemptions *exemptions, struct label label,
                          struct slice parameters, struct parts *parts)
{
    while (parameters.len) {
        struct slice parameter = slice_trim_ascii(slice_cut(&parameters, ','));
        struct slice value = parameter, exempt = {0};
        if (slice_skip(&value, "Credential="))
            exempt = exempt_key_id(exemptions, value);
        else if (slice_skip(&value, "Signature="))
            exempt = exempt_signature(exemptions, value);
        inspect_around(label, parameter, exempt, parts);
    }
}

static bool is_named(struct label label, enum place place, const char *name)
{
    return label.place == place && label.name && strcasecmp(label.name, name) == 0;
}

void inspect_unless_exempt(struct exemptions *exemptions, struct label label, struct slice value,
                           struct parts *parts)
{
    if (is_named(label, PLACE_HEADER, "authorization") && login_sigv4_parameters(value).data)
        inspect_sigv4(exemptions, label, login_sigv4_parameters(value), parts);
    else if (is_named(label, PLACE_HEADER, "content-type"))
        inspect_around(label, value, exempt_boundary(exemptions, value), parts);
    else if (is_named(label, PLACE_QUERY, "x-amz-credential"))
        inspect_around(label, value, exempt_key_id(exemptions, value), parts);
    else if (is_named(label, PLACE_QUERY, "x-amz-signature"))
        inspect_around(label, value, exempt_signature(exemptions, value), parts);
    else if (label.place != PLACE_HEADER || !is_exempt_header(exemptions, label.name, value.len))
        parts_inspect(parts, label, value);
}
