pkg_check_modules(HIGHWAY REQUIRED IMPORTED_TARGET libhwy)
pkg_check_modules(HIGHWAY_SORT REQUIRED IMPORTED_TARGET libhwy-contrib)
find_package(nlohmann_json REQUIRED)

warpsne_add_part(analysis PkgConfig::HIGHWAY PkgConfig::HIGHWAY_SORT nlohmann_json::nlohmann_json)
# Without errno, loops of square roots are vectorised.
target_compile_options(warpsne_analysis PRIVATE -fno-math-errno)
# It includes itself once for each instruction set.
set_source_files_properties(space_scan.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Sizeless vectors cannot be members of a struct.
target_compile_definitions(warpsne_analysis PRIVATE
                           "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
warpsne_sanitize_threads(warpsne_analysis perturb.cpp selection.cpp)
