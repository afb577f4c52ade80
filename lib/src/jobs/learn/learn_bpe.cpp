// learn-bpe, whole. stages.cpp has it in shards.
#include "jobs/learn/passes.hpp"

namespace lmprep {

LearnBpeReport learn_bpe(const LearnBpeOptions& options, const Monitor& monitor) {
  return run_timed_job(options.resources, monitor, [&](Job& job) {
    if (!options.like.empty()) Staging::recover(options.output, job.stop());  // --like may name the output
    const LearnPlan plan = plan_learning(job, options);
    const Source source(job, find_documents(job, options.input, options.texts), plan.reading());
    OutputSet outputs(job, plan.directory(), {options.overwrite, options.sync});
    claim_model(plan, source.input(), outputs);

    std::unique_ptr<WordTable> pieces = make_piece_table(job);
    const ReadAmount read = count_pieces(job, plan, source, outputs, *pieces);
    const LearnedModel model = learn_merges(job, options, plan, std::move(pieces), read, source.input());
    stage_model(job, plan, model, outputs);
    outputs.publish();
    return make_report(options, model, read, source.input());
  });
}

}  // namespace lmprep
