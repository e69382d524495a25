credtrace_module(protocols credtrace_base credtrace_rules PkgConfig::brotli PkgConfig::nghttp2 PkgConfig::zlib
  PkgConfig::zstd)
