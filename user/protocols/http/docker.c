#include "protocols/http/docker.h"

#include <ctype.h>
#include <sodium.h>
#include <strings.h>

#include "base/json.h"
#include "protocols/http/parameters.h"
#include "protocols/parts/payload.h"

/* The name under which clients store their login for Docker Hub. */
#define HUB "index.docker.io"

/* The first component of a path, after the API's version. */
static const char *const collections[] = {
    "_ping",  "auth",    "build",   "commit",   "configs", "containers", "distribution", "events",
    "exec",   "grpc",    "images",  "info",     "libpod",  "networks",   "nodes",        "swarm",
    "system", "plugins", "secrets", "services", "session", "tasks",      "version",      "volumes",
};

/* The requests that reach an image's registry. The first that fits counts. */
static const struct registry_route {
    const char *start, *end; /* of the path. What stands between them is an image */
    const char *parameter;   /* names the image instead, where it is given */
} registry_routes[] = {
    {"images/create", "", "fromImage"},   {"images/search", "", "term"},
    {"images/", "/push", NULL},           {"distribution/", "/json", NULL},
    {"plugins/pull", "", "remote"},       {"plugins/privileges", "", "remote"},
    {"plugins/", "/push", NULL},          {"libpod/images/pull", "", "reference"},
    {"libpod/images/search", "", "term"}, {"libpod/images/", "/push", "destination"},
};

/* The secret members of a login. The container engine joins them into an Authorization header. */
static const char *const secret_keys[] = {"username", "password", "identitytoken", "registrytoken"};

/* A request that is being announced again, for each registry that it reaches. */
struct forwarded_request {
    struct part_sink *sink;
    const char *method, *path;
    bool announced;
};

static struct slice slice_of_nullable(const char *text)
{
    return (struct slice){text, text ? strlen(text) : 0};
}

/* Appends what base64 of either alphabet stands for, up to the first character that is no digit. */
static void decode_base64_prefix(struct slice text, struct buffer *out)
{
    _cleanup_(buffer_free) struct buffer digits = {0};
    for (size_t i = 0; i < text.len; i++)
        buffer_add_char(&digits, text.data[i] == '-'   ? '+'
                                 : text.data[i] == '_' ? '/'
                                                       : text.data[i]);

    const char *end;
    size_t start = out->len, len = 0;
    if (sodium_base642bin((uint8_t *)buffer_extend(out, text.len), text.len, buffer_text(&digits),
                          digits.len, NULL, &len, &end, sodium_base64_VARIANT_ORIGINAL_NO_PADDING))
        len = 0;
    buffer_truncate(out, start + len);
}

/* The path without its "/v1.47/", and without the query. */
static struct slice route_of(struct slice target)
{
    struct slice path = slice_cut(&target, '?');
    if (!slice_skip(&path, "/"))
        return (struct slice){0};
    struct slice rest = path, version = slice_cut(&rest, '/');
    bool is_version = slice_skip(&version, "v") && version.len && isdigit((uint8_t)*version.data) &&
                      memchr(version.data, '.', version.len);
    return is_version ? rest : path;
}

/* The gRPC services of containerd, BuildKit and Kubernetes' runtime interface. */
static bool is_grpc_service(struct slice name)
{
    return slice_starts(name, "containerd.services.") || slice_starts(name, "moby.buildkit.") ||
           slice_starts(name, "runtime.v1.");
}

bool docker_is_request(const struct http_head *head)
{
    struct slice route = route_of(head->target), first = slice_cut(&route, '/');
    for (size_t i = 0; i < ARRAY_SIZE(collections); i++) {
        if (slice_is(first, collections[i]))
            return true;
    }
    return is_grpc_service(first);
}

bool docker_is_login(const struct http_head *head)
{
    return slice_is(route_of(head->target), "auth");
}

static struct slice find_image(const struct http_head *head, struct slice route,
                               struct buffer *decoded)
{
    struct slice query = head->target;
    slice_cut(&query, '?');
    for (const struct registry_route *known = registry_routes;
         known < registry_routes + ARRAY_SIZE(registry_routes); known++) {
        struct slice image = route;
        size_t end = strlen(known->end);
        if (!slice_skip(&image, known->start) || !slice_is(slice_tail(image, end), known->end) ||
            (!end && image.len))
            continue;
        image.len -= end;
        struct slice given =
            known->parameter ? parameter_value(query, '&', known->parameter) : (struct slice){0};
        image = slice_percent_decode(given.len ? given : image, decoded);
        slice_skip(&image, "docker://");
        return image;
    }
    return (struct slice){0};
}

/* The first component of an image's name is a registry only if it cannot be a user of the Hub. */
static struct slice registry_in(struct slice image)
{
    size_t whole = image.len;
    struct slice first = slice_cut(&image, '/');
    bool is_host =
        first.len < whole && (memchr(first.data, '.', first.len) ||
                              memchr(first.data, ':', first.len) || slice_is(first, "localhost"));
    return is_host ? first : (struct slice){0};
}

/* A registry is a host, with an optional port, scheme and path. */
static void announce(struct forwarded_request *forwarding, struct slice registry)
{
    _cleanup_(buffer_free) struct buffer target = {0};
    bool is_plain = slice_skip(&registry, "http://");
    slice_skip(&registry, "https://");
    struct slice host = slice_cut(&registry, '/');
    if (!host.len || slice_is(host, "docker.io"))
        host = slice_of_nullable(HUB);
    /* A NUL would cut the name short, and the rest could pass for another host. */
    for (size_t i = 0; i < host.len; i++)
        buffer_add_char(&target, host.data[i] ?: '?');
    const char *colon = strrchr(target.data, ':');
    if (!colon || strchr(colon, ']'))
        buffer_add_text(&target, is_plain ? ":80" : ":443");

    struct http_request request = {.method = forwarding->method,
                                   .path = forwarding->path,
                                   .proxy_for = target.data,
                                   .container_api = true};
    request_announce(&request, forwarding->sink);
    sink_emit_and_inspect(forwarding->sink, (struct part_label){.place = PLACE_URL}, host);
    forwarding->announced = true;
}

