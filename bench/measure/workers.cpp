#include "bench/measure/workers.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "bench/measure/repetitions.hpp"
#include "core/base/stopwatch.hpp"
#include "core/machine/host.hpp"

namespace memstrata {
namespace {

// This variable marks a worker. Its standard input is a socket, which carries both directions.
constexpr const char* worker_variable = "MEMSTRATA_WORKER";

// Each message follows its length. If the other end has gone, the next read finds that out.
void write_message(int socket, const nlohmann::json& message) {
  const std::string body = encode(message);
  const std::uint64_t length = body.size();
  const std::string bytes =
      std::string(reinterpret_cast<const char*>(&length), sizeof length) + body;
  for (std::size_t sent = 0; sent < bytes.size();) {
    const ssize_t more = ::send(socket, bytes.data() + sent, bytes.size() - sent, MSG_NOSIGNAL);
    if (more < 0 && errno != EINTR) return;
    sent += std::max<ssize_t>(more, 0);
  }
}

bool read_bytes(int socket, void* bytes, std::size_t count) {
  for (std::size_t received = 0; received < count;) {
    const ssize_t more = read(socket, static_cast<char*>(bytes) + received, count - received);
    if (more == 0 || (more < 0 && errno != EINTR)) return false;
    received += std::max<ssize_t>(more, 0);
  }
  return true;
}

// Returns nothing once the other end has gone.
std::optional<nlohmann::json> read_message(int socket) {
  std::uint64_t length = 0;
  if (!read_bytes(socket, &length, sizeof length)) return {};
  std::string body(length, ' ');
  if (!read_bytes(socket, body.data(), body.size())) return {};
  return decode(body);
}

// Returns whether a message, or the end of the connection, arrives in time.
bool is_readable(int socket, double timeout_seconds) {
  pollfd wanted{.fd = socket, .events = POLLIN};
  for (const Stopwatch waiting; waiting.seconds() < timeout_seconds;) {
    if (poll(&wanted, 1, 100) > 0) return true;
  }
  return false;
}

// The first process's threads and device are not the worker's.
std::vector<std::string> environment_for(const WorkerPlace& place) {
  constexpr std::array replaced = {
      "OMP_NUM_THREADS=",    "OMP_PROC_BIND=",    "OMP_PLACES=",
      "KOKKOS_NUM_THREADS=", "KOKKOS_DEVICE_ID=", "GOMP_CPU_AFFINITY="};
  std::vector<std::string> variables = {fmt::format("{}=1", worker_variable),
                                        fmt::format("OMP_NUM_THREADS={}", place.threads),
                                        "OMP_PROC_BIND=false"};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const auto is_start = [variable](const char* name) { return variable.starts_with(name); };
    if (std::ranges::none_of(replaced, is_start)) variables.emplace_back(variable);
  }
  return variables;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

// Returns an error number. The worker gets a process group of its own, so that Ctrl-C reaches only
// the first process, which saves the results.
int spawn_self(pid_t& process, int socket, std::vector<std::string> arguments,
               std::vector<std::string> environment) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket, STDIN_FILENO);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int error = posix_spawn(&process, "/proc/self/exe", &files, &attributes,
                                pointers_to(arguments).data(), pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

template <class Measure>
void answer_orders(const Measure& measure) {
  while (const auto orders = read_message(STDIN_FILENO)) {
    for (const nlohmann::json& order : *orders) {
      write_message(STDIN_FILENO, outcome_message(measure(order)));
    }
  }
}

}  // namespace

Worker::Worker(const Options& options, const WorkerPlace& place)
    : timeout_seconds_(answer_timeout(options)) {
  std::array<int, 2> ends = {-1, -1};
  const int error =
      socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0
          ? errno
          : spawn_self(process_, ends[1], options.command_line, environment_for(place));
  socket_ = ends[0];
  close(ends[1]);
  if (error != 0) {
    process_ = 0;
    loss_ = fmt::format("its worker process could not be started: {}", std::strerror(error));
  }
  write_message(
      socket_, {{"gpu", place.gpu.value_or(-1)}, {"cpus", place.cpus}, {"threads", place.threads}});
}

Worker::~Worker() {
  end();
  close(socket_);
}

// Returns the worker's status, as waitpid gives it. A worker has nothing to save, so it is killed.
// One that hangs in the GPU's driver cannot be killed, and so is not waited for long.
int Worker::end() {
  constexpr double most_seconds = 10;
  int status = 0;
  if (process_ == 0) return status;
  kill(process_, SIGKILL);
  for (const Stopwatch waiting; waiting.seconds() < most_seconds; usleep(1000)) {
    if (waitpid(process_, &status, WNOHANG) != 0) break;
  }
  process_ = 0;
  return status;
}

void Worker::send(const std::vector<Order>& orders) {
  nlohmann::json messages = nlohmann::json::array();
  for (const Order& order : orders) messages.push_back(order_message(order));
  write_message(socket_, messages);
}

bool Worker::has_answer() const {
  pollfd wanted{.fd = socket_, .events = POLLIN};
  return loss_ || poll(&wanted, 1, 0) > 0;
}

Outcome Worker::receive() {
  if (!loss_ && !is_readable(socket_, timeout_seconds_)) {
    loss_ = "its worker process gave no answer in time; see --rank-timeout";
    end();
  }
  if (loss_) return {Status::failed, *loss_};
  if (const auto message = read_message(socket_)) return read_outcome(*message);
  const int status = end();
  loss_ = WIFSIGNALED(status)
              ? fmt::format("its worker process died: {}", strsignal(WTERMSIG(status)))
              : fmt::format("its worker process ended with exit code {}", WEXITSTATUS(status));
  return {Status::failed, *loss_};
}

std::optional<WorkerPlace> take_worker_place() {
  if (std::getenv(worker_variable) == nullptr) return {};
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const nlohmann::json message = read_message(STDIN_FILENO).value();
  WorkerPlace place{.cpus = message.at("cpus"), .threads = message.at("threads")};
  if (const int gpu = message.at("gpu"); gpu >= 0) place.gpu = gpu;
  bind_thread_to(place.cpus);
  return place;
}

void serve_orders(OrderReader& reader, CaseRunner& runner) {
  // All repetitions of a case run as many iterations as its first.
  std::map<std::string, std::int64_t> settled;
  answer_orders([&](const nlohmann::json& message) {
    const auto [planned, afresh] = reader.read(message);
    const std::int64_t wanted = std::max<std::int64_t>(runner.prepare(*planned, afresh), 1);
    const std::int64_t iterations = settled.try_emplace(planned->name, wanted).first->second;
    const double cpu_seconds = time_with_cpu_seconds(runner, iterations);
    Outcome outcome = runner.finish([](const std::string&) {});
    outcome.iterations = iterations;
    outcome.cpu_seconds = cpu_seconds;
    return outcome;
  });
}

void refuse_orders(const Outcome& reason) {
  answer_orders([&reason](const nlohmann::json&) { return reason; });
}

}  // namespace memstrata
