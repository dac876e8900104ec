#include "warpsne/checkpoints.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "host/engine/fingerprint.hpp"
#include "host/engine/stage_values.hpp"
#include "host/run_folder/archive.hpp"
#include "host/run_folder/resumable_descent.hpp"
#include "host/run_folder/saved_descent.hpp"

namespace warpsne {
namespace {

constexpr detail::ArchiveKind job_kind{"job.json", "warpsne job", 1};

template <class Values>
std::uint64_t chained(std::uint64_t earlier, const Values& values) {
  return detail::fingerprint(std::as_bytes(std::span(values)), earlier);
}

std::uint64_t chained(std::uint64_t earlier, const TextList& texts) {
  for (std::size_t i = 0; i < texts.size(); ++i) earlier = chained(earlier, texts[i]);
  return earlier;
}

std::string shape_and_fingerprint(std::size_t rows, std::size_t cols, std::uint64_t fingerprint) {
  return fmt::format("{} x {} with fingerprint {:016x}", rows, cols, fingerprint);
}

/// Text that is not UTF-8 changes when it is stored, so it is compared as stored.
JobIdentity as_stored(const JobIdentity& identity) {
  using detail::Json;
  return Json::parse(Json(identity).dump(-1, ' ', false, Json::error_handler_t::replace));
}

std::vector<std::string> differences(JobIdentity before, JobIdentity now) {
  for (const auto& entry : before) now.try_emplace(entry.first, "not given");
  std::vector<std::string> found;
  for (const auto& [name, value] : now) {
    const std::string& was = before.try_emplace(name, "not given").first->second;
    if (was != value) found.push_back(fmt::format("{} was {} and is now {}", name, was, value));
  }
  return found;
}

}  // namespace

std::string identify(MatrixView matrix) {
  return shape_and_fingerprint(matrix.rows, matrix.cols, detail::fingerprint(matrix));
}

std::string identify(const SparseMatrix& matrix) {
  return shape_and_fingerprint(
      matrix.rows(), matrix.cols,
      chained(chained(chained(0, matrix.offsets), matrix.indices), matrix.values));
}

std::string identify(const NeighbourLists& lists) {
  return shape_and_fingerprint(lists.rows, lists.k,
                               chained(chained(0, lists.indices), lists.distances));
}

std::string identify_rows(const Dataset& dataset) {
  std::uint64_t fingerprint = chained(chained(0, dataset.ids), dataset.kept_rows);
  for (const Column& column : dataset.metadata) {
    std::vector<double> numbers(column.size());
    for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = column.number(i);
    fingerprint =
        chained(chained(chained(fingerprint, column.name()), column.categories()), numbers);
  }
  return shape_and_fingerprint(dataset.rows(), dataset.metadata.size(), fingerprint);
}

Checkpoints::Checkpoints(const RunWriter& writer, std::size_t rows, const JobIdentity& identity,
                         std::optional<double> seconds)
    : folder_(writer.folder()),
      rows_(rows),
      identity_(as_stored(identity)),
      descent_(std::make_shared<detail::ResumableDescent>(seconds)) {
  if (!exists(folder_ / job_kind.index_name)) {
    writer.require_unfinished();
    // Nothing vouches for checkpoints without their job.
    remove_all(folder_ / detail::checkpoint_folder_name);
    return;
  }
  const std::string remedy = "choose another folder, or remove this one";
  JobIdentity before;
  detail::Archive::read(folder_, job_kind, remedy, [&](const detail::Archive& archive) {
    archive["identity"].get_to(before);
  });
  if (before == identity_) return;
  throw InputError(fmt::format("{} holds the work of another job: {}. Repeat that job, {}",
                               folder_.string(), fmt::join(differences(before, identity_), "; "),
                               remedy));
}

Checkpoints::Checkpoints(std::filesystem::path folder, std::size_t rows)
    : folder_(std::move(folder)),
      rows_(rows),
      leads_(false),
      descent_(std::make_shared<detail::ResumableDescent>(std::nullopt, leads_)) {}

void Checkpoints::record_identity() {
  if (!leads_ || exists(folder_ / job_kind.index_name)) return;
  detail::Archive archive(folder_, job_kind);
  archive["identity"] = identity_;
  archive.commit();
}

Job Checkpoints::prepare(const Resources& resources, const Observer& observer,
                         const std::function<Job(const Observer&)>& afresh) {
  const std::filesystem::path checkpoints = folder_ / detail::checkpoint_folder_name;
  Observer watched = descent_->watch(observer);
  if (std::optional<Job> job = detail::load_outset(checkpoints, rows_, resources, watched)) {
    job->engine.context()->notice("resuming with the saved neighbours and affinities");
    return std::move(*job);
  }
  watched.outset = [this, checkpoints, earlier = observer.outset](const Outset& outset) {
    if (earlier) earlier(outset);
    if (outset.start.rows != rows_) return;
    detail::Context& context = *outset.affinities.state()->context;
    const detail::Context::Uninterrupted whole(context);
    detail::Stage stage(context, "checkpoint");
    record_identity();
    detail::save_outset(checkpoints, outset);
    if (context.cluster() != nullptr) context.cluster()->any(true);  // All shares are on disk.
    stage.finish();
  };
  return afresh(watched);
}

Embedding Checkpoints::finish(Job job) {
  record_identity();
  return descent_->finish(std::move(job), folder_ / detail::checkpoint_folder_name);
}

}  // namespace warpsne
