#include "broker/http/wire/carrier.h"

#include "base/text.h"
#include "broker/http/io/transport.h"

static enum flow_direction inbound(const struct chain_end *end)
{
    return chain_end_is_client(end) ? FLOW_REQUEST : FLOW_RESPONSE;
}

static enum flow_direction outbound(const struct chain_end *end)
{
    return chain_end_is_client(end) ? FLOW_RESPONSE : FLOW_REQUEST;
}

static void note_activity(struct chain_end *end)
{
    end->last_active = end->filter.exchange->session->transports->now;
}

bool exchange_is_tunnel(const struct exchange *exchange)
{
    return exchange->kind == EXCHANGE_RELAY ||
           (exchange->kind == EXCHANGE_WEBSOCKET && exchange->response.status == 101);
}

bool response_has_body(const struct http_message *request, int status)
{
    return status >= 200 && status != 204 && status != 304 && !text_equal(request->method, "HEAD");
}

static int64_t body_length(const struct http_message *message)
{
    return message->is_whole ? (int64_t)message->body.len : message->length;
}

int64_t chain_end_stated_length(const struct chain_end *end, const struct http_message *message)
{
    int64_t length = body_length(message);
    if (chain_end_is_client(end))
        return message->status < 200 || message->status == 204 ? LENGTH_UNKNOWN : length;
    bool is_stated = length || exchange_client(end->filter.exchange)->states_length ||
                     slice_is_any(slice_of(message->method), "POST|PUT|PATCH");
    return is_stated ? length : LENGTH_UNKNOWN;
}

void chain_end_attach(struct chain_end *end, struct carrier *carrier)
{
    end->carrier = carrier;
    carrier->end = end;
    note_activity(end);
}

struct chain_end *carrier_detach(struct carrier *carrier)
{
    struct chain_end *end = take_ptr(carrier->end);
    if (end) {
        end->carrier = NULL;
        chain_end_set_backlog(end, 0);
    }
    return end;
}

void chain_end_release(struct chain_end *end, const struct refusal *cause)
{
    struct carrier *carrier = end->carrier;
    if (carrier)
        carrier->type->release(carrier, carrier_detach(carrier), cause);
}

void chain_end_send_head(struct chain_end *end, const struct http_message *message)
{
    const struct exchange *exchange = end->filter.exchange;
    bool is_tunnel = exchange->kind == EXCHANGE_RELAY || message->status == 101 ||
                     (exchange->kind == EXCHANGE_WEBSOCKET && !chain_end_is_client(end));
    end->sent_end = false;
    end->sends_body = is_tunnel || !chain_end_is_client(end) ||
                      response_has_body(&exchange->request, message->status);
    end->owed = is_tunnel || !end->sends_body ? LENGTH_UNKNOWN : body_length(message);
    note_activity(end);
    end->carrier->type->send_head(end->carrier, message);
    if (message->is_whole && !is_tunnel)
        chain_end_send_data(end, (struct data_piece){.bytes = slice_of_buffer(&message->body)});
}

/* A filter's mistake must not let the peer read a body's bytes as the next message. */
static void refuse_wrong_length(struct chain_end *end)
{
    exchange_refusef(end->filter.exchange, 502, "internal",
                     "A body's length changed on its way through the broker.");
}

void chain_end_send_data(struct chain_end *end, struct data_piece piece)
{
    if (!end->carrier || !end->sends_body || (piece.type == PIECE_BYTES && !piece.bytes.len))
        return;
    if (end->owed != LENGTH_UNKNOWN) {
        if (piece.bytes.len > (uint64_t)end->owed) {
            refuse_wrong_length(end);
            return;
        }
        end->owed -= (int64_t)piece.bytes.len;
    }
    note_activity(end);
    end->carrier->type->send_data(end->carrier, piece);
}

void chain_end_send_end(struct chain_end *end, const struct http_message *message)
{
    if (!end->carrier)
        return;
    if (end->owed > 0) {
        refuse_wrong_length(end);
        return;
    }
    end->sent_end = true;
    end->carrier->type->send_end(end->carrier, message);
}

void chain_end_set_backlog(struct chain_end *end, size_t backlog)
{
    bool was_full = end->backlog >= BACKLOG_FULL, is_full = backlog >= BACKLOG_FULL;
    if (backlog < end->backlog)
        note_activity(end);
    end->backlog = backlog;
    if (is_full && !was_full)
        exchange_pause(end->filter.exchange, outbound(end));
    else if (was_full && !is_full)
        exchange_resume(end->filter.exchange, outbound(end));
}

void chain_end_receive_data(struct chain_end *end, struct data_piece piece)
{
    note_activity(end);
    filter_pass_data(&end->filter, inbound(end), piece);
}

void chain_end_receive_end(struct chain_end *end, struct http_fields *trailers)
{
    struct exchange *exchange = end->filter.exchange;
    bool is_client = chain_end_is_client(end);
    if (trailers && trailers->count) {
        (is_client ? &exchange->request : &exchange->response)->trailers = *trailers;
        *trailers = (struct http_fields){0};
    }
    end->received_end = true;
    note_activity(end);
    if (!is_client && !exchange_is_tunnel(exchange))
        chain_end_release(end, NULL);
    filter_pass_end(&end->filter, inbound(end));
}

bool chain_end_is_paused(const struct chain_end *end)
{
    /* After the end nothing can pass, and only by reading does a carrier notice a hang-up. */
    return end && !end->received_end && end->filter.exchange->pauses[inbound(end)];
}

void chain_end_pause(struct http_filter *filter, _unused_ bool paused)
{
    struct chain_end *end = chain_end_of(filter);
    note_activity(end);
    if (end->carrier)
        end->carrier->type->pause(end->carrier);
}

void chain_end_lose_client(struct chain_end *end)
{
    struct exchange *exchange = end->filter.exchange;
    end->has_hung_up = true;
    note_activity(end);
    if (end->received_end && exchange_is_tunnel(exchange))
        chain_end_finish(end);
    else if (!end->received_end || exchange->responding)
        exchange_close(exchange);
}

void chain_end_finish(struct chain_end *end)
{
    struct exchange *exchange = end->filter.exchange;
    end->is_done = true;
    if (exchange_client(exchange)->is_done && exchange_upstream(exchange)->is_done)
        exchange_close(exchange);
}
