find_package(Eigen3 REQUIRED NO_MODULE)
pkg_check_modules(ENGINE_SORT REQUIRED IMPORTED_TARGET libhwy-contrib)

warpsne_add_core_part(engine Eigen3::Eigen PkgConfig::ENGINE_SORT
                 ${CMAKE_DL_LIBS})
target_compile_options(warpsne_engine PRIVATE -O2)
target_compile_definitions(warpsne_engine PRIVATE EIGEN_DONT_PARALLELIZE)
warpsne_sanitize_threads(warpsne_engine parallel.cpp thread_pool.cpp)
