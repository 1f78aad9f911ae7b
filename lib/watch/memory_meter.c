#include "lib/watch/memory_meter.h"

#include "lib/base/fd.h"
#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

#include <search.h>

struct meter {
    struct arena arena;
    struct buffer text;
    void *counted_memfds; /* a tree of inode numbers */
    uint64_t bytes;
};

static int compare_inodes(const void *left, const void *right)
{
    return (*(const uint64_t *)left > *(const uint64_t *)right) -
           (*(const uint64_t *)left < *(const uint64_t *)right);
}

static void keep_inode(void *inode)
{
    (void)inode;
}

/* A process whose first thread has ended shows its memory only through another. */
static int open_process(struct meter *meter, int proc, const struct process *process)
{
    const char *path = arena_printf(&meter->arena, "%d", process->pid);
    if (process->state != 'Z' || process->threads < 2)
        return open_folder(proc, path);
    struct strings threads;
    AUTO_CLOSE const int tasks = open_folder(proc, path_join(&meter->arena, path, "task"));
    if (tasks < 0 || list_folder_until(&meter->arena, tasks, NULL, &threads) < 0 || !threads.count)
        return -1;
    return open_folder(tasks, threads.items[threads.count - 1]);
}

/* A memfd holds memory whether or not anyone has mapped it. */
static void add_memfds(struct meter *meter, int process)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings names;
    AUTO_CLOSE const int fds = open_folder(process, "fd");
    if (fds < 0 || list_folder_until(&arena, fds, NULL, &names) < 0)
        return;
    for (size_t i = 0; i < names.count; i++) {
        struct stat status;
        const char *target = read_link(&arena, fds, names.items[i]);
        if (!target || !starts_with(target, "/memfd:") ||
            fstatat(fds, names.items[i], &status, 0) < 0)
            continue;
        uint64_t *inode = arena_alloc(&meter->arena, sizeof *inode);
        *inode = status.st_ino;
        uint64_t *const *found = tsearch(inode, &meter->counted_memfds, compare_inodes);
        if (!found || *found == inode)
            meter->bytes += (uint64_t)status.st_blocks * 512;
    }
}

/* Whether a mapping's heading in smaps names shared memory that nothing else here counts. */
static bool is_uncounted(const struct meter *meter, const char *heading)
{
    for (int field = 0; field < 4; field++)
        heading += strcspn(heading, " ") + (strchr(heading, ' ') != NULL);
    char *name = NULL;
    const uint64_t inode = strtoull(heading, &name, 10);
    name += strspn(name, " ");
    return starts_with(name, "/dev/zero") || starts_with(name, "[anon_shmem") ||
           (starts_with(name, "/memfd:") && !tfind(&inode, &meter->counted_memfds, compare_inodes));
}

static void add_shared_mappings(struct meter *meter, int process)
{
    bool counting = false;
    if (buffer_read_file(&meter->text, process, "smaps", 128 * MIB) < 0)
        return;
    for (char *lines = meter->text.data, *line; (line = strsep(&lines, "\n"));) {
        if (line[strcspn(line, "-:")] == '-')
            counting = is_uncounted(meter, line);
        else if (counting)
            meter->bytes += number_after(line, "Pss:") * KIB;
    }
}

static void add_pages(struct meter *meter, int process, const struct process *facts)
{
    if (process < 0 || buffer_read_file(&meter->text, process, "smaps_rollup", MIB) < 0) {
        meter->bytes += errno == EACCES ? facts->resident_bytes : 0;
        return;
    }
    const char *text = buffer_text(&meter->text);
    meter->bytes += (number_after(text, "Pss_Anon:") + number_after(text, "SwapPss:")) * KIB;
    if (number_after(text, "Pss_Shmem:"))
        add_shared_mappings(meter, process);
}

/* The last two columns are the bytes in memory and in swap. */
static void add_segments(struct meter *meter, int segments)
{
    buffer_truncate(&meter->text, 0);
    if (lseek(segments, 0, SEEK_SET) < 0 || buffer_read(&meter->text, segments, 16 * MIB) < 0)
        return;
    for (char *lines = meter->text.data, *line; (line = strsep(&lines, "\n"));) {
        const struct strings columns = strings_split(&meter->arena, line, " ");
        for (size_t i = 1; i <= 2 && i <= columns.count; i++)
            meter->bytes += strtoull(columns.items[columns.count - i], NULL, 10);
    }
}

/* Between vfork and exec a child has its parent's very pages, and each would report them all. */
static bool borrows_memory(const struct census *census, const struct process *process)
{
    const struct process *parent = census_find(census, process->parent);
    return process->never_execed && parent && (parent->state == 'D' || parent->threads > 1) &&
           parent->virtual_bytes == process->virtual_bytes &&
           parent->resident_bytes == process->resident_bytes;
}

uint64_t measure_memory(int proc, int segments, const struct census *census)
{
    struct meter meter = {0};
    for (size_t i = 1; i < census->count; i++) {
        AUTO_CLOSE const int process = open_process(&meter, proc, &census->items[i]);
        if (process >= 0)
            add_memfds(&meter, process);
    }
    for (size_t i = 1; i < census->count; i++) {
        AUTO_CLOSE const int process = open_process(&meter, proc, &census->items[i]);
        if (!borrows_memory(census, &census->items[i]))
            add_pages(&meter, process, &census->items[i]);
    }
    if (segments >= 0)
        add_segments(&meter, segments);
    tdestroy(meter.counted_memfds, keep_inode);
    buffer_free(&meter.text);
    arena_free(&meter.arena);
    return meter.bytes;
}
