// tokenize, whole. stages.cpp has it in shards.
#include "jobs/tokenize/earlier_outputs.hpp"
#include "jobs/tokenize/passes.hpp"

namespace lmprep {

TokenizeReport tokenize(const TokenizeOptions& options, const Monitor& monitor) {
  return run_timed_job(options.resources, monitor, [&](Job& job) {
    const TokenizePlan plan = plan_tokenizing(job, options);
    const Source source(job, find_documents(job, options.input, options.texts), plan.reading());
    Destination destination(job, plan.directory, {options.overwrite, options.sync});
    refuse_earlier_outputs(plan, destination);

    const std::vector<EncodedPart> parts = encode_documents(job, plan, source, destination);
    std::vector<Assembly> assemblies = arrange_each(parts, plan.arrangements());
    refuse_all_invalid(assemblies, source.input());
    const std::vector<std::string> stems = stage_datasets(job, plan, source.input(), assemblies, destination);
    destination.publish([&] { refuse_earlier_outputs(plan, destination, stems); });
    return make_report(options, plan, source.input(), assemblies);
  });
}

}  // namespace lmprep
