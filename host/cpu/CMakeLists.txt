pkg_check_modules(HIGHWAY REQUIRED IMPORTED_TARGET libhwy)

warpsne_add_core_part(cpu PkgConfig::HIGHWAY)
# These flags let the shared scalar formulas vectorise; none of them reorders arithmetic.
target_compile_options(warpsne_cpu PRIVATE -ffp-contract=fast -fno-math-errno -fno-trapping-math)
# That leaves AVX-512, AVX2, NEON and a plain fallback. Sizeless vectors cannot sit in arrays.
file(CONFIGURE OUTPUT simd_targets.hpp CONTENT [[
#define HWY_DISABLED_TARGETS ~(HWY_AVX3 | HWY_AVX2 | HWY_NEON | HWY_EMU128 | HWY_SCALAR)
]])
target_compile_options(warpsne_cpu PRIVATE -include ${CMAKE_CURRENT_BINARY_DIR}/simd_targets.hpp)
# Highway turns this extension on with a pragma, which misses implicit constructors. The compiler
# uses it nowhere by itself.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64" AND NOT CMAKE_CXX_FLAGS MATCHES "-m(arch|cpu)=")
  target_compile_options(warpsne_cpu PRIVATE -march=armv8-a+crypto)
endif()
# A file that is compiled once for each instruction set includes itself.
set_target_properties(warpsne_cpu PROPERTIES UNITY_BUILD OFF)
warpsne_sanitize_threads(warpsne_cpu candidates.cpp pair_search.cpp)
