#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "tools/cli/file_plan.hpp"
#include "tools/cli/map_picture.hpp"
#include "tools/cli/output_options.hpp"
#include "warpsne/embed.hpp"
#include "warpsne/labels.hpp"
#include "warpsne/run_folder.hpp"

namespace warpsne::cli {

/// The files that are made from a finished embedding: maps, a picture, per-point values, a report.
class EmbedOutputs {
 public:
  void add_to(CLI::App& app);

  bool empty() const;
  bool wants_neighbours() const { return maps_.with_graph; }
  /// Refuses what could not be written, as far as that is known before reading.
  void plan(FilePlan& files) const;
  /// Refuses the rest, once the input is known. `name` is what to call it in the picture.
  /// Any `labels` colour the picture in place of the dataset's label column.
  void prepare(FilePlan& files, const Dataset& dataset, const std::string& name,
               const Resources& resources, const Labels& labels = {});
  /// Also saves the run with its `labels`, if there is a writer that has yet to finish one.
  void write(Console& console, const Embedding& embedding, const Dataset& dataset,
             std::optional<RunWriter>& writer, const Labels& labels) const;

  MapPicture picture;

 private:
  /// The maps go first, so that a failure in another file does not lose them.
  void write_files(Console& console, const Embedding& embedding, const Dataset& dataset) const;

  OutputOptions maps_;
  Resources resources_;
  std::filesystem::path plot_, cost_, sigma_, report_;
};

}  // namespace warpsne::cli
