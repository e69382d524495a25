credtrace_module(protocols credtrace_base PkgConfig::brotli PkgConfig::nghttp2 PkgConfig::zlib
  PkgConfig::zstd)
