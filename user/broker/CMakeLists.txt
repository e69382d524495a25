credtrace_module(broker credtrace_enforce credtrace_learn llhttp libevent PkgConfig::nghttp2
  PkgConfig::hiredis PkgConfig::openssl PkgConfig::sodium)
set_source_files_properties(sandbox/barred.c PROPERTIES COMPILE_DEFINITIONS
  APPARMOR_PROFILE="${CMAKE_INSTALL_FULL_DATADIR}/credtrace/apparmor/credtrace")
