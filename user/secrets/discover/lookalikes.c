#include "secrets/discover/lookalikes.h"

#include "base/glob.h"
#include "protocols/randomness.h"
#include "secrets/discover/heuristics.h"

#define AWS_ID_MAX 21
#define NAMED_MIN 12
#define RANDOM_MIN 16
#define BARE_MIN 20
#define BARE_MAX 256
#define SHA1_HEX 40
#define SHORT_COMMIT_HEX 7
#define MINISIGN_LEN 56
#define ED25519_BASE64 44
#define SEPARATORS "-_./:"

static bool starts_with_any(struct slice value, const char *prefixes)
{
    for (struct slice rest = slice_of(prefixes); rest.len;) {
        struct slice prefix = slice_cut(&rest, '|');
        if (value.len >= prefix.len && !memcmp(value.data, prefix.data, prefix.len))
            return true;
    }
    return false;
}

/* One or more fingerprints or long ids of OpenPGP keys, which tools print in upper case. */
static bool is_pgp_id(const char *name, struct slice value)
{
    bool is_pgp = glob_text("*GPG*", name) || glob_text("*PGP*", name);
    if (!is_pgp && !glob_text("*SIGN*", name))
        return false;
    slice_skip(&value, "0x");
    size_t len = slice_span(value, is_pgp ? HEX_DIGITS : DIGITS "ABCDEF");
    return (len == 16 || len == SHA1_HEX) && (len == value.len || strchr(" ,!", value.data[len]));
}

/*
 * Whether the value is a certificate or an RSA public key in base64 DER. After the outer length, a
 * certificate has a long sequence, and an RSA key has its algorithm.
 */
static bool is_long_public_der(struct slice value)
{
    return slice_starts(value, "MII") && starts_with_any(slice_from(value, 6), "CC|AN");
}

/* "COMMIT..COMMIT", with two dots or three. */
static bool is_commit_range(struct slice value)
{
    size_t first = slice_span(value, HEX_DIGITS);
    struct slice last = slice_from(value, first);
    return first >= SHORT_COMMIT_HEX && (slice_skip(&last, "...") || slice_skip(&last, "..")) &&
           (slice_has_only(last, HEX_DIGITS) || is_words(last));
}

/*
 * Whether the value is the address of an Ethereum account or contract. hCaptcha's secrets look the
 * same, so a name that clearly means a secret wins.
 */
static bool is_account_address(const char *name, struct slice value)
{
    static const char *const sure_names[] = {"*SECRET*", "*PASS*", "*API*", "*AUTH*", "*CAPTCHA*"};
    if (!slice_skip(&value, "0x") || value.len != SHA1_HEX || !slice_has_only(value, HEX_DIGITS))
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(sure_names); i++) {
        if (glob_text(sure_names[i], name))
            return false;
    }
    return true;
}

/*
 * Whether the value is a public key of minisign or signify, whose bytes start with "Ed", or Nix's
 * "HOST-1:KEY".
 */
static bool is_verifying_key(const char *name, struct slice value)
{
    if (value.len == MINISIGN_LEN && slice_has_only(value, BASE64 "="))
        return starts_with_any(value, glob_text("*SIGN*", name) ? "RW" : "RWQ|RWR|RWS|RWT");
    struct slice signer = slice_cut(&value, ':');
    struct slice number = slice_tail(signer, 2);
    return slice_find(signer, ".") && slice_skip(&number, "-") && slice_span(number, DIGITS) &&
           slice_span(value, BASE64 "=") == ED25519_BASE64 && value.data[ED25519_BASE64 - 1] == '=';
}

bool is_public(const struct rules *rules, const char *name, struct slice value)
{
    if (list_has(rules, LIST_PUBLIC_PREFIXES, value))
        return true;
    /* The ids of AWS keys, roles and users. */
    if (starts_with_any(value, "AKIA|ASIA|AROA|AIDA") && slice_span_not(value, "/") <= AWS_ID_MAX &&
        slice_span(value, UPPER DIGITS) >= NAMED_MIN)
        return true;
    if (is_commit_range(value) || is_account_address(name, value) || is_verifying_key(name, value))
        return true;
    return is_long_public_der(value) || is_pgp_id(name, value) ||
           list_matches(rules, LIST_PUBLIC_NAMES, name);
}

/* Words and the hash of some files or of a commit, as in "Linux-node-HASH". */
static bool is_cache_key(struct slice value)
{
    if (!memchr(value.data, '-', value.len))
        return false;
    while (value.len) {
        struct slice piece = slice_cut(&value, '-');
        if (piece.len >= SHA1_HEX && looks_like_hash(piece.data, piece.len))
            return true;
    }
    return false;
}

