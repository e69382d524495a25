/* Private keys, as ssh-keygen, openssl and gpg make them. */
#include "findings.h"

#include <arpa/inet.h>
#include <sodium.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/slice.h"
#include "secrets/matcher.h"

#define PIECE 10 /* bytes: less than MATCH_LEN characters of base64 stand for */

static char folder[] = "/tmp/credtrace-keys-XXXXXX";

static const char *output_of(const char *command)
{
    _cleanup_(buffer_free) struct buffer output = {0};
    FILE *pipe = popen(spell("cd %s && %s", folder, command), "r");
    assert_non_null(pipe);
    assert_int_equal(buffer_read_fd(&output, fileno(pipe), 1 << 20), 0);
    assert_int_equal(pclose(pipe), 0);
    return spell("%s", buffer_text(&output));
}

/* No piece of the random part may be in the public key, or sending that would be a leak. */
static void check_key(const char *pem, const char *public_base64)
{
    const struct findings *findings = find_in_file(".ssh/id_test", pem, strlen(pem));
    assert_int_equal(findings->result, 0);
    assert_int_equal(findings->count, 1);
    const struct found key = findings->items[0];
    assert_true(strlen(key.random) >= MATCH_LEN);

    size_t start = strstr(key.value, key.random) - key.value;
    _cleanup_(buffer_free) struct buffer private = {0}, public = {0};
    assert_true(slice_decode_base64(slice_of(key.value), &private));
    assert_true(slice_decode_base64(slice_of(public_base64), &public));
    for (size_t i = start * 3 / 4; i + PIECE <= (start + strlen(key.random)) * 3 / 4; i++)
        assert_null(memmem(public.data, public.len, private.data + i, PIECE));

    _cleanup_(buffer_free) struct buffer escaped = {0};
    for (const char *c = pem; *c; c++)
        buffer_add(&escaped, *c == '\n' ? "\\n" : c, *c == '\n' ? 2 : 1);
    const char *const spellings[] = {pem,
                                     escaped.data,
                                     fake_base64(pem),
                                     spell("{\"key\": \"%s\"}", escaped.data),
                                     fake_base64(spell("{\"a\": \"%s\"}", escaped.data)),
                                     fake_base64(spell("Bag Attributes\n%s", pem))};
    for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
        findings = find_in_variable("DEPLOY", spellings[i]);
        assert_int_equal(findings->count, 1);
        assert_string_equal(findings->items[0].value, key.value);
        assert_string_equal(findings->items[0].random, key.random);
    }
}

static void ssh_keys_are_scanned_for_their_private_half(_unused_ void **state)
{
    static const char *const options[] = {
        "-t ed25519 -N ''",          "-t ecdsa -N ''",
        "-t rsa -b 1024 -N ''",      "-t rsa -b 1024 -m PEM -N ''",
        "-t ecdsa -m PEM -N ''",     "-t ed25519 -a 1 -N locked",
        "-t ecdsa -m PEM -N locked", "-t ecdsa -m PKCS8 -N locked",
    };
    for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
        const char *pem = output_of(spell("ssh-keygen -q %s -C me -f key && cat key", options[i]));
        check_key(pem, output_of("cut -d' ' -f2 key.pub && rm key key.pub"));
    }
}

/* OpenSSH 10 has dropped DSA. */
static void dsa_ssh_keys_are_scanned_for_their_private_half(_unused_ void **state)
{
    if (!strstr(output_of("ssh -Q key"), "ssh-dss"))
        skip();
    const char *pem = output_of("ssh-keygen -q -t dsa -N '' -f key && cat key");
    check_key(pem, output_of("cut -d' ' -f2 key.pub && rm key key.pub"));
}

static void pkcs8_keys_are_scanned_for_their_private_half(_unused_ void **state)
{
    static const char *const algorithms[] = {"ed25519", "RSA -pkeyopt rsa_keygen_bits:1024",
                                             "EC -pkeyopt ec_paramgen_curve:P-256"};
    for (size_t i = 0; i < ARRAY_SIZE(algorithms); i++) {
        const char *pem =
            output_of(spell("openssl genpkey -quiet -algorithm %s | tee key", algorithms[i]));
        check_key(pem, output_of("openssl pkey -in key -pubout | grep -v -e --- && rm key"));
    }
}

