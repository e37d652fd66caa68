#include "store/model_store.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <cctype>
#include <system_error>
#include <tuple>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "forecast/model/model_file.hpp"
#include "store/json_file.hpp"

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

using forecast::Model;
using forecast::SharedModel;

constexpr std::size_t largest_model = 1U << 26U;

SharedModel read_model(const std::filesystem::path& path) {
  try {
    return std::make_shared<const Model>(forecast::decode_model(read_file(path, largest_model)));
  } catch (const std::system_error& error) {
    throw UserError(fmt::format("{}; see `oomcast model list`", error.what()));
  } catch (const forecast::BadContent& error) {
    throw UserError(
        fmt::format("cannot use the model {}: {}; see `oomcast model list`", printable(path.string()), error.what()));
  }
}

ModelRole role_of(const std::string& id, const ModelRoles& roles) {
  if (id == roles.active) return ModelRole::active;
  if (id == roles.candidate) return ModelRole::candidate;
  return !roles.earlier.empty() && id == roles.earlier.back() ? ModelRole::previous : ModelRole::unused;
}

}  // namespace

std::filesystem::path ModelStore::path_of(const std::string& id) const {
  return folder_ / (id + std::string(model_extension));
}

std::vector<std::string> ModelStore::stored_ids() const {
  std::vector<std::string> ids;
  for (const auto& path : files_in(folder_, model_extension)) ids.push_back(path.stem().string());
  return ids;
}

ModelRoles ModelStore::roles() const {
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

void ModelStore::set_roles(const ModelRoles& roles) const {
  write_json(folder_ / roles_file, roles_format,
             {{"active", roles.active},
              {"candidate", roles.candidate ? Json(*roles.candidate) : Json()},
              {"worse", roles.worse ? Json(*roles.worse) : Json()},
              {"earlier", roles.earlier},
              {"tuned_through", roles.tuned_through}});
}

Descriptor ModelStore::lock_for_tuning() const {
  const auto path = folder_ / "tuning.lock";
  Descriptor lock(
      create_private_folders(folder_) ? ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR) : -1);
  if (!lock) throw std::system_error(errno, std::generic_category(), "cannot write " + printable(path.string()));
  // On a file system without locks, two tunings at once only waste time.
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) lock.reset();
  return lock;
}

SharedModel ModelStore::find(const std::string& name) const {
  if (name == built_in_id) return by_id(name);
  if (name == name_of(ModelRole::active)) return by_id(roles().active);
  if (name == name_of(ModelRole::candidate)) {
    if (const auto candidate = roles().candidate) return by_id(*candidate);
    throw UserError("there is no candidate model; make one with `oomcast model tune` or `oomcast model train`");
  }
  std::error_code ignored;
  if (name.find('/') != std::string::npos || std::filesystem::exists(name, ignored)) return read_model(name);
  auto ids = stored_ids();
  std::erase_if(ids, [&](const std::string& id) { return name.empty() || !id.starts_with(name); });
  if (ids.size() == 1) return by_id(ids.front());
  throw UserError(fmt::format("{} is not a file, and {} id begins with it; see `oomcast model list`", excerpt(name),
                              ids.empty() ? "no model's" : "more than one model's"));
}

SharedModel ModelStore::by_id(const std::string& id) const {
  if (id != built_in_id) return read_model(path_of(id));
  Model model = forecast::decode_model(forecast::built_in_model_file());
  model.id = id;
  return std::make_shared<const Model>(std::move(model));
}

std::vector<ModelInventory::ModelEntry> ModelStore::list() const {
  const auto roles = this->roles();
  auto ids = stored_ids();
  for (const std::string& id : {std::string(built_in_id), roles.active, roles.candidate.value_or(roles.active),
                                roles.earlier.empty() ? roles.active : roles.earlier.back()}) {
    if (std::ranges::count(ids, id) == 0) ids.push_back(id);
  }
  std::vector<ModelInventory::ModelEntry> entries;
  for (const std::string& id : ids) {
    auto& entry = entries.emplace_back(ModelInventory::ModelEntry{.id = printable(id), .role = role_of(id, roles)});
    if (id != built_in_id) entry.file = printable(path_of(id).string());
    try {
      entry.origin = by_id(id)->origin;
    } catch (const UserError& error) {
      const std::string_view words = error.what();
      entry.problem = words.substr(0, words.rfind(';'));
    }
  }
  std::ranges::stable_sort(entries, {}, &ModelInventory::ModelEntry::role);
  return entries;
}

std::string ModelStore::save(const Model& model) const {
  if (model.id == built_in_id) return model.id;
  const std::string content = forecast::encode_model(model);
  std::string id = forecast::decode_model(content).id;
  replace_file(path_of(id), content);
  return id;
}

SharedModel ModelStore::make_candidate(const Model& model) const {
  const std::string id = save(model);
  auto roles = this->roles();
  roles.candidate = id;
  set_roles(roles);
  return by_id(id);
}

void ModelStore::promote(const Model& model) const {
  const std::string id = save(model);
  auto roles = this->roles();
  if (id != roles.active) roles.earlier.push_back(std::exchange(roles.active, id));
  if (roles.candidate == id) roles.candidate.reset();
  roles.worse.reset();
  set_roles(roles);
}

std::string ModelStore::roll_back() const {
  auto roles = this->roles();
  if (roles.earlier.empty()) throw UserError("no model has been promoted, so there is nothing to roll back");
  roles.active = roles.earlier.back();
  roles.earlier.pop_back();
  roles.worse.reset();
  try {
    std::ignore = by_id(roles.active);
  } catch (const UserError& error) {
    throw UserError(fmt::format("nothing is rolled back, but `oomcast model promote --force` takes any other model: {}",
                                error.what()));
  }
  if (roles.candidate == roles.active) roles.candidate.reset();
  set_roles(roles);
  return roles.active;
}

}  // namespace oomcast::store
