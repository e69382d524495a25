#include "secrets/discover/names.h"

#include "base/glob.h"

#define WORDS_MAX 16
#define JOINED_MAX 32

#define PASSWORD_WORDS "password|passwd|passphrase|pass|pwd|pw|psw"
#define LOGIN_WORDS "auth|oauth|authorization|credential|credentials|cred|creds"
#define SECRET_WORDS "token|tokens|secret|secrets|passwords|bearer|jwt|psk|pepper|cookie|cookies"
#define KEY_WORDS "key|keys|pat"
/* These are also written as the end of a longer word, as in "apikey" and "dbpassword". */
#define ENDINGS "password|passwd|pass|secret|token|key"
/* Before "key", these leave no doubt. */
#define SECRET_QUALIFIERS                                                                  \
    "secret|private|priv|api|access|auth|signing|signature|encryption|master|license|app|" \
    "application|account|shared|admin|service|deploy|write|hmac|subscription"
/* Before "key", or anywhere in a name with no word for a secret, these say that it is none. */
#define PLAIN_QUALIFIERS                                                                      \
    "site|host|project|plan|build|job|step|pipeline|state|object|partition|sort|row|foreign|" \
    "lock|concurrency|dedup|idempotency|restore|artifact|kms|instrumentation|config|hash|verify"
/* These say so only before "key". */
#define KEYED_THINGS                                                                           \
    "group|stage|task|workflow|run|issue|message|shard|index|lookup|unique|dedupe|mutex|flag|" \
    "translation|record|item|correlation|experiment|trusted|recipient"
#define PUBLIC_WORDS "public|pub|pubkey|publishable|anon|vite"
/* After a word for a secret, or with none, these say what else the value is. */
#define OTHER_THINGS                                                                            \
    "id|ids|uuid|guid|sid|uid|name|names|alias|arn|ref|type|version|prefix|header|user|usr|"    \
    "username|email|file|path|dir|sock|url|uri|endpoint|host|domain|issuer|audience|client|"    \
    "tenant|account|org|zone|region|bucket|database|workspace|channel|command|cmd|helper|hash|" \
    "sha|md|checksum|digest|fingerprint|thumbprint|etag|integrity|nonce|commit|revision|"       \
    "release|tag|image|branch|serial|cert|certificate|expiry|expires|hint|cache|cached|"        \
    "approved|rejected"
/* These say so only as the name's last noun. Before another, they may be part of whose it is. */
#define HEAD_NOUNS                                                                               \
    "address|addresses|addr|contract|mint|symbol|pod|node|container|instance|namespace|cluster|" \
    "template|subject|label|title|options|opts|args|flags|pattern|regex|format|policy|scope|"    \
    "scopes|role|realm|pool|table|topic|arns|refs|reference|location|folder|directory|"          \
    "filename|mount|algorithm|alg|method|mode|length|ttl|timeout|range|env|var|variable|"        \
    "variables|vars|identifier|selector|owner|slug"
/* After a word for a secret, these say which one of several it is. */
#define VARIANTS                                                                                \
    "prod|production|prd|live|staging|stage|stg|dev|development|test|testing|qa|uat|sandbox|"   \
    "preview|local|ci|old|new|next|previous|current|backup|primary|secondary|ro|rw|read|write|" \
    "readonly|value|raw|v"

struct words {
    struct slice items[WORDS_MAX];
    size_t count;
};

/* Of a name with too many words, the last ones are kept. */
static void add_word(struct words *words, struct slice word)
{
    if (words->count == WORDS_MAX)
        memmove(words->items, words->items + 1, --words->count * sizeof(word));
    words->items[words->count++] = word;
}

static void add_with_ending(struct words *words, struct slice word)
{
    for (struct slice endings = slice_of(ENDINGS); endings.len;) {
        struct slice ending = slice_cut(&endings, '|');
        size_t stem = word.len - MIN(word.len, ending.len);
        if (stem && !strncasecmp(word.data + stem, ending.data, ending.len) &&
            !slice_is_any(word, "bypass|compass")) {
            add_word(words, (struct slice){word.data, stem});
            word = slice_from(word, stem);
            break;
        }
    }
    add_word(words, word);
}

/* The words are the runs of letters, and the parts of "camelCase" and "APIKey". */
static void split(const char *name, struct words *words)
{
    for (const char *at = name; *(at += strcspn(at, LETTERS));) {
        size_t upper = strspn(at, UPPER), lower = strspn(at + upper, LOWER);
        struct slice word = {at, upper > 1 && lower > 1 ? upper - 1 : upper + lower};
        at += word.len;
        bool is_encoding = slice_is_any(word, "b|base") && !strncmp(at, "64", 2);
        if (!is_encoding && !slice_is_any(word, "encoded|json"))
            add_with_ending(words, word);
    }
}