/* Go's decoder takes a key in any letter case, and the last of several. */
static struct slice member(const cJSON *login, const char *key)
{
    const char *found = NULL;
    for (const cJSON *item = cJSON_IsObject(login) ? login->child : NULL; item; item = item->next) {
        if (cJSON_IsString(item) && !strcasecmp(item->string, key))
            found = item->valuestring;
    }
    return slice_of_nullable(found);
}

static void forward_secret(struct forwarded_request *forwarding, struct slice registry,
                           struct slice secret, bool *announced)
{
    if (!secret.len)
        return;
    if (!*announced)
        announce(forwarding, registry);
    *announced = true;
    sink_emit_and_inspect(forwarding->sink,
                          (struct part_label){PLACE_HEADER, "authorization", NULL}, secret);
}

static void forward_login(struct forwarded_request *forwarding, struct slice registry,
                          const cJSON *login)
{
    bool announced = false;
    for (size_t i = 0; i < ARRAY_SIZE(secret_keys); i++)
        forward_secret(forwarding, registry, member(login, secret_keys[i]), &announced);

    _cleanup_(buffer_free) struct buffer pair = {0};
    decode_base64_prefix(member(login, "auth"), &pair);
    forward_secret(forwarding, registry, slice_of_buffer(&pair), &announced);
}

/*
 * A header holds one login, or an object with one for each registry. A single login goes to the
 * image's registry, whichever server it names itself.
 */
static void forward_header(struct forwarded_request *forwarding, struct slice value,
                           struct slice registry)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    _cleanup_(json_wipe) cJSON *json = NULL;
    decode_base64_prefix(value, &text);
    if (json_parse(&json, buffer_text(&text), text.len, NULL) || !cJSON_IsObject(json))
        return;

    struct slice named = registry.len ? registry : member(json, "serveraddress");
    if (named.len)
        forward_login(forwarding, named, json);
    for (const cJSON *login = json->child; login; login = login->next) {
        named = *login->string ? slice_of_nullable(login->string) : registry;
        if (named.len)
            forward_login(forwarding, named, login);
    }
}

bool docker_emit_head(const struct http_head *head, struct part_sink *sink)
{
    _cleanup_(buffer_free) struct buffer decoded = {0}, method = {0}, path = {0};
    struct slice target = head->target, whole_path = slice_cut(&target, '?');
    buffer_add(&method, head->method.data, head->method.len);
    buffer_add(&path, whole_path.data, whole_path.len);
    struct forwarded_request forwarding = {sink, buffer_text(&method), buffer_text(&path), false};

    struct slice route = route_of(head->target);
    struct slice image = find_image(head, route, &decoded), registry = registry_in(image);
    /*
     * Docker sends a short name to the Hub. Podman has a setting for that, which is not seen here.
     */
    if (image.len && !registry.len && !slice_skip(&route, "libpod/"))
        registry = slice_of_nullable(HUB);
    if (registry.len) {
        announce(&forwarding, registry);
        sink_emit_and_inspect(sink, (struct part_label){.place = PLACE_URL}, image);
        sink_emit_and_inspect(sink, (struct part_label){.place = PLACE_URL},
                              parameter_value(target, '&', "tag"));
    }
    array_each(field, &head->fields) {
        if (slice_is(field->name, "x-registry-auth") || slice_is(field->name, "x-registry-config"))
            forward_header(&forwarding, field->value, registry);
    }
    return forwarding.announced;
}

void docker_emit_login(struct slice body, struct part_sink *sink)
{
    _cleanup_(json_wipe) cJSON *login = NULL;
    if (body.len && !json_parse(&login, body.data, body.len, NULL))
        forward_login(&(struct forwarded_request){sink, "POST", "/auth", false},
                      member(login, "serveraddress"), login);
}

enum docker_call docker_classify(const char *method, const char *path, struct slice *container)
{
    struct slice route = route_of(slice_of(path));
    slice_skip(&route, "libpod/");
    struct slice collection = slice_cut(&route, '/'), name = slice_cut(&route, '/');
    if (slice_is(collection, "containers") && slice_is_any(route, "start|restart")) {
        *container = name;
        return DOCKER_START;
    }
    bool is_reading = slice_is_any(slice_of(method), "GET|HEAD|DELETE");
    if (slice_is(collection, "containers") &&
        (slice_is(route, "attach/ws") ||
         (!is_reading && slice_is_any(route, "attach|exec|archive"))))
        *container = name;
    if (slice_is_any(collection, "containers|exec"))
        return DOCKER_CONTAINER;
    if (is_reading || (slice_is(name, "prune") && !route.len))
        return DOCKER_LOCAL;
    if (slice_is_any(collection, "build|grpc|session") || is_grpc_service(collection))
        return slice_is(collection, "session") ? DOCKER_BUILD_INPUT : DOCKER_BUILD;
    bool is_local = slice_is_any(collection, "auth|commit|images|networks|volumes") &&
                    !slice_is(slice_tail(route, strlen("push")), "push");
    return is_local ? DOCKER_LOCAL : DOCKER_REMOTE;
}

/* An exporter's attributes are a protobuf map. This is the start of an entry whose key is "push".
 */
bool docker_build_pushes(struct slice part)
{
    const char *entry = slice_find(part, "\x0a\x04push\x12");
    return entry && !slice_starts(slice_between(entry, slice_end(part)), "\x0a\x04push\x12\x05"
                                                                         "false");
}
