/*
 * Settings that tie secrets to hosts: variables, and the keys of tools' configuration files. Only
 * those that watched code had no hand in are kept here. Of a value only its hosts are kept.
 */
#pragma once

#include "base/json.h"
#include "facts/fact.h"
#include "rules/rules.h"

#define SETTING_NAME_MAX 256

struct observer;

/* It names a host, or it holds or refers to a secret. */
struct setting {
    char *name; /* a host's as setting_name() gives it; a secret's as it was written */
    bool in_file;
    struct strings hosts;
    char *scheme;         /* of its URL, or "" */
    fingerprint_t secret; /* of its value, if it is a secret's setting in a file */
    uint64_t reference;   /* the same for setting_reference() of that value */
};

struct setting_list {
    struct setting *items;
    size_t count;
    size_t capacity;
};

/* Writes a key as tools spell it in a variable: in capitals, with '_' for all punctuation. */
bool setting_name(char name[SETTING_NAME_MAX], const char *key);
/* A hash of the variable that text names, as "NAME", "$NAME" or "${NAME}". */
uint64_t setting_reference(const char *text);
/* Fills in the hosts and scheme from a host, a URL, or a list of them. */
void setting_read_hosts(struct setting *setting, const char *value);
void setting_free(struct setting *setting);
/* Whether it is one of a kind's home_env. The kind may be NULL. */
bool setting_is_home_env(const struct credential_kind *kind, const char *name);

void setting_list_add_variable(struct setting_list *settings, const struct observer *observer,
                               const char *name, const char *value);
void setting_list_add_file(struct setting_list *settings, const struct observer *observer,
                           const struct config_file *file, const char *text, size_t len);
void setting_list_free(struct setting_list *settings);