static bool has_any(const struct words *words, size_t from, const char *wanted)
{
    for (size_t i = from; i < words->count; i++) {
        if (slice_is_any(words->items[i], wanted))
            return true;
    }
    return false;
}

/* The last word that is not one of the VARIANTS, or else the word at that place. */
static size_t find_head(const struct words *words, size_t at)
{
    size_t head = words->count - 1;
    while (head > at && slice_is_any(words->items[head], VARIANTS))
        head--;
    return head;
}

static struct name read_key_name(const struct words *words, size_t at, bool is_last)
{
    struct slice before = at ? words->items[at - 1] : slice_of("");
    if (slice_is_any(before, SECRET_QUALIFIERS))
        return (struct name){.meaning = NAME_SECRET, .is_last = is_last};
    if (slice_is_any(before, PLAIN_QUALIFIERS "|" KEYED_THINGS) || has_any(words, 0, "cache"))
        return (struct name){.meaning = NAME_NOT_SECRET};
    /* A list of "keys" is as often a list of names. */
    bool is_sure = at && is_last && !slice_is(words->items[at], "keys");
    return (struct name){.meaning = is_sure ? NAME_SECRET : NAME_AMBIGUOUS, .is_vague = true};
}

static struct name read_secret_name(const struct words *words, size_t at)
{
    struct slice word = words->items[at];
    size_t head = find_head(words, at);
    bool is_last = head == at;
    /* Vault's AppRole calls its password a secret id. */
    bool is_secret_id = slice_is(word, "secret") && has_any(words, 0, "vault|approle|role") &&
                        has_any(words, at, "id");
    if (has_any(words, at + 1, OTHER_THINGS) && !is_secret_id)
        return (struct name){.meaning = NAME_NOT_SECRET};
    if (slice_is_any(words->items[head], HEAD_NOUNS))
        return (struct name){.meaning = NAME_NOT_SECRET};

    struct name name = {.meaning = NAME_SECRET, .is_last = is_last};
    if (slice_is_any(word, KEY_WORDS)) {
        name = read_key_name(words, at, is_last);
    } else if (slice_is_any(word, LOGIN_WORDS)) {
        name.meaning = is_last ? NAME_SECRET : NAME_AMBIGUOUS;
        name.is_login = true;
        name.is_credentials = slice_is_any(word, "credentials|creds");
    } else if (slice_is_any(word, PASSWORD_WORDS)) {
        name.meaning = is_last ? NAME_PASSWORD : NAME_SECRET;
        return name;
    }
    name.is_open_ended = !is_last;
    return name;
}

struct name name_read(const char *name)
{
    struct words words = {0};
    split(name, &words);
    if (is_known_setting(name) || has_any(&words, 0, PUBLIC_WORDS) ||
        glob_text("REACT_APP_*", name))
        return (struct name){.meaning = NAME_NOT_SECRET};

    for (size_t at = words.count; at--;) {
        if (slice_is_any(words.items[at],
                         PASSWORD_WORDS "|" LOGIN_WORDS "|" SECRET_WORDS "|" KEY_WORDS))
            return read_secret_name(&words, at);
    }
    bool is_other = has_any(&words, 0, OTHER_THINGS "|" PLAIN_QUALIFIERS);
    return (struct name){.meaning = is_other ? NAME_NOT_SECRET : NAME_NEUTRAL};
}

bool is_known_setting(const char *name)
{
    struct slice rest = slice_of(name);
    /* npm and Yarn export all of package.json, with the names of its scripts and dependencies. */
    if (slice_skip(&rest, "npm_package_"))
        return !slice_skip(&rest, "config_");
    return slice_is_any(rest, "CI_RUNNER_SHORT_TOKEN|STARSHIP_SESSION_KEY|OLDPWD|"
                              "JENKINS_SERVER_COOKIE|JENKINS_NODE_COOKIE|HUDSON_SERVER_COOKIE|"
                              "HUDSON_COOKIE|XDG_SESSION_COOKIE");
}

bool name_is_any(const char *name, const char *words)
{
    char joined[JOINED_MAX];
    size_t len = 0;
    for (; name && *name; name++) {
        if (len == sizeof(joined))
            return false;
        if (!strchr("_- ", *name))
            joined[len++] = *name;
    }
    return len && slice_is_any((struct slice){joined, len}, words);
}
