/* Where a real value goes into a request, where it does not, and how requests are signed again. */
#include "broker/auth/signed_chunks.h"
#include "broker/auth_chain.h"
#include "support.h"

#define REAL "Zk3v+Qm8/TxW2pLr7YbN5cHd9FsJ4gUe"
#define FORM "Content-Type: application/x-www-form-urlencoded\n\n"
#define JSON "Content-Type: application/json; charset=utf-8\n\n"
#define MULTIPART(boundary) "Content-Type: multipart/form-data; boundary=" boundary "\n\n"
#define PART(rest) "--b\r\nContent-Disposition: form-data; name=" rest "\r\n"
#define PLACES                                                                      \
    "header:authorization header:*key header:cookie header:sec-websocket-protocol " \
    "header:x-ms-copy-source query:key body:password body:refresh_token"

/* In a template, $ is the value, ^ the value percent-encoded, and <TEXT> that text in base64. */
static const char *fill(const char *template, const char *value)
{
    _cleanup_(buffer_free) struct buffer out = {0};
    for (struct slice rest = slice_of(template); rest.len;) {
        char c = *slice_take(&rest, 1).data;
        if (c == '<') {
            struct slice inner = slice_cut(&rest, '>');
            buffer_add_text(
                &out, auth_base64(fill(auth_text("%.*s", (int)inner.len, inner.data), value)));
        } else if (c == '$' || c == '^') {
            buffer_add_text(&out, c == '$' ? value : auth_percent(value));
        } else {
            buffer_add_char(&out, c);
        }
    }
    return auth_text("%s", out.data);
}

/* What the destination gets, if the request is sent as it stands. */
static const char *as_sent(const char *request)
{
    const char *target = strchr(strstr(request, "://") + strlen("://"), '/');
    return auth_text("%.*s %s%s", (int)strcspn(request, " "), request, target,
                     strstr(request, "\n\n") ? "" : "\n\n");
}

static void a_decoy_is_swapped_in_its_places(void **state)
{
    static const char *const requests[] = {
        "GET https://api.test/\nAuthorization: Bearer $",
        "GET https://api.test/\nauthorization: token $",
        "GET https://api.test/\nAuthorization: $",
        "GET https://api.test/\nAuthorization: Token token=\"$\"",
        "GET https://api.test/\nAuthorization: Basic <x-access-token:$>",
        "GET https://api.test/\nAuthorization: Basic <$:>",
        "GET https://api.test/\nAuthorization: Basic <client:^>",
        "GET https://api.test/\nAuthorization: Bearer <$>",
        "GET https://api.test/\nX-Api-Key: $\nAuthorization: Bearer $",
        "GET https://api.test/\nCookie: a=b; session=^; c=d",
        "GET https://api.test/\nSec-WebSocket-Protocol: realtime, insecure-api-key.$",
        "PUT https://api.test/b\nx-ms-copy-source: https://api.test/a?sig=^",
        "GET https://api.test/v1?alt=sse&key=^&b=%20",
        "GET https://api.test/v1?k%65y=^",
        /* NOLINTNEXTLINE(bugprone-suspicious-missing-comma) */
        "POST https://api.test/oauth/token\n" FORM "grant_type=refresh_token&refresh_token=^",
        "POST https://api.test/oauth/token/\n" JSON "{\"n\": 1.10, \"refresh_token\" :\"$\" }",
        "POST https://api.test/any\n" JSON "{\"a\":{\"b\":\"\\\"}\"},\"password\":\"$\"}",
        "POST https://api.test/login\n" FORM "{\"password\": \"$\"}",
        "POST https://api.test/any\n" MULTIPART("b") PART("\"ref\"\r\n\r\nmain")
            PART("\"password\"\r\n\r\n$") "--b--\r\n",
        "GET http://localhost:8080/\nAuthorization: Bearer $",
        "GET http://plain.test/\nAuthorization: Bearer $",
        "GET http://port.test:8080/\nAuthorization: Bearer $",
    };
    const struct brokered *key = auth_chain_add(
        *state, "generic", REAL, "api.test localhost http://plain.test port.test:8080", PLACES);
    for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
        struct auth_call *call = auth_call(*state, "%s", fill(requests[i], key->decoy));
        assert_string_equal(buffer_text(&call->sent), as_sent(fill(requests[i], REAL)));
        assert_int_equal(call->exchange->logins.count, 1);
        auth_answer(call, "204\n\n");
    }
}

