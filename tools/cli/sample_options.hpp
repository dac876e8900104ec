#pragma once

#include <string>
#include <vector>

#include "tools/cli/arguments.hpp"
#include "tools/cli/file_plan.hpp"
#include "warpsne/checkpoints.hpp"
#include "warpsne/sampling.hpp"

namespace warpsne::cli {

/// --sample and its companions. Each command takes the groups that apply to it.
class SamplingOptions {
 public:
  /// The sample's size, preset and steps, and the graph of all points.
  void add_to(CLI::App& app);
  /// --sample-perplexity, for one sample map.
  void add_perplexity();
  void add_graph_kind();
  /// --anchors.
  void add_extrapolation();
  /// All of the above, with --scale-perplexity, --extend and --multi-scale.
  void add_for_embed(CLI::App& app);

  /// The options as parsed.
  SampleOptions resolved(const Options& engine) const;
  /// Whether `embed` was asked to sample. Throws InputError for an option that needs that.
  bool wanted() const;
  /// Reads the sample map that --extend names, and keeps outputs off its files.
  void open(FilePlan& files);
  void identify_sample(JobIdentity& inputs) const;
  void apply_multi_scale(std::size_t rows, Options& engine) const;
  /// The refinement of a new or saved sample map.
  Job prepare(MatrixView data, const Options& engine, const Observer& observer) const;

 private:
  OptionGroup group() const { return OptionGroup(*app_, "Sampling"); }

  CLI::App* app_ = nullptr;
  SampleOptions options_;
  bool multi_scale_ = false;
  std::filesystem::path sample_folder_;
  std::optional<SampleMap> saved_sample_;
};

}  // namespace warpsne::cli
