#include "tools/cli/sample_options.hpp"

#include <CLI/CLI.hpp>
#include <cmath>

#include "warpsne/multi_scale.hpp"

namespace warpsne::cli {
namespace {

void parse_sample_size(const std::string& word, SampleOptions& options) {
  if (word == "auto") return;
  const bool percent = word.ends_with('%');
  const auto value = OptionGroup::parse<double>(percent ? word.substr(0, word.size() - 1) : word);
  if (!percent && value > 1 && value < 0x1p53 && value == std::floor(value)) {
    options.count = static_cast<std::size_t>(value);
    return;
  }
  options.rate = percent ? value / 100 : value;
  if (!(*options.rate > 0 && *options.rate <= 1)) {
    throw InputError("'" + word + "' is neither a rate in (0, 1] nor a whole number of rows");
  }
}

}  // namespace

void SamplingOptions::add_to(CLI::App& app) {
  app_ = &app;
  group().text("--sample RATE|COUNT|auto", "Embed a sample first, such as 0.1 or 25000",
               [this](const std::string& word) { parse_sample_size(word, options_); });
  group().choice("--sample-preset NAME", options_.preset, "The recipe");
  group().number("--sample-steps N", options_.steps, "All steps of the sample's descent");
  group().path("--graph DIR", options_.graph_folder,
               "Keep the graph of all rows here, or reuse the one that is here");
  group().number("--graph-neighbours K", options_.graph_neighbours,
                 "Neighbours in the graph that Dijkstra walks [300]");
  group().number("--graph-perplexity P", options_.graph_perplexity,
                 "Of the affinities that Dijkstra walks [a third of those]");
}

void SamplingOptions::add_perplexity() {
  group().numbers("--sample-perplexity P[,P...]", options_.perplexities,
                  "Neighbourhood size in the sample; several are averaged [30]");
}

void SamplingOptions::add_graph_kind() {
  group().choice("--sample-graph NAME", options_.graph, "How sampled rows find neighbours");
}

void SamplingOptions::add_extrapolation() {
  group().number("--anchors K", options_.anchors,
                 "A row starts at the median of its K nearest sampled rows");
}

void SamplingOptions::add_for_embed(CLI::App& app) {
  add_to(app);
  add_perplexity();
  add_graph_kind();
  add_extrapolation();
  group().flag("--scale-perplexity", options_.scale_perplexity,
               "Refine at the sample perplexity divided by the rate");
  group().path("--extend DIR", sample_folder_, "Go on from the map that 'warpsne sample' saved");
  OptionGroup(app, "Map").flag("--multi-scale", multi_scale_, "Perplexities 30 and rows / 100");
}

void SamplingOptions::open(FilePlan& files) {
  for (const char* name : {"graph.json", "graph_indices.npy", "graph_distances.npy"}) {
    if (!options_.graph_folder.empty()) files.reserves("--graph", options_.graph_folder / name);
  }
  if (sample_folder_.empty()) return;
  saved_sample_ = load_sample_map(sample_folder_);
  for (const char* name : {"sample.json", "sample_rows.npy", "sample_map.npy"}) {
    files.reads("--extend", sample_folder_ / name);
  }
}

void SamplingOptions::identify_sample(JobIdentity& inputs) const {
  if (saved_sample_) inputs["the sample map"] = identify(saved_sample_->map);
}

void SamplingOptions::apply_multi_scale(std::size_t rows, Options& engine) const {
  if (!multi_scale_) return;
  if (!engine.perplexities.empty()) {
    throw InputError("--multi-scale sets the perplexities, so leave out --perplexity");
  }
  // With one scale, the default serves, and it also fits itself to very few rows.
  const std::vector<double> scales = multi_scale_perplexities(rows);
  if (scales.size() > 1) engine.perplexities = scales;
}

SampleOptions SamplingOptions::resolved(const Options& engine) const {
  SampleOptions options = options_;
  if (app_->count("--schedule") > 0) options.schedule = engine.descent.schedule.kind;
  return options;
}

bool SamplingOptions::wanted() const {
  const std::vector<CLI::Option*> given = app_->get_options(
      [](CLI::Option* option) { return option->get_group() == "Sampling" && option->count() > 0; });
  for (const CLI::Option* option : given) {
    if (option->get_name().starts_with("--sample") || option->get_name() == "--extend") return true;
  }
  if (given.empty()) return false;
  throw InputError(given.front()->get_name() + " needs --sample or --extend");
}

Job SamplingOptions::prepare(MatrixView data, const Options& engine,
                             const Observer& observer) const {
  return saved_sample_ ? prepare_extension(data, *saved_sample_, resolved(engine), engine, observer)
                       : prepare_by_sample(data, resolved(engine), engine, observer);
}

}  // namespace warpsne::cli
