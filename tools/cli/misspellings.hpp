#pragma once

#include <optional>
#include <string>

namespace CLI {
class App;
}

namespace warpsne::cli {

/// After a failed parse: says which command or option is unknown, and which one is spelt like it.
std::optional<std::string> explain_unknown_word(const CLI::App& app);

}  // namespace warpsne::cli
