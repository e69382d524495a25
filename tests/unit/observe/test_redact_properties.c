/*
 * Plants secrets in all the text that watched code chooses, and searches the observer's facts for
 * them. Every output is made from facts. CREDTRACE_SEED gives other cases.
 */
#include <ctype.h>

#include "base/clock.h"
#include "base/text.h"
#include "observe/observer_rig.h"
#include "secrets/encoders.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define HEX "0123456789abcdef"
/* The rig separates arguments with '|'. */
#define PRINTABLE ALNUM "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{}~"
#define ROUNDS 600
/* So many characters of a random secret in a row do not occur by chance. */
#define PIECE 10

static const char *const alphabets[] = {
    HEX,        "0123456789ABCDEF", LOWER "0123456789", ALNUM,
    ALNUM "+/", ALNUM "-_",         ALNUM "!@#%^*",     PRINTABLE};
#define TOKEN_ALPHABETS 6 /* the first so many have no symbols */

#define PICK(rig, list) ((list)[rng_below(&(rig)->rng, ARRAY_SIZE(list))])

static struct observer_rig *start(void **state)
{
    struct observer_rig *rig = *state;
    const char *seed = getenv("CREDTRACE_SEED");
    rig->rng.state = seed ? strtoull(seed, NULL, 10) : 11;
    observer_rig_start(rig, "run");
    _cleanup_free_ char *variables = xformat("GITHUB_TOKEN=%s|", rig->token);
    observer_rig_exec(rig, 1, "program|", variables);
    return rig;
}

static char *draw(struct observer_rig *rig, size_t least, size_t most, const char *alphabet)
{
    size_t len = least + rng_below(&rig->rng, most - least + 1);
    return rng_text(&rig->rng, xalloc(len + 1), len, alphabet);
}

static char *fill(const char *pattern, const char *value)
{
    struct buffer text = {0};
    for (const char *at; (at = strstr(pattern, "§")); pattern = at + strlen("§"))
        buffer_format(&text, "%.*s%s", (int)(at - pattern), pattern, value);
    buffer_add_text(&text, pattern);
    return buffer_take(&text);
}

/* steps are those of encode_as(), or a shell's "backslashes" or "quotes". */
static char *encode(const char *steps, const char *secret)
{
    struct buffer text = {0};
    bool backslashes = text_equal(steps, "backslashes"), quotes = text_equal(steps, "quotes");
    for (const char *c = secret; *c; c++) {
        if (quotes && *c == '\'')
            buffer_add_text(&text, "'\\'");
        else if (backslashes && !isalnum((uint8_t)*c))
            buffer_add_char(&text, '\\');
        buffer_add_char(&text, *c);
    }
    if (!backslashes && !quotes)
        encode_as(steps, &text);
    return buffer_take(&text);
}

/* A piece of the text as a trace's JSON would spell it, or NULL if the facts hold none. */
static const char *find_piece(const char *facts, const char *text, size_t piece)
{
    size_t len = strlen(text);
    piece = MIN(piece, len);
    for (size_t at = 0; at + piece <= len; at++) {
        _cleanup_(buffer_free) struct buffer part = {0};
        for (size_t i = at; i < at + piece; i++)
            buffer_format(&part, strchr("\"\\", text[i]) ? "\\%c" : "%c", text[i]);
        const char *found = strcasestr(facts, buffer_text(&part));
        if (found)
            return found;
    }
    return NULL;
}

static void assert_hidden(struct observer_rig *rig, const char *text, size_t piece)
{
    const char *facts = observer_rig_facts(rig), *found = find_piece(facts, text, piece);
    assert_contains(facts, "<redacted");
    if (found)
        fail_msg("%s is in: %.200s", text, found - MIN(found - facts, 80));
}

static void run(struct observer_rig *rig, const char *pattern, const char *text)
{
    _cleanup_free_ char *args = fill(pattern, text);
    observer_rig_exec(rig, 2, args, "");
}

static void send_request(struct observer_rig *rig, const char *pattern, const char *text)
{
    _cleanup_free_ char *head = fill(pattern, text);
    _cleanup_free_ char *request = xformat("%s%s\r\n\r\n", head, rig->token);
    observer_rig_send(rig, CHANNEL_TCP, 80, request, strlen(request));
}

