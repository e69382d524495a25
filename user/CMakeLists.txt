# The folders and their order are in cmake/layers.cmake.
foreach(module IN LISTS layers_of_user)
  add_subdirectory(${module})
endforeach()
