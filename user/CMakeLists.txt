# In the order of the pipeline's layers: a module includes only those named before it.
foreach(module base rules facts protocols preload sensor observe secrets engine output report
    audit cli)
  add_subdirectory(${module})
endforeach()
