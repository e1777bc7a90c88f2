# The sandbox's Python is compiled in, as strings. A module comes after those that it imports.
set(driver_modules "")
foreach(name __init__ usual programs sources wire candidate assertions records changes proxies numbers link
    suite expected names collect flow constants control guards tester test_host roles fork_server)
  set(file ${CMAKE_CURRENT_LIST_DIR}/driver/${name}.py)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} source)
  string(REPLACE ".__init__" "" module _rollmark.${name})
  string(APPEND driver_modules "{\"${module}\", R\"python(${source})python\"},\n")
endforeach()
file(CONFIGURE OUTPUT driver.inc CONTENT "@driver_modules@" @ONLY)
target_include_directories(rollmark_sandbox PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
