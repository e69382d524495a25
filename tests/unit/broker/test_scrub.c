/* No real value reaches the sandbox in a response, and nothing else in a response changes. */
#include <zlib.h>

#include "broker/auth_chain.h"
#include "support.h"

#define REAL "ghp_Zk3vQm8TxW2pLr7YbN5cHd9FsJ4gUe1aRt6K"
#define ODD "Zk3v+Qm8/TxW2pLr7YbN5c/Hd9FsJ4gU+e1aRt6K"
#define ASKS "GET https://api.test/\nAccept-Encoding: gzip, deflate, br, zstd"
#define GZIP "200\nContent-Encoding: gzip"
#define GZIP_BITS (MAX_WBITS + 16)

static const char *add(void **state, const char *real)
{
    return auth_chain_add(*state, "generic", real, "api.test", NULL)->decoy;
}

static struct auth_call *start(void **state, const char *request, const char *head)
{
    struct auth_call *call = auth_call(*state, "%s", request ?: "GET https://api.test/");
    auth_answer_head(call, head ?: "200", LENGTH_UNKNOWN);
    return call;
}

static void finish(void **state, struct auth_call *call)
{
    auth_answer_end(call);
    while (!call->response_ended && !call->refusal)
        auth_chain_turn(*state, true);
}

static void send_in_pieces(void **state, struct auth_call *call, struct slice bytes, size_t size)
{
    while (bytes.len)
        auth_answer_data(call, slice_take(&bytes, size));
    finish(state, call);
}

static void pack(struct buffer *out, int window_bits, struct slice data)
{
    z_stream stream = {.next_in = (Bytef *)data.data, .avail_in = data.len};
    assert_int_equal(deflateInit2(&stream, 1, Z_DEFLATED, window_bits, 8, 0), Z_OK);
    stream.avail_out = deflateBound(&stream, data.len);
    stream.next_out = (Bytef *)buffer_extend(out, stream.avail_out);
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    buffer_truncate(out, out->len - stream.avail_out);
    deflateEnd(&stream);
}

static void add_noise(struct buffer *out, size_t len)
{
    struct rng rng = {len};
    char *bytes = buffer_extend(out, len);
    for (size_t i = 0; i < len; i++)
        bytes[i] = (char)rng_next(&rng);
}

static const char *replaced(const char *text, char c, const char *by)
{
    const char *at = strchr(text, c);
    return at ? auth_text("%.*s%s%s", (int)(at - text), text, by, replaced(at + 1, c, by)) : text;
}

static const char *in_every_spelling(const char *value)
{
    _cleanup_(buffer_free) struct buffer hex = {0};
    for (const char *c = value; *c; c++)
        buffer_format(&hex, "%02x", *c);
    return auth_text("%s|x%s%sx|%s|%s|%s|%s|%s|%s|%s|%s|%s|%s", value, value, value,
                     auth_base64(value), auth_base64(auth_text(":%s", value)),
                     auth_base64(auth_text("u:%s and more", value)), auth_percent(value),
                     auth_percent(auth_percent(value)), replaced(value, '+', "%2B"),
                     replaced(value, '/', "\\/"), replaced(value, '+', "\\u002B"), hex.data, value);
}

static void every_spelling_becomes_the_decoy_wherever_the_body_is_divided(void **state)
{
    static const char *const values[] = {REAL, ODD, "k3vQm8TxW2", "Qm8TxW2pLr7YbN5c"};
    for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
        const char *expected = in_every_spelling(add(state, values[i]));
        struct slice body = slice_of(in_every_spelling(values[i]));
        for (size_t size = 1; size <= body.len; size++) {
            struct auth_call *call = start(state, NULL, NULL);
            send_in_pieces(state, call, body, size);
            assert_string_equal(call->body.data, expected);
        }
    }
}

static void random_values_are_found_at_every_offset(void **state)
{
    struct rng rng = {1};
    for (size_t i = 0; i < 100; i++) {
        char real[128], before[64];
        rng_text(&rng, real, 8 + rng_below(&rng, 100), ALNUM);
        rng_text(&rng, before, rng_below(&rng, 60), ALNUM " \n");
        const char *decoy = add(state, real);
        struct auth_call *call = start(state, NULL, NULL);
        send_in_pieces(state, call, slice_of(auth_text("%s%s", before, real)),
                       1 + rng_below(&rng, 90));
        assert_string_equal(call->body.data, auth_text("%s%s", before, decoy));
    }
}

