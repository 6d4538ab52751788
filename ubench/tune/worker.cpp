#include "ubench/tune/worker.hpp"

#include <nlohmann/json.hpp>

#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/mapped_file.hpp"
#include "ubench/gpu/cuda.hpp"
#include "ubench/sweep/kernel_json.hpp"
#include "ubench/sweep/record_json.hpp"
#include "ubench/tune/cuda_runner.hpp"

// Both ends of the conversation with a worker. A message is an array in CBOR: what it is, then its parts.

namespace ubench {

namespace {

enum class Request {
  describe,
  adopt,
  spare,
  add,
  load,
  study,
  verify,
  time,
  prepare_counters,
  count,
  release
};
enum class Reply { done, crashed, bad_input, no_gpu, no_counters, failed };

/// For the calls that launch none of the user's code. A first CUDA call can take many seconds.
constexpr double kSetUpPatienceS = 120;

std::string packed(const Json& message) {
  std::string bytes;
  Json::to_cbor(message, bytes);
  return bytes;
}

template <class Items, class Convert>
Json to_array(const Items& items, const Convert& convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

Json config_json(const Config& config) {
  Json parts = config.block;
  if (!config.settings.empty()) parts.push_back(config.settings);
  return parts;
}

Config read_config(const Json& parts) {
  return {{parts[0].get<int>(), parts[1].get<int>(), parts[2].get<int>()},
          parts.size() > 3 ? read_settings(Field(parts[3], "a config")) : Settings{}};
}

Json code_json(Code code) { return Json::array({code.topic, code.number}); }

Code read_code(const Json& parts) {
  Code code;
  code.topic = parts[0].get<Topic>();
  code.number = parts[1].get<std::uint8_t>();
  return code;
}

/// The data of a runner's failure are names, so they travel as text.
Json failure_json(const std::optional<Diagnostic>& failure) {
  if (!failure) return {};
  return Json::array({code_json(failure->code), to_array(failure->data, [](const Diagnostic::Datum& datum) {
                        return std::get<std::string>(datum);
                      })});
}

std::optional<Diagnostic> read_failure(const Json& parts) {
  if (parts.is_null()) return std::nullopt;
  Diagnostic failure(read_code(parts[0]));
  for (const Json& datum : parts[1]) failure.data.emplace_back(datum.get<std::string>());
  return failure;
}

Json metric_json(const Metric& metric) { return Json::array({metric.key, metric.name}); }
Metric read_metric(const Json& parts) { return {parts[0].get<std::string>(), parts[1].get<std::string>()}; }

Json binary_json(const Binary& binary) {
  return Json::array({config_json({binary.block.value_or(Shape{0, 0, 0}), binary.settings}), binary.entry,
                      Json::binary(std::vector<std::uint8_t>(binary.image.begin(), binary.image.end()))});
}

Binary read_binary(const Json& parts) {
  const auto& image = parts[2].get_binary();
  const Config config = read_config(parts[0]);
  return {config.block.x == 0 ? std::nullopt : std::optional(config.block), parts[1].get<std::string>(),
          std::string(image.begin(), image.end()), config.settings};
}

/// Calls `visit` with each buffer of the kernel's memory, in an order that both ends share.
template <class SomeKernel, class Visit>
void for_each_buffer_of(SomeKernel& kernel, const Visit& visit) {
  for (auto& argument : kernel.arguments) for_each_buffer(argument, visit);
  for (auto& symbol : kernel.symbols) for_each_buffer(symbol.contents, visit);
}

/// The buffers' contents follow as they are, since they may be gigabytes. The worker maps a file itself.
void send_setup(const Child& child, const RunnerSetup& setup) {
  child.send(packed(Json::array(
      {setup.kernel, setup.tolerance.value_or(-1), setup.ignored_outputs, setup.ordinal, setup.cache})));
  for_each_buffer_of(setup.kernel, [&](const Buffer& buffer) {
    const MappedFile* file = buffer.mapped.file.get();
    const std::span<const std::byte> given = buffer.given_bytes();
    child.send(file != nullptr ? file->path().native() : "");
    if (file != nullptr) return child.send(std::to_string(given.data() - file->bytes().data()));
    child.send({reinterpret_cast<const char*>(given.data()), given.size()});
  });
}

RunnerSetup receive_setup(const Channel& channel) {
  const Json parts = Json::from_cbor(channel.receive().value());
  RunnerSetup setup{read_kernel(Field(parts[0], "the kernel")),
                    parts[1] >= 0 ? std::optional(parts[1].get<double>()) : std::nullopt,
                    parts[2].get<std::vector<int>>(), parts[3].get<int>(), parts[4].get<CacheState>()};
  std::shared_ptr<const MappedFile> file;
  for_each_buffer_of(setup.kernel, [&](Buffer& buffer) {
    if (const std::string path = channel.receive().value(); !path.empty()) {
      if (!file || file->path() != path) file = std::make_shared<const MappedFile>(path);
      const std::size_t offset = std::stoull(channel.receive().value());
      const auto size = static_cast<std::size_t>(buffer.bytes());
      if (offset + size > file->bytes().size()) throw Error(path + " has changed");
      buffer.mapped = {file, file->bytes().subspan(offset, size)};
    } else if (Bytes bytes = channel.receive_bytes().value(); !bytes.empty()) {
      buffer.contents = std::make_shared<const Bytes>(std::move(bytes));
    }
  });
  return setup;
}

void reply(const Channel& channel, Reply kind, const Json& content) {
  channel.send(packed(Json::array({kind, content})));
}

void answer(KernelRunner& runner, const Json& request, const Channel& channel) {
  const auto done = [&](const Json& content) { reply(channel, Reply::done, content); };
  switch (request[0].get<Request>()) {
    case Request::describe:
      done(runner.describe());
      return runner.start();  // If it fails, that is the reply to the next request.
    case Request::adopt:
      runner.adopt(read_kernel(Field(request[1], "the kernel")));
      runner.watch(map_to_vector(request[2], [](const Json& parts) {
        return DeviceVariable{parts[0].get<std::string>(), parts[1].get<ScalarType>()};
      }));
      return done({});
    case Request::spare:
      runner.spare_unchanged_buffers();
      return done({});
    case Request::add:
      runner.add(map_to_vector(request[1], read_binary));
      return done({});
    case Request::load:
      runner.load(map_to_vector(request[1], read_binary));
      return done({});
    case Request::study:
      return done(to_array(
          runner.study_config(read_config(request[1]), request[2].get<bool>()), [](const BufferUse& use) {
            return Json::array({use.position, use.role, code_json(use.weakness), use.variable});
          }));
    case Request::verify:
      for (const Json& config : request[1]) {
        const OutputCheck verdict = runner.verify_config(read_config(config));
        done(Json::array({failure_json(verdict.failure), verdict.detail, verdict.has_same_extreme}));
      }
      return;
    case Request::time: {
      const TimedBatch batch = runner.time_configs(map_to_vector(request[1], read_config),
                                                   {request[2].get<bool>(), request[3].get<int>()});
      const auto sample_json = [](const Sample& sample) {
        return Json::array({sample.time_us, failure_json(sample.failure)});
      };
      return done(Json::array({to_array(batch.samples, sample_json), batch.clock_mhz, batch.wall_s}));
    }
    case Request::prepare_counters:
      return done(to_array(runner.prepare_counters(request[1].get<std::vector<std::string>>()), metric_json));
    case Request::count: {
      const CounterBatch batch = runner.count_configs(map_to_vector(request[1], read_config),
                                                      map_to_vector(request[2], read_metric));
      return done(Json::array({batch.values, batch.passes, batch.wall_s}));
    }
    case Request::release:
      return;
  }
}

/// Returns whether the runner was released, so that another may follow.
bool serve(const RigFactory& make_runner, const Channel& channel, Pulse& pulse) {
  const std::unique_ptr<KernelRunner> runner = make_runner(pulse);
  while (const std::optional<std::string> message = channel.receive()) {
    const Json request = Json::from_cbor(*message);
    if (request[0].get<Request>() == Request::release) return true;
    pulse.beat();
    try {
      answer(*runner, request, channel);
    } catch (const CudaError& failure) {
      const bool crashed =
          request[0].get<Request>() > Request::load && failure.status() != cudaErrorMemoryAllocation;
      reply(channel, crashed ? Reply::crashed : Reply::failed,
            crashed ? cudaGetErrorString(failure.status()) : failure.what());
    } catch (const InputError& failure) {
      reply(channel, Reply::bad_input, failure.what());
    } catch (const NoGpuError& failure) {
      reply(channel, Reply::no_gpu, failure.what());
    } catch (const CountersUnavailable& failure) {
      reply(channel, Reply::no_counters, failure.what());
    } catch (const std::exception& failure) {
      reply(channel, Reply::failed, failure.what());
    }
  }
  return false;
}

}  // namespace

std::unique_lock<std::recursive_mutex> take_gpu_turn() {
  static std::recursive_mutex turn;
  return std::unique_lock(turn);
}

/// The parent's end.
class Worker::Conversation {
 public:
  explicit Conversation(const RigFactory& make_runner) {
    const auto* setup = make_runner.target<RunnerSetup>();
    if (setup == nullptr) {
      child_ = std::make_unique<Child>(
          [&](const Channel& channel, Pulse& pulse) { serve(make_runner, channel, pulse); });
      return;
    }
    spare_ = setup->spare;
    child_ = spare_ != nullptr && *spare_ ? std::move(*spare_) : std::make_unique<Child>(setup->program);
    send_setup(*child_, *setup);
  }
  Conversation(const Conversation&) = delete;
  Conversation& operator=(const Conversation&) = delete;

