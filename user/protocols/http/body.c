#include "protocols/http/body.h"

#include "protocols/http/chunks.h"
#include "protocols/http/docker.h"
#include "protocols/http/grpc.h"
#include "protocols/http/multipart.h"

/* The bytes go to the multipart reader if there is one, and otherwise end up in the payload. */
struct http_body {
    bool is_aws_chunked, is_grpc, is_login;
    struct buffer login; /* a copy: the registry's name may follow the password */
    struct chunks aws_chunks;
    struct grpc grpc;
    struct multipart *multipart;
    struct stream_payload payload, extra;
};

static enum content_coding coding_named(struct slice name)
{
    if (slice_is(name, "gzip") || slice_is(name, "x-gzip"))
        return CODING_GZIP;
    if (slice_is(name, "deflate"))
        return CODING_DEFLATE;
    if (slice_is(name, "br"))
        return CODING_BROTLI;
    return slice_is(name, "zstd") ? CODING_ZSTD : CODING_NONE;
}

/* Of too many codings, the innermost are left for the content reader to recognise or report. */
static void add_coding(struct codings *codings, enum content_coding coding)
{
    if (codings->count == CODINGS_MAX)
        array_close_gap(codings->items, &codings->count, 0, sizeof(coding));
    codings->items[codings->count++] = coding;
}

/* A header may be repeated, and each value is a list. An unknown coding is passed over. */
static void read_codings(struct http_body *body, struct codings *codings,
                         const struct http_head *head, const char *header)
{
    array_each(field, &head->fields) {
        for (struct slice list = field->value; slice_is(field->name, header) && list.len;) {
            struct slice name = slice_trim_ascii(slice_cut(&list, ','));
            body->is_aws_chunked |= slice_is(name, "aws-chunked");
            if (coding_named(name) != CODING_NONE)
                add_coding(codings, coding_named(name));
        }
    }
}

static void read_type(struct http_body *body, const struct http_head *head)
{
    struct slice type = head_find(head, "content-type"), boundary = multipart_boundary(type);
    if (boundary.len)
        body->multipart = multipart_new(boundary);
    body->payload.is_form = slice_skip(&type, "application/x-www-form-urlencoded");
    /* The Connect protocol frames its streams as gRPC does. */
    body->is_grpc =
        slice_skip(&type, "application/grpc") || slice_skip(&type, "application/connect+");
    read_codings(body, &body->grpc.codings, head, "grpc-encoding");
    read_codings(body, &body->grpc.codings, head, "connect-content-encoding");
}

struct http_body *body_new(const struct http_head *head)
{
    struct http_body *body = xalloc(sizeof(*body));
    body->payload.label.place = body->extra.label.place = PLACE_BODY;
    read_codings(body, &body->payload.codings, head, "content-encoding");
    read_codings(body, &body->payload.codings, head, "transfer-encoding");
    if (!body->payload.codings.count)
        read_type(body, head);
    return body;
}

void body_expect_login(struct http_body *body)
{
    body->is_login = true;
}

void body_free(struct http_body **body)
{
    if (!*body)
        return;
    multipart_free(&(*body)->multipart);
    payload_free(&(*body)->payload);
    payload_free(&(*body)->extra);
    buffer_free(&(*body)->login);
    free(take_ptr(*body));
}

static void read_content(struct http_body *body, struct slice bytes, struct part_sink *sink)
{
    if (body->is_login && bytes.len)
        buffer_add(&body->login, bytes.data, MIN(bytes.len, DOCKER_LOGIN_MAX - body->login.len));
    if (body->multipart)
        multipart_feed(body->multipart, bytes, sink);
    else if (body->is_grpc)
        grpc_feed(&body->grpc, &body->payload, bytes, sink);
    else
        payload_add(&body->payload, bytes, sink);
}

void body_feed(struct http_body *body, struct slice bytes, struct part_sink *sink)
{
    while (body->is_aws_chunked && bytes.len) {
        struct chunk_piece piece = chunks_take(&body->aws_chunks, &bytes);
        read_content(body, piece.data, sink);
        body_feed_extra(body, piece.extra, sink);
    }
    read_content(body, bytes, sink);
}

void body_feed_extra(struct http_body *body, struct slice bytes, struct part_sink *sink)
{
    payload_add(&body->extra, bytes, sink);
}

void body_skip(struct http_body *body, uint64_t len, struct part_sink *sink)
{
    chunks_skip(&body->aws_chunks, len);
    if (body->multipart)
        multipart_end(body->multipart, sink);
    else if (body->is_grpc)
        grpc_skip(&body->grpc, &body->payload, len, sink);
    else
        payload_skip(&body->payload, sink);
}

void body_end(struct http_body **body, struct part_sink *sink)
{
    if (!*body)
        return;
    if ((*body)->multipart)
        multipart_end((*body)->multipart, sink);
    payload_end(&(*body)->payload, sink);
    payload_end(&(*body)->extra, sink);
    docker_emit_login(slice_of_buffer(&(*body)->login), sink);
    body_free(body);
}
