if(NOT WARPSNE_PYTHON)
  return()
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
             ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS binding/*.cpp)
nanobind_add_module(warpsne_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_include_directories(warpsne_python PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(warpsne_python PRIVATE -O1 -Wall -Wextra -Wno-missing-field-initializers)
target_link_libraries(warpsne_python PRIVATE warpsne warpsne_inspector fmt::fmt)
warpsne_join_sources(warpsne_python 0)
# Another FAISS or Highway in the same process must not be mixed up with ours.
target_link_options(warpsne_python PRIVATE -Wl,--exclude-libs,ALL)

# With build/python on PYTHONPATH, the package can be used without installing it.
set(package ${PROJECT_BINARY_DIR}/python/warpsne)
set_target_properties(warpsne_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB python_files CONFIGURE_DEPENDS warpsne/*.py warpsne/py.typed)
foreach(file IN LISTS python_files)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR}/lib ${PROJECT_BINARY_DIR}/python/lib SYMBOLIC)
add_custom_command(TARGET warpsne_python POST_BUILD COMMAND ${Python_EXECUTABLE}
                   ${CMAKE_CURRENT_SOURCE_DIR}/write_job_options.py ${package})
nanobind_add_stub(warpsne_python_stub MODULE _core OUTPUT ${package}/_core.pyi
                  PYTHON_PATH ${package} DEPENDS warpsne_python)

if(SKBUILD)
  add_custom_target(warpsne_wheel DEPENDS warpsne_python_stub)
  set_target_properties(warpsne_python PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS warpsne_python DESTINATION warpsne)
  install(FILES ${package}/_core.pyi ${package}/job_options.py ${python_files} DESTINATION warpsne)
  install(FILES _warpsne_command.py DESTINATION .)
endif()