static void a_decoy_anywhere_else_passes_as_it_is(void **state)
{
    static const char *const requests[] = {
        "GET https://other.test/\nAuthorization: Bearer $",
        "GET https://api.test.other.test/?key=^",
        "GET https://api.test/\nUser-Agent: $",
        "GET https://api.test/\nUser-Agent: Basic <user:$>",
        "GET https://api.test/\nAuthorization: Bearer x$",
        "GET https://api.test/\nAuthorization: Bearer $0",
        "PUT https://api.test/\nx-amz-meta-key: $",
        "PUT https://api.test/b\nx-ms-copy-source: https://other.test/a?sig=^",
        "PUT https://api.test/b\nx-ms-copy-source: https://api.test@other.test/a?sig=^",
        "TRACE https://api.test/\nAuthorization: Bearer $",
        "GET https://api.test/$",
        "GET https://api.test/?q=^",
        "GET https://api.test/?key=x^",
        "POST https://api.test/gists\n" JSON "{\"content\":\"$\"}",
        "POST https://api.test/gists\n" JSON "{\"files\":{\"password\":\"$\"}}",
        "POST https://api.test/gists\n" JSON "{\"password\":\"it is $\"}",
        "POST https://api.test/gists\n" JSON "{\"a\":\"\\\",\\\"password\\\":\\\"$\"}",
        "POST https://api.test/gists\n" JSON "[{\"password\":\"$\"}]",
        "POST https://api.test/gists\n" JSON "{\"password\":\"$\"} and more",
        "POST https://api.test/gists\n" FORM "{\"content\":\"&password=^&\"}",
        "POST https://api.test/gists\nContent-Type: text/plain\n\npassword=^",
        "POST https://api.test/gists\n" FORM "{\"a\":\"&content=\",\"password\":\"$\"}",
        "POST https://api.test/\n" MULTIPART("b")
            PART("\"password\"; filename=\"a\"\r\n\r\n$") "--b--",
        "POST https://api.test/\n" MULTIPART("a") PART("\"password\"\r\n\r\n$") "--b--",
        "POST https://api.test/\n" MULTIPART("b; boundary=a") PART("\"password\"\r\n\r\n$") "--b--",
        "POST https://api.test/\n" MULTIPART("b")
            PART("\"file\"\r\n\r\nx" PART("\"password\"\r\n\r\n$")) "--b--",
        "PUT https://api.test/token\n" JSON "{\"password\":\"$\"}",
        "POST https://api.test/upload/files?name=token\n" JSON "{\"refresh_token\":\"$\"}",
        "POST https://api.anthropic.com/v1/messages\n" JSON "{\"password\":\"$\"}",
    };
    const struct brokered *key =
        auth_chain_add(*state, "generic", REAL, "api.test api.anthropic.com", PLACES);
    for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
        const char *request = fill(requests[i], key->decoy);
        struct auth_call *call = auth_call(*state, "%s", request);
        assert_string_equal(buffer_text(&call->sent), as_sent(request));
        assert_int_equal(call->exchange->logins.count, 0);
    }
}

static void only_the_place_is_swapped_when_a_decoy_is_in_several(void **state)
{
    const char *decoy = auth_chain_add(*state, "generic", REAL, "api.test", PLACES)->decoy;
    struct auth_call *call =
        auth_call(*state, "POST https://api.test/?q=%s\nX-Api-Key: %s\n" JSON "{\"text\":\"%s\"}",
                  decoy, decoy, decoy);
    assert_string_equal(
        call->sent.data,
        auth_text("POST /?q=%s\nX-Api-Key: " REAL "\n" JSON "{\"text\":\"%s\"}", decoy, decoy));
}

