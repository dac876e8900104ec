#include "warpsne/labels.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <unordered_map>

#include "host/steering/journal.hpp"
#include "warpsne/errors.hpp"

namespace warpsne {
namespace {

constexpr std::size_t longest_name = 1000;

/// Names the points, so that edits are never laid on others: by identity, or else by content.
std::string journal_heading(const Dataset& dataset) {
  uLong sum = 0;
  const auto add = [&sum](const auto& values) {
    if (values.empty()) return;
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(values.data()),
                  values.size() * sizeof(values[0]));
  };
  for (std::size_t row = 0; row < dataset.ids.size(); ++row) add(dataset.ids[row]);
  if (dataset.ids.empty()) {
    add(dataset.features.values());
    if (dataset.sparse) add(dataset.sparse->values);
  }
  return fmt::format("warpsne label edits, version 1, {} rows, points {:08x}\n", dataset.rows(),
                     sum);
}

/// In the journal: the name's length in four bytes, the name, and the rows in four bytes each.
/// No name clears the rows, and no rows undo the last edit.
struct Edit {
  std::string name;
  std::vector<Index> rows;

  std::string encode() const {
    const auto length = static_cast<std::uint32_t>(name.size());
    return std::string(reinterpret_cast<const char*>(&length), sizeof length)
        .append(name)
        .append(reinterpret_cast<const char*>(rows.data()), rows.size() * sizeof(Index));
  }

  static std::optional<Edit> decode(std::string_view record) {
    std::uint32_t length = 0;
    if (record.size() < sizeof length) return {};
    std::memcpy(&length, record.data(), sizeof length);
    record.remove_prefix(sizeof length);
    if (record.size() < length || (record.size() - length) % sizeof(Index) != 0) return {};
    Edit edit{std::string(record.substr(0, length)),
              std::vector<Index>((record.size() - length) / sizeof(Index))};
    std::ranges::copy(record.substr(length), reinterpret_cast<char*>(edit.rows.data()));
    return edit;
  }
};

}  // namespace

std::vector<std::size_t> Labels::counts() const {
  std::vector<std::size_t> result(names.size());
  for (const std::int32_t code : codes) {
    if (code >= 0) ++result.at(code);
  }
  return result;
}

Column Labels::column(std::string name) const {
  TextList categories;
  for (const std::string& category : names) categories.push_back(category);
  static_assert(static_cast<std::uint32_t>(-1) == Column::missing);
  return {std::move(name), std::vector<std::uint32_t>(codes.begin(), codes.end()), categories};
}

Labels labels_of(const Column& column, std::span<const std::string> unlabelled) {
  const Column classes = column.as_categorical();
  Labels labels;
  std::vector<std::int32_t> renumbered;
  for (std::size_t i = 0; i < classes.categories().size(); ++i) {
    const std::string_view name = classes.categories()[i];
    const bool none = name.empty() || std::ranges::count(unlabelled, name) > 0;
    renumbered.push_back(none ? -1 : static_cast<std::int32_t>(labels.names.size()));
    if (!none) labels.names.emplace_back(name);
  }
  labels.codes.reserve(classes.size());
  for (const std::uint32_t code : classes.codes()) {
    labels.codes.push_back(code == Column::missing ? -1 : renumbered[code]);
  }
  return labels;
}

Labels given_labels(const Dataset& dataset, std::span<const std::string> unlabelled) {
  constexpr std::size_t most_numbered_classes = 100'000;
  const Column* label = dataset.label();
  if (label == nullptr || !label->is_discrete(most_numbered_classes)) return {};
  return labels_of(*label, unlabelled);
}

std::filesystem::path label_journal(const std::filesystem::path& run_folder) {
  return run_folder / "labels.journal";
}

Run load_edited_run(const std::filesystem::path& folder, RunParts parts) {
  const std::filesystem::path journal = label_journal(folder);
  if (std::error_code ignored; !std::filesystem::exists(journal, ignored))
    return load_run(folder, parts);
  // A journal knows its points by their features.
  Run run = load_run(folder);
  Dataset& dataset = run.dataset;
  const Labels given = given_labels(dataset);
  const LabelBook book(dataset, given, journal);
  if (parts == RunParts::without_features) run = load_run(folder, parts);
  if (book.edits() == 0) return run;
  const auto taken = [&](const Column& column) { return column.name() == dataset.label_name; };
  // A label that holds measurements stays as it is, under its own name.
  if (given.codes.empty()) dataset.label_name = "label";
  while (given.codes.empty() && std::ranges::any_of(dataset.metadata, taken))
    dataset.label_name.insert(0, "edited_");
  Column edited = book.labels().column(dataset.label_name);
  const auto old = std::ranges::find_if(dataset.metadata, taken);
  if (old == dataset.metadata.end()) {
    dataset.metadata.push_back(std::move(edited));
  } else {
    *old = std::move(edited);
  }
  return run;
}

