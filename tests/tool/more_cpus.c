// Preloaded, it makes the kernel seem to have twice its CPUs, as on a node where Slurm counts only the cores.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <unistd.h>

long sysconf(int name) {
  long (*real)(int) = (long (*)(int))dlsym(RTLD_NEXT, "sysconf");
  return name == _SC_NPROCESSORS_ONLN ? 2 * real(name) : real(name);
}
