foreach(part layout unit rules output cli broker audit lab bench pressure fuzz preload conformance)
  add_subdirectory(${part})
endforeach()