struct LabelBook::State {
  struct Undo {
    std::vector<std::pair<Index, std::int32_t>> old_codes;
    std::size_t old_names = 0;
  };

  Labels labels;
  std::unordered_map<std::string, std::int32_t> code_of;
  std::vector<Undo> history;
  std::optional<detail::Journal> journal;

  bool fits(const Edit& edit) const {
    if (edit.rows.empty()) return !history.empty();
    return std::ranges::max(edit.rows) < labels.codes.size();
  }

  void revert() {
    for (const auto& [row, code] : history.back().old_codes) labels.codes[row] = code;
    for (; labels.names.size() > history.back().old_names; labels.names.pop_back()) {
      code_of.erase(labels.names.back());
    }
    history.pop_back();
  }

  void apply(const Edit& edit) {
    if (edit.rows.empty()) return revert();
    Undo undo{.old_names = labels.names.size()};
    std::int32_t code = -1;
    if (!edit.name.empty()) {
      const auto [entry, added] = code_of.emplace(edit.name, labels.names.size());
      if (added) labels.names.push_back(edit.name);
      code = entry->second;
    }
    for (const Index row : edit.rows) {
      if (labels.codes[row] == code) continue;
      undo.old_codes.emplace_back(row, std::exchange(labels.codes[row], code));
    }
    history.push_back(std::move(undo));
  }

  void commit(const Edit& edit) {
    if (journal) journal->append(edit.encode());
    apply(edit);
  }

  void relabel(std::span<const Index> rows, std::string_view name) {
    if (rows.empty()) throw InputError("no points are selected; select some first");
    const Edit edit{std::string(name), {rows.begin(), rows.end()}};
    if (!fits(edit)) {
      throw InputError(fmt::format("there is no row {}; rows count from 1 to {}",
                                   std::size_t{std::ranges::max(rows)} + 1, labels.codes.size()));
    }
    commit(edit);
  }
};

LabelBook::LabelBook(const Dataset& dataset, Labels initial, const std::filesystem::path& journal)
    : state_(std::make_unique<State>()) {
  if (initial.codes.empty()) initial.codes.assign(dataset.rows(), -1);
  if (initial.codes.size() != dataset.rows()) {
    throw InputError(fmt::format("there are {} labels for {} points; give one for each",
                                 initial.codes.size(), dataset.rows()));
  }
  state_->labels = std::move(initial);
  for (std::size_t i = 0; i < labels().names.size(); ++i)
    state_->code_of.emplace(labels().names[i], i);
  if (journal.empty()) return;
  bool sound = true;
  state_->journal.emplace(journal, journal_heading(dataset), [&](std::string_view record) {
    const std::optional<Edit> edit = Edit::decode(record);
    sound = sound && edit && state_->fits(*edit);
    if (sound) state_->apply(*edit);
  });
  if (!sound) state_->journal->fail_damaged();
}

LabelBook::LabelBook(LabelBook&&) noexcept = default;
LabelBook& LabelBook::operator=(LabelBook&&) noexcept = default;
LabelBook::~LabelBook() = default;

const Labels& LabelBook::labels() const { return state_->labels; }

std::size_t LabelBook::edits() const { return state_->history.size(); }

void LabelBook::assign(std::span<const Index> rows, std::string_view name) {
  constexpr std::string_view blanks = " \t\r\n";
  name.remove_prefix(std::min(name.find_first_not_of(blanks), name.size()));
  name = name.substr(0, name.find_last_not_of(blanks) + 1);
  if (name.empty() || name.size() > longest_name) {
    throw InputError(fmt::format("a label needs 1 to {} bytes of text", longest_name));
  }
  state_->relabel(rows, name);
}

void LabelBook::clear(std::span<const Index> rows) { state_->relabel(rows, {}); }

void LabelBook::undo() {
  if (edits() == 0) throw InputError("there is no edit to undo");
  state_->commit({});
}

}  // namespace warpsne
