# In the order of the pipeline's layers: a module includes only those named before it.
foreach(module base privsep system rules facts protocols preload inspect secrets sensor observe
    engine enforce output report audit learn pipeline cli)
  add_subdirectory(${module})
endforeach()
