find_package(nlohmann_json REQUIRED)

# The page's files go into the library.
file(GLOB page_files CONFIGURE_DEPENDS ../page/*.html ../page/*.css ../page/*.js)
set(definitions "")
set(entries "")
foreach(file IN LISTS page_files)
  cmake_path(GET file FILENAME name)
  string(MAKE_C_IDENTIFIER "warpsne_page_${name}" symbol)
  cmake_path(NORMAL_PATH file)
  string(APPEND definitions "WARPSNE_EMBED_FILE(${symbol}, \"${file}\");\n")
  string(APPEND entries "      {\"${name}\", reinterpret_cast<const char*>(${symbol})},\n")
endforeach()
configure_file(page_files.cpp.in page_files.cpp @ONLY)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/page_files.cpp PROPERTIES
                            OBJECT_DEPENDS "${page_files}" SKIP_UNITY_BUILD_INCLUSION ON)

add_library(warpsne_inspector STATIC ${CMAKE_CURRENT_BINARY_DIR}/page_files.cpp)
warpsne_use_folder(warpsne_inspector)
target_link_libraries(warpsne_inspector PUBLIC warpsne PRIVATE nlohmann_json::nlohmann_json
                      PkgConfig::DEFLATE ${CMAKE_DL_LIBS})
target_compile_options(warpsne_inspector PRIVATE -O1)
add_dependencies(warpsne_inspector warpsne_http)
warpsne_sanitize_threads(warpsne_inspector)
