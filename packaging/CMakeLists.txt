# What `cmake --install` puts beside the program. The service's files belong in /etc and /lib
# whatever the prefix, so only the Debian package installs them.
install(TARGETS credtrace)
install(FILES completion/credtrace.bash RENAME credtrace
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES completion/credtrace.zsh RENAME _credtrace
  DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
file(GLOB schemas ${PROJECT_SOURCE_DIR}/rules/schema/*.json)
install(FILES ${schemas} DESTINATION ${CMAKE_INSTALL_DATADIR}/credtrace)
install(DIRECTORY apparmor fleet DESTINATION ${CMAKE_INSTALL_DATADIR}/credtrace USE_SOURCE_PERMISSIONS)

# The program writes its own manual pages, from the tables that it parses options with.
if(NOT CMAKE_CROSSCOMPILING)
  set(pages ${CMAKE_CURRENT_BINARY_DIR}/man1)
  add_custom_command(OUTPUT ${pages}/credtrace.1
    COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:credtrace> -DFOLDER=${pages}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/manual.cmake
    DEPENDS credtrace manual.cmake
    COMMENT "Writing the manual pages")
  add_custom_target(manual ALL DEPENDS ${pages}/credtrace.1)
  install(DIRECTORY ${pages} DESTINATION ${CMAKE_INSTALL_MANDIR} OPTIONAL)
endif()
