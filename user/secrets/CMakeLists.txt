credtrace_module(secrets credtrace_base credtrace_rules credtrace_facts credtrace_protocols
  PkgConfig::sodium PkgConfig::yaml)
