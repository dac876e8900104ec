#include <fmt/core.h>

#include <future>

#include "tools/cli/command.hpp"
#include "tools/cli/embed_outputs.hpp"
#include "tools/cli/engine_options.hpp"
#include "tools/cli/input_options.hpp"
#include "tools/cli/ranks.hpp"
#include "tools/cli/sample_options.hpp"
#include "tools/cli/saved_run.hpp"
#include "tools/cli/saving.hpp"
#include "tools/cli/snapshots.hpp"
#include "tools/cli/supervision_options.hpp"
#include "tools/cli/supplied_input.hpp"
#include "warpsne/embed.hpp"
#include "warpsne/sparse.hpp"
#include "warpsne/steering.hpp"
#include "warpsne/stopwatch.hpp"
#include "warpsne/system.hpp"

namespace warpsne::cli {
namespace {

class EmbedCommand : public Command {
 public:
  void add_options(CLI::App& app) override {
    input_.add_to(app);
    supplied_.add_to(app);
    outputs_.add_to(app);
    snapshots_.add_to(app);
    saving_.add_to(app);
    supervision_.add_to(app);
    add_engine_options(app, options_);
    sampling_.add_for_embed(app);
    OptionGroup(app, "Map")
        .path("--start-from FILE", start_file_,
              "Start from these positions, one row for each point");
  }

  void run(Console& console) override {
    ranks_.run(console, [&] {
      ranks_.refuse("--supplied", supplied_.wanted());
      ranks_.refuse("--sample or --extend", sampling_.wanted());
      ranks_.refuse("--supervise", supervision_.strength.has_value());
      ranks_.follows() ? saving_.follow() : check_before_reading();
      const std::future<CudaStatus> card = start_card_while_reading();
      saving_.resumably([&] { read_embed_and_write(console); });
    });
  }

 private:
  void read_embed_and_write(Console& console) {
    const Stopwatch watch;
    Dataset dataset = supplied_.wanted() ? supplied_.read(console, input_, options_)
                                         : input_.read(console, options_);
    const double reading = watch.seconds();
    if (supervision_.given()) labels_ = supervision_.labels_in(dataset, console);
    supervision_.check(labels_);
    if (!ranks_.follows()) check_after_reading(dataset);
    read_start(dataset);
    sampling_.apply_multi_scale(dataset.rows(), options_);
    if (saving_.wanted() || ranks_.cluster()) {
      const JobIdentity identity = saving_.identity(identify_inputs(dataset));
      ranks_.require_same(identity);
      saving_.begin(dataset.rows(), identity);
    }
    const std::optional<Embedding> earlier = saving_.earlier_result();
    if (ranks_.as_first_says(earlier.has_value())) {
      if (!earlier) return;
      console.notice(saving_.folder().string() + " has finished already, so its map is used");
      save_unlabelled(dataset);
      return outputs_.write(console, *earlier, dataset);
    }

    Embedding embedding = compute_or_name_input(console, dataset);
    ranks_.leave();
    if (ranks_.follows()) return;
    record_reading(embedding.report, dataset, reading);
    console.summary(summarise(embedding.report));
    save_and_write(console, embedding, dataset);
    if (saving_.wanted() && !supplied_.wanted()) add_diagnostics(console, embedding, dataset);
  }

  /// CUDA takes some tenths of a second to start. A small input may never need it, and
  /// --device cuda has tried the card already.
  std::future<CudaStatus> start_card_while_reading() const {
    constexpr std::uintmax_t large_input = std::uintmax_t{32} << 20;
    std::uintmax_t bytes = 0;
    for (const std::filesystem::path& path : input_.paths) {
      std::error_code unknown;
      if (const auto size = std::filesystem::file_size(path, unknown); !unknown) bytes += size;
    }
    if (options_.resources.device != Device::automatic || bytes < large_input) return {};
    return std::async(cuda_status);
  }

  /// So that whatever opens the run also takes the --unlabeled values for no label.
  void save_unlabelled(const Dataset& dataset) const {
    if (!saving_.wanted() || supervision_.unlabelled.empty()) return;
    if (std::filesystem::exists(label_journal(saving_.folder()))) return;
    save_labels(saving_.folder(), dataset, labels_);
  }

  /// They come last, since whatever needs them makes them if this is interrupted.
  void add_diagnostics(Console& console, const Embedding& embedding, const Dataset& dataset) const {
    const Resources& resources = options_.resources;
    Matrix components;
    if (embedding.pca && !reduced_) {
      components = Engine(resources, {}, dataset.rows()).project(dataset.features, *embedding.pca);
    }
    const Matrix& searched = reduced_        ? reduced_->features
                             : embedding.pca ? components
                                             : dataset.features;
    const Diagnostics diagnostics = diagnose(searched, embedding, resources, console.observer());
    save_diagnostics(saving_.folder(), diagnostics);
    console.summary(summarise(diagnostics));
  }

