#include <fmt/core.h>

#include <future>

#include "tools/cli/command.hpp"
#include "tools/cli/embed_outputs.hpp"
#include "tools/cli/input_options.hpp"
#include "tools/cli/job_options.hpp"
#include "tools/cli/ranks.hpp"
#include "tools/cli/saved_run.hpp"
#include "tools/cli/signals.hpp"
#include "tools/cli/snapshots.hpp"
#include "tools/cli/stopping.hpp"
#include "tools/cli/supplied_input.hpp"
#include "tools/cli/unlabelled_option.hpp"
#include "warpsne/derived_runs.hpp"
#include "warpsne/file_mixing.hpp"
#include "warpsne/sampling.hpp"
#include "warpsne/stopwatch.hpp"
#include "warpsne/system.hpp"

namespace warpsne::cli {
namespace {

class EmbedCommand : public Command {
 public:
  void add_options(CLI::App& app) override {
    app_ = &app;
    input_.add_to(app);
    supplied_.add_to(app);
    outputs_.add_to(app);
    snapshots_.add_to(app);
    OptionGroup(app, "Saving")
        .path("--save RUN", folder_, "Keep the run in this folder; the same command resumes it");
    stopping_.add_to(app);
    add_job_options(app, options_, Task::embed);
    add_graph_option(app, options_, files_);
    unlabelled_.add_to(app);
    OptionGroup(app, "Sampling")
        .path("--extend DIR", sample_folder_, "Go on from the map that 'warpsne sample' saved");
    OptionGroup(app, "Map")
        .path("--start-from FILE", start_file_,
              "Start from these positions, one row for each point");
  }

  void run(Console& console) override {
    ranks_.run(console, [&] {
      options_.resources.rank_group = ranks_.rank_group();
      if (!folder_.empty()) catch_scheduler_signals();
      if (!ranks_.follows()) check_before_reading();
      const std::future<CudaStatus> card = start_card_while_reading();
      if (folder_.empty()) return read_embed_and_write(console);
      if (ranks_.follows()) writer_.emplace(folder_, options_.resources);
      stopping_.resumably(folder_, [&] { read_embed_and_write(console); });
    });
  }

 private:
  void check_before_reading() {
    if (outputs_.empty() && folder_.empty() && !snapshots_.wanted()) {
      throw InputError("nothing would be kept; give -o MAP, such as -o map.npy, or --plot map.png");
    }
    if (!start_file_.empty() && options_.start.kind == StartKind::random) {
      throw InputError("--start random and --start-from exclude each other");
    }
    if (folder_.empty() && stopping_.given()) {
      throw InputError("--checkpoint-every, --time-limit and --require-progress need --save RUN");
    }
    files_.reads(input_);
    files_.reads("--start-from", start_file_);
    for (const char* name : {"sample.json", "sample_rows.npy", "sample_map.npy"}) {
      if (!sample_folder_.empty()) files_.reads("--extend", sample_folder_ / name);
    }
    supplied_.plan(files_, input_, options_);
    files_.saves_run(folder_);
    // Outputs may lie in the run's folder, so it is made first.
    if (!folder_.empty()) writer_.emplace(folder_);
    outputs_.plan(files_);
    snapshots_.plan(files_);
    if (options_.resources.device != Device::cuda) return;
    if (const CudaStatus card = cuda_status(); !card.usable) {
      throw DeviceError(
          fmt::format("--device cuda: {}. --device cpu needs no GPU", card.description));
    }
  }

  /// CUDA takes some tenths of a second to start. A small input may never need it, and
  /// --device cuda has tried the card already.
  std::future<CudaStatus> start_card_while_reading() const {
    const int threads =
        options_.resources.threads > 0 ? options_.resources.threads : available_threads();
    const std::uintmax_t large_input = std::uintmax_t{8 << 20} * std::clamp(threads, 4, 34);
    std::uintmax_t bytes = 0;
    for (const std::filesystem::path& path : input_.paths) {
      std::error_code unknown;
      if (const auto size = std::filesystem::file_size(path, unknown); !unknown) bytes += size;
    }
    if (options_.resources.device != Device::automatic || bytes < large_input) return {};
    return std::async(tested_cuda_status);
  }

