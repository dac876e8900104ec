add_executable(library_bench)
warpsne_use_folder(library_bench)
target_compile_options(library_bench PRIVATE -O0)
target_link_libraries(library_bench PRIVATE warpsne)
