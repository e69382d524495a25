/* A token that a server issues is a decoy in the sandbox, and works where its parent does. */
#include "broker/auth/document.h"
#include "broker/auth/issued.h"
#include "broker/auth_chain.h"
#include "support.h"

#define FIRST "rt_Zk3vQm8TxW2pLr7YbN5cHd9FsJ4gUe1a"
#define SECOND_TOKEN "rt_Hs6Dq1XwP9nVb4LzK7mCy2TfR8jGa5EuWo3i"
#define ACCESS "at_Bn7Mq2XcV9zLk4JhG6fDs1ApW8eRt5Yu"
#define OLD_ACCESS "at_Pw4Er8TyU2iOa6SdF1gHj9KlZ3xCv7Bn"
#define JSON "Content-Type: application/json\n\n"
#define ROTATED "200\n\n{\"access_token\": \"" ACCESS "\", \"refresh_token\":\"" SECOND_TOKEN "\"}"

static struct brokered *add(void **state, const char *label, const char *real)
{
    struct brokered *token = auth_chain_add(*state, "anthropic", real, "auth.test api.test", NULL);
    token->label = xstrdup(label);
    return token;
}

static struct auth_call *refresh(void **state, const struct brokered *token)
{
    return auth_call(*state,
                     "POST https://auth.test/v1/oauth/token\n" JSON
                     "{\"grant_type\":\"refresh_token\",\"refresh_token\":\"%s\"}",
                     token->decoy);
}

static const char *field_of(const struct auth_call *call, enum document_syntax syntax,
                            const char *name)
{
    _cleanup_(buffer_free) struct buffer value = {0};
    assert_true(document_find(syntax, slice_of_buffer(&call->body), name, &value));
    return auth_text("%s", value.data);
}

static bool works_at(void **state, const char *host, const char *decoy, const char *real)
{
    struct auth_call *call =
        auth_call(*state, "GET https://%s/\nAuthorization: Bearer %s", host, decoy);
    exchange_close(call->exchange);
    return strstr(buffer_text(&call->sent), real);
}

/* The value that the analyser was sent for a decoy, or "". */
static const char *reported(void **state, const char *decoy)
{
    struct auth_chain *chain = *state;
    auth_chain_turn(chain, false);
    const struct brokered *token = keyring_find(&chain->reported, slice_of(decoy));
    return token ? token->real : "";
}

static void a_rotation_keeps_the_decoy_and_saves_the_whole_login(void **state)
{
    const struct brokered *old = add(state, "accessToken", OLD_ACCESS);
    const struct brokered *token = add(state, "refreshToken", FIRST);
    struct auth_call *call = refresh(state, token);
    assert_holds(&call->sent, FIRST);
    auth_answer(call, ROTATED);

    const char *access = field_of(call, SYNTAX_JSON, "access_token");
    assert_string_equal(
        call->body.data,
        auth_text("{\"access_token\": \"%s\", \"refresh_token\":\"%s\"}", access, token->decoy));
    assert_string_not_equal(access, ACCESS);
    assert_string_equal(reported(state, token->decoy), SECOND_TOKEN);
    assert_string_equal(reported(state, old->decoy), ACCESS);
    assert_string_equal(reported(state, access), ACCESS);
    assert_true(works_at(state, "api.test", access, ACCESS));
    assert_false(works_at(state, "other.test", access, ACCESS));
    assert_holds(&refresh(state, token)->sent, SECOND_TOKEN);
}

static void a_file_with_two_logins_gets_only_the_refresh_token(void **state)
{
    const struct brokered *other = add(state, "access", OLD_ACCESS);
    add(state, "refresh", "rt_Lk8Jh3GfD7sAq2WeR6tYu1IoP5zXc9Vb");
    const struct brokered *token = add(state, "refresh", FIRST);
    auth_answer(refresh(state, token), ROTATED);
    assert_string_equal(reported(state, token->decoy), SECOND_TOKEN);
    assert_string_equal(other->real, OLD_ACCESS);
}

