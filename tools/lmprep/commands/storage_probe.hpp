// How long a job's reading and writing take by themselves, through the page cache as the job's do.
#pragma once

#include <stop_token>
#include <string>

namespace lmprep::cli {

/// Reads the stored bytes of a file, a folder or a glob's files. For an archive's member, it reads the
/// archive.
double seconds_to_read(const std::string& input, int threads, const std::stop_token& stop);

/// Replaces the folder's files with one of their total size. One thread writes it, since most file systems
/// make the writers of a file take turns.
double seconds_to_rewrite(const std::string& folder, const std::stop_token& stop);

}  // namespace lmprep::cli
