/*
 * The analyser's side of decoys. It gives a decoy to each credential that is learned before the
 * watch, and from those makes the sandbox's view and the proxy's keyring.
 *
 *   holdings    collects the caller's secrets, and the variables and files that they are in
 *   pass        marks those that --pass lets in
 *   assign      makes the decoys (make, checksum, key), and finds their homes (schemes)
 *   show        puts the decoys in the texts (rewrite, escapes), and checks that no secret is left
 *   announce    tells the user, and warns of files that git has too (tracked)
 *   rotation    follows tokens that change while the command runs (real_file, teach)
 */
#pragma once

#include "broker/common/link.h"
#include "broker/common/view.h"
#include "engine/engine.h"
#include "observe/observer.h"

struct decoys;

struct decoy_options {
    const struct rules *rules;
    struct observer *observer;
    struct engine *engine;
    struct broker_link *link;
    const char *sandbox;
    const struct strings *pass; /* the variables and files that stay real */
    const struct strings *environment;
    char *const *args;
    const char *directory;
    uid_t uid;
    gid_t gid;
    bool learns; /* --learn */
};

/* Call it before observer_prepare(). What the options point to must outlive it. */
struct decoys *decoys_new(const struct decoy_options *options);
void decoys_free(struct decoys **decoys);
/*
 * Call it after observer_prepare(). Fills the view, sends the keyring and RECORD_READY, and says
 * what is brokered and what is withheld. Errors are logged.
 */
int decoys_issue(struct decoys *decoys, struct sandbox_view *view);
/* Follows changes that others make to the real files. Call it about once a second. */
void decoys_tick(struct decoys *decoys);
