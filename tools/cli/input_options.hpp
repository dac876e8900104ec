#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tools/cli/console.hpp"
#include "warpsne/io/read.hpp"
#include "warpsne/options.hpp"

namespace CLI {
class App;
}

namespace warpsne::cli {

/// INPUT..., --label, and the options that choose and prepare columns and rows.
class InputOptions {
 public:
  enum class Inputs {
    several,   ///< one or more positional INPUTs, required
    optional,  ///< any number
    none,      ///< the command fills `paths` itself
  };

  /// Positionals take their words in the order that they were added.
  void add_to(CLI::App& app, Inputs inputs = Inputs::several);

  /// Reads `paths` with progress and notices, taking the threads, seed and metric from `engine`.
  Dataset read(Console& console, const Options& engine = {}) const;
  /// `options` with those three filled in.
  ReadOptions resolved(const Options& engine) const;

  std::vector<std::filesystem::path> paths;
  ReadOptions options;
};

/// The --label column as classes. Empty without one, or with a notice if it holds measurements.
struct ClassLabels {
  std::vector<std::int32_t> codes;
  std::vector<std::string> names;
};
ClassLabels class_labels(const Dataset& dataset, Console& console);

/// The dataset's matrix. A sparse one is first reduced in place, which uses up `engine.pca`.
MatrixView dense_features(Dataset& dataset, Options& engine, Console& console);

}  // namespace warpsne::cli
