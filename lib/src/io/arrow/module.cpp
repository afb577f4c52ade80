#include "io/arrow/module.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <cstdlib>
#include <filesystem>

#include "io/os.hpp"
#include "io/path.hpp"
#include "lmprep/error.hpp"

namespace lmprep::arrow_module {
namespace {

constexpr const char* kFileName = "liblmprep_arrow.so";

/// The folder of the program or the shared library that this code is linked into.
std::string own_folder() {
  Dl_info info{};
  link_map* object = nullptr;
  ::dladdr1(reinterpret_cast<void*>(&own_folder), &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  const bool is_program = object == nullptr || *object->l_name == '\0';
  std::error_code ignored;
  return std::filesystem::canonical(is_program ? "/proc/self/exe" : object->l_name, ignored).parent_path();
}

/// Beside the tool or Python's package. Other programs get the module's folder as a run path from CMake.
std::string locate_module() {
  if (const char* chosen = std::getenv("LMPREP_ARROW_MODULE"); chosen != nullptr && *chosen != '\0')
    return chosen;
  for (const char* folder : {"../lib/lmprep", "lib/lmprep"}) {
    std::string path = join_path(join_path(own_folder(), folder), kFileName);
    if (os::exists(path)) return path;
  }
  return kFileName;
}

// Arrow's symbols have no versions, so one that the process has made global would stand in for the module's
// own. RTLD_DEEPBIND prevents that. It is used only then, because sanitizers refuse it.
int loading_flags() {
  const bool has_other_arrow = ::dlsym(RTLD_DEFAULT, "_ZN5arrow12GetBuildInfoEv") != nullptr;
  return RTLD_NOW | RTLD_LOCAL | (has_other_arrow ? RTLD_DEEPBIND : 0);
}

struct Loaded {
  const Module* module = nullptr;
  std::string failure = {};
};

Loaded try_loading() {
  const std::string path = locate_module();
  void* library = ::dlopen(path.c_str(), loading_flags());
  const auto* module = library != nullptr ? static_cast<const Module*>(::dlsym(library, kSymbol)) : nullptr;
  if (module == nullptr) return {.failure = ::dlerror()};
  if (std::string_view(module->version) == LMPREP_VERSION) return {module};
  return {.failure = fmt::format("{} belongs to lmprep {}", path, module->version)};
}

}  // namespace

const Module& load(const std::string& path) {
  static const Loaded loaded = try_loading();
  if (loaded.module != nullptr) return *loaded.module;
  throw Error(
      ErrorKind::data,
      fmt::format(
          "Parquet, Arrow, CSV and TSV files need lmprep's Arrow module, which cannot be loaded ({}); in a "
          "checkout, run 'tools/install-dependencies build' and build again, or 'pip install .'",
          loaded.failure),
      path);
}

}  // namespace lmprep::arrow_module
