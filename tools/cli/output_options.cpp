#include "tools/cli/output_options.hpp"

#include <fmt/core.h>

#include "tools/cli/arguments.hpp"

namespace warpsne::cli {

void OutputOptions::add_to(CLI::App& app) {
  OptionGroup group(app, "Output");
  group.words("-o,--output MAP", paths,
              ".npy, .csv, .tsv, .h5ad, .fcs, .pbtxt, or a folder for FCS files; may repeat");
  group.word("--key NAME", options.key, "Names the coordinates: tsne_1, obsm['X_tsne'] [tsne]");
  group.flag("--map-only", options.map_only,
             "In .h5ad, write obs and the map without copying the input");
}

void OutputOptions::plan(FilePlan& files, const Dataset& dataset) const {
  check_map_key(options.key);
  for (const std::filesystem::path& path : paths) check_map_path(path, dataset);
  files.writes_maps("-o", paths, dataset);
}

void OutputOptions::write(Console& console, MatrixView map, const Dataset& dataset,
                          const Report* report) const {
  WriteOptions with_report = options;
  with_report.report = report;
  for (const std::filesystem::path& path : paths) {
    announce_written(console, write_map(path, map, dataset, with_report, console.observer()));
  }
}

void announce_written(Console& console, const std::vector<std::filesystem::path>& files) {
  std::string text = "Wrote " + files.front().string();
  if (files.size() == 2) text += " and " + files.back().string();
  if (files.size() > 2) text += fmt::format(" and {} more files beside it", files.size() - 1);
  console.summary(text);
}

}  // namespace warpsne::cli