static void dsa_keys_are_scanned_for_their_private_half(_unused_ void **state)
{
    output_of("openssl dsaparam -genkey -noout -out key 1024 2>&1");
    const char *public = output_of("openssl pkey -in key -pubout | grep -v -e ---");
    check_key(output_of("cat key"), public);
    check_key(output_of("openssl pkey -in key -traditional && rm key"), public);
}

#define GPG "gpg --homedir . --quiet --batch --pinentry-mode loopback --passphrase '' "

static void openpgp_keys_are_scanned_for_their_private_half(_unused_ void **state)
{
    static const char *const algorithms[] = {"future-default", "rsa1024", "nistp256"};
    static const char *const exports[] = {"--export-secret-keys", "--export-secret-subkeys"};
    for (size_t i = 0; i < ARRAY_SIZE(algorithms); i++) {
        output_of(spell(GPG "--quick-generate-key key%zu@a.test %s 2>&1", i, algorithms[i]));
        const char *public = output_of(spell(GPG "--export key%zu@a.test | base64", i));
        /* Only the first has a subkey. Without its primary key, an export starts with a stub. */
        for (size_t j = 0; j < (i ? 1 : ARRAY_SIZE(exports)); j++)
            check_key(output_of(spell(GPG "--armor %s key%zu@a.test", exports[j], i)), public);
    }
}

static void keys_are_known_without_their_armour(_unused_ void **state)
{
    static const char *const commands[] = {
        "ssh-keygen -q -t ed25519 -N '' -f key",
        "openssl genpkey -algorithm ed25519 -out key",
        "openssl genrsa -traditional -out key 1024",
        "openssl ecparam -genkey -noout -name prime256v1 -out key",
    };
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        const struct found key =
            find_in_variable("A", output_of(spell("%s && cat key", commands[i])))->items[0];
        const char *const spellings[] = {key.value, output_of("grep -v -e --- key"),
                                         spell("use %s here", key.value)};
        for (size_t j = 0; j < ARRAY_SIZE(spellings); j++) {
            const struct findings *findings = find_in_variable("A", spellings[j]);
            assert_int_equal(findings->count, 1);
            assert_string_equal(findings->items[0].value, key.value);
            assert_string_equal(findings->items[0].random, key.random);
        }

        _cleanup_(buffer_free) struct buffer der = {0};
        slice_decode_base64(slice_of(key.value), &der);
        const struct findings *findings = find_in_file("/run/secrets/a", der.data, der.len);
        assert_int_equal(findings->result, 0);
        assert_string_equal(findings->items[0].value, key.value);
        output_of("rm key*");
    }
}

static void public_keys_and_certificates_are_no_secrets(_unused_ void **state)
{
    const char *pems[] = {
        output_of("openssl req -x509 -newkey rsa:2048 -nodes -keyout key -subj /CN=a 2>/dev/null"),
        output_of("openssl pkey -in key -pubout")};
    const char *locked = output_of("openssl pkcs12 -export -nocerts -inkey key -passout pass:a "
                                   "2>/dev/null | base64 -w0 && rm key");
    assert_int_equal(find_in_variable("SIGNING_KEY", locked)->count, 1);
    for (size_t i = 0; i < ARRAY_SIZE(pems); i++) {
        const char *const spellings[] = {
            pems[i], fake_base64(pems[i]),
            output_of(spell("echo '%s' | grep -v -e --- | tr -d '\\n'", pems[i]))};
        for (size_t j = 0; j < ARRAY_SIZE(spellings); j++)
            assert_int_equal(find_in_variable("JWT_KEY", spellings[j])->count, 0);
    }
}

static void a_web_key_s_private_number_is_its_secret(_unused_ void **state)
{
    const char *public = fake_text(43, ALNUM), *private = fake_text(43, ALNUM);
    const struct findings *findings = find_in_variable(
        "JWT_KEY", spell("{\"kty\":\"OKP\",\"x\":\"%s\",\"d\":\"%s\"}", public, private));
    assert_int_equal(findings->count, 1);
    assert_string_equal(findings->items[0].kind, "private-key");
    assert_string_equal(findings->items[0].random, private);
    assert_int_equal(
        find_in_variable("JWT_KEY", spell("{\"kty\":\"OKP\",\"x\":\"%s\"}", public))->count, 0);
}

