# How each folder declares its part of the library, or its tests.

find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)

function(warpsne_add_folders)
  foreach(pattern IN LISTS ARGN)
    file(GLOB lists CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${pattern}/CMakeLists.txt)
    foreach(list IN LISTS lists)
      cmake_path(GET list PARENT_PATH folder)
      add_subdirectory(${folder})
    endforeach()
  endforeach()
endfunction()

# If WARPSNE_SANITIZE is `scope`, folders that are added from now on run under the sanitizers.
function(warpsne_sanitize_from_here scope)
  if(WARPSNE_SANITIZE STREQUAL scope)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
    add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${sanitizers};-O1;-g1;-fno-omit-frame-pointer>")
    add_link_options(${sanitizers})
  endif()
endfunction()

# If WARPSNE_SANITIZE is `threads`, the named files of a target, or else all of them, run under
# ThreadSanitizer. It sees no atomics in other files, so name every file whose atomics order memory.
# A file with `target_clones` cannot be named: its resolver would run before the sanitizer starts.
function(warpsne_sanitize_threads target)
  set(options "$<$<STREQUAL:${WARPSNE_SANITIZE},threads>:-fsanitize=thread;-O1;-g1>")
  if(NOT ARGN)
    target_compile_options(${target} PRIVATE "${options}")
    return()
  endif()
  # Files with options of their own are never joined, so all builds share the objects of the rest.
  set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS "${options}")
endfunction()

# Headers take most of a file's time to compile, so `batch` files, or all if that is 0, share one
# reading of them. clang-tidy and editors want the files themselves.
function(warpsne_join_sources target batch)
  if(NOT CMAKE_EXPORT_COMPILE_COMMANDS)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE ${batch})
  endif()
endfunction()

# Gives a target the .cpp files under the current folder, and the project's paths and warnings.
function(warpsne_use_folder target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  target_sources(${target} PRIVATE ${sources})
  warpsne_join_sources(${target} 8)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
  target_link_libraries(${target} PRIVATE fmt::fmt OpenMP::OpenMP_CXX)
endfunction()

# warpsne_add_part(name [libraries...]) compiles the current folder into libwarpsne.
function(warpsne_add_part name)
  add_library(warpsne_${name} OBJECT)
  warpsne_use_folder(warpsne_${name})
  target_link_libraries(warpsne_${name} PRIVATE ${ARGN})
  # Imported targets belong to the folder that found them, unless they are made global.
  foreach(library IN LISTS ARGN)
    if(TARGET ${library})
      get_target_property(is_global ${library} IMPORTED_GLOBAL)
      if(NOT is_global)
        set_target_properties(${library} PROPERTIES IMPORTED_GLOBAL TRUE)
      endif()
    endif()
  endforeach()
  foreach(library warpsne warpsne_shared ${core_library})
    target_sources(${library} PRIVATE $<TARGET_OBJECTS:warpsne_${name}>)
    target_link_libraries(${library} PRIVATE fmt::fmt OpenMP::OpenMP_CXX ${ARGN})
  endforeach()
endfunction()

# The same for a part that libwarpsne_core holds too.
function(warpsne_add_core_part name)
  set(core_library warpsne_core)
  warpsne_add_part(${name} ${ARGN})
endfunction()

# warpsne_add_tests(name [libraries...]) makes bin/name_tests from the current folder.
function(warpsne_add_tests name)
  add_executable(${name}_tests)
  warpsne_use_folder(${name}_tests)
  target_compile_options(${name}_tests PRIVATE -O1)
  target_link_libraries(${name}_tests PRIVATE warpsne GTest::gmock GTest::gtest_main ${ARGN})
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       NO_PRETTY_VALUES PROPERTIES LABELS ${name} TIMEOUT 600)
endfunction()
