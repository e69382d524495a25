credtrace_module(secrets credtrace_base credtrace_rules credtrace_facts credtrace_protocols
  credtrace_sensor credtrace_observe PkgConfig::sodium PkgConfig::yaml)
