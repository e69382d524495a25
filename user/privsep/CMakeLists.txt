credtrace_module(privsep credtrace_base PkgConfig::cap PkgConfig::seccomp)
