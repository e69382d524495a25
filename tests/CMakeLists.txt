foreach(part layout unit rules output cli audit lab bench pressure fuzz preload conformance)
  add_subdirectory(${part})
endforeach()
