credtrace_module(pipeline credtrace_broker credtrace_enforce credtrace_learn credtrace_output
  PkgConfig::sodium)