  void read_embed_and_write(Console& console) {
    const Stopwatch watch;
    if (!sample_folder_.empty())
      options_.sample.extend = &sample_.emplace(load_sample_map(sample_folder_));
    Dataset dataset = supplied_.wanted() ? supplied_.read(console, input_, options_)
                      : is_run_folder(input_.paths.front()) ? read_run(console)
                                                            : input_.read(console, options_);
    if (outputs_.wants_neighbours()) options_.keep_neighbours = cluster_neighbours;
    const double reading = watch.seconds();
    if (options_.supervision.strength || !unlabelled_.unlabelled.empty()) {
      labels_ = unlabelled_.labels_in(dataset, options_, console);
      options_.supervision.labels = labels_.codes;
    }
    if (!ranks_.follows()) {
      files_.reads(dataset);
      outputs_.prepare(files_, dataset, input_name(), options_.resources, labels_);
    }
    read_start(dataset);

    Embedding embedding = compute(console, dataset);
    ranks_.leave();
    if (ranks_.follows()) return;
    if (options_.cluster) {
      const std::string name = set_clusters(dataset, embedding.clusters);
      console.summary(fmt::format("Found {} clusters, as the column '{}'",
                                  std::ranges::max(embedding.clusters) + 1, name));
    }
    if (!writer_ || !writer_->finished()) {
      record_reading(embedding.report, dataset, reading);
      embedding.report.file_mixing = measure_file_mixing(embedding.map, dataset);
      console.summary(summarise(embedding.report));
    }
    outputs_.write(console, embedding, dataset, writer_, labels_);
  }

  /// Some or all points of a saved run, in its space unless the options say otherwise.
  Dataset read_run(Console& console) {
    const std::filesystem::path& folder = input_.paths.front();
    if (input_.paths.size() > 1) throw InputError("give one saved run, or input files, not both");
    const std::vector<GivenOption> given = given_options(*app_);
    for (const GivenOption& option : given) {
      if (InputOptions::prepares(option))
        throw InputError(option.name +
                         " cannot apply to a saved run, whose points are prepared already");
    }
    Run run = load_edited_run(folder, RunParts::all, console.observer());
    if (!ranks_.follows()) files_.reads_run(folder, run.dataset);
    choose_label(run.dataset, input_.options.labels);
    Dataset subset = subset_of(run, input_.options.where);
    if (std::ranges::count(given, "--metric", &GivenOption::name) == 0)
      options_.search.metric = run.embedding.report.options.search.metric;
    if (!options_.pca) options_.pca = components_for_subset(run, subset.rows());
    return subset;
  }

  void read_start(const Dataset& dataset) {
    if (start_file_.empty()) return;
    start_ = read_map(start_file_, dataset);
    if (start_.rows() != dataset.rows() ||
        start_.cols() != static_cast<std::size_t>(options_.dims)) {
      throw InputError(fmt::format(
          "--start-from {} has {} rows of {}, but the map needs {} rows of {} (see --dims)",
          start_file_.string(), start_.rows(), start_.cols(), dataset.rows(), options_.dims));
    }
    options_.start = {.kind = StartKind::supplied, .positions = start_};
  }

  Embedding compute(Console& console, const Dataset& dataset) {
    Observer observer = console.observer();
    if (!ranks_.follows()) snapshots_.watch(observer, outputs_.picture);
    stopping_.watch(observer);
    stopping_.begin_saving();
    const Input input = supplied_.wanted() ? supplied_.input() : features_of(dataset);
    try {
      if (ranks_.rank_group()) ranks_.require_same(identify_job(input, dataset, options_));
      return writer_
                 ? writer_->embed(input, dataset, options_, observer, stopping_.checkpoint_seconds)
                 : embed(input, options_, observer);
    } catch (const InputError& error) {
      // The engine sees only a matrix, so its refusals lack the file's name.
      throw InputError(fmt::format("cannot embed {}: {}", input_name(), error.what()));
    }
  }

  static void record_reading(Report& report, const Dataset& dataset, double seconds) {
    report.stages.insert(report.stages.begin(), {"reading", seconds});
    report.seconds += seconds;
    report.notices.insert(report.notices.begin(), dataset.notices.begin(), dataset.notices.end());
  }

  std::string input_name() const {
    const std::filesystem::path& first = input_.paths.front();
    const std::string name = (first.has_filename() ? first.filename() : first).string();
    const std::size_t others = input_.paths.size() - 1;
    return others == 0 ? name : fmt::format("{} and {} more", name, others);
  }

  const CLI::App* app_ = nullptr;
  Ranks ranks_;
  InputOptions input_;
  Options options_;
  SuppliedInput supplied_;
  UnlabelledOption unlabelled_;
  EmbedOutputs outputs_;
  Snapshots snapshots_;
  Stopping stopping_;
  FilePlan files_;
  std::filesystem::path folder_, start_file_, sample_folder_;
  std::optional<RunWriter> writer_;
  // The options borrow these three.
  Matrix start_;
  std::optional<SampleMap> sample_;
  Labels labels_;  ///< empty without --supervise or --unlabeled
};

const Registration<EmbedCommand> embed_registration("embed", "Turn data into a t-SNE map");

}  // namespace
}  // namespace warpsne::cli
