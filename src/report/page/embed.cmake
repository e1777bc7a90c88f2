# Run by bundle.cmake, in the folder that has script.js.
file(READ script.js script)
file(READ ${CMAKE_CURRENT_LIST_DIR}/page.css style)
file(READ ${CMAKE_CURRENT_LIST_DIR}/page.html page)
file(READ ${CMAKE_CURRENT_LIST_DIR}/rollouts.css rollouts_style)
string(REPLACE "/* page.css */" "${style}${rollouts_style}" page "${page}")
string(REPLACE "/* script.js */" "${script}" page "${page}")
file(WRITE page.inc "R\"rollmark(${page})rollmark\"")
