/* Grants: what fits them, their limits, where they let a credential go, and how refusals read. */
#include "support.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "broker/grants/quota.h"
#include "broker/grants/reach.h"
#include "broker/grants/target.h"
#include "broker/grants/usage.h"
#include "grants_rig.h"
#include "learn/path_patterns.h"
#include "secrets/matcher.h"
#include "secrets/vault.h"
#include "sensor/loader.h"

#define RIG(name, grants) \
    _cleanup_(grants_rig_free) struct grants_rig *(name) = grants_rig_new(grants)
#define PASSES NULL
#define FORM "Content-Type: application/x-www-form-urlencoded"
#define PROMPT "POST api.anthropic.com/v1/messages"
#define SONNET "{'model': 'claude-sonnet-4'}"

struct ruling {
    const char *refusal; /* a part of the answer's body */
    struct scripted_request request;
};

static void assert_refused(const struct grants_rig *rig, int status, const char *part)
{
    _cleanup_free_ char *wanted = with_double_quotes(part);
    if (rig->answer.status != status || !strstr(buffer_text(&rig->answer.body), wanted))
        fail_msg("expected %d with %s, and got %d %s", status, wanted, rig->answer.status,
                 buffer_text(&rig->answer.body));
}

static void check_rulings(struct grants_rig *rig, const struct ruling *rulings, size_t count)
{
    for (const struct ruling *ruling = rulings; ruling < rulings + count; ruling++) {
        rig->arrivals = 0;
        grants_rig_send(rig, ruling->request);
        if (rig->arrivals != (ruling->refusal ? 0 : 1))
            fail_msg("%s %s: %s", ruling->request.line, ruling->request.body ?: "",
                     rig->answer.body.data ?: "it arrived");
        if (ruling->refusal)
            assert_refused(rig, 403, ruling->refusal);
    }
}

static void methods_and_paths_are_read_as_any_server_might(_unused_ void **state)
{
    RIG(rig, "{'host': 'a.test', 'methods': ['GET', 'POST'],"
             " 'paths': ['/repos/acme/app/**', '/users/*/keys', '/files/*.txt', '/@acme%2f*']}");
    static const struct ruling rulings[] = {
        {PASSES, {.line = "GET a.test/repos/acme/app"}},
        {PASSES, {.line = "GET a.test/repos/acme/app/issues/1?next=/../x"}},
        {PASSES, {.line = "GET a.test/repos/%61cme/app/branches/fix%2Fone"}},
        {PASSES, {.line = "GET a.test/@acme%2Ftool"}},
        {PASSES, {.line = "DELETE other.test/anything"}},
        {"this method here (the nearest allows GET, POST)",
         {.line = "DELETE a.test/repos/acme/app"}},
        {"this path", {.line = "GET a.test/repos/acme/application"}},
        {"this path", {.line = "GET a.test/repos/acme/other?/repos/acme/app"}},
        {"this path", {.line = "GET a.test/x/repos/acme/app"}},
        {"this path", {.line = "GET a.test/repos%2Facme/app"}},
        {"this path", {.line = "GET a.test/users/a%2Fb/keys"}},
        {"this path", {.line = "GET a.test/files/id_rsa;.txt"}},
        {"two ways", {.line = "GET a.test/repos/acme/app/../other"}},
        {"two ways", {.line = "GET a.test/repos/acme/app/%2e%2E/other"}},
        {"two ways", {.line = "GET a.test/repos/acme/app/..;/other"}},
        {"two ways", {.line = "GET a.test/repos/acme/app/..%2Fother"}},
        {"two ways", {.line = "GET a.test/repos/acme/app/%252e%252e/other"}},
        {"two ways", {.line = "GET a.test/repos/acme/app/%00/..%5cother"}},
        {"two ways", {.line = "GET a.test//repos/acme/app"}},
        {"two ways", {.line = "GET a.test/files/id_rsa#.txt"}},
        {"overrides",
         {.line = "POST a.test/repos/acme/app", NULL, "X-HTTP-Method-Override: DELETE"}},
        {"overrides", {.line = "POST a.test/repos/acme/app", NULL, "X_Original_URL: /admin"}},
        {"overrides", {.line = "POST a.test/repos/acme/app?a=1&%5Fmethod=DELETE"}},
        {"overrides", {.line = "POST a.test/repos/acme/app", "a=1&_method=DELETE", FORM}},
        {"other requests",
         {.line = "POST a.test/repos/acme/app", "", "Content-Type: multipart/mixed"}},
        {"other than HTTP", {.line = "RELAY a.test"}},
    };
    check_rulings(rig, rulings, ARRAY_SIZE(rulings));
}