static void headers_and_trailers_are_scrubbed(void **state)
{
    const char *decoy = add(state, ODD);
    struct auth_call *call =
        start(state, NULL, auth_text("302\nLocation: https://other.test/?k=%s", auth_percent(ODD)));
    fields_set(&call->exchange->response.trailers, "grpc-message", "bad key " ODD);
    finish(state, call);
    assert_holds(&call->head, auth_percent(decoy));
    assert_holds(&call->trailers, decoy);
}

static void a_rotated_value_stays_out_and_the_length_holds(void **state)
{
    struct auth_chain *chain = *state;
    struct brokered *key = auth_chain_add(chain, "generic", REAL, "api.test", NULL);
    auth_answer(auth_call(chain, "GET https://api.test/"), "200\n\nfirst");
    message_text_replace(&key->real, slice_of(ODD "longer"));
    chain->session.keyring.version++;
    struct auth_call *call = auth_call(chain, "GET https://api.test/");
    auth_answer(call, "200\n\n" REAL " " ODD "longer");
    assert_string_equal(call->body.data,
                        auth_text("%s %s%.6s", key->decoy, key->decoy, key->decoy));
}

/* Otherwise a server that echoes would tell the sandbox which of its guesses are close. */
static void a_part_of_a_value_is_treated_like_any_text(void **state)
{
    add(state, ODD);
    const char *guesses[] = {auth_text("%.39s", ODD), auth_text("%.9s", ODD), "Zk3v+Qm8X"};
    for (size_t i = 0; i < ARRAY_SIZE(guesses); i++) {
        struct auth_call *call = start(state, "GET https://other.test/", NULL);
        auth_answer_data(call, slice_of(guesses[i]));
        assert_int_equal(call->body.len, 0);
        auth_chain_turn(*state, true);
        assert_string_equal(buffer_text(&call->body), i ? guesses[i] : "");
        finish(state, call);
        assert_string_equal(call->body.data, guesses[i]);
    }
}

static void a_short_value_is_a_word_away_from_its_homes(void **state)
{
    add(state, "postgres");
    struct auth_call *call = auth_call(*state, "GET https://other.test/");
    auth_answer(call, "200\n\napt install postgres");
    assert_string_equal(call->body.data, "apt install postgres");
}

static void a_pause_within_a_value_shows_none_of_it(void **state)
{
    const char *decoy = add(state, REAL);
    struct auth_call *call = start(state, NULL, NULL);
    auth_answer_data(call, slice_of("tick"));
    auth_chain_turn(*state, true);
    assert_string_equal(call->body.data, "tick");
    auth_answer_data(call, (struct slice){REAL, 6});
    auth_chain_turn(*state, true);
    assert_string_equal(call->body.data, "tick");
    send_in_pieces(state, call, slice_from(slice_of(REAL), 6), SIZE_MAX);
    assert_string_equal(call->body.data, auth_text("tick%s", decoy));
}

static void the_end_of_a_message_is_never_kept_back(void **state)
{
#define BYTES(text)            \
    {                          \
        text, sizeof(text) - 1 \
    }
    static const struct {
        const char *type;
        struct slice message;
    } cases[] = {
        {"text/event-stream", BYTES("data: ghp_Zk3vQm\n\n")},
        {"application/json", BYTES("{\"text\":\"ghp_Zk3vQm\"}")},
        {"application/grpc+proto", BYTES("\0\0\0\0\x0aghp_Zk3vQm")},
        {"application/grpc", BYTES("\0\0\0\0\0")},
        {"application/vnd.amazon.eventstream", BYTES("\0\0\0\x0eghp_Zk3vQm")},
    };
    add(state, REAL);
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct auth_call *call =
            start(state, NULL, auth_text("200\nContent-Type: %s", cases[i].type));
        for (size_t cut = 0; cut < cases[i].message.len; cut++) {
            auth_answer_data(call, (struct slice){cases[i].message.data, cut});
            auth_answer_data(call, slice_from(cases[i].message, cut));
            assert_int_equal(call->body.len, (cut + 1) * cases[i].message.len);
        }
    }
}

static void a_websocket_message_passes_whole(void **state)
{
    const char *decoy = add(state, REAL);
    struct auth_call *call = start(state, NULL, "101");
    auth_answer_data(call, slice_of("key " REAL " ghp_Zk3v"));
    assert_string_equal(call->body.data, auth_text("key %s ghp_Zk3v", decoy));
}