  ~Conversation() {
    if (spare_ == nullptr || owed_replies_ > 0) return;
    child_->send(release_);
    *spare_ = std::move(child_);
  }

  template <class... Parts>
  void send(std::size_t replies, Request request, const Parts&... parts) {
    owed_replies_ += replies;
    child_->send(packed(Json::array({request, parts...})));
  }

  Json next_reply(double patience_s);

  template <class... Parts>
  Json ask(double patience_s, Request request, const Parts&... parts) {
    const bool uses_gpu = request != Request::describe && request != Request::adopt;
    const auto turn = uses_gpu ? take_gpu_turn() : std::unique_lock<std::recursive_mutex>();
    send(1, request, parts...);
    return next_reply(patience_s);
  }

 private:
  const std::string release_ = packed(Json::array({Request::release}));
  std::unique_ptr<Child> child_;
  SpareProcess* spare_ = nullptr;
  /// A failure stays owed, so a process that has had one is never used again.
  std::size_t owed_replies_ = 0;
};

Json Worker::Conversation::next_reply(double patience_s) {
  Json message = Json::from_cbor(child_->receive(patience_s));
  const auto kind = message[0].get<Reply>();
  if (kind == Reply::done) {
    --owed_replies_;
    return std::move(message[1]);
  }
  const auto text = message[1].get<std::string>();
  if (kind == Reply::crashed) throw WorkerLost("crashed: " + text);
  if (kind == Reply::bad_input) throw InputError(text);
  if (kind == Reply::no_gpu) throw NoGpuError(text);
  if (kind == Reply::no_counters) throw CountersUnavailable(text);
  throw Error(text);
}

void serve_on_gpu(const Channel& channel, Pulse& pulse) {
  while (serve(receive_setup(channel), channel, pulse)) pulse.beat();
}

Worker::Worker(const RigFactory& make_runner) : talk_(std::make_unique<Conversation>(make_runner)) {}

Worker::~Worker() = default;

void Worker::adopt(const Kernel& planned, const std::vector<DeviceVariable>& variables) {
  talk_->ask(kSetUpPatienceS, Request::adopt, planned,
             to_array(variables, [](const DeviceVariable& variable) {
               return Json::array({variable.symbol, variable.type});
             }));
}

void Worker::spare_unchanged_buffers() { talk_->ask(kSetUpPatienceS, Request::spare); }

DeviceInfo Worker::describe() {
  const Json device = talk_->ask(kSetUpPatienceS, Request::describe);
  return read_device(Field(device, "the GPU's description"));
}

void Worker::load(const std::vector<Binary>& binaries) {
  talk_->ask(kSetUpPatienceS, Request::load, to_array(binaries, binary_json));
}

void Worker::add(const std::vector<Binary>& binaries) {
  talk_->ask(kSetUpPatienceS, Request::add, to_array(binaries, binary_json));
}

std::vector<BufferUse> Worker::study(const Config& reference, bool may_poison, double deadline_s) {
  return map_to_vector(talk_->ask(deadline_s, Request::study, config_json(reference), may_poison),
                       [](const Json& parts) {
                         return BufferUse{parts[0].get<std::size_t>(), parts[1].get<BufferRole>(),
                                          read_code(parts[2]), parts[3].get<std::string>()};
                       });
}

void Worker::verify_configs(std::span<const Config> configs, double deadline_s,
                            std::vector<OutputCheck>& verdicts) {
  const auto turn = take_gpu_turn();
  talk_->send(configs.size(), Request::verify, to_array(configs, config_json));
  for (std::size_t done = 0; done < configs.size(); ++done) {
    const Json parts = talk_->next_reply(deadline_s);
    verdicts.push_back({read_failure(parts[0]), parts[1].get<std::string>(), parts[2].get<bool>()});
  }
}

TimedBatch Worker::time_configs(std::span<const Config> configs, TimingMode mode, double deadline_s) {
  const Json batch =
      talk_->ask(deadline_s, Request::time, to_array(configs, config_json), mode.queues_first, mode.launches);
  const auto read_sample = [](const Json& parts) {
    return Sample{parts[0].get<double>(), read_failure(parts[1])};
  };
  return {map_to_vector(batch[0], read_sample), batch[1].get<double>(), batch[2].get<double>()};
}

std::vector<Metric> Worker::prepare_counters(const std::vector<std::string>& extra) {
  return map_to_vector(talk_->ask(kSetUpPatienceS, Request::prepare_counters, extra), read_metric);
}

CounterBatch Worker::count_configs(std::span<const Config> configs, std::span<const Metric> metrics,
                                   double deadline_s) {
  // The profiler waits for a whole batch at once.
  const Json batch =
      talk_->ask(kSetUpPatienceS + deadline_s * static_cast<double>(configs.size()), Request::count,
                 to_array(configs, config_json), to_array(metrics, metric_json));
  return {batch[0].get<std::vector<std::vector<double>>>(), batch[1].get<int>(), batch[2].get<double>()};
}

}  // namespace ubench
