credtrace_module(broker credtrace_enforce credtrace_learn llhttp PkgConfig::event PkgConfig::nghttp2
  PkgConfig::openssl PkgConfig::sodium)
