#include "broker/grants/uses.h"

#include "base/table.h"
#include "broker/grants/grants.h"
#include "broker/grants/quota.h"
#include "learn/learner.h"

/* A record is this, and then texts that each end in a NUL, in the order of enum use_text. */
struct use_record {
    uint16_t port;
    uint8_t type;
    uint8_t any_model;
};

enum use_text {
    TEXT_OF_HOST,
    TEXT_OF_KIND,
    TEXT_OF_ORIGIN,
    TEXT_OF_METHOD,
    TEXT_OF_PATH,
    TEXT_OF_NAMES, /* this and all that follow: repositories or models */
};

static enum use_type type_of(const struct request_scope *scope)
{
    const struct repository_use *repository = &scope->repository;
    if (scope->exchange->kind == EXCHANGE_RELAY || scope->ambiguity)
        return USE_OF_HOST;
    if (repository->is_transfer && repository->is_scoped && repository->names.count)
        return repository->writes ? USE_OF_PUSH : USE_OF_FETCH;
    return scope->endpoint ? USE_OF_MODEL : USE_OF_PATH;
}

static void add_text(struct buffer *record, const char *text)
{
    buffer_add(record, text ?: "", strlen(text ?: "") + 1);
}

static void report_login(const struct request_scope *scope, const struct brokered *login)
{
    const struct exchange *exchange = scope->exchange;
    struct broker_session *session = exchange->session;
    struct use_record head = {exchange->route.port, type_of(scope), scope->models.problem != NULL};
    bool has_target = head.type == USE_OF_PATH || head.type == USE_OF_MODEL;

    _cleanup_(buffer_free) struct buffer record = {0};
    buffer_add(&record, &head, sizeof(head));
    add_text(&record, exchange->route.host);
    add_text(&record, login ? login->kind : NULL);
    add_text(&record, login ? login->origin : NULL);
    add_text(&record, has_target ? scope->method : NULL);
    add_text(&record, has_target ? scope->path : NULL);
    array_each(name, has_target ? &scope->models.names : &scope->repository.names)
        add_text(&record, *name);

    uint64_t hash = keyed_hash(record.data, record.len);
    if (table_get(session->quotas->reported, KEY(hash)))
        return;
    table_put(session->quotas->reported, KEY(hash), session);
    broker_link_send(session->link, RECORD_USE, slice_of_buffer(&record), (struct slice){0});
}

void uses_report(const struct request_scope *scope)
{
    bool is_anonymous = true;
    array_each(login, &scope->exchange->logins) {
        if (login_needs_grant(*login)) {
            report_login(scope, *login);
            is_anonymous = false;
        }
    }
    if (is_anonymous)
        report_login(scope, NULL);
}

static void on_use(struct slice record, void *learner)
{
    struct use_record head;
    if (!record_take(&record, &head, sizeof(head)) || head.type >= USE_TYPES || !record.len ||
        record.data[record.len - 1])
        return;

    const char *texts[TEXT_OF_NAMES];
    for (size_t i = 0; i < TEXT_OF_NAMES; i++) {
        if (!record.len)
            return;
        texts[i] = slice_cut(&record, '\0').data;
    }
    struct request_use use = {
        .type = head.type,
        .host = texts[TEXT_OF_HOST],
        .port = head.port,
        .kind = texts[TEXT_OF_KIND],
        .origin = texts[TEXT_OF_ORIGIN],
        .method = texts[TEXT_OF_METHOD],
        .path = texts[TEXT_OF_PATH],
        .any_model = head.any_model,
    };
    do {
        use.name = record.len ? slice_cut(&record, '\0').data : "";
        learner_add_use(learner, &use);
    } while (record.len);
}

void grants_learn_from(struct broker_link *link, struct learner *learner)
{
    broker_link_handle(link, RECORD_USE, on_use, learner);
}