/*
 * Whether the value is a path, a URL, or the name of a file or host. Base64 has slashes too, but
 * not together with dots or with words between dashes.
 */
static bool is_location(struct slice value)
{
    const char *dot = memrchr(value.data, '.', value.len);
    struct slice ending = slice_between(dot ? dot + 1 : slice_end(value), slice_end(value));
    if (!slice_has_only(value, LETTERS DIGITS SEPARATORS "@"))
        return is_path(value) || slice_find(value, "://");
    return is_path(value) || (ending.len > 1 && slice_has_only(ending, LOWER)) ||
           slice_find(value, "://") ||
           (memchr(value.data, '/', value.len) && slice_has_any(value, "-_") &&
            is_words((struct slice){value.data, slice_span_not(slice_from(value, 1), "/") + 1}));
}

static bool is_random_word(struct slice value)
{
    bool is_json = starts_with_any(value, "{\"|[\"|[{");
    return !is_json && !slice_has_any(value, " \t\n") && !is_location(value) &&
           looks_random(value.data, value.len);
}

static bool is_uuid(struct slice value)
{
    return value.len == UUID_LEN && looks_like_hash(value.data, value.len);
}

/*
 * Words and a few random characters, as Kubernetes and clouds name things: auth-7d9f8b6c5d-x2k9q.
 */
static bool is_generated_name(struct slice value)
{
    if (!slice_has_only(value, LOWER DIGITS "-_"))
        return false;
    size_t words = 0, random = 0;
    while (value.len) {
        struct slice piece = {value.data, slice_span_not(value, "-_")};
        bool is_word =
            piece.len > 2 && slice_has_only(piece, LOWER) && !looks_random(piece.data, piece.len);
        words += is_word;
        random += is_word ? 0 : piece.len;
        value = slice_from(value, piece.len + 1);
    }
    return words && random < RANDOM_MIN;
}

bool fits_secret_name(struct name_class name, struct slice value)
{
    if (name.meaning < NAME_AMBIGUOUS || value.len < NAMED_MIN || !is_random_word(value))
        return false;
    if (name.meaning == NAME_AMBIGUOUS && looks_like_hash(value.data, value.len))
        return false;
    if ((name.is_open_ended && is_generated_name(value)) || (name.is_credentials && is_uuid(value)))
        return false;
    return !name.is_vague || !is_cache_key(value);
}

/* A number, or a word that may start with a capital. */
static bool is_name(struct slice piece)
{
    return slice_has_only(piece, DIGITS) || is_words(piece) ||
           slice_span(slice_from(piece, 1), LOWER) == piece.len - 1;
}

/* The name of a resource may end with a few random characters. A secret has little else. */
static bool is_mostly_random(struct slice value)
{
    size_t random = 0;
    for (struct slice rest = value; rest.len;) {
        size_t len = slice_span_not(rest, SEPARATORS);
        bool is_commit = len == SHA1_HEX && looks_like_hash(rest.data, len);
        bool is_random = len < NAMED_MIN ? len <= 2 || !is_name((struct slice){rest.data, len})
                                         : !is_commit && looks_random(rest.data, len);
        random += is_random ? len + 1 : 0;
        rest = slice_from(rest, len + 1);
    }
    return 3 * random >= 2 * value.len;
}

/* A cloud's name for a resource, such as ami-0c55b159cbfafe1f0: a word, and a short number. */
static bool is_resource_id(struct slice value)
{
    size_t words = slice_span(value, LOWER "-");
    struct slice number = slice_from(value, words);
    return memchr(value.data, '-', words) && number.len < BARE_MIN &&
           slice_has_only(number, HEX_DIGITS);
}

bool is_bare_secret(const struct rules *rules, struct slice value)
{
    if (is_resource_id(value))
        return false;
    struct slice digits = value; /* of a wallet or a transaction */
    bool is_address = slice_skip(&digits, "0x") && slice_has_only(digits, HEX_DIGITS);
    /* Settings are full of patterns, and of versions that are pinned by a hash. */
    if (slice_has_any(value, "\\|()[]{}") || slice_find(value, "@sha") || slice_find(value, "+sha"))
        return false;
    return value.len >= BARE_MIN && value.len <= BARE_MAX && !is_uuid(value) &&
           is_random_word(value) && is_mostly_random(value) && !is_public(rules, "", value) &&
           !is_address;
}
