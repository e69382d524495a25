#include "engine/rig.h"

#include <inttypes.h>

#include "base/text.h"

#define START_TIME (1800000000 * SECOND) /* January 2027 */

struct rig rig;

static const char catalogue[] =
    "{\"version\": 1, \"groups\": {\"model-providers\": [\"models.test\"],"
    "                              \"metadata\": [\"192.0.2.254\"]},"
    " \"shared_services\": [\"journal\"], \"shared_sockets\": [\"/run/journal\"],"
    " \"credentials\": ["
    "  {\"kind\": \"hub\", \"title\": \"a hub token\", \"rotate\": \"revoke it at the hub\","
    "   \"homes\": [\"*.hub.test\"], \"tenants\": [\"*.pages.hub.test\"],"
    "   \"env\": \"HUB_TOKEN\", \"places\": [\"header:authorization\"],"
    "   \"readers\": [\"/usr/bin/hub\", {\"executable\": \"node\", \"script\": \"hub.js\"}]},"
    "  {\"kind\": \"cloud\", \"title\": \"a cloud key\", \"rotate\": \"deactivate it\","
    "   \"homes\": [\"cloud.test\"], \"env\": \"CLOUD_KEY\", \"signs\": true}]}";

static char *path_of(const struct alert *alert)
{
    struct buffer out = {0};
    array_each(hop, &alert->path)
        buffer_format(&out, "%s%s", out.len ? " > " : "", hop->name ?: hop->type);
    return buffer_take(&out);
}

static char *line_of(const struct alert *alert)
{
    struct buffer out = {0};
    buffer_format(&out, "%s %s", alert->rule->id,
                  alert->has_exit ? exit_type_name(alert->exit) : "-");
    array_each(credential, &alert->credentials)
        buffer_format(&out, "%c%" PRIu64, credential == alert->credentials.items ? ' ' : ',',
                      credential->fingerprint);
    return buffer_take(&out);
}

static void keep_alert(const struct alert *alert, _unused_ void *context)
{
    struct buffer ancestors = {0};
    array_each(ancestor, &alert->ancestors)
        buffer_format(&ancestors, "%s%s", ancestors.len ? " " : "", ancestor->executable ?: "?");
    *array_push(&rig.alerts) = (struct kept_alert){
        .alert = *alert,
        .line = line_of(alert),
        .id = xstrdup(alert->id),
        .incident = xstrdup(alert->incident),
        .message = xstrdup(alert->message),
        .proof = xstrdup(alert->proof),
        .path = path_of(alert),
        .origin = alert->credentials.count ? xstrdup(alert->credentials.items[0].origin) : NULL,
        .domain = xstrdup(alert->destination.domain),
        .claimed = xstrdup(alert->destination.claimed),
        .ancestors = buffer_take(&ancestors),
        .raised = rig.now,
    };
}

static char *join(const text_list *list)
{
    struct buffer out = {0};
    array_each(text, list)
        buffer_format(&out, "%s%s", out.len ? "; " : "", *text);
    return buffer_take(&out);
}

static void keep_summary(const struct summary *summary, _unused_ void *context)
{
    struct buffer exceptions = {0};
    array_each(tally, &summary->exceptions)
        buffer_format(&exceptions, "%s=%" PRIu64, tally->name, tally->count);
    *array_push(&rig.summaries) = (struct kept_summary){
        .summary = *summary,
        .sandbox = xstrdup(summary->sandbox),
        .reasons = join(&summary->reasons),
        .exceptions = buffer_take(&exceptions),
        .unread = join(&summary->unread),
    };
}

struct rules *rig_rules(const char *extra)
{
    struct rules *rules;
    _cleanup_free_ char *text = xformat("{\"version\": 1%s%s}", extra ? ", " : "", extra ?: "");
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    assert_int_equal(rules_new(&rules), 0);
    assert_int_equal(rules_add_text(rules, "catalogue", catalogue, strlen(catalogue)), 0);
    assert_int_equal(rules_add_text(rules, "extra", text, strlen(text)), 0);
    assert_int_equal(rules_finish(rules), 0);
    return rules;
}

void rig_start(const char *extra)
{
    rig_teardown(NULL);
    rig.rules = rig_rules(extra);
    rig.engine = engine_new(rig.rules, &(struct engine_handler){keep_alert, keep_summary, NULL});
    rig.now = START_TIME;
    rig_feed(0, (struct fact){FACT_START, .start = {.mode = "run", .id = "rig"}});
    rig_enter("box");
    rig_exec(1, .executable = "/bin/bash");
}