static int stop_gpg(_unused_ void **state)
{
    output_of("gpgconf --homedir . --kill gpg-agent && rm -rf ./*");
    return 0;
}

static void add_string(struct buffer *out, const void *data, size_t len)
{
    uint32_t prefix = htonl(len);
    buffer_add(out, &prefix, sizeof(prefix));
    buffer_add(out, data, len);
}

static void add_word(struct buffer *out, const char *text)
{
    add_string(out, text, strlen(text));
}

/* ssh-keygen needs the device to make one, so this gives an ordinary public key a handle. */
static const char *security_key(const char *type, const char *algorithm, const char *handle)
{
    _cleanup_(buffer_free) struct buffer plain = {0}, public = {0}, section = {0}, key = {0};
    output_of(spell("ssh-keygen -q -t %s -N '' -f key", algorithm));
    slice_decode_base64(slice_of(output_of("cut -d' ' -f2 key.pub && rm key key.pub")), &plain);
    size_t fields = 4 + (uint8_t)plain.data[3];
    add_word(&public, type);
    buffer_add(&public, plain.data + fields, plain.len - fields);
    add_word(&public, "ssh:");

    buffer_add_text(&section, "samesame");
    buffer_add(&section, public.data, public.len);
    buffer_add_char(&section, 1); /* the user must be present */
    add_word(&section, handle);
    add_word(&section, "");
    add_word(&section, "me");
    for (char padding = 1; section.len % 8; padding++)
        buffer_add_char(&section, padding);

    buffer_add(&key, "openssh-key-v1", sizeof("openssh-key-v1"));
    add_word(&key, "none");
    add_word(&key, "none");
    add_word(&key, "");
    buffer_add(&key, "\0\0\0\1", 4);
    add_string(&key, public.data, public.len);
    add_string(&key, section.data, section.len);

    char body[FOUND_TEXT_MAX];
    sodium_bin2base64(body, sizeof(body), (const uint8_t *)key.data, key.len,
                      sodium_base64_VARIANT_ORIGINAL);
    const char *title = "OPENSSH PRIVATE KEY";
    return spell("-----BEGIN %s-----\n%s\n-----END %s-----\n", title, body, title);
}

static void security_keys_are_scanned_for_their_handle(_unused_ void **state)
{
    static const char *const types[][2] = {{"sk-ssh-ed25519@openssh.com", "ed25519"},
                                           {"sk-ecdsa-sha2-nistp256@openssh.com", "ecdsa"}};
    for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
        const char *handle = fake_text(64, ALNUM);
        const char *pem = security_key(types[i][0], types[i][1], handle);
        /* That ssh-keygen reads it shows that the layout is right. */
        check_key(pem, output_of(spell("umask 077 && printf %%s '%s' >key && ssh-keygen -y -f key "
                                       ">key.pub && cut -d' ' -f2 key.pub && rm key key.pub",
                                       pem)));
        size_t len = strlen(find_in_variable("DEPLOY", pem)->items[0].random);
        assert_in_range(len, strlen(handle) * 4 / 3 - 1, strlen(handle) * 4 / 3);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_are_known_without_their_armour),
        cmocka_unit_test(public_keys_and_certificates_are_no_secrets),
        cmocka_unit_test(a_web_key_s_private_number_is_its_secret),
        cmocka_unit_test(ssh_keys_are_scanned_for_their_private_half),
        cmocka_unit_test(dsa_ssh_keys_are_scanned_for_their_private_half),
        cmocka_unit_test(pkcs8_keys_are_scanned_for_their_private_half),
        cmocka_unit_test(dsa_keys_are_scanned_for_their_private_half),
        cmocka_unit_test(security_keys_are_scanned_for_their_handle),
        cmocka_unit_test_teardown(openpgp_keys_are_scanned_for_their_private_half, stop_gpg),
    };
    if (!mkdtemp(folder))
        return 1;
    int failed = cmocka_run_group_tests(tests, load_catalogue, free_catalogue);
    remove(folder);
    return failed;
}
