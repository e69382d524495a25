#include "secrets/discover/names.h"

#include "base/glob.h"

#define WORDS_MAX 16
#define JOINED_MAX 32

#define PASSWORD_WORDS "password|passwd|passphrase|pass|pwd|pw|psw"
#define LOGIN_WORDS "auth|oauth|authorization|credential|credentials|cred|creds"
#define SECRET_WORDS "token|tokens|secret|secrets|passwords|bearer|jwt|psk|pepper"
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
#define PUBLIC_WORDS "public|pub|pubkey|publishable|anon|vite"
/* After a word for a secret, or with none, these say what else the value is. */
#define OTHER_THINGS                                                                            \
    "id|ids|uuid|guid|sid|uid|name|names|alias|arn|ref|type|version|prefix|header|user|usr|"    \
    "username|email|file|path|dir|sock|url|uri|endpoint|host|domain|issuer|audience|client|"    \
    "tenant|account|org|zone|region|bucket|database|workspace|channel|command|cmd|helper|hash|" \
    "sha|md|checksum|digest|fingerprint|thumbprint|etag|integrity|nonce|commit|revision|"       \
    "release|tag|image|branch|serial|cert|certificate|expiry|expires|hint|cache|cached|"        \
    "approved|rejected"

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

static struct name read_key_name(const struct words *words, size_t at)
{
    struct slice before = at ? words->items[at - 1] : slice_of("");
    bool is_last = at + 1 == words->count;
    if (slice_is_any(before, SECRET_QUALIFIERS))
        return (struct name){.meaning = NAME_SECRET, .is_last = is_last};
    if (slice_is_any(before, PLAIN_QUALIFIERS) || has_any(words, 0, "cache"))
        return (struct name){.meaning = NAME_NOT_SECRET};
    /* A list of "keys" is as often a list of names. */
    bool is_sure = at && is_last && !slice_is(words->items[at], "keys");
    return (struct name){.meaning = is_sure ? NAME_SECRET : NAME_AMBIGUOUS, .is_vague = true};
}

static struct name read_secret_name(const struct words *words, size_t at)
{
    struct slice word = words->items[at];
    bool is_last = at + 1 == words->count;
    /* Vault's AppRole calls its password a secret id. */
    bool is_secret_id = slice_is(word, "secret") && has_any(words, 0, "vault|approle|role") &&
                        has_any(words, at, "id");
    if (has_any(words, at + 1, OTHER_THINGS) && !is_secret_id)
        return (struct name){.meaning = NAME_NOT_SECRET};
    if (slice_is_any(word, KEY_WORDS))
        return read_key_name(words, at);
    if (slice_is_any(word, LOGIN_WORDS))
        return (struct name){is_last ? NAME_SECRET : NAME_AMBIGUOUS, is_last, .is_login = true};
    bool is_password = is_last && slice_is_any(word, PASSWORD_WORDS);
    return (struct name){.meaning = is_password ? NAME_PASSWORD : NAME_SECRET, .is_last = is_last};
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
    return slice_is_any(rest, "CI_RUNNER_SHORT_TOKEN|STARSHIP_SESSION_KEY|OLDPWD");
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