static void each_credential_needs_a_grant_that_the_request_fits(_unused_ void **state)
{
    RIG(rig, "{'credential': 'github', 'host': 'a.test', 'methods': 'GET'},"
             "{'credential': 'file:~/.netrc', 'host': 'a.test', 'paths': '/upload'},"
             "{'host': 'a.test', 'paths': '/public'}, {'host': 'open.test'}");
    grants_rig_hold(rig, "github", "env:GH_TOKEN", "");
    grants_rig_hold(rig, "github", "file:/home/dev/.netrc", "");
    grants_rig_hold(rig, "npm", "env:NPM_TOKEN", "");
    grants_rig_hold(rig, "docker", "issued:a.test", "")->is_issued = true;
    static const struct ruling rulings[] = {
        {PASSES, {.line = "GET a.test/x", .logins = "env:GH_TOKEN"}},
        {PASSES, {.line = "GET a.test/x"}},
        {PASSES, {.line = "PUT a.test/upload", .logins = "file:/home/dev/.netrc"}},
        {PASSES, {.line = "PUT a.test/public", .logins = "issued:a.test"}},
        {PASSES, {.line = "RELAY open.test"}},
        {"this method", {.line = "PUT a.test/x", .logins = "issued:a.test"}},
        {"this method", {.line = "PUT a.test/public", .logins = "env:GH_TOKEN"}},
        {"this method",
         {.line = "PUT a.test/upload", .logins = "file:/home/dev/.netrc env:GH_TOKEN"}},
        {"this credential (npm, from env:NPM_TOKEN)",
         {.line = "GET a.test/x", .logins = "env:NPM_TOKEN"}},
        {"this credential", {.line = "GET open.test/", .logins = "env:GH_TOKEN"}},
    };
    check_rulings(rig, rulings, ARRAY_SIZE(rulings));
}

static void repositories_and_push_cover_git_lfs_rest_and_images(_unused_ void **state)
{
    RIG(rig, "{'host': '*', 'repositories': ['acme/app', 'Team/*'], 'push': false},"
             "{'host': '*', 'repositories': 'acme/scratch', 'push': true}");
    static const struct ruling rulings[] = {
        {PASSES, {.line = "GET github.com/acme/app.git/info/refs?service=git-upload-pack"}},
        {PASSES, {.line = "POST github.com/Acme/App/git-upload-pack", "0000"}},
        {PASSES, {.line = "POST git.test/team/x.git/git-upload-pack", "0000"}},
        {PASSES, {.line = "POST github.com/acme/scratch.git/git-receive-pack", "0000"}},
        {PASSES, {.line = "GET github.com/acme/app/archive/main.zip"}},
        {PASSES, {.line = "GET api.github.com/repos/acme/app/pulls"}},
        {PASSES, {.line = "PUT api.github.com/repos/acme/scratch/contents/a"}},
        {PASSES, {.line = "GET gitlab.test/api/v4/projects/acme%2Fapp/issues"}},
        {PASSES,
         {.line = "POST git.test/acme/app.git/info/lfs/objects/batch", "{'operation':'download'}"}},
        {PASSES, {.line = "GET ghcr.io/v2/"}},
        {PASSES, {.line = "GET ghcr.io/token?scope=repository%3Aacme%2Fapp%3Apull"}},
        {PASSES, {.line = "POST ghcr.io/token", "scope=repository:acme/app:pull", FORM}},
        {PASSES, {.line = "GET ghcr.io/v2/acme/app/manifests/1.0"}},
        {PASSES, {.line = "POST ghcr.io/v2/acme/scratch/blobs/uploads/"}},

        {"a push", {.line = "GET github.com/acme/app.git/info/refs?service=git-receive-pack"}},
        {"a push", {.line = "GET github.com/acme/app/info/refs?service=git-upload-pack&service=x"}},
        {"a push", {.line = "POST github.com/acme/app.git/git-receive-pack", "0000"}},
        {"a push", {.line = "PUT api.github.com/repos/acme/app/contents/a"}},
        {"a push", {.line = "POST api.github.com/repos/acme/app/git/refs/git-upload-pack"}},
        {"a push",
         {.line = "POST git.test/acme/app.git/info/lfs/objects/batch", "{'operation':'upload'}"}},
        {"a push",
         {.line = "POST git.test/acme/app.git/info/lfs/objects/batch",
          "{'operation':'download','Operation':'upload'}"}},
        {"a push", {.line = "GET ghcr.io/token?scope=repository:acme/app:pull,push"}},
        {"a push", {.line = "POST ghcr.io/token", "scope=repository:acme/app:push", FORM}},
        {"a push", {.line = "PUT ghcr.io/v2/acme/app/manifests/1.0"}},

        {"this repository", {.line = "GET github.com/acme/apple.git/info/refs"}},
        {"this repository", {.line = "GET git.test/team/x/y.git/info/refs"}},
        {"this repository", {.line = "GET github.com/other/x/raw/main/acme/app/info/refs"}},
        {"this repository", {.line = "GET api.github.com/repos/other/x/contents/token"}},
        {"this repository", {.line = "GET ghcr.io/v2/acme/app/manifests/x/manifests/1.0"}},
        {"this repository",
         {.line = "POST ghcr.io/v2/acme/scratch/blobs/uploads/?mount=1&from=other/x"}},
        {"this repository", {.line = "GET gitlab.test/api/v4/projects/17/issues"}},
        {"GraphQL", {.line = "POST api.github.com/graphql", "{}"}},
        {"names no repository", {.line = "GET api.github.com/repositories/17"}},
        {"names no repository", {.line = "GET api.github.com/repos/team/x%2F..x/y"}},
        {"names no repository", {.line = "GET api.github.com/repos/acme"}},
        {"names no repository", {.line = "GET ghcr.io/v2/_catalog"}},
        {"names no repository", {.line = "GET ghcr.io/token?scope=registry:catalog:*"}},
        {"other than HTTP", {.line = "RELAY github.com"}},
    };
    check_rulings(rig, rulings, ARRAY_SIZE(rulings));
}

