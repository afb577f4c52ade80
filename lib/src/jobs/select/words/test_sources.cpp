#include "jobs/select/words/test_sources.hpp"

#include "dataset/resolve/resolve.hpp"
#include "io/path.hpp"
#include "jobs/select/plan.hpp"
#include "source/document_input.hpp"

namespace lmprep {
namespace {

/// A file or a folder with this very name is text, even if a dataset was named after it, unless it is the
/// dataset's own file. Only a manifest tells a table of ids from one of text.
std::vector<DatasetPaths> find_test_datasets(const std::string& name) {
  if (os::is_directory(name) || !os::is_directory(directory_of(name))) return {};
  std::vector<DatasetPaths> found = find_datasets(name);
  if (!os::exists(name)) return found;
  std::erase_if(found, [&](const DatasetPaths& dataset) {
    const std::string& shard = dataset.first_shard();
    return !name.starts_with(shard + ".") ||
           (name.ends_with(".parquet") && !os::exists(manifest_name(shard)));
  });
  return found;
}

/// It is opened as the input of a job that needs its words. It may have another tokenizer than the rows, so
/// --tokenizer-model serves only where it has none.
SelectInputs open_test_dataset(Job& job, const std::string& name, const std::string& tokenizer_model) {
  SelectOptions options{.prefixes = {name}, .output = "", .dedup = Dedup::near, .dry_run = true};
  try {
    return std::move(plan_selection(job, options).inputs);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage || tokenizer_model.empty()) throw;
  }
  options.tokenizer_model = tokenizer_model;
  return std::move(plan_selection(job, options).inputs);
}

}  // namespace

std::vector<std::string> TestSources::names() const {
  std::vector<std::string> all;
  for (const InputFile& file : texts.files) all.push_back(file.name);
  for (const SelectInputs& dataset : datasets) all.push_back(dataset.names.front());
  return all;
}

TestSources find_test_sources(Job& job, const SelectOptions& options) {
  TestSources sources;
  std::vector<std::string> text_names;
  for (const std::string& name : options.exclude) {
    const std::vector<DatasetPaths> datasets = find_test_datasets(name);
    if (datasets.empty()) text_names.push_back(name);
    for (const DatasetPaths& dataset : datasets) {
      const std::string& own_name = datasets.size() == 1 ? name : dataset.prefix;
      sources.datasets.push_back(open_test_dataset(job, own_name, options.tokenizer_model));
    }
  }
  sources.texts = find_all(job, text_names);
  return sources;
}

}  // namespace lmprep
