/* Tells from the words in a name, such as "--db-password" or "apiKey", whether it names a secret.
 */
#include "secrets/redact/labels.h"

#define NAME_LEN_MAX 128

/* A word may end in one of these, as "PGPASSWORD" and "storepass" do. */
static const char *const sure_endings[] = {
    "password", "passwd",    "passphrase", "passcode", "pass",          "secret", "token",
    "apikey",   "accesskey", "secretkey",  "authkey",  "authorization", "cookie", "cookies",
};
static const char *const unrelated[] = {"bypass", "compass", "askpass", "multipass"};
static const char *const sure_words[] = {"pw", "psk", "otp", "totp", "jwt", "passin", "passout"};
static const char *const likely_words[] = {"pwd",        "pin",         "pat",
                                           "credential", "credentials", "creds"};
static const char *const possible_words[] = {"key",  "auth",  "session",        "sessionid",
                                             "sid",  "sig",   "signature",      "salt",
                                             "hmac", "login", "authentication", "jsessionid"};
/* These make a secret of the "key" that follows them. */
static const char *const key_kinds[] = {
    "api",    "access", "secret",       "app",        "auth",  "account",    "license",
    "master", "shared", "subscription", "encryption", "admin", "application"};
/* A name that ends in one of these says where a secret is, or what it is like. */
static const char *const descriptions[] = {
    "file",    "path",   "dir",      "fd",     "stdin",  "env",    "var",      "id",
    "name",    "arn",    "url",      "uri",    "host",   "type",   "length",   "count",
    "limit",   "ttl",    "helper",   "store",  "jar",    "source", "endpoint", "command",
    "cmd",     "mode",   "format",   "policy", "prompt", "header", "provider", "authentication",
    "version", "expiry", "duration", "key",
};
/* An option that starts with one of these takes no value. */
static const char *const switches[] = {"no", "ask", "with", "show", "prompt", "use", "skip"};

static bool is_among(struct slice word, const char *const *words, size_t count)
{
    for (size_t i = 0; word.len && i < count; i++) {
        if ((*word.data | 0x20) == *words[i] && slice_is(word, words[i]))
            return true;
    }
    return false;
}

#define IS_AMONG(word, words) is_among(word, words, ARRAY_SIZE(words))

/* Cuts the next word off a name. Words end at signs and digits, and where a capital starts one. */
static struct slice next_word(struct slice *name)
{
    *name = slice_from(*name, slice_span(*name, "-_." DIGITS));
    size_t capitals = slice_span(*name, UPPER);
    size_t small = slice_span(slice_from(*name, capitals), LOWER);
    size_t len = capitals > 1 ? capitals - (small > 0) : capitals + small;
    if (capitals > 1 && small &&
        IS_AMONG(((struct slice){name->data + capitals, small}), sure_endings))
        len = capitals;
    struct slice word = {name->data, len};
    *name = slice_from(*name, len);
    return word;
}

static enum secrecy word_secrecy(struct slice word, struct slice previous)
{
    for (size_t i = 0; i < ARRAY_SIZE(sure_endings); i++) {
        size_t len = strlen(sure_endings[i]);
        if (word.len >= len && (word.data[word.len - len] | 0x20) == *sure_endings[i] &&
            slice_is(slice_from(word, word.len - len), sure_endings[i]))
            return IS_AMONG(word, unrelated) ? SECRET_NOT : SECRET_SURELY;
    }
    if (IS_AMONG(word, sure_words) || (slice_is(word, "key") && IS_AMONG(previous, key_kinds)))
        return SECRET_SURELY;
    if (IS_AMONG(word, likely_words))
        return SECRET_LIKELY;
    return IS_AMONG(word, possible_words) ? SECRET_PERHAPS : SECRET_NOT;
}

enum secrecy name_secrecy(struct slice name)
{
    bool is_option = slice_starts(name, "-");
    if (slice_starts(name, "-D")) /* a property of Java's */
        name = slice_from(name, 2);
    name = slice_tail(name, NAME_LEN_MAX);
    enum secrecy last = SECRET_NOT, earlier = SECRET_NOT;
    struct slice previous = {name.data, 0};
    for (struct slice word; (word = next_word(&name)).len; previous = word) {
        if (is_option && !previous.len && IS_AMONG(word, switches))
            return SECRET_NOT;
        earlier = MAX(earlier, last);
        last = word_secrecy(word, previous);
    }
    /* In "SHOP_TOKEN_PROD" and "--secret-string", the telling word is not the last. */
    bool qualifies = earlier == SECRET_SURELY && !IS_AMONG(previous, descriptions);
    return qualifies ? MAX(last, SECRET_LIKELY) : last;
}

bool name_announces_input(struct slice name)
{
    bool secret = false, input = false;
    for (struct slice word; (word = next_word(&name)).len;) {
        secret |= word_secrecy(word, word) != SECRET_NOT;
        input |= slice_is(word, "stdin") || slice_is(word, "fd") || slice_is(word, "with");
    }
    return secret && input;
}
