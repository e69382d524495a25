/* Data source names that are neither a URL nor a list of fields. */
#include "secrets/discover/search.h"

static void report(const struct search *search, struct slice password, struct slice host)
{
    struct search inner = *search;
    inner.home_count = 0;
    search_add_home(&inner, host);
    search_report_plain(&inner, "url-password", password, password);
}

/* The MySQL driver for Go: "user:password@tcp(host:port)/database". Nothing is escaped. */
static bool search_go_dsn(const struct search *search, struct slice text)
{
    const char *at = slice_find(text, "@tcp(") ?: slice_find(text, "@unix(") ?: slice_find(text, "@/");
    if (!at)
        return false;
    struct slice login = slice_between(text.data, at), user, password;
    slice_skip(&login, "mysql://"); /* as golang-migrate writes it */
    if (!split_login(login, &user, &password))
        return false;

    struct slice address = slice_between(at, slice_end(text));
    report(search, password,
           slice_skip(&address, "@tcp(") ? slice_cut(&address, ')') : slice_of("localhost"));
    return true;
}

/* "jdbc:oracle:thin:user/password@host:port:sid", or "...@//host:port/service". */
static bool search_oracle_dsn(const struct search *search, struct slice text)
{
    const char *at = memrchr(text.data, '@', text.len);
    if (!at || !slice_skip(&text, "jdbc:oracle:"))
        return false;
    struct slice password = slice_between(text.data, at),
                 host = slice_between(at + 1, slice_end(text));
    slice_cut(&password, '/');
    slice_skip(&host, "//");
    host.len = slice_span_not(host, ":/");
    report(search, slice_unquote(password), host);
    return password.len;
}

bool search_dsn(const struct search *search, struct slice text)
{
    return search_oracle_dsn(search, text) || search_go_dsn(search, text);
}