static void only_a_new_refresh_token_is_saved(void **state)
{
    static const char *const answers[] = {
        "200\n\n{\"access_token\":\"" ACCESS "\"}",
        "200\n\n{\"access_token\":\"" ACCESS "\",\"refresh_token\":\"" FIRST "\"}",
        "200\n\n{\"access_token\":\"" ACCESS "\",\"refresh_token\":\"\"}",
        "200\n\n{\"access_token\":\"" ACCESS "\",\"refresh_token\":\"line\\nbreak\"}",
        "200\n\n{\"access_token\":\"" ACCESS "\",\"refresh_token\":\"refresh_token\"}",
        "400\n\n{\"access_token\":\"" ACCESS "\",\"refresh_token\":\"" SECOND_TOKEN "\"}",
        "200\n\n{\"refresh_token\":\"" OLD_ACCESS "x\"}",
    };
    const struct brokered *old = add(state, "accessToken", OLD_ACCESS);
    const struct brokered *token = add(state, "refreshToken", FIRST);
    for (size_t i = 0; i < ARRAY_SIZE(answers); i++) {
        struct auth_call *call = refresh(state, token);
        auth_answer(call, "%s", answers[i]);
        assert_true(call->response_ended);
        assert_lacks(&call->body, ACCESS);
        assert_lacks(&call->body, FIRST);
        assert_string_equal(reported(state, token->decoy), "");
        assert_string_equal(reported(state, old->decoy), "");
    }
}

static void refreshes_take_turns(void **state)
{
    const struct brokered *token = add(state, "refreshToken", FIRST);
    struct auth_call *calls[4];
    for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
        calls[i] = refresh(state, token);
    exchange_close(calls[1]->exchange);
    auth_chain_turn(*state, false);
    assert_int_equal(calls[2]->sent.len, 0);

    auth_answer(calls[0], ROTATED);
    auth_chain_turn(*state, false);
    assert_holds(&calls[2]->sent, SECOND_TOKEN);
    assert_true(calls[2]->request_ended);
    assert_int_equal(calls[3]->sent.len, 0);

    exchange_refusef(calls[2]->exchange, 504, "timeout", "The destination is silent.");
    auth_chain_turn(*state, false);
    auth_chain_turn(*state, false);
    assert_holds(&calls[3]->sent, SECOND_TOKEN);
}

static void a_rotation_outlives_its_client(void **state)
{
    struct auth_chain *chain = *state;
    const struct brokered *token = add(state, "refreshToken", FIRST);
    struct auth_call *call = refresh(state, token);
    exchange_close(call->exchange);
    auth_chain_turn(chain, false);
    auth_answer(call, ROTATED);
    assert_int_equal(call->head.len, 0);
    assert_null(chain->session.open);
    assert_string_equal(reported(state, token->decoy), SECOND_TOKEN);
}

static void a_token_response_that_cannot_be_read_is_refused(void **state)
{
    const struct brokered *token = add(state, "refreshToken", FIRST);
    struct auth_call *call = refresh(state, token);
    auth_answer(call, "200\nContent-Encoding: compress\n\n{}");
    assert_int_equal(call->refusal, 502);
    call = refresh(state, token);
    auth_answer(call, "200\n\n{\"access_token\":\"" ACCESS "\"%*s}", 300000, "");
    assert_int_equal(call->refusal, 502);
    assert_int_equal(call->body.len, 0);
}

static void each_style_of_token_service_gives_a_decoy(void **state)
{
    static const struct {
        const char *request, *field;
        enum document_syntax syntax;
        const char *before, *after;
    } cases[] = {
        {"POST https://api.test/app/installations/1/access_tokens", "token", SYNTAX_JSON,
         "{\"token\":\"", "\",\"permissions\":{}}"},
        {"POST https://api.test/login/oauth/%61ccess_token/", "access_token", SYNTAX_FORM,
         "scope=repo&access_token=", "&token_type=bearer"},
        {"POST https://api.test/v1/accounts/a:generateAccessToken", "accessToken", SYNTAX_JSON,
         "{\n  \"accessToken\": \"", "\"\n}"},
        {"POST https://api.test/v1/auth/approle/login", "client_token", SYNTAX_JSON,
         "{\"auth\":{\"client_token\":\"", "\"}}"},
        {"GET https://api.test/copilot_internal/v2/token", "token", SYNTAX_JSON, "{\"token\":\"",
         "\"}"},
    };
    const char *parent = add(state, "key", FIRST)->decoy;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const char *real = auth_text(ACCESS "%zu", i);
        struct auth_call *call = auth_call(*state, "%s\nX-Api-Key: %s", cases[i].request, parent);
        auth_answer(call, "201\n\n%s%s%s", cases[i].before, real, cases[i].after);
        assert_lacks(&call->body, ACCESS);
        assert_true(
            works_at(state, "auth.test", field_of(call, cases[i].syntax, cases[i].field), real));
    }
}

