#include "notify/protocol.hpp"

#include "notify/codec.hpp"

namespace oomcast::notify {

// CBOR carries a path that is not UTF-8, which JSON's text cannot.
template <typename Message>
std::string pack(const Message& message) {
  std::string packet;
  Json::to_cbor(encode(message), packet);
  return packet;
}

template <typename Message>
std::optional<Message> unpack(std::string_view packet) {
  try {
    Message message;
    decode(Json::from_cbor(packet), message);
    return message;
  } catch (const Json::exception&) {
    return std::nullopt;
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

template std::string pack(const Errand&);
template std::string pack(const Order&);
template std::string pack(const Reply&);
template std::optional<Errand> unpack(std::string_view);
template std::optional<Order> unpack(std::string_view);
template std::optional<Reply> unpack(std::string_view);

}  // namespace oomcast::notify
