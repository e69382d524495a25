/*
 * Settings that tie secrets to hosts: variables, and the keys of tools' configuration files. Only
 * settings that watched code cannot have changed are kept, and of each value only its hosts.
 */
#pragma once

#include "base/json.h"
#include "observe/common/shared.h"

#define SETTING_NAME_MAX 256

/* A setting either names hosts, or holds or refers to a secret. */
struct setting {
    char *name; /* from setting_name() if it names hosts, else as it was written */
    bool in_file;
    struct strings hosts;
    char *scheme;         /* of its URL, or "" */
    fingerprint_t secret; /* of its value, if it is a secret's setting in a file */
    uint64_t reference;   /* setting_reference() of that value */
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
/* Whether a setting's name is in a kind's home_env. The kind may be NULL. */
bool setting_is_home_env(const struct credential_kind *kind, const char *name);

void setting_list_add_variable(struct setting_list *settings, const struct observer_shared *shared,
                               const char *name, const char *value);
void setting_list_add_file(struct setting_list *settings, const struct observer_shared *shared,
                           const struct config_file *file, const char *text, size_t len);
void setting_list_free(struct setting_list *settings);
