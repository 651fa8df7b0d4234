#include "src/tuning/json_walk.hpp"

#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

#include "src/tuning/file.hpp"

namespace ops::tuning {
namespace {

using Json = nlohmann::json;

constexpr std::size_t max_depth = 32;

class Walker final : public Json::json_sax_t {
  public:
    Walker(const std::filesystem::path& path, const std::function<void(const Place&)>& visit)
        : path_(path), visit_(visit) {}

    bool null() override { return meet(nullptr); }
    bool boolean(bool value) override { return meet(value); }
    bool number_integer(number_integer_t value) override { return meet(value); }
    bool number_unsigned(number_unsigned_t value) override { return meet(value); }
    bool number_float(number_float_t value, const string_t& /*text*/) override {
        return meet(value);
    }
    bool string(string_t& value) override { return meet(std::move(value)); }
    bool binary(binary_t& /*value*/) override { return true; }  // no text holds any
    bool start_object(std::size_t /*size*/) override { return enter(Json::object()); }
    bool start_array(std::size_t /*size*/) override { return enter(Json::array()); }
    bool end_object() override { return leave(); }
    bool end_array() override { return leave(); }

    bool key(string_t& key) override {
        keys_.back() = key;
        return true;
    }

    bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                     const Json::exception& error) override {
        const std::string_view message = error.what();  // which starts with "[json.exception...] "
        refuse_file(path_, message.substr(message.find(' ') + 1, 300));
    }

  private:
    bool meet(const Json& value) const {
        visit_({path_, keys_, value});
        return true;
    }

    bool enter(const Json& empty) {
        meet(empty);
        if (keys_.size() == max_depth) {
            refuse_file(path_, "is nested over " + std::to_string(max_depth) + " levels deep");
        }
        keys_.emplace_back();
        return true;
    }

    bool leave() {
        keys_.pop_back();
        return true;
    }

    const std::filesystem::path& path_;
    const std::function<void(const Place&)>& visit_;
    std::vector<std::string> keys_;
};

}  // namespace

void Place::refuse(const std::string& cause) const {
    std::string place = keys.empty() ? "the top level" : "";
    for (const std::string& key : keys) place += "[\"" + key.substr(0, 500) + "\"]";
    refuse_file(path, place + " " + cause);
}

void Place::expect(bool fits, const char* kind) const {
    if (fits) return;
    const std::string found = value.is_primitive() ? value.dump(-1, ' ', true).substr(0, 80)
                                                   : std::string("an ") + value.type_name();
    refuse("is " + found + ", expected " + kind);
}

void walk_json(const std::filesystem::path& path, const std::string& text,
               const std::function<void(const Place&)>& visit) {
    Walker walker(path, visit);
    Json::sax_parse(text, &walker);
}

}  // namespace ops::tuning
