#include "src/c/tuning.hpp"

#include <pthread.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "src/c/boundary.hpp"
#include "src/case/canonical.hpp"
#include "src/hardware.hpp"
#include "src/tuning/log.hpp"
#include "src/tuning/picks.hpp"

namespace ops::c {
namespace {

/// A program whose shapes keep changing must not fill the memory.
constexpr std::size_t max_remembered = 1 << 16;

void warn(const std::string& message) {
    std::fprintf(stderr, "libops: warning: %s\n", message.c_str());
}

/// Null if it is unset or empty, or if the program runs with rights that its user lacks.
const char* variable(const char* name) {
    const char* value = ::secure_getenv(name);
    return value != nullptr && *value != '\0' ? value : nullptr;
}

/// It is no error, because a later release may have written the key. One warning serves them all.
void warn_of_idle_keys(const std::string& path, const tuning::Tuning& loaded) {
    std::string first;
    std::size_t count = 0;
    for (const auto& [architecture, picks] : loaded) {
        for (const auto& [key, picked] : picks) {
            try {
                profiler::check_key(key);
            } catch (const std::exception& error) {
                if (count++ > 0) continue;
                first = "\"" + key.substr(0, 500) + "\" matches no call: " + error.what();
            }
        }
    }
    if (count > 1) first += "; nor do " + std::to_string(count - 1) + " more keys";
    if (count > 0) warn(path + ": " + first);
}

tuning::Tuning tuning_in(const char* path) {
    if (path == nullptr) return {};
    tuning::Tuning loaded = tuning::read_tuning(path);
    warn_of_idle_keys(path, loaded);
    return loaded;
}

/// Guards the `Watcher`. A fork waits for it, so that no child finds it held by a thread that is
/// gone.
constinit std::mutex watcher_mutex;
[[maybe_unused]] const int fork_handlers = ::pthread_atfork(
    [] { watcher_mutex.lock(); }, [] { watcher_mutex.unlock(); }, [] { watcher_mutex.unlock(); });

/// The numbers of a call as they come, which are far quicker to collect than its text is to write.
class Fingerprint {
  public:
    std::string_view take(const table::Call& call, bool allow_nondeterministic, int device) {
        words_.clear();
        add(reinterpret_cast<std::intptr_t>(call.operation));
        add(allow_nondeterministic);
        add(device);
        for (const schema::Parameter& parameter : call.operation->parameters()) {
            const auto& [tensor, value] = call.arguments[call.operation->index_of(parameter)];
            add(tensor ? tensor->dtype : -1);
            if (tensor) add(tensor->lengths), add(tensor->strides);
            const schema::Value keyed = profiler::in_key(parameter, value);
            add(static_cast<std::int64_t>(keyed.index()));
            if (const auto* whole = std::get_if<std::int64_t>(&keyed)) add(*whole);
            if (const auto* real = std::get_if<double>(&keyed)) {
                add(std::bit_cast<std::int64_t>(*real));
            }
            if (const auto* dims = std::get_if<Dims>(&keyed)) add(*dims);
        }
        return {reinterpret_cast<const char*>(words_.data()), words_.size() * sizeof(words_[0])};
    }

  private:
    void add(std::int64_t word) { words_.push_back(word); }

    void add(const Dims& dims) {
        words_.push_back(dims.size());
        words_.insert(words_.end(), dims.begin(), dims.end());
    }

    std::vector<std::int64_t> words_;
};

/// Lets a map of strings be searched without making one.
struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
};

class Watcher {
  public:
    /// It is never destroyed, because calls may come while the process exits.
    static Watcher& get(const std::scoped_lock<std::mutex>& /*held*/) {
        static constinit Watcher* only = nullptr;
        if (only == nullptr) only = new Watcher;
        return *only;
    }

    void use(const char* path, tuning::Tuning loaded) {
        tuning_ = std::move(loaded);
        source_ = path != nullptr ? path : "";
        failure_.clear();
        picks_.clear();
        remembered_.clear();
        publish();
    }

