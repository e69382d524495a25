#include "protocols/http/body.h"

#include "protocols/http/chunks.h"
#include "protocols/http/docker.h"
#include "protocols/http/grpc.h"
#include "protocols/http/multipart.h"

/* The bytes go to the multipart reader if there is one, and otherwise end up in the payload. */
struct body {
    bool is_aws_chunked, is_grpc, is_login;
    struct buffer login; /* a copy: the registry's name may follow the password */
    struct chunks aws_chunks;
    struct grpc grpc;
    struct multipart *multipart;
    struct payload payload, extra;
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
static void read_codings(struct body *body, struct codings *codings, const struct head *head,
                         const char *header)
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

static void read_type(struct body *body, const struct head *head)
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

struct body *body_new(const struct head *head)
{
    struct body *body = xalloc(sizeof(*body));
    body->payload.label.place = body->extra.label.place = PLACE_BODY;
    read_codings(body, &body->payload.codings, head, "content-encoding");
    read_codings(body, &body->payload.codings, head, "transfer-encoding");
    if (!body->payload.codings.count)
        read_type(body, head);
    return body;
}

void body_expect_login(struct body *body)
{
    body->is_login = true;
}

void body_free(struct body **body)
{
    if (!*body)
        return;
    multipart_free(&(*body)->multipart);
    payload_free(&(*body)->payload);
    payload_free(&(*body)->extra);
    buffer_free(&(*body)->login);
    free(take_ptr(*body));
}

static void read_content(struct body *body, struct slice bytes, struct parts *parts)
{
    if (body->is_login && bytes.len)
        buffer_add(&body->login, bytes.data, MIN(bytes.len, DOCKER_LOGIN_MAX - body->login.len));
    if (body->multipart)
        multipart_feed(body->multipart, bytes, parts);
    else if (body->is_grpc)
        grpc_feed(&body->grpc, &body->payload, bytes, parts);
    else
        payload_add(&body->payload, bytes, parts);
}

void body_feed(struct body *body, struct slice bytes, struct parts *parts)
{
    while (body->is_aws_chunked && bytes.len) {
        struct chunk_piece piece = chunks_take(&body->aws_chunks, &bytes);
        read_content(body, piece.data, parts);
        body_feed_extra(body, piece.extra, parts);
    }
    read_content(body, bytes, parts);
}

void body_feed_extra(struct body *body, struct slice bytes, struct parts *parts)
{
    payload_add(&body->extra, bytes, parts);
}

void body_skip(struct body *body, uint64_t len, struct parts *parts)
{
    chunks_skip(&body->aws_chunks, len);
    if (body->multipart)
        multipart_end(body->multipart, parts);
    else if (body->is_grpc)
        grpc_skip(&body->grpc, &body->payload, len, parts);
    else
        payload_skip(&body->payload, parts);
}

void body_end(struct body **body, struct parts *parts)
{
    if (!*body)
        return;
    if ((*body)->multipart)
        multipart_end((*body)->multipart, parts);
    payload_end(&(*body)->payload, parts);
    payload_end(&(*body)->extra, parts);
    docker_hand_over_login(slice_of_buffer(&(*body)->login), parts);
    body_free(body);
}
