// The main job, whole. stages.cpp has it in shards.
#include "jobs/preprocess/preprocessor.hpp"

namespace lmprep {

PreprocessReport preprocess(const PreprocessOptions& options, const Monitor& monitor) {
  return run_timed_job(options.resources, monitor, [&](Job& job) {
    Staging::recover(options.destdir, job.stop());  // the dictionary to use may be there
    Plan plan = plan_outputs(job, options);
    open_inputs(job, options, plan);
    OutputSet outputs(job, options.destdir, policy_of(options));
    refuse_existing_dictionaries(plan, outputs);

    Preprocessor passes(job, options, plan, outputs);
    passes.claim_datasets();
    passes.load_dictionaries();
    passes.count_words();
    passes.rank_words();
    passes.save_dictionaries();
    passes.encode_texts();
    passes.check_pairs();
    passes.stage_datasets();
    passes.encode_alignments();
    outputs.publish();
    return std::move(passes).report();
  });
}

}  // namespace lmprep
