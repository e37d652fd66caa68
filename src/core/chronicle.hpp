// The curves of one job: what charts are drawn from.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/curve.hpp"
#include "core/series.hpp"

namespace oomcast {

struct ProcessCurve {
  ProcessUsage last;
  Curve curve;
};

/// A phase lasts until the next begins. The time in no phase has an empty name.
struct PhaseChange {
  Seconds time{};
  std::string name;
};

struct Curves {
  std::map<std::string, Curve> series;
  /// The gauges that divide memory by its kind, by subject and name.
  std::map<std::pair<std::string, std::string>, Curve> kinds;
  std::map<std::pair<int, std::uint64_t>, ProcessCurve> processes;  ///< By pid and start.
  std::vector<PhaseChange> phases;
  bool lacks_processes = false;  ///< The job has had more than are kept.
};

/// Gathers curves in bounded memory. Any thread may call it, and none holds it for longer than a copy takes.
class Chronicle {
 public:
  /// In stretches for each curve, and in changes of phase.
  struct Detail {
    std::size_t whole = 4096;
    std::size_t part = 512;  ///< One process on a GPU, or one kind of memory.
    std::size_t process = 256;
    std::size_t phases = 2048;
  };

  /// For an agent, which may have thousands of jobs.
  static constexpr Detail frugal{.whole = 128, .part = 32, .process = 16, .phases = 0};

  /// Beyond this many, a newcomer takes the place of one that has ended or has stayed far smaller.
  static constexpr std::size_t most_processes = 64;

  explicit Chronicle(const Detail& detail) : detail_(detail) {}

  void add(const Reading& reading);
  /// These two take a stretch, since a recording gives one.
  void add(const Gauge& gauge, const Stretch& stretch);
  void add(const ProcessUsage& process, const Stretch& stretch);

  void forget(const std::string& series);

  [[nodiscard]] Curves curves() const;
  [[nodiscard]] std::optional<Curve> curve_of(const std::string& series) const;

 private:
  bool make_room_for(const Stretch& newcomer);
  void note_phase(Seconds time, const std::string& name);

  Detail detail_;
  mutable std::mutex mutex_;
  Curves curves_;
};

}  // namespace oomcast
