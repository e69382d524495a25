credtrace_module(inspect credtrace_base credtrace_privsep PkgConfig::elf)
