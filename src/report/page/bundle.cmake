# Makes page.inc: the report's page as one C++ string, with its style, its script and Chart.js.
find_program(NPM_PROGRAM npm REQUIRED)
cmake_path(GET NPM_PROGRAM PARENT_PATH node_bin)
set(page_source ${CMAKE_CURRENT_LIST_DIR})
set(page_build ${CMAKE_CURRENT_BINARY_DIR}/page)
set(with_node ${CMAKE_COMMAND} -E env --modify PATH=path_list_prepend:${node_bin}
  NODE_PATH=${page_build}/node_modules)
set(page_packages ${page_source}/package.json ${page_source}/package-lock.json)
file(GLOB page_files CONFIGURE_DEPENDS ${page_source}/*.js ${page_source}/*.css
  ${page_source}/page.html)
file(MAKE_DIRECTORY ${page_build})

add_custom_command(
  OUTPUT ${page_build}/node_modules/.package-lock.json
  COMMAND ${CMAKE_COMMAND} -E copy ${page_packages} .
  COMMAND ${with_node} ${NPM_PROGRAM} ci --ignore-scripts --prefer-offline --no-audit --no-fund
    --no-update-notifier --loglevel=error
  DEPENDS ${page_packages}
  WORKING_DIRECTORY ${page_build}
  COMMENT "Fetching Chart.js and esbuild")
add_custom_command(
  OUTPUT ${page_build}/page.inc
  COMMAND ${with_node} node_modules/.bin/esbuild ${page_source}/main.js --bundle --minify
    --log-level=warning --outfile=script.js
  COMMAND ${CMAKE_COMMAND} -P ${page_source}/embed.cmake
  DEPENDS ${page_files} ${page_source}/embed.cmake ${page_build}/node_modules/.package-lock.json
  WORKING_DIRECTORY ${page_build}
  COMMENT "Bundling the report's page")
target_sources(rollmark_report PRIVATE ${page_build}/page.inc)
target_include_directories(rollmark_report SYSTEM PRIVATE ${page_build})
