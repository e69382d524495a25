#include "protocols/tls.h"

#include <string.h>

#include "protocols/wire.h"

#define VERSION_SIZE 2
#define EXTENSION_SERVER_NAME 0
#define NAME_TYPE_HOST 0

static char *host_name(struct wire *extension)
{
    struct wire names = wire_vector(extension, 2);
    if (wire_number(&names, 1) != NAME_TYPE_HOST)
        return NULL;
    /* A name that is cut short, by the data's end or by a NUL, could pass for another. */
    struct wire name = wire_vector(&names, 2);
    if (names.overrun || !name.len || memchr(name.data, '\0', name.len))
        return NULL;
    return xmemdup(name.data, name.len);
}

/* What follows the version in a ClientHello, as far as the first record holds it. */
static struct wire hello_fields(const void *data, size_t len)
{
    struct wire stream = {.data = data, .len = len, .at = TLS_HEADER - 2};
    struct wire record = wire_vector(&stream, 2);
    wire_take(&record, 1);
    struct wire hello = wire_vector(&record, 3);
    wire_take(&hello, VERSION_SIZE);
    return hello;
}

const uint8_t *tls_client_random(const void *data, size_t len)
{
    if (!tls_is_client_hello(data, len))
        return NULL;

    struct wire hello = hello_fields(data, len);
    struct wire random = wire_take(&hello, TLS_RANDOM_SIZE);
    return random.len == TLS_RANDOM_SIZE ? random.data : NULL;
}

char *tls_server_name(const void *data, size_t len)
{
    if (!tls_is_client_hello(data, len))
        return NULL;

    struct wire hello = hello_fields(data, len);
    wire_take(&hello, TLS_RANDOM_SIZE);
    wire_vector(&hello, 1); /* session id */
    wire_vector(&hello, 2); /* cipher suites */
    wire_vector(&hello, 1); /* compression methods */

    struct wire extensions = wire_vector(&hello, 2);
    while (extensions.at < extensions.len) {
        uint32_t type = wire_number(&extensions, 2);
        struct wire extension = wire_vector(&extensions, 2);
        if (type == EXTENSION_SERVER_NAME)
            return host_name(&extension);
    }
    return NULL;
}