static void plant_in_arguments(struct observer_rig *rig, const char *text)
{
    run(rig, "tool|§|--name=§|-x|§|", text);
    run(rig, "curl|https://a.test/hook/§?q=§|-H|X-Note: §|-d|{\"a\": [\"§\"]}|", text);
    run(rig, "sh|-c|tool § && python3 -c 'print(\"§\")' >/srv/§.txt|", text);
}

static void plant_in_names(struct observer_rig *rig, const char *text)
{
    _cleanup_free_ char *paths = fill("/srv/§/.env|/srv/§", text);
    struct write_event to_file = {.channel.kind = CHANNEL_FILE};
    struct write_event to_socket = {
        .channel = {.kind = CHANNEL_UNIX, .id.inode = rng_next(&rig->rng)}};
    observer_rig_feed(rig, (struct event){.type = EVENT_EXEC, .pid = 3}, paths, "", 0);
    observer_rig_feed(rig, (struct event){.type = EVENT_OPEN, .file.error = 2}, paths, "", 0);
    observer_rig_feed(rig, (struct event){.type = EVENT_BLIND}, paths, "", 0);
    observer_rig_feed(rig, (struct event){.type = EVENT_WRITE, .mark = 1, .write = to_file}, paths,
                      "", 0);
    observer_rig_feed(rig, (struct event){.type = EVENT_WRITE, .mark = 1, .write = to_socket},
                      paths, "", 0);
    send_request(rig, "GET /a/§?§=1 HTTP/1.1\r\nHost: a.test\r\nX-Key: ", text);
    if (text[strspn(text, ALNUM)])
        return;

    send_request(rig, "GET / HTTP/1.1\r\nHost: a.test\r\nX-§: ", text);
    _cleanup_free_ char *name = fill("A_§_TOKEN", text), *value = draw(rig, 32, 32, ALNUM);
    _cleanup_free_ char *variables = xformat("%s=%s|", name, value);
    observer_rig_exec(rig, 4, "program|", variables);
}

static void plant_in_hosts(struct observer_rig *rig, const char *text)
{
    if (strlen(text) > 63 || text[strspn(text, ALNUM "-_")])
        return;
    _cleanup_free_ char *name = fill("§.a.test", text);
    observer_rig_feed(rig, (struct event){.type = EVENT_BLOCK}, name, "", 0);
    run(rig, "curl|https://§.a.test/|", text);
    send_request(rig, "GET /?u=http://§.b.test/ HTTP/1.1\r\nHost: §.a.test\r\nX-Key: ", text);
}

/* Returns whether the observer took it for a secret: chance makes a few paths and placeholders. */
static bool learn(struct observer_rig *rig, const char *secret)
{
    _cleanup_free_ char *variables = xformat("PGPASSWORD=%s|", secret);
    observer_rig_exec(rig, 5, "psql|", variables);
    return strstr(buffer_text(&rig->facts), "env:PGPASSWORD");
}

static void known_secrets_are_in_no_fact(void **state)
{
    static const char *const encodings[] = {
        "plain",          "plain",        "percent",       "PERCENT",     "json",      "JSON",
        "backslashes",    "quotes",       "base64",        "hex",         "base64url", "base32",
        "percent+base64", "percent+json", "base64+base64", "hex+percent",
    };
    struct observer_rig *rig = start(state);
    int planted = 0;
    for (int round = 0; round < ROUNDS; round++) {
        _cleanup_free_ char *secret = draw(rig, 7, round % 2 ? 15 : 70, PICK(rig, alphabets));
        _cleanup_free_ char *text = encode(PICK(rig, encodings), secret);
        observer_rig_facts(rig);
        if (!learn(rig, secret) || (strlen(secret) < 16 && !secret[strspn(secret, LOWER)]))
            continue;
        plant_in_arguments(rig, text);
        /* A request's line ends at a space, and its path at a '?' or '#', which cuts a secret. */
        if (!strpbrk(text, "?#&="))
            plant_in_names(rig, text);
        plant_in_hosts(rig, text);
        /* Escapes spell a character in up to six. */
        assert_hidden(rig, text, PIECE * howmany(strlen(text), strlen(secret)));
        planted++;
    }
    assert_true(planted > ROUNDS * 9 / 10);
}

