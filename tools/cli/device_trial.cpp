#include "tools/cli/device_trial.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>

#include "warpsne/system.hpp"

namespace warpsne::cli {
namespace {

using Figure = std::function<std::optional<double>(const DeviceTrial&)>;

const char* kind_of(const DeviceTrial& trial) {
  return trial.emulated() ? "emulator" : trial.warm.device == "cpu" ? "CPU" : "GPU";
}

bool has_card(const DeviceComparison& comparison) {
  return comparison.cuda && !comparison.cuda->emulated();
}

double cold_seconds(const DeviceTrial& trial) {
  return trial.opening_seconds + trial.first_seconds;
}

/// A line with a column for each device.
class TrialTable {
 public:
  explicit TrialTable(const DeviceComparison& comparison) : comparison_(comparison) {}

  void heading(const char* name, bool of_times) {
    text += fmt::format("\n{:<26}{:>10}", name, kind_of(comparison_.cpu));
    if (comparison_.cuda) text += fmt::format("{:>10}", kind_of(*comparison_.cuda));
    text += of_times && has_card(comparison_) ? "   CPU / GPU\n" : "\n";
  }

  void line(const std::string& name, const Figure& figure, bool with_ratio = false) {
    const std::optional<double> first = figure(comparison_.cpu);
    text += fmt::format("  {:<24}{:>10}", name, cell(first));
    if (comparison_.cuda) {
      const std::optional<double> second = figure(*comparison_.cuda);
      text += fmt::format("{:>10}", cell(second));
      if (with_ratio && has_card(comparison_) && first && second && *second > 0) {
        text += fmt::format("{:>11.1f}x", *first / *second);
      }
    }
    text += '\n';
  }

  std::string text;

 private:
  static std::string cell(std::optional<double> value) {
    return value ? fmt::format("{:.3f}", *value) : "-";
  }

  const DeviceComparison& comparison_;
};

void add_times(TrialTable& table, const DeviceComparison& comparison) {
  table.heading("Seconds, warm", true);
  for (const StageTime& time : comparison.cpu.warm.stages) {
    const auto of_stage = [&](const DeviceTrial& trial) -> std::optional<double> {
      const auto found = std::ranges::find(trial.warm.stages, time.stage, &StageTime::stage);
      return found == trial.warm.stages.end() ? std::nullopt : std::optional(found->seconds);
    };
    table.line(time.stage, of_stage, true);
  }
  table.line(
      "whole job", [](const DeviceTrial& trial) { return trial.warm.seconds; }, true);
  table.heading("Seconds, cold", true);
  table.line("starting the device", &DeviceTrial::opening_seconds);
  table.line("first job", &DeviceTrial::first_seconds, true);
  table.line("both", cold_seconds, true);
}

void add_quality(TrialTable& table) {
  table.heading("Quality", false);
  table.line("cost (lower is better)",
             [](const DeviceTrial& trial) { return trial.warm.descent.kl_divergence; });
  table.line("neighbour recall", [](const DeviceTrial& trial) { return trial.warm.search.recall; });
  table.line("KNN", [](const DeviceTrial& trial) { return trial.scores.knn; });
  table.line("CPD", [](const DeviceTrial& trial) { return trial.scores.cpd; });
}

nlohmann::ordered_json trial_json(const DeviceTrial& trial) {
  using Json = nlohmann::ordered_json;
  return {{"kind", kind_of(trial)},
          {"name", trial.warm.device_name},
          {"opening_seconds", trial.opening_seconds},
          {"first_seconds", trial.first_seconds},
          {"cold_seconds", cold_seconds(trial)},
          {"warm_seconds", trial.warm.seconds},
          {"cost", trial.warm.descent.kl_divergence},
          {"recall", trial.warm.search.recall},
          {"knn", trial.scores.knn},
          {"cpd", trial.scores.cpd ? Json(*trial.scores.cpd) : Json()},
          {"report", Json::parse(to_json(trial.warm))}};
}

}  // namespace

std::string summarise(const DeviceComparison& comparison) {
  const Report& cpu = comparison.cpu.warm;
  TrialTable table(comparison);
  table.text =
      fmt::format("{}: {} rows x {} columns\nCPU: {}, {} thread{}\n", comparison.input, cpu.rows,
                  cpu.columns, cpu.device_name, cpu.threads, cpu.threads == 1 ? "" : "s");
  if (!comparison.cuda) {
    table.text += fmt::format("No GPU was timed: {}\n", comparison.why_no_gpu);
  } else if (const Report& cuda = comparison.cuda->warm; has_card(comparison)) {
    table.text += fmt::format("GPU: {}, with {} used\n", cuda.device_name,
                              format_bytes(cuda.peak_device_memory));
  } else {
    table.text += fmt::format("emulator: {}; its times say nothing of a card\n", cuda.device_name);
  }
  add_times(table, comparison);
  add_quality(table);
  return table.text;
}

std::string to_json(const DeviceComparison& comparison) {
  using Json = nlohmann::ordered_json;
  const DeviceTrial& cpu = comparison.cpu;
  const Json json = {
      {"version", version()},
      {"input", comparison.input},
      {"rows", cpu.warm.rows},
      {"columns", cpu.warm.columns},
      {"repeats", comparison.repeats},
      {"cpu", trial_json(cpu)},
      {"cuda", comparison.cuda ? trial_json(*comparison.cuda) : Json()},
      {"why_no_gpu", comparison.cuda ? Json() : Json(comparison.why_no_gpu)},
      {"speed_up",
       has_card(comparison) ? Json(cpu.warm.seconds / comparison.cuda->warm.seconds) : Json()}};
  return json.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace warpsne::cli