static void every_model_that_a_request_names_must_fit(_unused_ void **state)
{
    RIG(rig, "{'host': '*', 'models': ['claude-sonnet-*', 'gemini-*-flash']}");
    static const struct ruling rulings[] = {
        {PASSES, {.line = PROMPT, SONNET}},
        {PASSES, {.line = PROMPT, SONNET, FORM}},
        {PASSES, {.line = PROMPT, "{'model':'claude-sonnet-\\u0034','system':'\\u0000 \\ud83d'}"}},
        {PASSES, {.line = PROMPT, "{'messages':[{'model':'a car'}],'model':'claude-sonnet-4'}"}},
        {PASSES, {.line = PROMPT "/batches", "{'requests':[{'params':" SONNET "}]}"}},
        {PASSES, {.line = "GET api.anthropic.com/v1/models/claude-opus-4"}},
        {PASSES,
         {.line = "POST api.anthropic.com/api/event_logging/batch", "{'events':[{'model':'x'}]}"}},
        {PASSES, {.line = "POST g.test/v1beta/models/gemini-3-flash:generateContent", "{}"}},
        {PASSES,
         {.line = "POST g.test/v1internal:generateContent", "{'model':'models/gemini-3-flash'}"}},
        {PASSES,
         {.line = "POST bedrock-runtime.r.amazonaws.com/model/claude-sonnet-4%3A0/invoke", "{}"}},

        {"the model claude-opus-4 (the", {.line = PROMPT, "{'model':'claude-opus-4'}"}},
        {"allows this model", {.line = PROMPT, "{'model':'sk-0123456789abcdefghij'}"}},
        {"the model big", {.line = "POST llm.test/unknown/endpoint", "{'model':'big'}"}},
        {"the model big", {.line = PROMPT, "{'model':'claude-sonnet-4','models':['big']}"}},
        {"the model big",
         {.line = PROMPT, "{'model':'claude-sonnet-4','tools':[{'model':'big'}]}"}},
        {"the model big", {.line = PROMPT, "{'model':'claude-sonnet-4','x':'&model=big&'}", FORM}},
        {"the model big",
         {.line = PROMPT "/batches",
          "{'requests':[{'params':" SONNET "},{'params':{'model':'big'}}]}"}},
        {"the model big", {.line = "POST g.test/v1beta/models/big%3AgenerateContent", SONNET}},
        {"the model big",
         {.line = "POST x.openai.azure.com/openai/deployments/big/completions", SONNET}},

        {"two ways", {.line = PROMPT, "{'model':'claude-sonnet-4','model':'claude-sonnet-5'}"}},
        {"two ways", {.line = PROMPT, "{'model':'claude-sonnet-4','Model':'big'}"}},
        {"two ways", {.line = PROMPT, "{'model':'claude-sonnet-4','mod\\u0065l':'big'}"}},
        {"well-formed", {.line = PROMPT, SONNET "{'model':'big'}"}},
        {"well-formed", {.line = PROMPT, "{'model':'claude-sonnet-4'/*,'model':'big'*/}"}},
        {"well-formed", {.line = "POST llm.test/unknown/endpoint", "{'model':'big',}"}},
        {"does not name", {.line = PROMPT, "{'model':'claude-sonnet-4\\u0000big'}"}},
        {"does not name",
         {.line = PROMPT, SONNET, "Content-Type: application/json; charset=utf-7"}},
        {"does not name", {.line = PROMPT "/?model=claude-sonnet-4", "{'tools':[" SONNET "]}"}},
        {"does not name",
         {.line = "POST api.openai.com/v1/responses", "{'prompt':{'id':'stored'}}"}},
        {"does not name",
         {.line = "POST g.test/Service/Generate", "x", "Content-Type: application/protobuf"}},
        {"does not name", {.line = "POST llm.test/v1/agents", "{'model':{'id':'big'}}"}},
        {"does not name", {.line = "POST api.openai.com/v1/batches", SONNET}},
        {"does not name", {.line = "POST g.test/v1beta/tunedModels/mine:generateContent", SONNET}},
    };
    check_rulings(rig, rulings, ARRAY_SIZE(rulings));
}