static void a_compressed_grpc_message_is_decoded(void **state)
{
    const char *decoy = add(state, REAL);
    _cleanup_(buffer_free) struct buffer message = {0};
    buffer_add(&message, "\1\0\0\0\0", 5);
    pack(&message, GZIP_BITS, slice_of(REAL));
    message.data[4] = (char)(message.len - 5);
    struct auth_call *call =
        start(state, NULL, "200\nContent-Type: application/grpc\ngrpc-encoding: gzip");
    send_in_pieces(state, call, slice_of_buffer(&message), 3);
    assert_memory_equal(call->body.data, "\0\0\0\0\x28", 5);
    assert_string_equal(call->body.data + 5, decoy);

    call = start(state, NULL, "200\nContent-Type: application/grpc\ngrpc-encoding: snappy");
    send_in_pieces(state, call, slice_of_buffer(&message), 3);
    assert_int_equal(call->refusal, 502);
}

static void a_compressed_body_is_scrubbed_whether_or_not_it_was_asked_for(void **state)
{
    static const struct {
        const char *head;
        int window_bits;
    } codings[] = {{GZIP, GZIP_BITS},
                   {"200\nContent-Encoding: deflate", MAX_WBITS},
                   {"200\nContent-Encoding: identity, Deflate\nContent-MD5: x", -MAX_WBITS}};
    const char *expected = in_every_spelling(add(state, REAL));
    for (size_t i = 0; i < 2 * ARRAY_SIZE(codings); i++) {
        _cleanup_(buffer_free) struct buffer packed = {0};
        pack(&packed, codings[i / 2].window_bits, slice_of(in_every_spelling(REAL)));
        for (size_t size = 1; size < packed.len * 2; size *= 2) {
            struct auth_call *call = start(state, i % 2 ? ASKS : NULL, codings[i / 2].head);
            send_in_pieces(state, call, slice_of_buffer(&packed), size);
            assert_string_equal(call->head.data, "200\n");
            assert_string_equal(call->body.data, expected);
        }
    }
}

static void a_value_is_found_across_gzip_members(void **state)
{
    const char *decoy = add(state, REAL);
    _cleanup_(buffer_free) struct buffer packed = {0};
    pack(&packed, GZIP_BITS, (struct slice){REAL, 20});
    pack(&packed, GZIP_BITS, slice_from(slice_of(REAL), 20));
    struct auth_call *call = start(state, ASKS, GZIP);
    send_in_pieces(state, call, slice_of_buffer(&packed), SIZE_MAX);
    assert_string_equal(call->body.data, decoy);
}

static void an_archive_that_is_labelled_gzip_arrives_byte_for_byte(void **state)
{
    add(state, REAL);
    _cleanup_(buffer_free) struct buffer noise = {0}, packed = {0};
    add_noise(&noise, 1 << 20);
    pack(&packed, GZIP_BITS, slice_of_buffer(&noise));
    struct auth_call *call = auth_call(*state, "GET https://api.test/\nAccept-Encoding: identity");
    auth_answer_head(call, GZIP, (int64_t)packed.len);
    send_in_pieces(state, call, slice_of_buffer(&packed), 16384);
    assert_string_equal(call->head.data, GZIP "\n");
    assert_int_equal(call->length, packed.len);
    assert_memory_equal(call->body.data, packed.data, packed.len);

    /* Deflate stores noise as it is, so the value would show in what the client has had. */
    memcpy(noise.data + 900000, REAL, strlen(REAL));
    buffer_truncate(&packed, 0);
    pack(&packed, GZIP_BITS, slice_of_buffer(&noise));
    assert_holds(&packed, REAL);
    call = start(state, NULL, GZIP);
    send_in_pieces(state, call, slice_of_buffer(&packed), 16384);
    assert_int_equal(call->refusal, 502);
    assert_in_range(call->body.len, 1, 900000);
}