static void a_login_of_unknown_length_is_swapped(void **state)
{
    const char *decoy = auth_chain_add(*state, "generic", REAL, "api.test", PLACES)->decoy;
    struct auth_call *call = auth_call(
        *state, "POST https://api.test/token\nTransfer-Encoding: chunked\n" FORM "refresh_token=%s",
        decoy);
    assert_holds(&call->sent, auth_percent(REAL));
}

static void a_kind_without_places_has_the_usual_ones(void **state)
{
    const char *decoy = auth_chain_add(*state, "generic", REAL, "api.test", "")->decoy;
    assert_holds(&auth_call(*state, "GET https://api.test/\nX-Auth-Token: %s", decoy)->sent, REAL);
    assert_lacks(&auth_call(*state, "GET https://api.test/\nReferer: %s", decoy)->sent, REAL);
    assert_lacks(
        &auth_call(*state, "POST https://api.test/\n" JSON "{\"API_TOKEN\":\"%s\"}", decoy)->sent,
        REAL);
}

static void a_workloads_token_is_traded_at_a_login(void **state)
{
    const char *decoy = auth_chain_add(*state, "kubernetes", REAL, "vault.test", NULL)->decoy;
    const char *body = auth_text(JSON "{\"jwt\":\"%s\"}", decoy);
    assert_holds(&auth_call(*state, "POST https://vault.test/v1/auth/k/login\n%s", body)->sent,
                 REAL);
    assert_lacks(&auth_call(*state, "POST https://vault.test/v1/secret/a\n%s", body)->sent, REAL);
}

static void a_secret_path_is_swapped(void **state)
{
    const char *path = "/services/T04K7R2QX9L/B06M3W8ZD1V/q8Zr2LmXv5TnB7cWd3KsY9Hp";
    const struct brokered *hook = auth_chain_add(
        *state, "slack-webhook", auth_text("https://hooks.slack.com%s", path), "*.slack.com", NULL);
    assert_string_equal(auth_call(*state, "POST %s?a=b", hook->decoy)->sent.data,
                        auth_text("POST %s?a=b\n\n", path));
}

static void a_value_cannot_break_out_of_its_field(void **state)
{
    struct brokered *key = auth_chain_add(*state, "generic", REAL, "api.test", PLACES);
    message_text_replace(&key->real, slice_of("a\"b&c\r\nX: y"));
    assert_lacks(&auth_call(*state, "GET https://api.test/\nX-Key: %s", key->decoy)->sent, "X: y");
    assert_holds(&auth_call(*state, "GET https://api.test/?key=%s", key->decoy)->sent,
                 "?key=a%22b%26c%0D%0AX%3A%20y\n");
    assert_holds(
        &auth_call(*state, "POST https://api.test/\n" JSON "{\"password\":\"%s\"}", key->decoy)
             ->sent,
        "\"a\\u0022b&c\\u000d\\u000aX: y\"}");
}

static void no_real_value_goes_over_plain_http(void **state)
{
    static const char *const origins[] = {"api.test", "api.test:443", "tls.test:8443",
                                          "url.test:8080", "plain.test:8080"};
    const struct brokered *key = auth_chain_add(
        *state, "generic", REAL,
        "api.test tls.test:8443 https://url.test:8080 plain.test http://plain.test:80", PLACES);
    for (size_t i = 0; i < ARRAY_SIZE(origins); i++) {
        struct auth_call *call =
            auth_call(*state, "GET http://%s/\nX-Key: %s", origins[i], key->decoy);
        assert_int_equal(call->refusal, 403);
        assert_int_equal(call->sent.len, 0);
    }
}

/*
 * The keys and signatures below are AWS's published examples: the SigV4 test suite, and the S3
 * manual's pages on presigned URLs and chunked uploads.
 */
#define SUITE_KEY "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY"
#define SUITE_URL "https://example.amazonaws.com"
#define SUITE_SCOPE "AKIDEXAMPLE/20150830/us-east-1/service/aws4_request"
#define S3_KEY "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"
#define S3_SCOPE "AKIDEXAMPLE/20130524/us-east-1/s3/aws4_request"
#define NO_SIGNATURE "0000000000000000000000000000000000000000000000000000000000000000"

