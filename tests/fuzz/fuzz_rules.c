/* The input is a rule file, which is added to the built-in ones. */
#include "rules/builtin.h"
#include "support.h"

/* Stands in for rules/, which would take a hundred times longer to load than the input. */
const struct builtin_file builtin_files[] = {
    {"built-in",
     "{\"version\": 1, \"groups\": {\"internal\": [\"10.0.0.0/8\"]},"
     " \"credentials\": [{\"kind\": \"tool\", \"title\": \"a key\", \"rotate\": \"renew it\","
     "  \"env\": [\"TOOL_KEY\"]}],"
     " \"rules\": [{\"id\": \"a\", \"title\": \"t\", \"severity\": \"low\","
     "  \"match\": {\"fact\": \"exec\"}}]}"},
    {0},
};
const struct builtin_file builtin_profiles[] = {{0}};

static void look_up(const struct rules *rules, const char *text, size_t len)
{
    const struct credential_kind *kind;
    _cleanup_free_ char *id = NULL;
    rules_file(rules, "/home/dev/.config/tool/token", &kind);
    rules_sandbox(rules, "/system.slice/job-17.scope", &id);
    rules_variable(rules, "TOOL_TOKEN");
    struct token token;
    for (size_t at = 0; at < len; at++)
        rules_token_at(rules, text, len, at, &token);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    _cleanup_(rules_free) struct rules *rules = NULL;
    require(rules_new(&rules) == 0);
    fuzz_lines_logged();
    if (rules_add_text(rules, "input", (const char *)data, len) < 0 || rules_finish(rules) < 0)
        require(fuzz_lines_logged());
    else
        look_up(rules, (const char *)data, len);
    return 0;
}
