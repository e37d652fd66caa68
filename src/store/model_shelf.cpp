#include "store/model_shelf.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cctype>
#include <system_error>

#include "core/folders.hpp"
#include "core/text.hpp"
#include "store/json_file.hpp"
#include "store/listing.hpp"

namespace oomcast::store {
namespace {

constexpr JsonFormat roles_format{"oomcast-model-roles", 1, "delete it to go back to the built-in model"};
constexpr std::string_view roles_file = "roles.json";
constexpr std::string_view model_extension = ".safetensors";

std::string id_from(const Json& json) {
  auto id = json.get<std::string>();
  const auto is_hex = [](unsigned char c) { return std::isxdigit(c) != 0; };
  if (id != built_in_id && (id.empty() || !std::ranges::all_of(id, is_hex))) throw std::invalid_argument("no id");
  return id;
}

}  // namespace

std::filesystem::path ModelShelf::path_of(const std::string& id) const {
  return folder_ / (id + std::string(model_extension));
}

std::vector<std::string> ModelShelf::ids() const {
  std::vector<std::string> ids;
  for (const auto& path : files_in(folder_, model_extension)) ids.push_back(path.stem().string());
  return ids;
}

ModelRoles ModelShelf::roles() const {
  ModelRoles roles;
  read_json(folder_ / roles_file, roles_format, [&](const Json& json) {
    roles.active = id_from(json.at("active"));
    if (const Json& candidate = json.at("candidate"); !candidate.is_null()) roles.candidate = id_from(candidate);
    if (const Json& worse = json.at("worse"); !worse.is_null()) roles.worse = id_from(worse);
    for (const Json& id : json.at("earlier")) roles.earlier.push_back(id_from(id));
    json.at("tuned_through").get_to(roles.tuned_through);
  });
  return roles;
}

void ModelShelf::set_roles(const ModelRoles& roles) const {
  write_json(folder_ / roles_file, roles_format,
             {{"active", roles.active},
              {"candidate", roles.candidate ? Json(*roles.candidate) : Json()},
              {"worse", roles.worse ? Json(*roles.worse) : Json()},
              {"earlier", roles.earlier},
              {"tuned_through", roles.tuned_through}});
}

Descriptor ModelShelf::lock_for_tuning() const {
  const auto path = folder_ / "tuning.lock";
  Descriptor lock(
      create_private_folders(folder_) ? ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR) : -1);
  if (!lock) throw std::system_error(errno, std::generic_category(), "cannot write " + printable(path.string()));
  // On a file system without locks, two tunings at once only waste time.
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) lock.reset();
  return lock;
}

}  // namespace oomcast::store
