/*
 * The proxy's request path, with its real chain of filters, between clients and destinations that
 * both send what they like. The input is a script. Each step starts with "@@" and a letter:
 *
 *   0 to 3  a new client, of one of the hosts below
 *   C, S    the latest client, or the latest destination, sends the rest of the step
 *   E       that destination answers with all that it has got
 *   c, s    that client, or that destination, hangs up
 *   h       that client closes its half
 *   D       that client stops reading, or starts again
 *   F       dials fail, or work again
 *   T       a minute passes
 */
#include <llhttp.h>
#include <sys/socket.h>

#include "../unit/broker/proxy_rig.h"
#include "support.h"

#define STEPS_MAX 64
#define HOME "api.example.test"
#define DECOY "decoy_0c6f1b7e93d2485aa1f04c7d"
#define REAL_START "real_Zq"
#define REAL REAL_START "8Lw2Xn5Rt1Vb7Km4Hs9Pd3"

static const char *const hosts[] = {HOME, RIG_PROXY, "api.anthropic.com", "github.com"};
static const char rule_file[] =
    "{\"version\": 1, \"allow\": [\"" HOME "\"], \"grants\": ["
    "{\"credential\": \"anthropic\", \"host\": \"api.anthropic.com\", \"models\": [\"small-*\"],"
    " \"limits\": {\"tokens\": 1000, \"concurrent\": 2}},"
    "{\"credential\": \"github\", \"host\": \"github.com\", \"repositories\": [\"acme/app\"]}]}";

static const struct rules *load_rules(void)
{
    static struct rules *rules;
    require(rules ||
            (!rules_new(&rules) && !rules_add_text(rules, "rules", rule_file, strlen(rule_file)) &&
             !rules_finish(rules)));
    return rules;
}

/* The decoy is DECOY, and then the kind. */
static void add_credential(struct proxy_rig *rig, const char *kind, const char *home)
{
    struct brokered *credential = xalloc(sizeof(*credential));
    credential->decoy = xformat(DECOY "%s", kind);
    credential->real = xformat("%s_%s", REAL, kind);
    credential->kind = xstrdup(kind);
    credential->origin = xformat("env:%s", kind);
    *array_push(&credential->homes) = xformat("http://%s:80", home);
    keyring_add(&rig->session.keyring, credential);
}

static void echo(struct proxy_rig *rig, struct rig_peer *server)
{
    buffer_format(&server->unsent, "HTTP/1.1 200 OK\r\nContent-Length: %zu\r\n\r\n",
                  server->got.len);
    rig_send(rig, server, slice_of_buffer(&server->got));
}

static void run_step(struct proxy_rig *rig, char letter, struct slice rest)
{
    struct rig_peer *client =
        rig->clients.count ? rig->clients.items[rig->clients.count - 1] : NULL;
    struct rig_peer *server =
        rig->servers.count ? rig->servers.items[rig->servers.count - 1] : NULL;
    struct rig_peer *peer = letter && strchr("SEs", letter) ? server : client;
    if (letter >= '0' && letter < '0' + (int)ARRAY_SIZE(hosts))
        rig_connect(rig, hosts[letter - '0'], 80);
    else if (letter == 'F')
        rig->refuses_dials = !rig->refuses_dials;
    else if (letter == 'T')
        rig_pass_time(rig, 61);
    else if (peer && (letter == 'C' || letter == 'S'))
        rig_send(rig, peer, rest);
    else if (peer && letter == 'E')
        echo(rig, peer);
    else if (peer && (letter == 'c' || letter == 's' || letter == 'h'))
        rig_hang_up(rig, peer, letter == 'h' ? SHUT_WR : SHUT_RDWR);
    else if (peer && letter == 'D')
        peer->is_deaf = !peer->is_deaf;
}

/* Whatever came in, what goes out is valid. */
static void check_requests(const struct rig_peer *server)
{
    static const llhttp_settings_t no_callbacks;
    llhttp_t parser;
    llhttp_init(&parser, HTTP_REQUEST, &no_callbacks);
    llhttp_errno_t error = llhttp_execute(&parser, buffer_text(&server->got), server->got.len);
    require(error == HPE_OK || error == HPE_PAUSED_UPGRADE || error == HPE_INVALID_METHOD);
}

static bool is_home(const char *host)
{
    for (size_t i = 0; i < ARRAY_SIZE(hosts); i++) {
        if (!strcmp(host, hosts[i]))
            return true;
    }
    return false;
}

static void check_peers(const struct proxy_rig *rig, bool script_has_real)
{
    array_each(server, &rig->servers) {
        const char *host = (*server)->host;
        require(strcmp(host, RIG_DENIED) != 0 && strcmp(host, RIG_PROXY) != 0);
        require(script_has_real || is_home(host) ||
                !slice_find(slice_of_buffer(&(*server)->got), REAL));
        if ((*server)->protocol != DIAL_OTHER)
            check_requests(*server);
    }
    array_each(client, &rig->clients)
        require(script_has_real || !slice_find(slice_of_buffer(&(*client)->got), REAL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    _cleanup_(rig_free) struct proxy_rig *rig = rig_new(load_rules());
    add_credential(rig, "generic", HOME);
    add_credential(rig, "anthropic", "api.anthropic.com");
    add_credential(rig, "github", "github.com");

    struct slice script = {(const char *)data, len};
    bool has_real = len && slice_find(script, REAL_START);
    for (int steps = 0; script.len && steps < STEPS_MAX; steps++) {
        struct slice step = slice_cut_at(&script, "@@");
        if (step.len)
            run_step(rig, step.data[0], slice_from(step, 1));
    }
    check_peers(rig, has_real);
    return 0;
}
