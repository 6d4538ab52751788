#include "ubench/search/porting.hpp"

#include <deque>

#include "ubench/search/predicted_times.hpp"

namespace ubench {

Porting port_launches(std::span<const Question> questions) {
  std::deque<PredictedTimes> times;
  Porting porting;
  for (const Question& question : questions)
    porting.devices.push_back(std::move(times.emplace_back(question).answer().devices.front()));
  for (std::size_t other = 1; other < questions.size(); ++other) {
    for (const auto& [from, to] : {std::pair<std::size_t, std::size_t>{0, other}, {other, 0}})
      porting.launches.push_back(
          {from, to, times[to].compare(config_of(porting.devices[from].best()), porting.devices[to])});
  }
  return porting;
}

}  // namespace ubench