static void each_message_of_a_websocket_is_a_request(_unused_ void **state)
{
    RIG(rig, "{'host': '*', 'models': 'small', 'limits': {'requests': 5, 'concurrent': 1}}");
    struct exchange *socket =
        grants_rig_send(rig, (struct scripted_request){.line = "WS a/v1/responses"});
    grants_rig_send_piece(socket, PIECE_TEXT, "{'model':'small'}");
    grants_rig_send_piece(socket, PIECE_PING, "");
    grants_rig_send_piece(socket, PIECE_BINARY, "{'model':'big'}");
    assert_refused(rig, 403, "the model big");
    assert_int_equal(rig->arrivals, 3);

    socket =
        grants_rig_send(rig, (struct scripted_request){.line = "WS a/v1/responses?model=small"});
    for (int i = 0; i < 3; i++)
        grants_rig_send_piece(socket, PIECE_TEXT, "{'type':'response.create'}");
    assert_refused(rig, 429, "5 requests in all");
    assert_int_equal(rig->arrivals, 6);
}

static void a_profile_gives_way_to_the_users_grants(_unused_ void **state)
{
    RIG(rig, "{'host': ['a.test', 'b.test'], 'fallback': true, 'methods': 'GET'},"
             "{'host': 'a.test', 'methods': 'PUT'}, {'host': 'a.test', 'fallback': true}");
    static const struct ruling rulings[] = {
        {PASSES, {.line = "PUT a.test/"}},
        {"this method", {.line = "GET a.test/"}},
        {PASSES, {.line = "GET b.test/"}},
    };
    check_rulings(rig, rulings, ARRAY_SIZE(rulings));
}

static void each_profile_loads_and_holds_only_fallback_grants(_unused_ void **state)
{
    _cleanup_(strings_free) struct strings names = {0};
    rules_list_profiles(&names);
    assert_int_equal(names.count, 4);
    array_each(name, &names) {
        RIG(rig, *name);
        assert_true(rig->rules->grants.count > 0);
        array_each(grant, &rig->rules->grants)
            assert_true(grant->fallback);
        static const struct ruling rulings[] = {
            {"this path", {.line = "POST api.anthropic.com/v1/files"}},
            {"this method", {.line = "POST api.anthropic.com/api/oauth/claude_cli/create_api_key"}},
        };
        if (text_equal(*name, "claude"))
            check_rulings(rig, rulings, ARRAY_SIZE(rulings));
    }
}

static void a_lifetime_ends_new_requests_and_open_connections(_unused_ void **state)
{
    RIG(rig, "{'host': '*', 'lifetime': 3600}, {'host': '*', 'paths': '/lasting'}");
    struct exchange *relay =
        grants_rig_send(rig, (struct scripted_request){.line = "RELAY a.test"});
    grants_rig_send_piece(relay, PIECE_BYTES, "in time");
    rig->session.started -= HOUR;
    grants_rig_send_piece(relay, PIECE_BYTES, "too late");
    assert_refused(rig, 403, "has expired");
    assert_int_equal(rig->arrivals, 2);

    static const struct ruling rulings[] = {
        {"has expired", {.line = "GET a.test/"}},
        {PASSES, {.line = "GET a.test/lasting"}},
    };
    check_rulings(rig, rulings, ARRAY_SIZE(rulings));
}

