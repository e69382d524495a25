# cmake -DFOLDER=... -DOUTPUT=... -P embed_rules.cmake writes every FOLDER/*.json and
# FOLDER/profiles/*.json into one C file.
set(code "#include \"rules/builtin.h\"\n")

# An entry's name is the prefix, and then that part of the file's name.
function(embed array folder prefix part)
  file(GLOB paths ${folder}/*.json)
  string(APPEND code "\nconst struct builtin_file ${array}[] = {\n")
  foreach(path ${paths})
    get_filename_component(name ${path} ${part})
    file(READ ${path} bytes HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
    string(APPEND code "    {\"${prefix}${name}\", \"${bytes}\"},\n")
  endforeach()
  set(code "${code}    {0},\n};\n" PARENT_SCOPE)
endfunction()

embed(builtin_files ${FOLDER} "built-in " NAME)
embed(builtin_profiles ${FOLDER}/profiles "" NAME_WE)
file(WRITE ${OUTPUT} "${code}")
