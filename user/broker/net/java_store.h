/* Writes a trust store in the JKS format, which every version of Java reads. */
#pragma once

#include "base/slice.h"

/* The password of Java's own store. It guards nothing, and Java reads a store without it too. */
#define JAVA_STORE_PASSWORD "changeit"

/* Fills an empty buffer with a store of the certificates in some PEM. */
void java_store_write(struct buffer *store, struct slice pem);
