#include "data/series.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace oomcast {
namespace {

/// For each `SeriesType`: what follows the GPU's name, or the whole name of a host series.
constexpr std::array<std::string_view, 6> type_names{"", ".outside", ".split", "address-space", "job", "shm"};

/// Takes `prefix` and the number after it off the front of `text`, if both are there.
std::optional<unsigned> take_numbered(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return std::nullopt;
  const std::size_t end = std::min(text.find_first_not_of("0123456789", prefix.size()), text.size());
  const auto number = to_number<unsigned>(text.substr(prefix.size(), end - prefix.size()));
  if (number) text.remove_prefix(end);
  return number;
}

std::string title_of_memory(const SeriesId& series, Translator translator) {
  const std::string gpu = series.gpu.title();
  switch (series.type) {
    case SeriesType::job: return translator.say("host memory", "主机内存");
    case SeriesType::shm: return translator.say("/dev/shm", "共享内存（/dev/shm）");
    case SeriesType::address_space: return translator.say("address space (ulimit -v)", "地址空间（ulimit -v）");
    case SeriesType::gpu_split: return translator.say("{} memory in split blocks", "{} 的碎片显存", gpu);
    case SeriesType::gpu_outside: return translator.say("{} memory outside the framework", "{} 框架之外的显存", gpu);
    case SeriesType::gpu: break;
  }
  return series.pid ? fmt::format("{} pid {}", gpu, *series.pid) : translator.say("{} memory", "{} 显存", gpu);
}

}  // namespace

std::string GpuId::name() const {
  return mig_slot ? fmt::format("gpu{}.mig{}", index, *mig_slot) : fmt::format("gpu{}", index);
}

std::string GpuId::title() const { return replaced(name(), "gpu", "GPU "); }

std::string SeriesId::name() const {
  std::string text = kind() == Kind::gpu ? gpu.name() : "";
  text += type_names.at(static_cast<std::size_t>(type));
  if (pid) text += fmt::format("/{}", *pid);
  return qualifier.empty() ? text : text + '@' + qualifier;
}

std::string SeriesId::title(Translator translator) const {
  const std::string memory = title_of_memory(*this, translator);
  return qualifier.empty() ? memory : fmt::format("{} ({})", memory, qualifier);
}

std::optional<SeriesId> SeriesId::parse(std::string_view name) {
  SeriesId id;
  std::string_view rest = name.substr(0, name.find('@'));
  if (rest.size() < name.size()) id.qualifier = name.substr(rest.size() + 1);
  if (const auto index = take_numbered(rest, "gpu")) {
    id.gpu = {*index, take_numbered(rest, ".mig")};
    if (const auto pid = rest.starts_with('/') ? take_numbered(rest, "/") : std::nullopt)
      id.pid = static_cast<int>(*pid);
  }
  const auto* const type = std::ranges::find(type_names, rest);
  if (type == type_names.end()) return std::nullopt;
  id.type = static_cast<SeriesType>(type - type_names.begin());
  const bool is_valid = id.name() == name && (!id.is_part() || id.type == SeriesType::gpu);
  return is_valid ? std::optional(id) : std::nullopt;
}

}  // namespace oomcast