static struct brokered *add_aws_key(struct auth_chain *chain, const char *real)
{
    struct brokered *key = auth_chain_add(chain, "aws", real, "*.amazonaws.com", NULL);
    key->key_id = xstrdup("AKIDEXAMPLE");
    return key;
}

/* Fills in the blank signature of a request, as a client with this key would. */
static const char *signed_with(struct auth_chain *chain, const char *key, const char *request)
{
    struct auth_call *call = auth_call(chain, "%s", request);
    struct http_message *message = &call->exchange->request;
    _cleanup_(sigv4_free) struct sigv4 signature = {0};
    assert_int_equal(call->exchange->logins.count, 0);
    assert_int_equal(sigv4_parse(&signature, message), 0);
    sigv4_sign(&signature, message, key);
    const char *blank = strstr(request, NO_SIGNATURE);
    return auth_text("%.*s%s%s", (int)(blank - request), request, signature.signature.data,
                     blank + SHA256_HEX_LEN);
}

static const char *suite_request(const char *start, const char *names, const char *body)
{
    return auth_text("%s\nX-Amz-Date: 20150830T123600Z\nAuthorization: AWS4-HMAC-SHA256 "
                     "Credential=" SUITE_SCOPE ", SignedHeaders=%s, Signature=" NO_SIGNATURE
                     "\n\n%s",
                     start, names ?: "host;x-amz-date", body ?: "");
}

static void requests_are_signed_as_in_the_test_suite(void **state)
{
    static const struct {
        const char *start, *signature, *names, *body;
    } cases[] = {
        {"GET " SUITE_URL "/",
         .signature = "5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31"},
        {"GET " SUITE_URL "/?Param2=value2&Param1=value1",
         .signature = "b97d918cfa904a5beff61c982a1b6f458b799221646efd99d3219ec94cdf2500"},
        {"GET " SUITE_URL "/?Param-3=Value3&Param=Value2&%E1%88%B4=Value1",
         .signature = "371d3713e185cc334048618a97f809c9ffe339c62934c032af5a0e595648fcac"},
        {"GET " SUITE_URL "//example//",
         .signature = "9a624bd73a37c9a373b5312afbebe7a714a789de108f0bdfe846570885f57e84"},
        {"GET " SUITE_URL "/\xe1\x88\xb4",
         .signature = "8318018e0b0f223aa2bbf98705b62bb787dc9c0e678f255a891fd03141be5d85"},
        {"GET " SUITE_URL "/?\xe1\x88\xb4=bar",
         .signature = "2cdec8eed098649ff3a119c94853b13c643bcf08f8b0a1d91e12c9027818dd04"},
        {"GET " SUITE_URL "/\nMy-Header1: value2\nMy-Header1: value2\nMy-Header1: value1",
         .signature = "c9d5ea9f3f72853aea855b47ea873832890dbdd183b4468f858259531a5138ea",
         "host;my-header1;x-amz-date"},
        {"GET " SUITE_URL "/\nMy-Header1:  value1\nMy-Header2: \"a   b   c\"",
         .signature = "acc3ed3afb60bb290fc8d2dd0098b9911fcaa05412b367055dee359757a9c736",
         "host;my-header1;my-header2;x-amz-date"},
        {"POST " SUITE_URL "/\nContent-Type: application/x-www-form-urlencoded\n"
         "x-amz-content-sha256: 9095672bbd1f56dfc5b65f3e153adc8731a4a654192329106275f4c7b24d0b6e",
         "d3875051da38690788ef43de4db0d8f280229d82040bfac253562e56c3f20e0b",
         "content-length;content-type;host;x-amz-content-sha256;x-amz-date", "Param1=value1"},
    };
    const char *decoy = add_aws_key(*state, SUITE_KEY)->decoy;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const char *request = suite_request(cases[i].start, cases[i].names, cases[i].body);
        assert_holds(&auth_call(*state, "%s", signed_with(*state, decoy, request))->sent,
                     cases[i].signature);
    }
}