static void data_that_only_looks_like_a_token_is_left_alone(void **state)
{
    static const char *const cases[][3] = {
        {"GET https://api.test/repo/fixtures/token.txt", "", "{\"access_token\":\"" ACCESS "\"}"},
        {"POST https://api.test/documents", "", "{\"access_token\":\"" ACCESS "\"}"},
        {"POST https://api.test/tokens", "", "{\"all\":[{\"token\":\"internationalisation\"}]}"},
        {"POST https://api.test/tokens", "{\"a\":\"\\u0061bcdefghij\"}",
         "{\"token\":\"abcdefghij\"}"},
    };
    const char *parent = add(state, "key", FIRST)->decoy;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct auth_call *call =
            auth_call(*state, "%s\nX-Api-Key: %s\n" JSON "%s", cases[i][0], parent, cases[i][1]);
        auth_answer(call, "200\n\n%s", cases[i][2]);
        assert_string_equal(call->body.data, cases[i][2]);
    }
}

static void challenge(void **state, const char *registry)
{
    auth_answer(
        auth_call(*state, "GET %s/v2/", registry),
        "401\nWWW-Authenticate: Bearer realm=\"https://login.test/jwt/auth\",service=\"r\"");
}

static struct auth_call *ask_realm(void **state, const char *path, const char *password)
{
    return auth_call(*state, "GET https://login.test%s?scope=a\nAuthorization: Basic %s", path,
                     auth_base64(auth_text("me:%s", password)));
}

static void a_password_goes_to_the_token_service_that_its_registry_names(void **state)
{
    const char *decoy = auth_chain_add(*state, "docker", FIRST, "registry.test", NULL)->decoy;
    const char *real = auth_base64("me:" FIRST);
    challenge(state, "https://other.test");
    challenge(state, "http://registry.test");
    assert_lacks(&ask_realm(state, "/jwt/auth", decoy)->sent, real);

    challenge(state, "https://registry.test");
    challenge(state, "https://other.test");
    assert_lacks(&ask_realm(state, "/jwt/auth/more", decoy)->sent, real);
    struct auth_call *call = ask_realm(state, "/jwt/auth", decoy);
    assert_holds(&call->sent, real);
    auth_answer(call, "200\n\n{\"token\":\"" ACCESS "\",\"access_token\":\"" ACCESS "\"}");
    const char *token = field_of(call, SYNTAX_JSON, "token");
    assert_string_equal(token, field_of(call, SYNTAX_JSON, "access_token"));
    assert_true(works_at(state, "registry.test", token, ACCESS));
    assert_false(works_at(state, "other.test", token, ACCESS));
}

static void an_anonymous_token_works_at_each_registry_that_names_its_issuer(void **state)
{
    challenge(state, "https://registry.test");
    challenge(state, "https://mirror.test");
    struct auth_call *call = auth_call(*state, "GET https://login.test/jwt/auth");
    auth_answer(call, "200\n\n{\"token\":\"" ACCESS "\"}");
    assert_lacks(&call->body, ACCESS);
    const char *token = field_of(call, SYNTAX_JSON, "token");
    assert_true(works_at(state, "registry.test", token, ACCESS));
    assert_true(works_at(state, "mirror.test", token, ACCESS));
    assert_false(works_at(state, "other.test", token, ACCESS));
}

static void only_a_kinds_own_host_can_issue_a_token_for_its_homes(void **state)
{
    static const char *const issuers[] = {"other.test", "platform.claude.com"};
    for (size_t i = 0; i < ARRAY_SIZE(issuers); i++) {
        const char *real = auth_text("sk-ant-oat01-%zuBn7Mq2XcV9zLk4JhG6fDs1ApW8eRt5YuQw3", i);
        struct auth_call *call = auth_call(
            *state, "POST https://%s/token\n" JSON "{\"grant_type\":\"code\"}", issuers[i]);
        auth_answer(call, "200\n\n{\"access_token\":\"%s\"}", real);
        assert_lacks(&call->body, real);
        assert_int_equal(
            works_at(state, "api.anthropic.com", field_of(call, SYNTAX_JSON, "access_token"), real),
            i);
    }
}

