credtrace_module(engine credtrace_rules credtrace_facts PkgConfig::psl)
