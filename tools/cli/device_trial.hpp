#pragma once

#include <optional>
#include <string>
#include <vector>

#include "warpsne/report.hpp"
#include "warpsne/score.hpp"

namespace warpsne::cli {

/// One job, run several times on one device. Times are from host array to host array.
struct DeviceTrial {
  double opening_seconds = 0;  ///< to load the device's libraries and start it
  double first_seconds = 0;
  Report warm;  ///< of the later run whose time is the median
  Scores scores;

  /// The test equipment that runs the CUDA sources on the CPU names itself so.
  bool emulated() const { return warm.device_name.find("emulator") != std::string::npos; }
};

struct DeviceComparison {
  std::string input;
  int repeats = 0;
  DeviceTrial cpu;
  std::optional<DeviceTrial> cuda;
  std::string why_no_gpu;
};

std::string summarise(const DeviceComparison& comparison);
std::string to_json(const DeviceComparison& comparison);

}  // namespace warpsne::cli