static void the_token_that_was_used_least_recently_makes_room(void **state)
{
    struct auth_chain *chain = *state;
    const struct brokered *parent = add(state, "refreshToken", FIRST);
    const char *decoys[2];
    for (size_t i = 0; i < ISSUED_MAX / 8 + 1; i++) {
        _cleanup_(buffer_free) struct buffer list = {0};
        for (size_t j = 0; j < 8; j++)
            buffer_format(&list, "{\"access_token\":\"%zu.%zu" ACCESS "\"},", i, j);
        struct auth_call *call = refresh(state, parent);
        auth_answer(call, "200\n\n[%s{}]", list.data);
        if (i < 2)
            decoys[i] = field_of(call, SYNTAX_JSON, "access_token");
        assert_true(works_at(state, "api.test", decoys[0], "0.0" ACCESS));
        auth_chain_turn(chain, false);
    }
    assert_int_equal(chain->session.keyring.credentials.count, ISSUED_MAX + 1);
    assert_false(works_at(state, "api.test", decoys[1], "1.0" ACCESS));
}

static void a_damaged_document_is_read_safely(void **state)
{
    static const char *const documents[] = {
        "{\"a\":[{\"id_token\":\"\\ud83d\\ude00" ACCESS "\"}],\"token\" : \"\\/" ACCESS "\"}",
        "<?xml?><a b=\"c\"><d/><SessionToken>&#x41;&amp;" ACCESS "</SessionToken></a>",
        "a=%41+b&access_token=" ACCESS "%2F&authorizationToken=QVdTOmFiY2RlZmdoaWprbA%3D%3D",
    };
    static const char marks[] = "\"\\{}[]:<>/&#;%=+u ";
    const struct brokered *token = add(state, "refreshToken", FIRST);
    struct rng rng = {1};
    for (size_t i = 0; i < 150; i++) {
        _cleanup_free_ char *text = xstrdup(documents[i % ARRAY_SIZE(documents)]);
        size_t len = strlen(text);
        for (size_t j = 0; j < 3; j++)
            text[rng_below(&rng, len)] = marks[rng_below(&rng, sizeof(marks))];
        struct auth_call *call = refresh(state, token);
        auth_answer(call, "200\n\n%s", text);
        assert_true(call->response_ended);
    }
}

static void an_ecr_password_is_a_decoy_within_its_base64(void **state)
{
    struct auth_call *call = refresh(state, add(state, "refreshToken", FIRST));
    auth_answer(call, "200\n\n{\"authorizationData\":[{\"authorizationToken\":\"%s\"}]}",
                auth_base64("AWS:" ACCESS));
    const char *token = field_of(call, SYNTAX_JSON, "authorizationToken");
    assert_string_not_equal(token, auth_base64("AWS:" ACCESS));
    assert_true(slice_starts(slice_of(token), "QVdTO"));
    assert_true(works_at(state, "api.test", token, auth_base64("AWS:" ACCESS)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        AUTH_TEST(a_rotation_keeps_the_decoy_and_saves_the_whole_login),
        AUTH_TEST(a_file_with_two_logins_gets_only_the_refresh_token),
        AUTH_TEST(only_a_new_refresh_token_is_saved),
        AUTH_TEST(refreshes_take_turns),
        AUTH_TEST(a_rotation_outlives_its_client),
        AUTH_TEST(a_token_response_that_cannot_be_read_is_refused),
        AUTH_TEST(each_style_of_token_service_gives_a_decoy),
        AUTH_TEST(data_that_only_looks_like_a_token_is_left_alone),
        AUTH_TEST(a_password_goes_to_the_token_service_that_its_registry_names),
        AUTH_TEST(an_anonymous_token_works_at_each_registry_that_names_its_issuer),
        AUTH_TEST(only_a_kinds_own_host_can_issue_a_token_for_its_homes),
        AUTH_TEST(the_token_that_was_used_least_recently_makes_room),
        AUTH_TEST(a_damaged_document_is_read_safely),
        AUTH_TEST(an_ecr_password_is_a_decoy_within_its_base64),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
