#include "tools/cli/signals.hpp"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace warpsne::cli {
namespace {

std::atomic<int> received_signal = 0;

void record_signals(std::initializer_list<int> numbers, unsigned flags) {
  struct sigaction action {};
  action.sa_handler = [](int number) { received_signal = number; };
  // Without SA_RESTART, a read that is waiting on a pipe returns too.
  action.sa_flags = static_cast<int>(flags);
  for (const int number : numbers) sigaction(number, &action, nullptr);
}

}  // namespace

void catch_scheduler_signals() { record_signals({SIGTERM, SIGUSR1, SIGUSR2}, 0); }

void catch_stop_signals() {
  record_signals({SIGINT, SIGTERM}, SA_RESETHAND);
  // A closed log pipe or a file size limit should be a failed write, not the end of a long job.
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, SIG_IGN);
}

int stop_signal() { return received_signal; }

}  // namespace warpsne::cli
