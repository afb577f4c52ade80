// The exchange between the tasks of a sharded job. A sender's blocks lie in one file, and a second file has a
// partition for each channel, which lists them with their checksums. So a task reads only what it is sent.
#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include "output/exchange.hpp"
#include "stages/running_task.hpp"

namespace lmprep {

class StageSink : public BlockSink {
 public:
  StageSink(const RunningTask& running, const std::string& name, std::size_t channels);

  void add(std::size_t channel, std::uint64_t order, std::string_view bytes) override;
  /// Before the task commits.
  void close();

 private:
  std::uint64_t task_;
  OutputFile& file_;
  OutputFile& index_;
  std::atomic<std::uint64_t> size_ = 0;
  std::mutex mutex_;
  std::vector<std::vector<Block>> channels_;
};

/// What some tasks of a stage have sent. A damaged file makes its task undone.
class StageSource : public BlockSource {
 public:
  /// Of all its tasks. Like the next, it throws unless they are done.
  StageSource(const RunningTask& running, Stage stage, std::string name);
  StageSource(const RunningTask& running, Stage stage, std::string name, std::size_t task);

  std::vector<Block> list(std::size_t channel) const override;
  std::string_view read(const Block& block, BlockBuffer& buffer) const override;

 private:
  const Ledger& ledger_;
  Stage stage_;
  std::string name_;
  std::size_t first_task_ = 0;
  std::size_t end_task_;
};

}  // namespace lmprep