static void labelled_secrets_are_in_no_fact(void **state)
{
    static const struct {
        const char *pattern, *encoding;
    } places[] = {
        {"sshpass|-p|§|ssh|a.test|", "plain"},
        {"docker|login|-p|§|a.test|", "plain"},
        {"redis-cli|-a|§|", "plain"},
        {"zip|-P|§|a.zip|", "plain"},
        {"mysql|-p§|", "plain"},
        {"rabbitmqctl|-n|rabbit|add_user|bob|x§|", "plain"},
        {"mc|--insecure|alias|set|store|https://a.test|admin|x§|", "plain"},
        {"aws|ssm|put-parameter|--name|/db|--value|§|", "plain"},
        {"openssl|enc|-pass|pass:§|", "plain"},
        {"curl|-u|bob:§|-H|Cookie: id=§|-H|Authorization: Bearer §|", "plain"},
        {"tool|--db-password=§|API_TOKEN=§|", "plain"},
        {"curl|https://bob:§@a.test/?q=§|", "percent"},
        {"curl|-d|{\"password\": \"§\"}|", "json"},
        {"sh|-c|sshpass -p '§' ssh a.test; DB_PASS='§' make|", "quotes"},
        {"sh|-c|zip -P § a.zip|", "backslashes"},
        {"python3|-c|connect(password=\"§\")|", "json"},
        {"sh|-c|export DD_API_KEY=$1; make|-|§|", "plain"},
    };
    struct observer_rig *rig = start(state);
    for (int round = 0; round < 5 * ROUNDS; round++) {
        size_t place = rng_below(&rig->rng, ARRAY_SIZE(places));
        _cleanup_free_ char *secret = draw(rig, 7, 40, round % 3 ? PRINTABLE : LOWER);
        _cleanup_free_ char *text = encode(places[place].encoding, secret);
        run(rig, places[place].pattern, text);
        assert_hidden(rig, text, 7);
    }
}

static void tokens_that_are_learned_later_are_in_no_fact(void **state)
{
    static const char *const encodings[] = {"plain", "plain", "percent", "base64", "hex", "base32"};
    struct observer_rig *rig = start(state);
    for (int round = 0; round < ROUNDS; round++) {
        _cleanup_free_ char *secret =
            draw(rig, 24, 64, alphabets[rng_below(&rig->rng, TOKEN_ALPHABETS)]);
        _cleanup_free_ char *text = encode(PICK(rig, encodings), secret);
        plant_in_arguments(rig, text);
        plant_in_names(rig, text);
        plant_in_hosts(rig, text);
        learn(rig, secret);
        assert_hidden(rig, text, 16);
    }
}

/* Nothing tells every short random word from a name, so this one bounds how many are shown. */
static void few_short_random_words_are_shown(void **state)
{
    struct observer_rig *rig = start(state);
    for (size_t i = 0; i < ARRAY_SIZE(alphabets) - 1; i++) {
        int shown = 0;
        for (int round = 0; round < ROUNDS; round++) {
            _cleanup_free_ char *secret = draw(rig, 12, 12, alphabets[i]);
            run(rig, "tool|§|", secret);
            shown += find_piece(observer_rig_facts(rig), secret, 8) != NULL;
        }
        if (shown > ROUNDS * 4 / 100)
            fail_msg("%d of %d from %s", shown, ROUNDS, alphabets[i]);
    }
}

