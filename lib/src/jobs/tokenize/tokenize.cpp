// tokenize, whole. stages.cpp has it in shards.
#include "jobs/tokenize/passes.hpp"

namespace lmprep {

TokenizeReport tokenize(const TokenizeOptions& options, const Monitor& monitor) {
  return run_timed_job(options.resources, monitor, [&](Job& job) {
    const TokenizePlan plan = plan_tokenizing(job, options);
    const Source source(job, find_documents(job, options.input, options.texts), plan.reading());
    OutputSet outputs(job, plan.directory, {options.overwrite, options.sync});
    claim_datasets(plan, source.input(), outputs);

    const std::vector<EncodedPart> parts = encode_documents(job, plan, source, outputs);
    std::vector<OutputPlan> planned = plan_files_of_each(parts, plan.outputs);
    refuse_all_invalid(planned, source.input());
    stage_datasets(job, plan, source.input(), planned, outputs);
    outputs.publish();
    return make_report(options, plan, source.input(), planned);
  });
}

}  // namespace lmprep
