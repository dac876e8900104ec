find_package(CLI11 REQUIRED)

add_executable(warpsne_cli)
warpsne_use_folder(warpsne_cli)
set_target_properties(warpsne_cli PROPERTIES OUTPUT_NAME warpsne)
target_link_libraries(warpsne_cli PRIVATE warpsne warpsne_inspector CLI11::CLI11)
# The command line holds no hot loops, and CLI11 is slow to optimise.
target_compile_options(warpsne_cli PRIVATE -O0 -ffunction-sections)
target_link_options(warpsne_cli PRIVATE -Wl,--gc-sections)
# The linker keeps the first copy of an inline function, and the sanitizer must see shared_ptr's.
if(WARPSNE_SANITIZE STREQUAL "threads")
  target_sources(warpsne_cli PRIVATE $<TARGET_OBJECTS:warpsne_inspector>)
endif()