static void a_presigned_url_is_signed_again(void **state)
{
    const char *decoy = add_aws_key(*state, SUITE_KEY)->decoy;
    const char *query = "/?X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential=AKIDEXAMPLE%2F20150830"
                        "%2Fus-east-1%2Fservice%2Faws4_request&X-Amz-Date=20150830T123600Z"
                        "&X-Amz-SignedHeaders=host&X-Amz-Expires=3600&X-Amz-Signature=";
    const char *request = auth_text("GET " SUITE_URL "%s" NO_SIGNATURE, query);
    assert_string_equal(
        auth_call(*state, "%s", signed_with(*state, decoy, request))->sent.data,
        auth_text("GET %se93c787ed7f371d5c6b165c1b38ede9550f4dce4144713e844b25b7192d3865d\n\n",
                  query));
}

static void a_key_with_no_known_id_is_told_by_its_signature(void **state)
{
    auth_chain_add(*state, "s3-client", S3_KEY, "*.amazonaws.com", NULL);
    const char *decoy =
        auth_chain_add(*state, "s3-client", SUITE_KEY, "*.amazonaws.com", "")->decoy;
    const char *request = suite_request("GET " SUITE_URL "/", NULL, NULL);
    assert_holds(&auth_call(*state, "%s", signed_with(*state, decoy, request))->sent, "5fa00fa315");
}

static void nothing_else_is_signed(void **state)
{
    const char *decoy = add_aws_key(*state, SUITE_KEY)->decoy;
    const char *requests[] = {
        signed_with(*state, S3_KEY, suite_request("GET " SUITE_URL "/", NULL, NULL)),
        signed_with(*state, decoy, suite_request("GET https://other.test/", NULL, NULL)),
        suite_request("GET " SUITE_URL "/", "x-amz-date;x-missing", NULL),
    };
    for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
        assert_string_equal(auth_call(*state, "%s", requests[i])->sent.data, as_sent(requests[i]));
    assert_int_equal(auth_call(*state,
                               "GET " SUITE_URL "/\nX-Amz-Date: 20150830T123600Z\n"
                               "Authorization: AWS4-ECDSA-P256-SHA256 Credential=AKIDEXAMPLE"
                               "/20150830/s3/aws4_request, SignedHeaders=host, Signature=1")
                         ->refusal,
                     501);
}

static void a_signed_header_that_is_not_passed_on_is_left_out(void **state)
{
    add_aws_key(*state, SUITE_KEY);
    const char *request = suite_request("GET " SUITE_URL "/\nTransfer-Encoding: chunked",
                                        "host;transfer-encoding;x-amz-date", NULL);
    assert_holds(&auth_call(*state, "%s", request)->sent, "=host;x-amz-date, Signature=5fa00fa315");
}

static const char *chunked_body(const char *const signatures[3], const char *trailer)
{
    static char data[65536 + 1];
    memset(data, 'a', sizeof(data) - 1);
    return auth_text("10000;chunk-signature=%s\r\n%s\r\n400;chunk-signature=%s\r\n%.1024s\r\n"
                     "0;chunk-signature=%s\r\n%s\r\n",
                     signatures[0], data, signatures[1], data, signatures[2], trailer);
}

static struct auth_call *upload(struct auth_chain *chain, bool has_trailer, const char *body)
{
    const char *request = auth_text(
        "PUT https://s3.amazonaws.com/examplebucket/chunkObject.txt\n"
        "x-amz-date: 20130524T000000Z\nx-amz-storage-class: REDUCED_REDUNDANCY\n"
        "Content-Encoding: aws-chunked\nx-amz-decoded-content-length: 66560\n"
        "x-amz-content-sha256: STREAMING-AWS4-HMAC-SHA256-PAYLOAD%s\n"
        "Authorization: AWS4-HMAC-SHA256 Credential=" S3_SCOPE ",SignedHeaders=content-encoding;%s"
        "host;x-amz-content-sha256;x-amz-date;x-amz-decoded-content-length;x-amz-storage-class%s,"
        "Signature=" NO_SIGNATURE "\n\n%s",
        has_trailer ? "-TRAILER\nx-amz-trailer: x-amz-checksum-crc32c" : "",
        has_trailer ? "" : "content-length;", has_trailer ? ";x-amz-trailer" : "", body);
    const char *decoy = chain->session.keyring.credentials.items[0]->decoy;
    return auth_call(chain, "%s", signed_with(chain, decoy, request));
}