static void only_codings_that_can_be_read_are_asked_for(void **state)
{
    static const char *const cases[][2] = {
        {"br, zstd, gzip", "gzip"},    {"*", "gzip"},         {"gzip;q=0, br;q=0.5", "br"},
        {"compress, dcz", "identity"}, {"*;q=0", "identity"}, {"gzip\nRange: bytes=9-", "identity"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_holds(
            &auth_call(*state, "GET https://api.test/\nAccept-Encoding: %s", cases[i][0])->sent,
            auth_text("Accept-Encoding: %s\n", cases[i][1]));
}

static void a_coding_that_cannot_be_read_is_no_way_round(void **state)
{
    static const char *const heads[] = {"200\nContent-Encoding: compress", GZIP ", gzip",
                                        GZIP "\nContent-Encoding: br", GZIP,
                                        "206\nContent-Encoding: gzip"};
    const char *request = auth_text(ASKS "\nAuthorization: %s", add(state, REAL));
    for (size_t i = 0; i < ARRAY_SIZE(heads); i++) {
        struct auth_call *call = start(state, request, heads[i]);
        send_in_pieces(state, call, slice_of("unreadable\n"), SIZE_MAX);
        assert_int_equal(call->refusal, 502);
        assert_int_equal(call->body.len, 0);
    }
}

static void a_mislabelled_file_passes_if_no_credential_was_sent(void **state)
{
    static const char *const heads[] = {"200\nContent-Encoding: compress\n", GZIP "\n"};
    const char *decoy = add(state, REAL);
    for (size_t i = 0; i < ARRAY_SIZE(heads); i++) {
        struct auth_call *call = start(state, NULL, heads[i]);
        send_in_pieces(state, call, slice_of("plain " REAL), 10);
        assert_string_equal(call->head.data, heads[i]);
        assert_string_equal(call->body.data, auth_text("plain %s", decoy));
    }
}

static void compressed_data_that_is_cut_short_does_not_end_cleanly(void **state)
{
    _cleanup_(buffer_free) struct buffer packed = {0};
    pack(&packed, GZIP_BITS, slice_of("some text\n"));
    struct auth_call *call = start(state, ASKS, GZIP);
    send_in_pieces(state, call, (struct slice){packed.data, packed.len - 1}, SIZE_MAX);
    assert_int_equal(call->refusal, 502);
}

static void a_body_is_decoded_only_as_fast_as_the_client_reads(void **state)
{
    add(state, REAL);
    _cleanup_(buffer_free) struct buffer zeros = {0}, packed = {0};
    memset(buffer_extend(&zeros, 4 << 20), 0, 4 << 20);
    pack(&packed, GZIP_BITS, slice_of_buffer(&zeros));
    struct auth_call *call = start(state, ASKS, GZIP);
    call->room = 100000;
    auth_answer_data(call, slice_of_buffer(&packed));
    auth_answer_end(call);
    auth_chain_turn(*state, false);
    assert_true(call->is_paused);
    assert_in_range(call->body.len, call->room, call->room + 16384);

    exchange_resume(call->exchange, FLOW_RESPONSE);
    assert_true(call->is_paused);
    while (!call->response_ended)
        auth_chain_turn(*state, true);
    assert_int_equal(call->body.len, zeros.len);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        AUTH_TEST(every_spelling_becomes_the_decoy_wherever_the_body_is_divided),
        AUTH_TEST(random_values_are_found_at_every_offset),
        AUTH_TEST(headers_and_trailers_are_scrubbed),
        AUTH_TEST(a_rotated_value_stays_out_and_the_length_holds),
        AUTH_TEST(a_part_of_a_value_is_treated_like_any_text),
        AUTH_TEST(a_short_value_is_a_word_away_from_its_homes),
        AUTH_TEST(a_pause_within_a_value_shows_none_of_it),
        AUTH_TEST(the_end_of_a_message_is_never_kept_back),
        AUTH_TEST(a_websocket_message_passes_whole),
        AUTH_TEST(a_compressed_grpc_message_is_decoded),
        AUTH_TEST(a_compressed_body_is_scrubbed_whether_or_not_it_was_asked_for),
        AUTH_TEST(a_value_is_found_across_gzip_members),
        AUTH_TEST(an_archive_that_is_labelled_gzip_arrives_byte_for_byte),
        AUTH_TEST(only_codings_that_can_be_read_are_asked_for),
        AUTH_TEST(a_coding_that_cannot_be_read_is_no_way_round),
        AUTH_TEST(a_mislabelled_file_passes_if_no_credential_was_sent),
        AUTH_TEST(compressed_data_that_is_cut_short_does_not_end_cleanly),
        AUTH_TEST(a_body_is_decoded_only_as_fast_as_the_client_reads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
