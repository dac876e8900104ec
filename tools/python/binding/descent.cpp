#include "tools/python/binding/values.hpp"
#include "warpsne/file_mixing.hpp"
#include "warpsne/steering.hpp"

namespace warpsne::python {
namespace {

/// A Job that Python threads and callbacks can hold safely.
class SharedJob {
 public:
  explicit SharedJob(Job job) : job_(std::move(job)) {}

  /// Calls `work` on the job without the GIL, unless another call is using it.
  template <class Work>
  auto use(const Work& work) {
    if (busy_) throw Error("the optimiser is in the middle of another call");
    if (!job_) throw Error("the optimiser has been finished; use the embedding that it returned");
    busy_ = true;  // the GIL guards this
    const std::unique_ptr<bool, void (*)(bool*)> reset(&busy_, [](bool* busy) { *busy = false; });
    return without_gil([&] { return work(*job_); });
  }

  nb::dict finish_job() {
    return to_python(use([&](Job& job) {
      job.optimiser.run();  // apart from finish(), so that an interruption leaves the job usable
      Job last = std::move(job);
      job_.reset();
      return finish(std::move(last));
    }));
  }

 private:
  std::optional<Job> job_;
  bool busy_ = false;
};

SharedJob prepare_job(const nb::object& values, const std::string& kind, const nb::dict& keywords) {
  Settings settings(keywords);
  Options options = settings.take_options(Task::embed);
  const Observer observer = settings.finish();
  const PythonInput input(values, options.resources, kind);
  return SharedJob(without_gil([&] { return prepare(input.get(), options, observer); }));
}

SharedJob reopen_job(const nb::object& embedding, const nb::object& dataset,
                     const nb::dict& keywords) {
  Settings settings(keywords);
  const Resources resources = settings.take_options(Task::resources).resources;
  const Observer observer = settings.finish();
  const Run run = run_from(embedding, dataset, resources, observer);
  return SharedJob(without_gil([&] { return reopen(run, resources, observer); }));
}

/// The whole job with checkpoints, as `warpsne embed --save` runs it.
nb::dict embed_and_save(const nb::object& values, const std::string& kind,
                        const std::optional<Values<float>>& sigma, const nb::dict& keywords) {
  Settings settings(keywords);
  std::filesystem::path folder;
  std::optional<double> seconds;
  settings.take("save", folder);
  settings.take("checkpoint_every", seconds);
  Dataset dataset = dataset_from(settings.take("dataset"));
  Options options = settings.take_options(Task::embed);
  const Observer observer = settings.finish();
  const PythonInput input(values, options.resources, kind);
  return to_python(without_gil([&] {
    RunWriter writer(folder);
    Embedding embedding = writer.embed(input.get(), dataset, options, observer, seconds);
    if (sigma) embedding.sigma.assign(span_of(*sigma).begin(), span_of(*sigma).end());
    if (options.cluster) set_clusters(dataset, embedding.clusters);
    embedding.report.file_mixing = measure_file_mixing(embedding.map, dataset);
    if (!writer.finished()) writer.save(dataset, embedding, options.resources, observer);
    return embedding;
  }));
}

nb::dict job_cost(SharedJob& shared) {
  Cost cost = shared.use([](Job& job) { return job.optimiser.cost(); });
  return record("total", cost.total, "per_point", to_numpy(std::move(cost.per_point)),
                "conditional", to_numpy(std::move(cost.conditional)));
}

void perturb_job(SharedJob& shared, int steps, double size, std::uint64_t seed,
                 const std::optional<Values<Index>>& rows) {
  Perturbation how{.steps = steps, .size = size, .seed = seed};
  if (rows) how.rows = span_of(*rows);
  shared.use([&](Job& job) { perturb(job.optimiser, how); });
}

nb::dict save_job(SharedJob& shared) {
  OptimiserState state = shared.use([](Job& job) { return job.optimiser.save(); });
  const SchedulePosition& at = state.schedule;
  return record("step", at.step, "early_steps", at.early_steps, "steps", at.steps, "refinement",
                at.refinement, "slowdowns", at.slowdowns, "last_cost", at.last_cost, "last_drop",
                at.last_drop, "positions", to_numpy(std::move(state.positions)), "velocity",
                to_numpy(std::move(state.velocity)), "gains", to_numpy(std::move(state.gains)),
                "weak_force", to_numpy(std::move(state.weak_force)));
}

void restore_job(SharedJob& shared, const nb::dict& fields) {
  OptimiserState state{.positions = matrix_from(fields["positions"]),
                       .velocity = matrix_from(fields["velocity"]),
                       .gains = matrix_from(fields["gains"]),
                       .weak_force = matrix_from(fields["weak_force"])};
  Settings saved(fields);
  saved.take("step", state.schedule.step);
  saved.take("early_steps", state.schedule.early_steps);
  saved.take("steps", state.schedule.steps);
  saved.take("refinement", state.schedule.refinement);
  saved.take("slowdowns", state.schedule.slowdowns);
  saved.take("last_cost", state.schedule.last_cost);
  saved.take("last_drop", state.schedule.last_drop);
  shared.use([&](Job& job) { job.optimiser.restore(state); });
}

}  // namespace

void bind_descent(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<SharedJob>(module, "Job")
      .def("advance",
           [](SharedJob& shared, int steps) {
             shared.use([&](Job& job) { job.optimiser.advance(steps); });
           })
      .def("run", [](SharedJob& shared) { shared.use([](Job& job) { job.optimiser.run(); }); })
      .def("step",
           [](SharedJob& shared) {
             return shared.use([](Job& job) { return job.optimiser.step(); });
           })
      .def("finished",
           [](SharedJob& shared) {
             return shared.use([](Job& job) { return job.optimiser.finished(); });
           })
      .def(
          "map",
          [](SharedJob& shared) {
            return to_numpy(shared.use([](Job& job) { return job.optimiser.map(); }));
          },
          nb::sig("def map(self) -> typing.Any"))
      .def("supervise",
           [](SharedJob& shared, const Values<std::int32_t>& labels, double strength) {
             shared.use([&](Job& job) { supervise(job, span_of(labels), strength); });
           })
      .def("perturb", perturb_job, "steps"_a, "size"_a, "seed"_a, "rows"_a.none())
      .def("cost", job_cost)
      .def("save", save_job)
      .def("restore", restore_job)
      .def("finish", &SharedJob::finish_job);
  module.def("prepare", prepare_job);
  module.def("reopen", reopen_job, "embedding"_a, "dataset"_a.none(), "keywords"_a);
  module.def("embed_and_save", embed_and_save, "values"_a, "kind"_a, "sigma"_a.none(),
             "keywords"_a);
}

}  // namespace warpsne::python