static void each_chunk_and_the_trailer_are_signed_again(void **state)
{
    static const char *const blank[] = {NO_SIGNATURE, NO_SIGNATURE, NO_SIGNATURE};
    static const char *const plain[] = {
        "ad80c730a21e5b8d04586a2213dd63b9a0e99e0e2307b0ade35a65485a288648",
        "0055627c9e194cb4542bae2aa5492e3c1575bbb81b612b7d234b86a503ef5497",
        "b6c6ea8a5354eaf15b3cb7646744f4275b71ea724fed81ceb9323e279d449df9"};
    static const char *const trailed[] = {
        "b474d8862b1487a5145d686f57f013e54db672cee1c953b3010fb58501ef5aa2",
        "1c1344b170168f8e65b41376b44b20fe354e373826ccbbe2c1d40a8cae51e5c7",
        "2ca2aba2005185cf7159c6277faf83795951dd77a3a99e6e65d5c9f85863f992"};
    add_aws_key(*state, S3_KEY);
    struct auth_call *call = upload(*state, false, chunked_body(blank, ""));
    assert_holds(&call->sent, "4f232c4386841ef735655705268965c44a0e4690baa4adea153f7db9fa80a0a9");
    assert_true(!strcmp(strstr(call->sent.data, "\n\n") + 2, chunked_body(plain, "")));
    assert_true(call->request_ended);

#define TRAILER(signature) \
    "x-amz-checksum-crc32c:sOO8/Q==\r\nx-amz-trailer-signature:" signature "\r\n"
    call = upload(*state, true, chunked_body(blank, TRAILER(NO_SIGNATURE)));
    const char *body = chunked_body(
        trailed, TRAILER("d81f82fc3505edab99d459891051a732e8730629a2e4a59689829ca17fe2e435"));
    assert_true(!strcmp(strstr(call->sent.data, "\n\n") + 2, body));
    assert_true(call->request_ended);
}

static void a_malformed_chunked_body_is_refused(void **state)
{
    static const struct {
        const char *body;
        int status;
    } cases[] = {
        {"1\r\na\r\n0\r\n\r\n", 400},
        {"1;chunk-signature=00\r\na\r\n", 400},
        {"1;chunk-signature=" NO_SIGNATURE "\r\nabc", 400},
        {"1;chunk-signature=" NO_SIGNATURE "\r\na\r\n", 400},
        {"0;chunk-signature=" NO_SIGNATURE "\r\nx-amz-trailer-signature:0\r\n\r\n", 400},
        {"ffffffffffffffffff;chunk-signature=" NO_SIGNATURE "\r\n", 413},
    };
    add_aws_key(*state, S3_KEY);
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct auth_call *call = upload(*state, false, cases[i].body);
        assert_int_equal(call->refusal, cases[i].status);
        assert_false(call->request_ended);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        AUTH_TEST(a_decoy_is_swapped_in_its_places),
        AUTH_TEST(a_decoy_anywhere_else_passes_as_it_is),
        AUTH_TEST(only_the_place_is_swapped_when_a_decoy_is_in_several),
        AUTH_TEST(a_login_of_unknown_length_is_swapped),
        AUTH_TEST(a_kind_without_places_has_the_usual_ones),
        AUTH_TEST(a_workloads_token_is_traded_at_a_login),
        AUTH_TEST(a_secret_path_is_swapped),
        AUTH_TEST(a_value_cannot_break_out_of_its_field),
        AUTH_TEST(no_real_value_goes_over_plain_http),
        AUTH_TEST(requests_are_signed_as_in_the_test_suite),
        AUTH_TEST(a_presigned_url_is_signed_again),
        AUTH_TEST(a_key_with_no_known_id_is_told_by_its_signature),
        AUTH_TEST(nothing_else_is_signed),
        AUTH_TEST(a_signed_header_that_is_not_passed_on_is_left_out),
        AUTH_TEST(each_chunk_and_the_trailer_are_signed_again),
        AUTH_TEST(a_malformed_chunked_body_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
