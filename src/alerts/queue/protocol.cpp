#include "alerts/queue/protocol.hpp"

#include "alerts/queue/codec.hpp"

namespace oomcast::alerts {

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

template std::string pack(const SenderConfig&);
template std::string pack(const Order&);
template std::string pack(const Reply&);
template std::optional<SenderConfig> unpack(std::string_view);
template std::optional<Order> unpack(std::string_view);
template std::optional<Reply> unpack(std::string_view);

}  // namespace oomcast::alerts
