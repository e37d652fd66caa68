// Which memory a series measures.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/names.hpp"
#include "base/translator.hpp"

namespace oomcast {

enum class Kind : std::uint8_t { host, gpu };
template <>
inline constexpr auto names<Kind> = name_list("host", "gpu");

/// A GPU, or one MIG instance of it.
struct GpuId {
  unsigned index = 0;
  std::optional<unsigned> mig_slot;

  /// `gpu0` or `gpu0.mig2`.
  [[nodiscard]] std::string name() const;

  /// `GPU 0` or `GPU 0.mig2`.
  [[nodiscard]] std::string title() const;

  friend auto operator<=>(const GpuId&, const GpuId&) = default;
};

enum class SeriesType : std::uint8_t {
  gpu,
  gpu_outside,    ///< What the job holds on a GPU beside its framework's pool.
  gpu_split,      ///< Free blocks in the framework's pool that the allocator cannot use.
  address_space,  ///< The largest process's address space, under `ulimit -v`.
  job,            ///< The host memory of all the job's processes.
  shm,            ///< The job's files in /dev/shm.
};

template <>
inline constexpr auto names<SeriesType> = name_list("gpu", "outside", "split", "address-space", "job", "shm");

/// The default value is the job's host memory.
struct SeriesId {
  SeriesType type = SeriesType::job;
  GpuId gpu;               ///< Only for the GPU types.
  std::optional<int> pid;  ///< Set if the series is one process's part of a GPU.
  std::string qualifier;   ///< Tells apart the series of a log that measure the same memory, such as `run 2`.

  static SeriesId of(GpuId gpu, std::optional<int> pid = std::nullopt) { return {SeriesType::gpu, gpu, pid}; }

  /// Reads a name that `name` has written. Only readers of files need this.
  static std::optional<SeriesId> parse(std::string_view name);

  /// The name in JSON, metrics and recordings: `job`, `gpu0`, `gpu0/1234`, `gpu0.split` or `gpu0@run 2`, for example.
  [[nodiscard]] std::string name() const;

  /// What people call this memory, such as `host memory` or `GPU 0 memory (run 2)`.
  [[nodiscard]] std::string title(Translator translator = {}) const;

  [[nodiscard]] Kind kind() const { return type <= SeriesType::gpu_split ? Kind::gpu : Kind::host; }
  [[nodiscard]] bool is_part() const { return pid.has_value(); }

  /// The series that is the sum of this part and the others on its GPU.
  [[nodiscard]] SeriesId whole() const { return {type, gpu, std::nullopt, qualifier}; }

  /// The name of that sum, or an empty string if this series is no part.
  [[nodiscard]] std::string whole_name() const { return is_part() ? whole().name() : ""; }

  [[nodiscard]] bool is_part_of(const SeriesId& other) const { return is_part() && whole() == other; }
  [[nodiscard]] bool is_whole_gpu() const { return type == SeriesType::gpu && !is_part(); }

  /// Whether growth of this series means that the job holds ever more of a GPU, in its framework's pool or beside it.
  [[nodiscard]] bool is_gpu_usage() const { return is_whole_gpu() || type == SeriesType::gpu_outside; }

  /// The series that findings about this one belong to. All findings about host memory belong to `job`, also when it is
  /// /dev/shm or the address space that runs out.
  [[nodiscard]] SeriesId explained_by() const { return kind() == Kind::host ? SeriesId() : *this; }

  friend auto operator<=>(const SeriesId&, const SeriesId&) = default;
};

inline const SeriesId host_memory;

}  // namespace oomcast
