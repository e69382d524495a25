# The scenarios' compiled helpers. The lab builds those that a run needs, into $(OUT).
CFLAGS = -O2 -D_GNU_SOURCE -Wall -Wextra -Wshadow -Werror

$(OUT)/local_server $(OUT)/static_send: LDFLAGS = -static
$(OUT)/bio_client: LDLIBS = -lssl -lcrypto
$(OUT)/uring_send: LDLIBS = -luring
$(OUT)/send32: LDFLAGS = -m32 -static -nostdlib -ffreestanding -fno-pie -fno-stack-protector

$(OUT)/%: %.c lab.h
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $< $(LDLIBS)

# This one comes twice. credtrace finds a stripped OpenSSL by a name that its errors give. With that
# name changed, static_tls stands for any TLS stack that credtrace does not know.
$(OUT)/static_tls: static_tls.c lab.h
	$(CC) $(CFLAGS) -static -s -Wl,--no-warnings -o $@-openssl $< -lssl -lcrypto
	LC_ALL=C sed s/ssl_write_internal/some_unknown_stack/ $@-openssl >$@
	chmod +x $@

# Debian's cargo and crates, with no network. It builds a copy, since it writes beside the source.
$(OUT)/rustls_client: rustls_client/Cargo.toml rustls_client/main.rs
	mkdir -p $@-source
	cp $^ $@-source
	cd $@-source && rm -f Cargo.lock && CARGO_HOME=$$PWD/home RUSTC=/usr/bin/rustc /usr/bin/cargo build \
		--quiet --offline --config 'source.crates-io.replace-with="debian"' \
		--config 'source.debian.directory="/usr/share/cargo/registry"'
	cp $@-source/target/debug/rustls_client $@

GO = CGO_ENABLED=0 GOCACHE=$(OUT)/../go-cache GOPATH=$(OUT)/../go GOFLAGS= go

# Each Go program comes twice: as built, and with its symbols stripped.
$(OUT)/%: %.go
	$(GO) build -ldflags='-s -w' -o $@-stripped $<
	$(GO) build -o $@ $<
