credtrace_module(facts credtrace_base credtrace_system PkgConfig::zlib Threads::Threads)
