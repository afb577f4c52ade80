// consumer TEXT DESTINATION: preprocesses a text, reads a sentence back, and walks an epoch of batches.
#include <iostream>
#include <lmprep/dataset.hpp>
#include <lmprep/dictionary.hpp>
#include <lmprep/loader.hpp>
#include <lmprep/preprocess.hpp>

int main(int argc, char** argv) try {
  if (argc != 3) throw lmprep::Error(lmprep::ErrorKind::usage, "usage: consumer TEXT DESTINATION");
  const std::string folder = argv[2];
  lmprep::preprocess({.trainpref = argv[1], .destdir = folder, .only_source = true});

  const lmprep::Dataset data(folder + "/train");
  const auto words = lmprep::Dictionary::load(folder + "/dict.txt");
  std::cout << data.size() << " sentences; the first is: " << words.decode(data[0].to_vector()) << '\n';

  const lmprep::LanguageModelLoader loader({.data = folder, .max_tokens = 256}, {.tokens_per_sample = 32});
  const lmprep::Epoch epoch = loader.epoch(1);
  std::uint64_t tokens = 0;
  for (const lmprep::Batch& batch : epoch) tokens += batch.ntokens;
  std::cout << tokens << " tokens in " << epoch.size() << " batches\n";
} catch (const lmprep::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
