// What a session shares with its parts: the labels and the selection.

#include <fmt/core.h>

#include <algorithm>

#include "tools/inspector/server/session.hpp"
#include "warpsne/derived_runs.hpp"

namespace warpsne::inspector {

std::vector<Index> Session::in_whole(std::span<const Index> rows) const {
  std::vector<Index> there;
  for (const Index row : rows) there.push_back(rows_in_whole_[row]);
  return there;
}

void Session::select(std::span<const Index> rows, bool by_page) {
  shared_.change([&](State& state) {
    state.selection.set({rows.begin(), rows.end()});
    if (!by_page) ++state.owner_selections;
  });
  if (whole_ != nullptr) whole_->select(rows.empty() ? rows_in_whole_ : in_whole(rows), false);
}

void Session::edit_labels(std::span<const Index> rows,
                          const std::function<void(LabelEditor&, std::span<const Index>)>& edit) {
  if (!editor_) return whole_->edit_labels(in_whole(rows), edit);
  const std::lock_guard lock(editor_mutex_);
  const std::size_t before = editor_->edits();
  try {
    edit(*editor_, rows);
  } catch (...) {
    // A full disk can end a step of several edits halfway.
    if (editor_->edits() != before) publish_labels();
    throw;
  }
  publish_labels();
}

void Session::accept_votes(std::span<const Index> rows, std::uint64_t labels_version) {
  const State state = shared_.get();
  if (state.labels.version != labels_version)
    throw InputError("the labels have changed since this list was made; look at it again");
  const std::shared_ptr<const Votes> votes = analyses_.votes(state.labels);
  if (rows.empty() ||
      std::ranges::any_of(rows, [&](Index row) { return votes->winners.codes[row] < 0; }))
    throw InputError("tick some rows that have a suggested label");
  const Column winners = votes->winners.column("").select(rows);
  edit_labels(rows, [&](LabelEditor& editor, std::span<const Index> own) {
    editor.edit([&](LabelBook& book) { assign_each(book, own, winners); });
  });
}

bool Session::take_edits_of(Session& other) {
  const auto points = [](const Run& run) {
    const auto& sparse = run.dataset.sparse;
    if (sparse)
      return std::array{bytes_of(sparse->values), bytes_of(sparse->indices),
                        bytes_of(sparse->offsets)};
    const Matrix& dense =
        run.dataset.features.rows() > 0 ? run.dataset.features : run.embedding.map;
    return std::array<std::string_view, 3>{bytes_of(dense.values())};
  };
  if (dataset().rows() != other.dataset().rows() || dataset().ids != other.dataset().ids ||
      points(setup_.run) != points(other.setup_.run)) {
    return false;
  }
  std::vector<Index> rows;
  Column labels;
  if (const std::lock_guard lock(other.editor_mutex_); other.editor_) {
    rows = other.editor_->edited_rows();
    labels = other.editor_->labels().column("").select(rows);
  }
  edit_labels(rows, [&](LabelEditor& editor, std::span<const Index> own) {
    editor.edit([&](LabelBook& book) { assign_each(book, own, labels); });
  });
  return true;
}

void Session::publish_labels() {
  if (!editor_) return follow_labels();
  Labels labels = editor_->labels();
  std::string doubtful = placeholder_label(labels);
  shared_.change([&](State& state) {
    state.labels.set(std::move(labels));
    state.all_labels = state.labels.value;
    state.edits = editor_->edits();
    state.redos = editor_->redos();
    if (!state.labels_trusted) state.doubtful_label = std::move(doubtful);
  });
  labels_changed();
}

void Session::follow_labels() {
  const State whole = whole_->shared_.get();
  Labels labels{.names = whole.labels.value->names};
  for (const Index row : rows_in_whole_) labels.codes.push_back(whole.labels.value->codes[row]);
  std::string doubtful = whole.labels_trusted ? "" : placeholder_label(labels);
  shared_.change([&](State& state) {
    state.labels.set(std::move(labels));
    state.all_labels = whole.all_labels;
    state.edits = whole.edits;
    state.redos = whole.redos;
    state.labels_trusted |= whole.labels_trusted;
    if (!state.labels_trusted) state.doubtful_label = std::move(doubtful);
  });
  labels_changed();
}

void Session::labels_changed() {
  if (engine_ && shared_.get().strength > 0)
    engine_->request([](Requests& requests) { requests.priors = true; });
  const std::lock_guard lock(part_mutex_);
  if (part_) part_->follow_labels();
}

void Session::trust_labels() {
  shared_.change([](State& state) {
    state.labels_trusted = true;
    state.doubtful_label.clear();
  });
}

void Session::set_strength(double strength) {
  label_priors({}, strength);
  EngineThread& thread = engine();
  shared_.change([&](State& state) {
    if (strength > 0 && !state.doubtful_label.empty()) {
      throw InputError(
          fmt::format("some points have the label '{}'; first remove it, or say that it is a class",
                      state.doubtful_label));
    }
    state.strength = strength;
  });
  thread.request([](Requests& requests) { requests.priors = true; });
}

std::size_t Session::map_again(std::vector<Index> rows, bool with_clusters) {
  constexpr std::size_t fewest = 10;
  std::ranges::sort(rows);
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
  if (rows.size() < fewest || rows.size() == dataset().rows())
    throw InputError(fmt::format("select at least {} points, but not all, to map again", fewest));
  // The part stays in the space of the whole, as for `embed RUN --where`.
  const Options earlier = shared_.get().options;
  Setup setup{.title = setup_.title,
              .run = {subset_of(setup_.run, rows)},
              .options = {.resources = earlier.resources, .dims = earlier.dims},
              .journal = setup_.journal};
  setup.options.search.metric = earlier.search.metric;
  setup.options.pca = components_for_subset(setup_.run, rows.size());
  if (with_clusters) {
    set_column(setup.run.dataset,
               analyses_.clusters(0)->classes.column("parent_cluster").select(rows));
  }
  setup.run.reduce(setup.options, {.cancelled = [this] { return shared_.closed(); }});
  auto made = std::make_shared<Session>(std::move(setup), this, std::move(rows));
  const std::lock_guard lock(part_mutex_);
  std::swap(part_, made);
  part_->follow_labels();
  if (made) made->close();
  return ++parts_made_;
}

std::shared_ptr<Session> Session::part(std::size_t number) {
  const std::lock_guard lock(part_mutex_);
  if (part_ && number == parts_made_) return part_;
  throw InputError("another selection has been mapped since; go back to the whole map");
}

void Session::close() {
  shared_.close();
  const std::lock_guard lock(part_mutex_);
  if (part_) part_->close();
}

}  // namespace warpsne::inspector