  /// A failure of either must not cost the user the other.
  void save_and_write(Console& console, const Embedding& embedding, const Dataset& dataset) {
    try {
      saving_.save(dataset, embedding, options_.resources);
      save_unlabelled(dataset);
    } catch (const Error&) {
      outputs_.write(console, embedding, dataset);
      throw;
    }
    if (saving_.wanted()) console.summary("Saved the run in " + saving_.folder().string());
    outputs_.write(console, embedding, dataset);
  }

  JobIdentity identify_inputs(const Dataset& dataset) const {
    JobIdentity inputs = {{"the table of identities and metadata", identify_rows(dataset)}};
    if (supplied_.wanted()) {
      inputs["the data"] = supplied_.identify();
    } else {
      inputs["the data"] = dataset.sparse ? identify(*dataset.sparse) : identify(dataset.features);
    }
    if (!start_file_.empty()) inputs["the start"] = identify(start_);
    sampling_.identify_sample(inputs);
    return inputs;
  }

  void check_before_reading() {
    if (outputs_.empty() && !saving_.wanted() && !snapshots_.wanted()) {
      throw InputError("nothing would be kept; give -o MAP, such as -o map.npy, or --plot map.png");
    }
    if (!start_file_.empty() && options_.start.kind == StartKind::random) {
      throw InputError("--start random and --start-from exclude each other");
    }
    if (sampling_.wanted() && supplied_.wanted()) {
      throw InputError("sampling needs the data itself, so it does not go with --supplied");
    }
    sampling_.open(files_);
    files_.reads(input_);
    files_.reads("--start-from", start_file_);
    supplied_.plan(files_, input_);
    saving_.open(files_);
    outputs_.plan(files_);
    snapshots_.plan(files_);
    if (options_.resources.device == Device::cuda) {
      if (const CudaStatus card = cuda_status(); !card.usable) {
        throw DeviceError(
            fmt::format("--device cuda: {}. --device cpu needs no GPU", card.description));
      }
    }
  }

  void check_after_reading(const Dataset& dataset) {
    files_.reads(dataset);
    outputs_.prepare(files_, dataset, input_name(), options_.resources.threads, labels_);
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

  Job prepare_job(MatrixView features, const Options& options, const Observer& observer) {
    if (supplied_.wanted()) return supplied_.prepare(options, observer);
    if (sampling_.wanted()) return sampling_.prepare(features, options, observer);
    return prepare(features, options, observer);
  }

  Embedding compute(Console& console, Dataset& dataset) {
    Observer observer = console.observer();
    if (!ranks_.follows()) snapshots_.watch(observer, outputs_.picture);
    saving_.watch(observer);
    Options options = options_;
    if (saving_.wanted()) request_diagnostics(options, dataset.rows());
    if (dataset.sparse) {
      reduced_ = reduce(*dataset.sparse, options, observer);
      options.pca.reset();
    }
    options.resources.cluster = ranks_.cluster();
    if (ranks_.cluster()) options.keep_neighbours = 0;  // Diagnostics search for their own.
    Job job = saving_.prepare(options.resources, observer, [&](const Observer& watched) {
      return prepare_job(reduced_ ? reduced_->features : dataset.features, options, watched);
    });
    if (supervision_.strength > 0) supervise(job, labels_.codes, *supervision_.strength);
    Embedding embedding = saving_.finish(std::move(job));
    if (reduced_) reduced_->record_in(embedding);
    return embedding;
  }

  /// The engine sees only a matrix, so its refusals lack the file's name.
  Embedding compute_or_name_input(Console& console, Dataset& dataset) {
    try {
      return compute(console, dataset);
    } catch (const InputError& error) {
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

  Ranks ranks_;
  InputOptions input_;
  Options options_;
  SuppliedInput supplied_;
  SamplingOptions sampling_;
  EmbedOutputs outputs_;
  Snapshots snapshots_;
  Saving saving_;
  FilePlan files_;
  std::filesystem::path start_file_;
  Matrix start_;
  SupervisionOptions supervision_;
  Labels labels_;  ///< empty unless an option of `supervision_` is given
  std::optional<ReducedInput> reduced_;
};

const Registration<EmbedCommand> embed_registration("embed", "Turn data into a t-SNE map");

}  // namespace
}  // namespace warpsne::cli
