#include "broker/grants/repository.h"

#include "base/glob.h"
#include "base/json.h"
#include "base/text.h"
#include "broker/grants/target.h"

#define LFS_BATCH "/objects/batch"
#define LFS_BATCH_MAX ((size_t)1 << 20)

/* The owner and the name follow each of these. */
static const char *const rest_prefixes[] = {
    "/repos/", "/api/v3/repos/", "/api/uploads/repos/", "/api/v1/repos/", "/2.0/repositories/",
};
/* Here every path starts with the owner and the name. */
#define CONTENT_HOSTS \
    "github.com|www.github.com|codeload.github.com|lfs.github.com|raw.githubusercontent.com"
#define REGISTRY_TOKEN_PATHS "/token|/v2/token|/v2/auth|/jwt/auth|/oauth2/token"

/* Removes the suffix, if it is there. */
static bool drop_suffix(struct slice *text, const char *suffix)
{
    bool found = slice_starts(slice_tail(*text, strlen(suffix)), suffix);
    text->len -= found ? strlen(suffix) : 0;
    return found;
}

/* A name with an escape or an empty segment could be another one to the server. */
static void add_name(struct repository_use *use, struct slice name)
{
    drop_suffix(&name, ".git");
    if (!name.len || drop_suffix(&name, ".git") || !slice_has_only(name, REPOSITORY_CHARS) ||
        slice_find(name, "//") || name.data[0] == '/' || name.data[name.len - 1] == '/')
        use->is_scoped = false;
    char *copy = *array_push(&use->names) = xmemdup(name.data ?: "", name.len);
    text_to_lower(copy, name.len);
}

static void add_owner_and_name(struct repository_use *use, struct slice rest)
{
    struct slice start = rest;
    slice_cut(&rest, '/');
    struct slice name = slice_cut(&rest, '/');
    add_name(use, name.len ? slice_between(start.data, slice_end(name)) : name);
}

static bool read_rest(struct repository_use *use, struct slice path)
{
    for (size_t i = 0; i < ARRAY_SIZE(rest_prefixes); i++) {
        if (slice_skip(&path, rest_prefixes[i])) {
            add_owner_and_name(use, path);
            return true;
        }
    }
    if (!slice_skip(&path, "/api/v4/projects/"))
        return false;
    _cleanup_(buffer_free) struct buffer name = {0};
    add_name(use, slice_percent_decode(slice_cut(&path, '/'), &name));
    return true;
}

bool repository_needs_body(const struct http_message *request)
{
    struct slice path = message_path(request);
    return drop_suffix(&path, LFS_BATCH);
}

/* Go's servers match keys in any letter case, so a second spelling could say "upload". */
static bool is_lfs_download(const struct http_message *request)
{
    _cleanup_(json_free) cJSON *batch = NULL;
    if (request->body.len > LFS_BATCH_MAX ||
        json_parse(&batch, request->body.data, request->body.len, NULL))
        return false;
    size_t operations = 0;
    for (const cJSON *member = batch->child; member && member->string; member = member->next)
        operations += slice_is(slice_of(member->string), "operation");
    return operations == 1 && text_equal(json_get_text(batch, "operation"), "download");
}

static bool read_git(struct repository_use *use, const struct http_message *request,
                     struct slice path)
{
    bool is_post = text_equal(request->method, "POST");
    struct slice query = message_query(request);
    const char *lfs = slice_find(path, "/info/lfs/");
    if (lfs) {
        if (is_post && slice_is(slice_between(lfs, slice_end(path)), "/info/lfs" LFS_BATCH))
            use->writes = !is_lfs_download(request);
        path = slice_between(path.data, lfs);
    } else if (drop_suffix(&path, "/info/refs")) {
        use->writes |= query.len && !slice_is(query, "service=git-upload-pack");
    } else if (drop_suffix(&path, "/git-upload-pack")) {
        use->writes &= !is_post;
    } else if (!drop_suffix(&path, "/git-receive-pack")) {
        return false;
    }
    add_name(use, slice_from(path, 1));
    return use->is_transfer = true;
}

