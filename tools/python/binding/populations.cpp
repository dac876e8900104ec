#include "warpsne/populations.hpp"

#include <numeric>

#include "tools/python/binding/values.hpp"
#include "warpsne/clusters.hpp"
#include "warpsne/derived_runs.hpp"
#include "warpsne/run_plots.hpp"
#include "warpsne/where.hpp"

namespace warpsne::python {
namespace {

using Conditions = std::vector<std::string>;

/// A saved run or a copy of an embedding, for one of the package's calls. Label edits go to the
/// saved run's journal.
class OpenRun {
 public:
  /// `dataset` is None for a folder.
  OpenRun(const nb::object& source, const nb::object& dataset, const nb::dict& keywords) {
    Settings settings(keywords);
    options_ = settings.take_options(Task::cluster);
    observer_ = settings.finish();
    check_ranges(options_);
    if (dataset.is_none()) {
      folder_ = nb::cast<std::filesystem::path>(source);
      run_ = without_gil([&] { return load_run(folder_); });
    } else {
      run_ = run_from(source, dataset, options_.resources, observer_);
      if (run_.dataset.rows() == 0) {  // The map of a supplied graph has nothing but its rows.
        run_.dataset.kept_rows.resize(rows());
        std::iota(run_.dataset.kept_rows.begin(), run_.dataset.kept_rows.end(), 0);
      }
    }
    without_gil([&] {
      book_.emplace(run_.dataset, given_labels(run_.dataset),
                    folder_.empty() ? folder_ : label_journal(folder_), observer_);
      if (book_->edits() > 0) lay_over_label(run_.dataset, book_->labels());
    });
  }

  std::size_t rows() const { return run_.embedding.map.rows(); }
  nb::object map() const { return to_numpy(run_.embedding.map); }
  nb::tuple nearest() const {
    return to_python(
        without_gil([&] { return neighbours_of(run_, folder_, options_.resources, observer_); }));
  }

  nb::object where(const Conditions& conditions) const {
    return to_numpy(rows_where(run_.dataset, conditions, run_.embedding.map));
  }
  nb::object in_clusters(const std::string& list) const {
    return to_numpy(rows_in_clusters(run_.dataset, list));
  }
  nb::object in_parent(const OpenRun& parent) const {
    return to_numpy(
        rows_in_parent(run_.dataset, parent.run_.dataset,
                       parent.folder_.empty() ? "the parent" : parent.folder_.string()));
  }

  /// The clusters and their column's name.
  nb::tuple cluster(std::string name) {
    std::vector<std::int32_t> clusters = without_gil([&] {
      std::vector<std::int32_t> found = find_clusters(find_nearest(), options_, observer_);
      name = set_clusters(run_.dataset, found, name);
      if (!folder_.empty())
        add_columns(folder_, {run_.dataset.find(name), 1}, {.clusters = name}, observer_);
      return found;
    });
    return nb::make_tuple(to_numpy(std::move(clusters)), to_python(name));
  }

  nb::dict names(const std::string& of, const std::optional<Values<Index>>& selection,
                 const std::string& source, int terms) const {
    const Dataset& dataset = run_.dataset;
    return to_python(without_gil([&] {
      const Labels classes =
          selection ? selection_as_class(span_of(*selection), rows()) : classes_of(dataset, of);
      return class_table("class", classes,
                         name_classes(dataset, classes, {source, terms}, observer_));
    }));
  }

  nb::tuple described(const std::string& of, const std::string& source) const {
    return to_python(
        without_gil([&] { return plot::described_classes(run_.dataset, of, source); }));
  }

  nb::dict markers(const std::string& of) const {
    const Labels classes = classes_of(run_.dataset, of);
    const MarkerTable table =
        without_gil([&] { return marker_table(run_.dataset, classes, observer_); });
    return record("classes", to_python(classes.names), "features", to_python(table.features),
                  "scaled", to_numpy(scaled_levels(table)), "levels", to_numpy(table.levels),
                  "genes", table.genes);
  }

  nb::dict summarise(const std::vector<std::string>& by, const std::string& of,
                     const std::vector<std::string>& channels, const Conditions& conditions) const {
    const SummaryOptions options{by, of, channels, options_.resources.threads};
    const Dataset& all = run_.dataset;
    return to_python(without_gil([&] {
      if (conditions.empty()) return summarise_samples(all, options, observer_);
      return summarise_samples(select_rows(all, rows_where(all, conditions, run_.embedding.map)),
                               options, observer_);
    }));
  }

  nb::dict compare(const std::string& conditions, const std::string& sample) {
    Comparison found = without_gil([&] {
      return compare_conditions(run_.dataset, find_nearest(), conditions, sample,
                                options_.resources.threads, observer_);
    });
    return record("first", to_python(found.first), "second", to_python(found.second),
                  "first_samples", found.first_samples, "second_samples", found.second_samples,
                  "log_ratio", to_numpy(std::move(found.log_ratio)));
  }

