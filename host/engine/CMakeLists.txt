find_package(Eigen3 REQUIRED NO_MODULE)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(ENGINE_SORT REQUIRED IMPORTED_TARGET libhwy-contrib)
find_library(FAISS_LIBRARY faiss REQUIRED)
find_path(FAISS_INCLUDE_DIR faiss/Clustering.h REQUIRED)
# FAISS must link to a BLAS. The OpenMP build is the one that starts no threads of its own.
find_library(OPENBLAS_LIBRARY openblas REQUIRED
             HINTS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/openblas-openmp)

warpsne_add_part(engine Eigen3::Eigen nlohmann_json::nlohmann_json ${FAISS_LIBRARY}
                 ${OPENBLAS_LIBRARY} PkgConfig::ENGINE_SORT ${CMAKE_DL_LIBS})
target_include_directories(warpsne_engine SYSTEM PRIVATE ${FAISS_INCLUDE_DIR})
target_compile_options(warpsne_engine PRIVATE -O2)
target_compile_definitions(warpsne_engine PRIVATE EIGEN_DONT_PARALLELIZE
                           WARPSNE_VERSION="${PROJECT_VERSION}")