static void a_slot_is_freed_however_a_request_ends(_unused_ void **state)
{
    RIG(rig, "{'host': '*'}, {'host': '*', 'limits': {'concurrent': 1}}");
    const struct scripted_request get = {.line = "GET a.test/"};
    for (int ending = 0; ending < 4; ending++) {
        struct exchange *first = grants_rig_send(rig, get);
        assert_int_equal(rig->answer.status, 0);
        grants_rig_send(rig, get);
        assert_refused(rig, 429, "1 concurrent request.");
        if (ending == 0)
            grants_rig_end_response(first);
        else if (ending == 1)
            exchange_refusef(first, 502, "unreachable", "It is down.");
        else
            exchange_close(first);
        exchanges_sweep(&rig->session);
    }
}

static void no_window_holds_more_requests_than_the_limit(_unused_ void **state)
{
    const struct grant_limits limits = {.requests = 7, .within = 10};
    struct quota quota = {0};
    struct rng rng = {1};
    ARRAY(uint64_t) passed = {0};
    for (uint64_t now = 1000; now < HOUR / MILLISECOND; now += rng_below(&rng, 2000)) {
        size_t recent = 0;
        while (recent < passed.count && passed.items[passed.count - 1 - recent] + 10000 > now)
            recent++;
        struct quota_excess excess = quota_check(&quota, &limits, now, true);
        assert_int_equal(excess.limit, recent < 7 ? LIMIT_NONE : LIMIT_REQUESTS);
        assert_int_equal(quota_check(&quota, &limits, now + excess.detail, true).limit, LIMIT_NONE);
        if (recent < 7)
            quota_count_request(&quota, &limits, *array_push(&passed) = now);
        assert_in_range(quota.times.count, 1, 2 * 7 + 1);
    }
    array_free(&quota.times);
    array_free(&passed);
}

