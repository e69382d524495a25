#include "facts/schema.h"

#include "base/memory.h"

#define IN(holder, word, field, kind)                                              \
    .key = (word), .key_len = sizeof(word) - 1, .offset = offsetof(holder, field), \
    .size = sizeof(((holder *)0)->field), .type = MEMBER_##kind
#define AS(word, field, kind) IN(struct fact, word, field, kind)
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define OF(body, field, kind) AS(#field, body.field, kind)
#define ALL(members) .items = (members), .count = ARRAY_SIZE(members)

static const struct fact_member common[] = {
    {AS("time", time, TIME), .required = true},
    {AS("sandbox", sandbox, TEXT)},
    {AS("process", process, PROCESS)},
};

static const struct fact_member start[] = {
    {OF(start, mode, TEXT), .required = true},
    {OF(start, sensor, TEXT), .required = true},
    {OF(start, version, TEXT)},
    {OF(start, host, TEXT)},
    {OF(start, id, TEXT), .required = true},
    {OF(start, enforce, BOOL)},
    {OF(start, broker, BOOL)},
    {OF(start, dry_run, BOOL)},
};

static const struct fact_member rules[] = {
    {OF(rules, files, TEXTS)},
    {OF(rules, flags, TEXT)},
};

static const struct fact_member sandbox[] = {
    {AS("kind", new_sandbox.type, TEXT), .required = true},
    {OF(new_sandbox, cgroup, TEXT)},
    {OF(new_sandbox, home, TEXT)},
    {OF(new_sandbox, proxies, TEXTS)},
    {OF(new_sandbox, brokered, BOOL)},
};

static const struct fact_member container[] = {
    {OF(container, id, TEXT)},          {OF(container, runtime, TEXT)},
    {OF(container, name, TEXT)},        {OF(container, image, TEXT)},
    {OF(container, labels, TEXTS)},     {OF(container, pod, TEXT)},
    {OF(container, pod_id, TEXT)},      {OF(container, namespace, TEXT)},
    {OF(container, pod_labels, TEXTS)}, {OF(container, is_sandbox, BOOL)},
};

static const struct fact_member credential[] = {
    {OF(credential, fingerprint, ID), .required = true},
    {OF(credential, kind, TEXT), .required = true},
    {OF(credential, origin, TEXT), .required = true},
    {OF(credential, label, TEXT)},
    {OF(credential, key_id, TEXT)},
    {OF(credential, subject, TEXT)},
    {OF(credential, expires, U64)},
    {OF(credential, homes, TEXTS)},
    {OF(credential, scanned, BOOL)},
    {OF(credential, length, U32)},
    {OF(credential, before_watch, BOOL)},
    {OF(credential, likely_homes, TEXTS)},
    {OF(credential, seen_leaving, BOOL)},
    {OF(credential, by_name, BOOL)},
    {OF(credential, bound, BOOL)},
    {OF(credential, decoy, BOOL)},
    {OF(credential, passed, BOOL)},
};

static const struct fact_member forked[] = {
    {OF(fork, parent, PROCESS)},
};

static const struct fact_member exec[] = {
    {OF(exec, parent, PROCESS)},   {OF(exec, executable, TEXT)}, {OF(exec, script, TEXT)},
    {OF(exec, directory, TEXT)},   {OF(exec, args, TEXTS)},      {OF(exec, uid, U32)},
    {OF(exec, user, TEXT)},        {OF(exec, environment, IDS)}, {OF(exec, sightings, SIGHTINGS)},
    {OF(exec, opaque_args, BOOL)}, {OF(exec, opaque_env, BOOL)}, {OF(exec, fresh, BOOL)},
    {OF(exec, installed, BOOL)},   {OF(exec, in_project, BOOL)}, {OF(exec, container, TEXT)},
};

static const struct fact_member new_args[] = {
    {OF(new_args, args, TEXTS)},
};

static const struct fact_member exited[] = {
    {OF(exit, status, S32)},
};

static const struct fact_member reading[] = {
    {OF(read, source, WORD), .required = true, .words = &source_type_names},
    {OF(read, kind, TEXT)},
    {OF(read, origin, TEXT), .required = true},
    {OF(read, channel, ID)},
    {OF(read, target, PROCESS)},
    {OF(read, credentials, IDS)},
    {OF(read, error, S32)},
};

static const struct fact_member variable[] = {
    {OF(getenv, name, TEXT)},
    {OF(getenv, credentials, IDS)},
    {OF(getenv, listing, BOOL)},
};

static const struct fact_member channel[] = {
    {OF(channel, channel, ID), .required = true},
    {AS("hop", channel.type, WORD), .required = true, .words = &hop_type_names},
    {OF(channel, name, TEXT)},
    {OF(channel, response, BOOL)},
    {OF(channel, sightings, SIGHTINGS)},
};

static const struct fact_member name[] = {
    {OF(name, name, TEXT), .required = true},
    {OF(name, address, ADDRESS)},
    {OF(name, synonyms, TEXTS)},
};

static const struct fact_member sending[] = {
    {OF(send, exit, WORD), .required = true, .words = &exit_type_names},
    {OF(send, connection, ID)},
    {OF(send, transport, WORD), .words = &transport_names},
    {OF(send, address, ADDRESS)},
    {OF(send, port, U16)},
    {OF(send, local_port, U16)},
    {OF(send, socket_path, TEXT)},
    {OF(send, tls, WORD), .words = &tls_state_names},
    {OF(send, question, TEXT)},
    {OF(send, domain, TEXT)},
    {OF(send, sni, TEXT)},
    {OF(send, host, TEXT)},
    {OF(send, target, TEXT)},
    {OF(send, target_port, U16)},
    {OF(send, method, TEXT)},
    {OF(send, path, TEXT)},
    {OF(send, urls, TEXTS)},
    {OF(send, http, BOOL)},
    {OF(send, container_api, BOOL)},
    {OF(send, sightings, SIGHTINGS)},
    {OF(send, relay, TEXT)},
    {OF(send, lookup_missed, BOOL)},
    {OF(send, content, WORD), .words = &reading_names},
    {OF(send, unread, TEXT)},
    {OF(send, opaque_size, U32)},
    {OF(send, made_size, U32)},
    {OF(send, unsure_size, U32)},
    {OF(send, logins, IDS)},
    {OF(send, unknown_key, BOOL)},
    {OF(send, signed_by, TEXT)},
    {OF(send, error, S32)},
    {OF(send, blocked, BOOL)},
    {OF(send, inside, BOOL)},
    {OF(send, asked, TEXT)},
    {OF(send, brokered, BOOL)},
    {OF(send, prompt, BOOL)},
    {OF(send, attached, IDS)},
    {OF(send, masked, IDS)},
    {OF(send, status, U16)},
    {OF(send, refusal, TEXT)},
    {OF(send, reason, TEXT)},
    {OF(send, client, ADDRESS)},
    {OF(send, would_block, BOOL)},
    {OF(send, followed, BOOL)},
};

static const struct fact_member gap[] = {
    {OF(gap, cause, TEXT), .required = true},
    {OF(gap, detail, TEXT)},
    {OF(gap, lost, U64)},
};

static const struct fact_member end[] = {
    {OF(end, status, S32)},
};

static const struct fact_member sighting[] = {
    {IN(struct sighting, "fingerprint", fingerprint, ID), .required = true},
    {IN(struct sighting, "encoding", encoding, TEXT), .required = true},
    {IN(struct sighting, "place", place, WORD), .words = &place_names},
    {IN(struct sighting, "name", name, TEXT)},
};

const member_list common_members = {ALL(common)};
const member_list sighting_members = {ALL(sighting)};
const member_list body_members[FACT_TYPES] = {
    [FACT_START] = {ALL(start)},
    [FACT_RULES] = {ALL(rules)},
    [FACT_SANDBOX] = {ALL(sandbox)},
    [FACT_CREDENTIAL] = {ALL(credential)},
    [FACT_FORK] = {ALL(forked)},
    [FACT_EXEC] = {ALL(exec)},
    [FACT_EXIT] = {ALL(exited)},
    [FACT_OPEN] = {ALL(reading)},
    [FACT_READ] = {ALL(reading)},
    [FACT_GETENV] = {ALL(variable)},
    [FACT_PUT] = {ALL(channel)},
    [FACT_TAKE] = {ALL(channel)},
    [FACT_RESET] = {ALL(channel)},
    [FACT_NAME] = {ALL(name)},
    [FACT_CONNECT] = {ALL(sending)},
    [FACT_SEND] = {ALL(sending)},
    [FACT_SENT] = {ALL(sending)},
    [FACT_BLOCK] = {ALL(sending)},
    [FACT_GAP] = {ALL(gap)},
    [FACT_END] = {ALL(end)},
    [FACT_ARGS] = {ALL(new_args)},
    [FACT_REQUEST] = {ALL(sending)},
    [FACT_CONTAINER] = {ALL(container)},
};
