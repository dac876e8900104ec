#include "tools/cli/embed_outputs.hpp"

#include <fmt/core.h>

#include "tools/cli/saved_run.hpp"
#include "warpsne/io/csv.hpp"
#include "warpsne/io/files.hpp"
#include "warpsne/io/npy.hpp"
#include "warpsne/run_plots.hpp"

namespace warpsne::cli {
namespace {

void write_point_values(const std::filesystem::path& path, const std::string& name,
                        std::span<const float> values, const Dataset& dataset) {
  if (values.empty()) {
    throw InputError(fmt::format("cannot write {}: this input gives no {}", path.string(), name));
  }
  const std::string extension = lower_case_extension(path);
  if (extension == ".npy") return write_npy(path, values);
  CsvText table(extension == ".tsv" ? '\t' : ',');
  table.text(dataset.id_name).text(name).end_row();
  for (std::size_t row = 0; row < values.size(); ++row) {
    table.text(dataset.id(row)).number(values[row]).end_row();
  }
  write_file(path, table.str());
}

}  // namespace

void EmbedOutputs::add_to(CLI::App& app) {
  maps_.add_to(app);
  maps_.add_graph_option(app);
  OptionGroup group(app, "Output");
  group.path("--plot PNG", plot_, "Draw the map, coloured by --label or else by density");
  picture.add_to(group);
  group.path("--cost FILE", cost_, "Each point's share of the KL divergence: .npy, .csv or .tsv");
  group.path("--sigma FILE", sigma_, "Each point's Gaussian width: .npy, .csv or .tsv");
  group.path("--report JSON", report_, "The settings used, times, memory and measured errors");
}

bool EmbedOutputs::empty() const {
  return maps_.paths.empty() && plot_.empty() && cost_.empty() && sigma_.empty() && report_.empty();
}

void EmbedOutputs::plan(FilePlan& files) const {
  maps_.plan(files);
  files.writes("--plot", plot_, {".png"});
  files.writes("--cost", cost_, {".npy", ".csv", ".tsv"});
  files.writes("--sigma", sigma_, {".npy", ".csv", ".tsv"});
  files.writes("--report", report_);
}

void EmbedOutputs::prepare(FilePlan& files, const Dataset& dataset, const std::string& name,
                           const Resources& resources, const Labels& labels) {
  resources_ = resources;
  maps_.plan(files, dataset);
  if (picture.style.title.empty()) picture.style.title = name;
  picture.style.threads = resources.threads;
  if (labels.names.empty()) return picture.colour_by(dataset.label());
  const Column shown = labels.column(dataset.label_name.empty() ? "label" : dataset.label_name);
  picture.colour_by(&shown);
}

void EmbedOutputs::write(Console& console, const Embedding& embedding, const Dataset& dataset,
                         std::optional<RunWriter>& writer, const Labels& labels) const {
  write_and_save([&] { write_files(console, embedding, dataset); },
                 [&] {
                   if (writer && !writer->finished())
                     save_run(*writer, dataset, embedding, labels, resources_, console);
                 });
}

void EmbedOutputs::write_files(Console& console, const Embedding& embedding,
                               const Dataset& dataset) const {
  maps_.write(console, embedding, dataset, resources_);
  const auto write_if_wanted = [&](const std::filesystem::path& path, const auto& write_it) {
    if (path.empty()) return;
    write_it();
    console.summary("Wrote " + path.string());
  };
  write_if_wanted(report_, [&] { write_file(report_, to_json(embedding.report)); });
  write_if_wanted(cost_,
                  [&] { write_point_values(cost_, "cost", embedding.cost.per_point, dataset); });
  write_if_wanted(plot_, [&] {
    MapPicture drawn = picture;
    if (!drawn.coloured() && !dataset.cluster_name.empty()) {
      const Column clusters = plot::described_classes(dataset, {}).column(dataset.cluster_name);
      drawn.colour_by(&clusters);
    }
    plot::write_png(plot_, drawn.draw(embedding.map, plot::subtitle_of(embedding.report)));
  });
  write_if_wanted(sigma_, [&] { write_point_values(sigma_, "sigma", embedding.sigma, dataset); });
}

}  // namespace warpsne::cli