static void reports_of_tokens_are_read_wherever_the_bytes_are_cut(_unused_ void **state)
{
    static const struct {
        uint64_t tokens;
        const char *text;
    } responses[] = {
        {1115, "{'content':[{'input':{'usage':{'input_tokens':9999}}}],'usage':{'input_tokens':5,"
               "'cache_read_input_tokens':1000,'cache_creation_input_tokens':100,'cache_creation':"
               "{'input_tokens':7777},'output_tokens':10}}"},
        {70, "event: message_start\r\ndata: {'message':{'usage':{'input_tokens':20,'output_tokens':"
             "1}}}\r\n\r\n: it's a comment {\n\ndata: {'usage':{'output_tokens':50}}\n\n"},
        {30, "data: {'choices':[{'delta':{'content':'\\'usage\\':{\\'total_tokens\\':99}\\\\'}}],"
             "'usage':null}\n\ndata: {'usage':{'prompt_tokens':20,'completion_tokens':10,"
             "'total_tokens':30}}\n\ndata: [DONE]\n\n"},
        {45,
         "data: {'type':'response.completed','response':{'output':[],'usage':{'input_tokens':40,"
         "'input_tokens_details':{'cached_tokens':30},'output_tokens':5,'total_tokens':45}}}\n"},
        {90, "[{\n 'usageMetadata': {\n 'totalTokenCount': 60\n }\n}\n,\n{'usageMetadata': {"
             "'promptTokenCount': 50, 'candidatesTokenCount': 20, 'totalTokenCount': 90}}]"},
        {8, "data: {'response':{'usageMetadata':{'totalTokenCount':8}},'traceId':'1'}\n\n"},
        {0, "{'input_tokens':1000}"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(responses); i++) {
        _cleanup_free_ char *text = with_double_quotes(responses[i].text);
        for (size_t cut = 0; cut <= strlen(text); cut++) {
            struct usage_meter meter = {.has_events = strstr(text, "data: ")};
            usage_meter_feed(&meter, (struct slice){text, cut});
            usage_meter_feed(&meter, slice_of(text + cut));
            assert_int_equal(usage_meter_tokens(&meter), responses[i].tokens);
        }
    }
}

static uint64_t tokens_used(const struct grants_rig *rig)
{
    return quota_list_get(&rig->session.quotas->own, rig->rules->grants.items[0].key)->tokens;
}

static struct exchange *prompt_and_hear(struct grants_rig *rig, int status, const char *events)
{
    struct exchange *exchange =
        grants_rig_send(rig, (struct scripted_request){.line = PROMPT, SONNET});
    grants_rig_respond(exchange, status, "text/event-stream");
    grants_rig_respond_piece(exchange, PIECE_BYTES, events);
    return exchange;
}

static void the_request_after_the_one_that_passes_the_tokens_is_refused(_unused_ void **state)
{
    RIG(rig, "{'host': '*', 'limits': {'tokens': 100}}");
    const char *report = "data: {'usage':{'output_tokens':60}}\n\ndata: {}\n\n";
    grants_rig_end_response(prompt_and_hear(rig, 200, report));
    struct exchange *second = prompt_and_hear(rig, 200, report);
    assert_string_equal(fields_get(&second->request.headers, "accept-encoding"), "identity");
    assert_false(second->closed);

    grants_rig_send(rig, (struct scripted_request){.line = PROMPT, SONNET});
    assert_refused(rig, 429, "100 model tokens, and 120 have been used");
    assert_string_equal(fields_get(&rig->answer.headers, "x-should-retry"), "false");
}

static void a_prompt_whose_report_never_comes_is_estimated(_unused_ void **state)
{
    RIG(rig, "{'host': '*', 'limits': {'tokens': 1000}}");
    const uint64_t size = strlen(SONNET) / 4;
    grants_rig_end_response(prompt_and_hear(rig, 529, "{'type':'error'}"));
    assert_int_equal(tokens_used(rig), 0);
    grants_rig_end_response(prompt_and_hear(rig, 200, "data: {}\n\ndata: {}\n\n"));
    assert_int_equal(tokens_used(rig), size + 2);

    exchange_close(
        prompt_and_hear(rig, 200, "data: {'usage':{'input_tokens':50}}\n\ndata: {}\n\n"));
    exchanges_sweep(&rig->session);
    assert_int_equal(tokens_used(rig), size + 2 + 51);

    struct exchange *socket =
        grants_rig_send(rig, (struct scripted_request){.line = "WS a/v1/responses"});
    grants_rig_respond(socket, 101, "");
    for (int i = 0; i < 2; i++) {
        grants_rig_send_piece(socket, PIECE_TEXT, SONNET);
        grants_rig_respond_piece(socket, PIECE_TEXT, "{'response':{'usage':{'total_tokens':10}}}");
    }
    grants_rig_send_piece(socket, PIECE_TEXT, SONNET);
    exchange_close(socket);
    exchanges_sweep(&rig->session);
    assert_int_equal(tokens_used(rig), size + 2 + 51 + 20 + size);
}

static void assert_reach(struct grants_rig *rig, struct brokered *credential, bool learns,
                         const char *expected)
{
    _cleanup_(strings_free) struct strings reached = {0};
    _cleanup_(buffer_free) struct buffer text = {0};
    grants_find_reach(rig->rules, learns, &rig->session.keyring, credential, &reached);
    array_each(host, &reached)
        buffer_format(&text, "%s%s", text.len ? " " : "", *host);
    assert_string_equal(buffer_text(&text), expected);
}

static void a_grant_gives_a_home_unless_a_credential_of_its_name_has_it(_unused_ void **state)
{
    RIG(rig, "{'credential': 'github', 'host': ['github.com', 'new.test']},"
             "{'credential': 'file:./.env', 'host': 'shop.test:443'},"
             "{'credential': 'env:KEY', 'host': ['*.amazonaws.com', 'localhost:80']},"
             "{'host': 'registry.npmjs.org'}");
    hosts_add(&rig->rules->allow, "10.0.0.0/8");
    struct brokered *public = grants_rig_hold(rig, "github", "env:A", "github.com api.github.com");
    struct brokered *private = grants_rig_hold(rig, "github", "env:B", "git.corp.test");
    struct brokered *shop = grants_rig_hold(rig, "stripe", "file:/home/dev/project/.env", "");
    struct brokered *npm = grants_rig_hold(rig, "npm", "env:C", "registry.npmjs.org 10.1.0.0/16");
    struct brokered *key = grants_rig_hold(rig, "aws", "env:KEY", "sts.amazonaws.com 127.0.0.1");
    struct brokered *token = grants_rig_hold(rig, "aws-session", "env:D", "sts.amazonaws.com");
    assert_reach(rig, public, false, "github.com new.test");
    assert_reach(rig, private, false, "new.test");
    assert_reach(rig, shop, false, "shop.test:443");
    assert_reach(rig, npm, false, "10.1.0.0/16");
    assert_reach(rig, key, false, "sts.amazonaws.com localhost:80");
    assert_reach(rig, token, false, "sts.amazonaws.com");

    RIG(open, "");
    public = grants_rig_hold(open, "github", "env:A", "github.com api.github.com");
    assert_reach(open, public, false, "");
    assert_reach(open, public, true, "github.com api.github.com");
}

static void a_refusal_has_the_form_that_its_client_shows(_unused_ void **state)
{
#define SIGNED(service) "Authorization: AWS4-HMAC-SHA256 Credential=A/1/r/" service "/aws4_request"
    RIG(rig, "{'host': '*', 'paths': '/<a&b>'}");
    static const struct ruling rulings[] = {
        {"{'type':'error','error':{'type':'permission_error','message':'credtrace: No",
         {.line = PROMPT}},
        {"{'error':{'message':'credtrace: No", {.line = "POST llm.test/v1/chat/completions"}},
        {"'status':'PERMISSION_DENIED'}}", {.line = "GET storage.googleapis.com/b"}},
        {"{'message':'credtrace: No", {.line = "GET api.github.com/user"}},
        {"{'error':'credtrace: No",
         {.line = "GET a.test/left-pad", NULL, "User-Agent: npm/10.8.2"}},
        {"{'errors':[{'code':'DENIED','message':'credtrace",
         {.line = "GET a.test/v2/app/manifests/1"}},
        {"allows /&#60;a&#38;b&#62;).</Message></Error>",
         {.line = "GET a.test/", NULL, SIGNED("s3")}},
        {"<Response><Errors><Error><Code>AccessDenied",
         {.line = "GET a.test/", NULL, SIGNED("ec2")}},
        {"{'__type':'AccessDenied','message':'credtrace",
         {.line = "GET a.test/", NULL, SIGNED("sqs")}},
        {"allows /<a&b>).\n",
         {.line = "GET api.github.com/a/b/info/refs", NULL, "User-Agent: git/2.39"}},
    };
    check_rulings(rig, rulings, ARRAY_SIZE(rulings));

    grants_rig_send(
        rig, (struct scripted_request){.line = "POST a/b", "", "Content-Type: application/grpc"});
    assert_int_equal(rig->answer.status, 200);
    assert_int_equal(rig->answer.body.len, 0);
    assert_string_equal(fields_get(&rig->answer.headers, "grpc-status"), "7");
    assert_non_null(strstr(fields_get(&rig->answer.headers, "grpc-message"), "this path"));
}

static void keep_line(_unused_ enum log_level level, const char *line, void *logged)
{
    buffer_add_text(logged, line);
}

static void a_bad_grant_is_refused_with_its_place(_unused_ void **state)
{
    static const char *const cases[][2] = {
        {"'credential': 'github'", "my.json:1:27: grants[0]: \"host\" is missing"},
        {"'host': 'a', 'credential': 'gihtub'", "credential: unknown kind \"gihtub\"; the nearest"},
        {"'host': 'a', 'credential': 'GH_TOKEN'", "\"env:GH_TOKEN\""},
        {"'host': 'a', 'credential': 'file:.env'", "a file's path starts with"},
        {"'host': 'https://a/v1'", "a path goes in \"paths\""},
        {"'host': 'a', 'methods': []", "methods: the list is empty"},
        {"'host': 'a', 'methods': ['GET', 'post']", "methods[1]: expected one method in capitals"},
        {"'host': 'a', 'paths': 'repos'", "a path starts with /"},
        {"'host': 'a', 'paths': '/repos**'", "** stands alone"},
        {"'host': 'a', 'paths': '/search?q=x'", "without its query"},
        {"'host': 'a', 'repositories': 'https://a/b.git'", "with no host"},
        {"'host': 'a', 'lifetime': '1h'", "expected a number of seconds, not a string"},
        {"'host': 'a', 'limits': {'tokens': 0}", "limits.tokens: expected a whole number from 1"},
        {"'host': 'a', 'limits': {'within': 60}", "\"requests\", which is missing"},
        {"'host': 'a', 'model': 'x'", "the nearest valid one is \"models\""},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        _cleanup_(buffer_free) struct buffer logged = {0};
        _cleanup_free_ char *file = xformat("{'version': 1, 'grants': [{%s}]}", cases[i][0]);
        _cleanup_free_ char *json = with_double_quotes(file);
        _cleanup_(rules_free) struct rules *rules = NULL;
        assert_int_equal(rules_new(&rules), 0);
        log_set_sink(keep_line, &logged);
        int err = rules_add_text(rules, "my.json", json, strlen(json)) ?: rules_finish(rules);
        log_set_sink(NULL, NULL);
        if (!err || !strstr(buffer_text(&logged), cases[i][1]))
            fail_msg("%s gave: %s", json, buffer_text(&logged));
    }
}

static void add_random_path(struct rng *rng, const char *secret, struct strings *paths)
{
    const char *words[] = {"repos", "v1", "17",  "a%2Fb", "%40acme%2ftool", "x;y=1", "*",
                           "**",    "",   "%2A", "%",     "caf%C3%A9",      secret,  "a%3Bb"};
    struct buffer path = {0};
    buffer_add_text(&path, "/api");
    for (size_t depth = rng_below(rng, 5); depth--;) {
        char word[8];
        buffer_format(&path, "/%s",
                      rng_below(rng, 3) ? words[rng_below(rng, ARRAY_SIZE(words))]
                                        : rng_text(rng, word, 3, "abcdef"));
    }
    *array_push(paths) = buffer_take(&path);
}

static void learned_paths_fit_all_that_were_used_and_hold_no_secret(_unused_ void **state)
{
    _cleanup_(sensor_free) struct sensor *sensor = idle_sensor_new();
    _cleanup_(vault_free) struct vault *vault = vault_new(sensor->filter, NULL);
    char secret[] = "plain/words/make/this/secret";
    redactor_set_rules(vault_redactor(vault), builtin_rules());
    matcher_add(vault_matcher(vault), secret, strlen(secret), secret);

    _cleanup_(strings_free) struct strings stored = {0}, any = {0};
    strings_add(&stored, "/db/data/3c/3cf2e58ea3b467c90f");
    path_patterns(&stored, vault_redactor(vault), &any);
    assert_string_equal(any.items[0], "/db/data/*/*");

    struct rng rng = {1};
    for (size_t count = 1; count < 400; count *= 2) {
        _cleanup_(strings_free) struct strings paths = {0}, patterns = {0};
        while (paths.count < count)
            add_random_path(&rng, secret, &paths);
        path_patterns(&paths, vault_redactor(vault), &patterns);
        array_each(path, &paths) {
            bool fits = false;
            array_each(pattern, &patterns) {
                assert_null(strstr(*pattern, "words"));
                assert_false(target_path_fits(*pattern, "/admin"));
                fits |= target_path_fits(*pattern, *path);
            }
            if (!fits)
                fail_msg("no pattern fits %s", *path);
        }
    }
    matcher_remove(vault_matcher(vault), secret);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(methods_and_paths_are_read_as_any_server_might),
        cmocka_unit_test(each_credential_needs_a_grant_that_the_request_fits),
        cmocka_unit_test(repositories_and_push_cover_git_lfs_rest_and_images),
        cmocka_unit_test(every_model_that_a_request_names_must_fit),
        cmocka_unit_test(each_message_of_a_websocket_is_a_request),
        cmocka_unit_test(a_profile_gives_way_to_the_users_grants),
        cmocka_unit_test(each_profile_loads_and_holds_only_fallback_grants),
        cmocka_unit_test(a_lifetime_ends_new_requests_and_open_connections),
        cmocka_unit_test(a_slot_is_freed_however_a_request_ends),
        cmocka_unit_test(no_window_holds_more_requests_than_the_limit),
        cmocka_unit_test(reports_of_tokens_are_read_wherever_the_bytes_are_cut),
        cmocka_unit_test(the_request_after_the_one_that_passes_the_tokens_is_refused),
        cmocka_unit_test(a_prompt_whose_report_never_comes_is_estimated),
        cmocka_unit_test(a_grant_gives_a_home_unless_a_credential_of_its_name_has_it),
        cmocka_unit_test(a_refusal_has_the_form_that_its_client_shows),
        cmocka_unit_test(a_bad_grant_is_refused_with_its_place),
        cmocka_unit_test(learned_paths_fit_all_that_were_used_and_hold_no_secret),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
