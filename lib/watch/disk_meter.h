/* The space that a jail's files take. */
#pragma once

#include "lib/base/base.h"

struct tmpfs_usage {
    uint64_t bytes;
    bool full;
};

struct tmpfs_usage measure_tmpfs(int fd);
/* Walks the tree. Every entry counts as 4 KiB at least, and hard links share their size. */
uint64_t measure_tree(int folder);
/* What is in use on the whole filesystem of `folder`, on the same scale. It is quick. */
uint64_t measure_filesystem(int folder);