  /// The dataset, and the options that put a map of it in the run's space.
  nb::tuple subset(const Conditions& conditions) const {
    Dataset some = without_gil([&] { return subset_of(run_, conditions); });
    const std::string metric(name_of(run_.embedding.report.options.search.metric));
    const nb::dict space =
        record("metric", metric, "pca", components_for_subset(run_, some.rows()));
    return nb::make_tuple(to_python(std::move(some)), space);
  }

  void assign(const Values<Index>& rows, const std::optional<std::string>& label) {
    without_gil(
        [&] { label ? book_->assign(span_of(rows), *label) : book_->clear(span_of(rows)); });
  }
  nb::object edited_rows() const { return to_numpy(book_->edited_rows()); }
  /// The label's column with the edits, and its name.
  nb::tuple labels() {
    lay_over_label(run_.dataset, book_->labels());
    return nb::make_tuple(to_python(book_->labels()), to_python(run_.dataset.label_name));
  }

  nb::dict votes(bool contradicted, double confidence, bool accept) {
    std::vector<Index> rows;
    const std::vector<Column> table = without_gil([&] {
      const Labels labels = book_->labels();
      const Votes votes = vote_within(run_, labels, find_nearest(), options_.resources, observer_);
      rows = (contradicted ? contradicted_rows : suggested_rows)(votes, labels, confidence);
      if (accept) assign_each(*book_, rows, votes.winners.column("").select(rows));
      return vote_table(run_.dataset, labels, votes, rows);
    });
    return record("rows", to_numpy(std::move(rows)), "table", to_python(table));
  }

  nb::dict predict(const nb::object& placement) {
    const Placement placed = placement_from(placement);
    return to_python(without_gil([&] { return transferred(placed); }));
  }

  nb::dict join(const nb::object& placement, const nb::object& dataset) {
    const Placement placed = placement_from(placement);
    const Dataset points = dataset_from(dataset);
    Run both = without_gil([&] {
      return with_placed(run_, points, placed, transferred(placed), options_.resources, observer_);
    });
    nb::dict fields = to_python(std::move(both.embedding));
    fields["dataset"] = to_python(std::move(both.dataset));
    return fields;
  }

 private:
  static Placement placement_from(const nb::object& given) {
    return {.map = matrix_from(given.attr("map")),
            .remoteness = copy_of<std::vector<float>>(given.attr("remoteness")),
            .neighbours = lists_from(given.attr("neighbours"))};
  }

  const NeighbourLists& find_nearest() {
    return run_.embedding.neighbours = neighbours_of(run_, folder_, options_.resources, observer_);
  }

  std::vector<Column> transferred(const Placement& placement) {
    if (run_.dataset.label() == nullptr && run_.dataset.cluster_name.empty()) return {};
    return transferred_columns(placement, run_.dataset, find_nearest(), options_.resources.threads);
  }

  std::filesystem::path folder_;
  Run run_;
  Options options_;
  Observer observer_;
  std::optional<LabelBook> book_;
};

}  // namespace

void bind_populations(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<OpenRun>(module, "OpenRun")
      .def(nb::init<const nb::object&, const nb::object&, const nb::dict&>(), "source"_a,
           "dataset"_a.none(), "keywords"_a)
      .def("rows", &OpenRun::rows)
      .def("map", &OpenRun::map, nb::sig("def map(self) -> typing.Any"))
      .def("nearest", &OpenRun::nearest)
      .def("where", &OpenRun::where)
      .def("in_clusters", &OpenRun::in_clusters)
      .def("in_parent", &OpenRun::in_parent)
      .def("cluster", &OpenRun::cluster)
      .def("names", &OpenRun::names, "of"_a, "selection"_a.none(), "source"_a, "terms"_a)
      .def("described", &OpenRun::described)
      .def("markers", &OpenRun::markers)
      .def("summarise", &OpenRun::summarise)
      .def("compare", &OpenRun::compare)
      .def("subset", &OpenRun::subset)
      .def("assign", &OpenRun::assign, "rows"_a, "label"_a.none())
      .def("edited_rows", &OpenRun::edited_rows)
      .def("labels", &OpenRun::labels)
      .def("votes", &OpenRun::votes)
      .def("predict", &OpenRun::predict)
      .def("join", &OpenRun::join);
  module.def(
      "cluster_column",
      [](const nb::object& dataset) {
        Dataset columns = dataset_from(dataset, RunParts::without_features);
        return to_python(set_clusters(columns, {}));
      },
      "dataset"_a.none());
}

}  // namespace warpsne::python