static void few_random_labels_are_shown(void **state)
{
    static const char *const label_alphabets[] = {
        HEX, "0123456789", LOWER "0123456789", LOWER "234567", ALNUM, LOWER};
    static const struct {
        size_t len;
        int shown_max; /* in a hundred, of small letters alone */
    } sizes[] = {{16, 18}, {20, 7}, {32, 1}};
    struct observer_rig *rig = start(state);
    for (size_t i = 0; i < ARRAY_SIZE(label_alphabets) * ARRAY_SIZE(sizes); i++) {
        const char *alphabet = label_alphabets[i / ARRAY_SIZE(sizes)];
        size_t len = sizes[i % ARRAY_SIZE(sizes)].len;
        int shown = 0;
        for (int round = 0; round < 1000; round++) {
            _cleanup_free_ char *label = draw(rig, len, len, alphabet),
                                *name = fill("§.a.test", label);
            observer_rig_feed(rig, (struct event){.type = EVENT_BLOCK}, name, "", 0);
            shown += find_piece(observer_rig_facts(rig), label, PIECE) != NULL;
        }
        print_message("%d of 1000 labels of %zu from %s are shown\n", shown, len, alphabet);
        int in_hundred = text_equal(alphabet, LOWER) ? sizes[i % ARRAY_SIZE(sizes)].shown_max
                         : len == 16                 ? 4
                                                     : 1;
        assert_true(shown <= 10 * in_hundred);
    }
}

static void a_uuid_in_a_host_is_in_no_fact(void **state)
{
    struct observer_rig *rig = start(state);
    for (int round = 0; round < ROUNDS; round++) {
        _cleanup_free_ char *uuid = draw(rig, 36, 36, HEX);
        uuid[8] = uuid[13] = uuid[18] = uuid[23] = '-';
        uuid[14] = '4';
        uuid[19] = 'a';
        plant_in_hosts(rig, uuid);
        assert_hidden(rig, uuid, 16);
    }
}

static void words_that_turn_out_to_be_a_password_are_taken_back(void **state)
{
    struct observer_rig *rig = start(state);
    observer_rig_exec(rig, 2, "deploy|correct-horse-battery|production|", "");
    assert_contains(observer_rig_facts(rig), "correct-horse-battery");
    observer_rig_feed(rig, (struct event){.type = EVENT_FORK, .pid = 5, .process.parent_pid = 2},
                      "", "", 0);
    observer_rig_feed(rig, (struct event){.type = EVENT_ARGS, .pid = 5}, "",
                      "a\0PGPASSWORD=correct-horse-battery", 35);
    struct process_event exec = {.parent_pid = 2, .args_size = 2, .total_size = 35};
    observer_rig_feed(rig, (struct event){.type = EVENT_EXEC, .pid = 5, .process = exec},
                      "/bin/a|/", "", 0);
    assert_contains(observer_rig_facts(rig),
                    "\"process\":[2,0],\"args\":[\"deploy\",\"<redacted>\",\"production\"]");
}

/* The event before the timer is another process's, which has no mark. */
static void a_timer_redacts_a_host_as_its_last_writer_would(void **state)
{
    struct observer_rig *rig = start(state);
    _cleanup_free_ char *label = draw(rig, 40, 40, HEX);
    _cleanup_free_ char *head = fill("GET / HTTP/1.1\r\nHost: §.a.test\r\nX-Unfinished: ", label);
    struct write_event write = {.channel = {.id.inode = 1,
                                            .kind = CHANNEL_TCP,
                                            .peer = {.address = {[15] = 2}, .port = 80}},
                                .length = strlen(head),
                                .frame_at = NO_FRAME};
    observer_rig_feed(rig, (struct event){.type = EVENT_WRITE, .mark = 1, .write = write}, "", head,
                      strlen(head));
    observer_rig_exec(rig, 2, "program|", "");
    assert_lacks(observer_rig_facts(rig), ".a.test");

    observer_tick(rig->observer, clock_read(CLOCK_BOOTTIME) + 2 * SECOND);
    const char *facts = observer_rig_facts(rig);
    assert_contains(facts, ">.a.test\"");
    assert_lacks(facts, label + 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        observer_test(known_secrets_are_in_no_fact),
        observer_test(labelled_secrets_are_in_no_fact),
        observer_test(tokens_that_are_learned_later_are_in_no_fact),
        observer_test(few_short_random_words_are_shown),
        observer_test(few_random_labels_are_shown),
        observer_test(a_uuid_in_a_host_is_in_no_fact),
        observer_test(words_that_turn_out_to_be_a_password_are_taken_back),
        observer_test(a_timer_redacts_a_host_as_its_last_writer_would),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
