#include "broker/http/wire/tunnel.h"

#include <errno.h>

#include "broker/exchange/collect.h"
#include "broker/http/wire/ws_frames.h"

#define CLOSE_PROTOCOL_ERROR 1002
#define CLOSE_POLICY_VIOLATION 1008
#define CLOSE_TOO_BIG 1009
#define CLOSE_INTERNAL_ERROR 1011

struct tunnel_carrier {
    struct carrier carrier;
    struct peer_transport *transport;
    bool is_websocket;
    bool faces_client;
    struct ws_reader frames;
    size_t charged;               /* to the session, for a message that is not yet whole */
    enum transport_ending ending; /* once the carrier has no end */
};

static struct tunnel_carrier *tunnel_of(struct carrier *carrier)
{
    return container_of(carrier, struct tunnel_carrier, carrier);
}

static void charge(struct tunnel_carrier *tunnel, size_t size)
{
    tunnel->transport->all->session->collected += size - tunnel->charged;
    tunnel->charged = size;
}

static void tunnel_free(struct tunnel_carrier *tunnel)
{
    charge(tunnel, 0);
    transport_close(&tunnel->transport, tunnel->ending);
    ws_reader_free(&tunnel->frames);
    free(tunnel);
}

static void refuse_frames(struct tunnel_carrier *tunnel, int err)
{
    struct exchange *exchange = tunnel->carrier.end->filter.exchange;
    if (err == -EMSGSIZE)
        exchange_refusef(exchange, 413, "too_large",
                         "A WebSocket message is over %zu MiB, or too many large ones are open.",
                         BODY_WHOLE_MAX >> 20);
    else if (tunnel->faces_client)
        exchange_refusef(exchange, 400, "bad_request", "A WebSocket frame is not valid.");
    else
        exchange_refusef(exchange, 502, "bad_response",
                         "The destination sent a WebSocket frame that is not valid.");
}

static size_t receive_frames(struct tunnel_carrier *tunnel, struct slice bytes)
{
    size_t others = tunnel->transport->all->session->collected - tunnel->charged;
    size_t room = BODIES_WHOLE_MAX - MIN(others, BODIES_WHOLE_MAX);
    size_t limit = MIN(BODY_WHOLE_MAX, MAX(room, BODY_SMALL));
    struct slice rest = bytes;
    struct data_piece piece;
    int result = 0;
    while (tunnel->carrier.end && (result = ws_read(&tunnel->frames, &rest, limit, &piece)) > 0)
        chain_end_receive_data(tunnel->carrier.end, piece);
    charge(tunnel, tunnel->frames.message.len);
    if (result < 0)
        refuse_frames(tunnel, result);
    return result < 0 ? bytes.len : bytes.len - rest.len;
}

static size_t receive(struct peer_transport *transport, struct slice bytes)
{
    struct tunnel_carrier *tunnel = transport->owner;
    if (tunnel->carrier.end && tunnel->is_websocket)
        return receive_frames(tunnel, bytes);
    if (tunnel->carrier.end)
        chain_end_receive_data(tunnel->carrier.end, (struct data_piece){.bytes = bytes});
    return bytes.len;
}

static void fail(struct peer_transport *transport, _unused_ int err)
{
    struct tunnel_carrier *tunnel = transport->owner;
    struct chain_end *end = carrier_detach(&tunnel->carrier);
    if (end)
        tunnel->ending = ENDING_ABORT;
    tunnel_free(tunnel);
    if (!end)
        return;
    if (chain_end_is_client(end))
        chain_end_lose_client(end);
    else if (end->received_end)
        chain_end_finish(end);
    else
        exchange_refusef(end->filter.exchange, 502, "connection_lost",
                         "The connection to %s broke.", end->filter.exchange->route.host);
}

static void advance(struct peer_transport *transport)
{
    struct tunnel_carrier *tunnel = transport->owner;
    struct chain_end *end = tunnel->carrier.end;
    if (!end) {
        tunnel_free(tunnel);
        return;
    }
    chain_end_set_backlog(end, transport->output.len);
    if (transport->is_shut_down)
        chain_end_finish(end);
    if (!transport_is_drained(transport) || end->received_end)
        return;
    if (transport->unread.len || tunnel->frames.in_frame || tunnel->frames.message_type)
        fail(transport, -ECONNRESET);
    else
        chain_end_receive_end(end, NULL);
}

static void send_head(_unused_ struct carrier *carrier, _unused_ const struct http_message *message)
{
}

static void send_data(struct carrier *carrier, struct data_piece piece)
{
    struct tunnel_carrier *tunnel = tunnel_of(carrier);
    struct peer_transport *transport = tunnel->transport;
    if (tunnel->is_websocket)
        ws_write(&transport->output, piece, !tunnel->faces_client);
    else
        byte_queue_add(&transport->output, piece.bytes);
    chain_end_set_backlog(carrier->end, transport->output.len);
    transport_wake(transport);
}

static void send_end(struct carrier *carrier, _unused_ const struct http_message *message)
{
    struct peer_transport *transport = tunnel_of(carrier)->transport;
    transport->shuts_down = true;
    transport_wake(transport);
}

static void pause_input(struct carrier *carrier)
{
    struct peer_transport *transport = tunnel_of(carrier)->transport;
    transport->is_paused = chain_end_is_paused(carrier->end);
    transport_wake(transport);
}

static uint16_t close_code(int status)
{
    if (status == 400)
        return CLOSE_PROTOCOL_ERROR;
    if (status == 413)
        return CLOSE_TOO_BIG;
    return status < 500 ? CLOSE_POLICY_VIOLATION : CLOSE_INTERNAL_ERROR;
}

static void release(struct carrier *carrier, const struct chain_end *end,
                    const struct refusal *cause)
{
    struct tunnel_carrier *tunnel = tunnel_of(carrier);
    bool explains = cause && tunnel->is_websocket && tunnel->faces_client && !end->sent_end;
    if (explains)
        ws_write_close(&tunnel->transport->output, close_code(cause->status), cause->sentence);
    if (explains || (end->sent_end && !cause))
        tunnel->ending = ENDING_CLEAN;
    else
        tunnel->ending = tunnel->faces_client ? ENDING_BREAK : ENDING_ABORT;
    transport_wake(tunnel->transport);
}

void tunnel_start(struct chain_end *end, struct peer_transport *transport)
{
    static const struct carrier_type type = {send_head, send_data, send_end, pause_input, release};
    static const struct transport_handlers handlers = {receive, advance, fail};

    struct tunnel_carrier *tunnel = xalloc(sizeof(*tunnel));
    tunnel->carrier.type = &type;
    tunnel->transport = transport;
    tunnel->is_websocket = end->filter.exchange->kind == EXCHANGE_WEBSOCKET;
    tunnel->frames.expects_mask = tunnel->faces_client = chain_end_is_client(end);
    chain_end_attach(end, &tunnel->carrier);
    transport_hand_over(transport, &handlers, tunnel);
    transport->is_paused = chain_end_is_paused(end);
}
