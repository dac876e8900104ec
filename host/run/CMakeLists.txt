find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

warpsne_add_part(run nlohmann_json::nlohmann_json ZLIB::ZLIB)
target_compile_options(warpsne_run PRIVATE -O1)
warpsne_sanitize_threads(warpsne_run edited_rows.cpp journal.cpp labels.cpp)