/* A scope is "repository:NAME:pull,push". A registry may also take several in one field. */
static void read_scopes(struct repository_use *use, struct slice form)
{
    _cleanup_(strings_free) struct strings scopes = {0};
    use->is_scoped &= form_values(form, "scope", &scopes) <= FORM_VALUES_MAX;
    use->writes |= !use->is_scoped;
    array_each(text, &scopes) {
        for (struct slice rest = slice_of(*text); rest.len;) {
            struct slice scope = slice_take(&rest, slice_span_not(rest, " +"));
            slice_take(&rest, 1);
            use->is_scoped &= slice_skip(&scope, "repository:");
            add_name(use, slice_cut(&scope, ':'));
            use->writes |= !slice_is(scope, "pull");
        }
    }
}

/* Removes and returns the last segment. */
static struct slice take_last(struct slice *path)
{
    const char *slash = path->len ? memrchr(path->data, '/', path->len) : NULL;
    struct slice last = slash ? slice_between(slash + 1, slice_end(*path)) : *path;
    path->len -= last.len + (slash != NULL);
    return last;
}

/* An image's name may have any number of segments, so the path is read from its end. */
static bool read_image(struct repository_use *use, struct slice path, struct slice query)
{
    take_last(&path);
    if (!drop_suffix(&path, "/blobs/uploads") &&
        !slice_is_any(take_last(&path), "manifests|blobs|tags|referrers"))
        return false;
    add_name(use, path);

    /* A mount copies a blob from another repository. */
    _cleanup_(strings_free) struct strings sources = {0};
    use->is_scoped &= form_values(query, "from", &sources) <= FORM_VALUES_MAX;
    array_each(source, &sources)
        add_name(use, slice_of(*source));
    return true;
}

static bool read_registry(struct repository_use *use, const struct http_message *request)
{
    struct slice path = message_path(request), query = message_query(request);
    /* containerd asks for its token with a form, as OAuth does. */
    bool is_form = text_equal(request->method, "POST") && message_is_form(request) &&
                   request->is_whole && !fields_get(&request->headers, "content-encoding");
    if (slice_is_any(path, REGISTRY_TOKEN_PATHS) && (is_form || !use->writes)) {
        use->writes = false;
        read_scopes(use, query);
        read_scopes(use, slice_of_buffer(&request->body));
    } else if (!slice_skip(&path, "/v2/") || (path.len && !read_image(use, path, query))) {
        return false;
    }
    return use->is_transfer = true;
}

/* An API's paths can end in anything, such as a file's name, so they are never taken for git's. */
static bool is_api(const struct exchange *exchange, struct slice path)
{
    _cleanup_(buffer_free) struct buffer decoded = {0};
    path = slice_percent_decode(path, &decoded);
    return text_starts_with(exchange->route.host, "api.") || slice_skip(&path, "/api/") ||
           slice_skip(&path, "/repos/") || slice_find(path, "/-/");
}

void repository_use_read(struct repository_use *use, const struct exchange *exchange)
{
    const struct http_message *request = &exchange->request;
    struct slice path = message_path(request);
    use->is_scoped = true;
    use->writes = exchange->kind != EXCHANGE_HTTP ||
                  !slice_is_any(slice_of(request->method), "GET|HEAD|OPTIONS");

    if (read_rest(use, path) || (!is_api(exchange, path) && read_git(use, request, path)))
        return;
    if (slice_is_any(slice_of(exchange->route.host), CONTENT_HOSTS))
        add_owner_and_name(use, slice_from(path, 1));
    else if (!read_registry(use, request))
        use->is_scoped = false;
}

bool repository_fits(const char *pattern, const char *name)
{
    _cleanup_free_ char *wanted = xformat("/%s", pattern), *given = xformat("/%s", name);
    text_to_lower(wanted, strlen(wanted));
    return glob_path(wanted, given);
}
