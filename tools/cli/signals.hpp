#pragma once

namespace warpsne::cli {

/// Turns SIGINT and SIGTERM into a request to stop. The same signal again ends the process.
void catch_stop_signals();

/// Makes SIGTERM, SIGUSR1 and SIGUSR2 requests to stop however often a scheduler repeats them.
void catch_scheduler_signals();

/// The signal that asked to stop, or 0.
int stop_signal();

}  // namespace warpsne::cli
