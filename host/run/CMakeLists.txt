find_package(nlohmann_json REQUIRED)
# Its checksums are zlib's, several times as fast.
pkg_check_modules(DEFLATE REQUIRED IMPORTED_TARGET GLOBAL libdeflate)

warpsne_add_part(run nlohmann_json::nlohmann_json PkgConfig::DEFLATE)
target_compile_options(warpsne_run PRIVATE -O1)
warpsne_sanitize_threads(warpsne_run edited_rows.cpp journal.cpp labels.cpp)
