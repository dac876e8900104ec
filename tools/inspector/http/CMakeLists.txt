# cpp-httplib brings OpenSSL and Brotli with it, which would slow the start of every command. So
# it lives in a module that only the inspector opens.
pkg_check_modules(HTTPLIB IMPORTED_TARGET cpp-httplib)
if(HTTPLIB_FOUND)
  set(httplib PkgConfig::HTTPLIB)
else()
  find_package(httplib REQUIRED)
  set(httplib httplib::httplib)
endif()

add_library(warpsne_http MODULE)
warpsne_use_folder(warpsne_http)
target_link_libraries(warpsne_http PRIVATE ${httplib})
target_compile_options(warpsne_http PRIVATE -O1)
if(HTTPLIB_FOUND AND HTTPLIB_VERSION VERSION_LESS 0.15)
  target_compile_definitions(warpsne_http PRIVATE WARPSNE_LIMIT_REQUEST_HEADS)
endif()
warpsne_sanitize_threads(warpsne_http)