    std::shared_ptr<Advice> consult(const table::Call& call, bool allow_nondeterministic,
                                    bool runs) {
        if (!failure_.empty()) refuse(failure_);
        int device = 0;
        if (!source_.empty()) throw_on_error(detail::current_device(device));
        const auto key = fingerprint_.take(call, allow_nondeterministic, device);
        auto found = remembered_.find(key);
        if (found == remembered_.end()) {
            if (remembered_.size() == max_remembered) remembered_.clear();
            found = remembered_.emplace(key, meet(call, allow_nondeterministic, device)).first;
        }
        auto& [unlogged, advice] = found->second;
        if (runs && !unlogged.empty()) log(std::exchange(unlogged, {}));
        return advice != nullptr && !advice->is_rejected() ? advice : nullptr;
    }

  private:
    struct Met {
        std::string unlogged;  // the command, until a call has run
        std::shared_ptr<Advice> advice;
    };

    Watcher() {
        if (const char* path = variable("OPS_LOG")) log_.emplace(path);
        try {
            const char* path = variable("OPS_TUNING");
            use(path, tuning_in(path));
        } catch (const Error& error) {
            failure_ = std::string("OPS_TUNING: ") + error.what();
        }
    }

    void publish() const { watching = log_ || !source_.empty() || !failure_.empty(); }

    Met meet(const table::Call& call, bool allow_nondeterministic, int device) {
        Met met;
        auto which = profiler::canonical_case(call);
        if (!which) return met;
        if (!source_.empty()) {
            const tuning::Picks& picks = picks_for(device);
            if (const auto found = picks.find(command_line(*which)); found != picks.end()) {
                const auto& [problem, picked] = *found;
                met.advice = std::make_shared<Advice>(
                    allow_nondeterministic ? picked.nondeterministic : picked.instance,
                    source_ + ": \"" + problem + "\"");
            }
        }
        which->allow_nondeterministic = allow_nondeterministic;
        if (log_) met.unlogged = command_line(*which);
        return met;
    }

    const tuning::Picks& picks_for(int device) {
        if (const auto known = picks_.find(device); known != picks_.end()) return *known->second;
        const std::string architecture = architecture_of(device);
        const auto [found, is_missing] = tuning_.try_emplace(architecture);
        if (is_missing) {
            warn(source_ + " has no picks for " + architecture + "; using the defaults");
        }
        picks_[device] = &found->second;
        return found->second;
    }

    /// A full disk is no reason to fail a call.
    void log(const std::string& command) {
        try {
            if (log_) log_->add(command);
        } catch (const std::exception& error) {
            warn(std::string("OPS_LOG: ") + error.what() + "; no more calls are logged");
            log_.reset();
            publish();
        }
    }

    std::optional<tuning::LogWriter> log_;
    tuning::Tuning tuning_;
    std::string source_;   // the file of the tuning, or empty
    std::string failure_;  // why that of OPS_TUNING could not be loaded, or empty
    std::map<int, const tuning::Picks*> picks_;  // by device
    Fingerprint fingerprint_;
    std::unordered_map<std::string, Met, TextHash, std::equal_to<>> remembered_;
};

}  // namespace

void Advice::reject(const std::string& reason) {
    if (!rejected_.exchange(true)) warn(place_ + ": using the default, because " + reason);
}

std::shared_ptr<Advice> consult(const table::Call& call, bool allow_nondeterministic, bool runs) {
    const std::scoped_lock lock(watcher_mutex);
    return Watcher::get(lock).consult(call, allow_nondeterministic, runs);
}

}  // namespace ops::c

ops_status ops_load_tuning(const char* path) {
    using namespace ops::c;
    return guarded([&] {
        auto loaded = tuning_in(path);
        const std::scoped_lock lock(watcher_mutex);
        Watcher::get(lock).use(path, std::move(loaded));
    });
}