int rig_setup(_unused_ void **state)
{
    rig_start(NULL);
    return 0;
}

int rig_teardown(_unused_ void **state)
{
    array_each(kept, &rig.alerts) {
        char *texts[] = {kept->line, kept->id,     kept->incident, kept->message, kept->proof,
                         kept->path, kept->origin, kept->domain,   kept->claimed, kept->ancestors};
        for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
            free(texts[i]);
    }
    array_each(kept, &rig.summaries) {
        free(kept->sandbox);
        free(kept->reasons);
        free(kept->exceptions);
        free(kept->unread);
    }
    array_free(&rig.alerts);
    array_free(&rig.summaries);
    engine_free(&rig.engine);
    rules_free(&rig.rules);
    rig = (struct rig){0};
    return 0;
}

void rig_enter(const char *sandbox)
{
    rig.sandbox = sandbox;
    rig_feed(0, (struct fact){FACT_SANDBOX,
                              .new_sandbox = {.type = "run", .proxies = TEXTS("proxy.test:3128")}});
    rig_learn(TOKEN, "hub", "env:HUB_TOKEN");
    rig_learn(SIGNER, "cloud", "file:/cloud");
    rig_learn(BARE, "jwt", "env:BARE");
    rig_learn(OTHER_BARE, "generic", "env:OTHER_BARE");
    rig_feed(0, (struct fact){FACT_CREDENTIAL,
                              .credential = {PASSWORD, "url-password", "env:PROXY", .scanned = true,
                                             .homes = TEXTS("proxy.test:3128")}});
    rig_name("api.hub.test", HUB);
    rig_name("cloud.test", CLOUD);
    rig_name("proxy.test", PROXY);
    rig_name("collector.test", COLLECTOR);
    rig_name("models.test", MODELS);
}

void rig_feed(uint64_t pid, struct fact fact)
{
    fact.time = rig.now += MICROSECOND;
    fact.sandbox = rig.sandbox;
    fact.process = (struct process_id){pid, pid ? 7 : 0};
    engine_feed(rig.engine, &fact);
}

void rig_wait(uint64_t duration)
{
    uint64_t end = rig.now + duration;
    while (engine_deadline(rig.engine) <= end) {
        rig.now = MAX(rig.now, engine_deadline(rig.engine));
        engine_advance(rig.engine, rig.now);
    }
    rig.now = end;
}

const struct kept_summary *rig_end(void)
{
    rig.sandbox = NULL;
    rig_feed(0, (struct fact){.type = FACT_END});
    return &rig.summaries.items[rig.summaries.count - 1];
}

struct address rig_address(const char *text)
{
    struct address address;
    assert_true(address_parse(&address, text));
    return address;
}

void rig_name(const char *name, const char *address)
{
    rig_feed(0, (struct fact){FACT_NAME, .name = {.name = name, .address = rig_address(address)}});
}

void rig_learn(fingerprint_t fingerprint, const char *kind, const char *origin)
{
    rig_feed(0, (struct fact){FACT_CREDENTIAL,
                              .credential = {fingerprint, kind, origin, .scanned = true}});
}

void rig_fork(uint64_t pid, uint64_t parent)
{
    rig_feed(pid, (struct fact){FACT_FORK, .fork = {{parent, 7}}});
}

void rig_spawn(uint64_t pid, uint64_t parent, const char *executable)
{
    rig_fork(pid, parent);
    rig_exec(pid, .executable = executable);
}

void rig_exit(uint64_t pid)
{
    rig_feed(pid, (struct fact){.type = FACT_EXIT});
}

struct fact rig_fill_request(const char *address, struct send_fact send)
{
    send.address = rig_address(address);
    send.port = send.port ?: 443;
    send.connection = send.connection ?: 1;
    send.transport = TRANSPORT_TCP;
    send.http = send.tls != TLS_HELLO && send.tls != TLS_UNREAD;
    return (struct fact){FACT_SEND, .send = send};
}

const char *rig_alerts(void)
{
    static struct buffer lines;
    rig_wait(5 * SECOND);
    buffer_truncate(&lines, 0);
    for (; rig.checked < rig.alerts.count; rig.checked++)
        buffer_format(&lines, "%s%s", lines.len ? "; " : "", rig.alerts.items[rig.checked].line);
    return buffer_text(&lines);
}

const struct kept_alert *rig_last(void)
{
    assert_true(rig.alerts.count);
    return &rig.alerts.items[rig.alerts.count - 1];
}
